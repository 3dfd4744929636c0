"""Cutting a file's hops into sweeps. No tool marks where a sweep ends, so the order of the hops has to show it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import BandwatchError
from bandwatch.formats.hops import INTERLEAVED_HOPS, Hops, Layout, Shape, shapes_of
from bandwatch.formats.source import Pause
from bandwatch.spectrum import MAX_BINS, Ints, Sweep

MAX_HOPS = 1 << 16  # in a sweep; 6 GHz in hops of 100 kHz
REMEMBERED_LAYOUTS = 8
NARROWED_AFTER = 3  # sweeps in a row without the same hops: the range was changed, and nothing is lost
RETUNE_S = 2.0  # a longer silence, before a hop somewhere else, lies between two recordings


def assemble(batches: Iterable[Hops | Pause]) -> Iterator[Sweep]:
    """The sweeps of a stream of hops."""
    assembler = _Assembler()
    for batch in batches:
        yield from assembler.add(batch) if isinstance(batch, Hops) else assembler.flush(batch)
    yield from assembler.flush(Pause(ends_sweep=True))


class _Assembler:
    """Most sweeps are just like the one before, and are cut in bulk. The others are followed hop by hop."""

    def __init__(self) -> None:
        self._waiting: list[Hops] = []
        self._waiting_hops = self._waiting_levels = 0
        self._boundary = _Boundary(None)  # has seen all of the waiting hops, or none
        self._layouts: deque[Layout] = deque(maxlen=REMEMBERED_LAYOUTS)  # the latest first
        self._partial: list[Shape] = []
        self._partial_repeats = 0

    def add(self, hops: Hops) -> Iterator[Sweep]:
        if not len(hops.table):
            return
        self._waiting.append(hops)
        self._waiting_hops += len(hops.table)
        self._waiting_levels += len(hops.levels_db)
        if self._boundary.shapes:
            if count := self._boundary.find(hops.table):
                yield from self._cut(first_count=count)
        elif not self._may_be_regular(self._waiting_hops) or self._waiting_levels > MAX_BINS:
            yield from self._cut(follow_all=self._waiting_levels > MAX_BINS)

    def flush(self, pause: Pause) -> Iterator[Sweep]:
        """No more hops are at hand. A sweep need not wait for the next one to begin, if it is plainly whole."""
        if self._waiting and not self._boundary.shapes:
            yield from self._cut(follow_all=True)
        if self._waiting and (pause.ends_sweep or self._boundary.is_whole(pause.is_long)):
            yield from self._cut(first_count=self._waiting_hops)

    def _may_be_regular(self, hops: int) -> bool:
        """Whether so few hops could still be the start of a regular sweep."""
        return bool(self._layouts) and hops <= self._layouts[0].hops

    def _cut(self, first_count: int | None = None, follow_all: bool = False) -> Iterator[Sweep]:
        hops, done, count = Hops.join(self._waiting), 0, first_count
        while True:
            if count:
                yield self._one_sweep(hops, hops.table[done : done + count])
                done += count
                self._boundary = _Boundary(self._layouts[0])
            if self._layouts and (regular := _regular_sweeps(hops.table[done:], self._layouts[0])).size:
                yield from _sweeps(self._layouts[0], hops, regular, regular["offset"])
                done += regular.size
                self._partial = []
            if self._may_be_regular(len(hops.table) - done) and not follow_all:
                break
            if not (count := self._boundary.find(hops.table[done:])):
                break
        rest = hops.after(done)
        self._waiting = [rest] if len(rest.table) else []
        self._waiting_hops, self._waiting_levels = len(rest.table), len(rest.levels_db)

    def _one_sweep(self, hops: Hops, table: NDArray[Any]) -> Sweep:
        shapes = shapes_of(table)
        layout = self._layout_for(table, shapes)
        offsets = np.full((1, layout.hops), -1)
        offsets[0, [layout.hop_of_shape[shape] for shape in shapes]] = table["offset"]
        return next(_sweeps(layout, hops, table[None], offsets))

    def _layout_for(self, table: NDArray[Any], shapes: list[Shape]) -> Layout:
        """The latest layout that has all these hops, or else a new one."""
        layout = next((old for old in self._layouts if all(shape in old.hop_of_shape for shape in shapes)), None)
        is_partial = layout is not None and len(shapes) < layout.hops
        self._partial_repeats = self._partial_repeats + 1 if shapes == self._partial else 1
        self._partial = shapes if is_partial else []
        if layout is None or self._partial_repeats >= NARROWED_AFTER:
            layout = Layout(table)
        else:
            self._layouts.remove(layout)
        self._layouts.appendleft(layout)
        return layout


class _Boundary:
    """Follows the hops of one sweep, to find where the next begins."""

    def __init__(self, layout: Layout | None) -> None:
        self.shapes: dict[float, Shape] = {}  # by start
        self._expected = layout.hop_of_shape if layout else {}
        self._last: tuple[Shape, float, float, bool] | None = None
        self._turned_at = 0  # where the frequency last fell back
        self._bins = 0

    def find(self, table: NDArray[Any]) -> int | None:
        """Look at more hops. Once the sweep has ended, give the number that belong to it."""
        # In growing slices, as the sweep is usually a small part of the table.
        for start, stop in pairwise([0, *(8 << doubling for doubling in range(len(table).bit_length()))]):
            for start_hz, bin_hz, bins, _, time_s, end_s, _, shares_stamp, is_interleaved in table[start:stop].tolist():
                shape = Shape(start_hz, bin_hz, bins)
                if count := self._ends_before(shape, time_s, is_interleaved):
                    return count
                self.shapes[start_hz] = shape
                self._last = shape, time_s, end_s, shares_stamp
                self._bins += bins
                if len(self.shapes) > MAX_HOPS or self._bins > 2 * MAX_BINS:
                    raise BandwatchError(f"a sweep has more than the limit of {MAX_HOPS:,} hops or {MAX_BINS:,} bins")
        return None

    def _ends_before(self, shape: Shape, time_s: float, is_interleaved: bool) -> int:
        if self._last is None:
            return 0
        last, last_s, last_end_s, shares_stamp = self._last
        count = len(self.shapes)
        stride = (shape.start_hz - last.start_hz) / last.width_hz
        follows_on = -1.5 < stride < 2 * INTERLEAVED_HOPS if is_interleaved else 0 < stride < 1.5
        if time_s != last_s:
            is_elsewhere = not follows_on and shape not in self._expected and abs(time_s - last_end_s) > RETUNE_S
            is_rebinned = not math.isclose(shape.bin_hz, last.bin_hz, rel_tol=1e-3)
            if shares_stamp or is_elsewhere or is_rebinned or (stride < 0 and not is_interleaved):
                return count
        if shape.start_hz in self.shapes:
            # If the repeat comes in mid-stride, this sweep lacked its first hops and the next began at the last turn.
            return (follows_on and self._turned_at) or count
        if stride < 0 and not follows_on:
            self._turned_at = count
        return 0

    def is_whole(self, has_waited: bool) -> bool:
        """Whether it has every hop expected or, failing that, its tool writes a sweep at once and has gone quiet."""
        if self._last is None:
            return False
        if all(shape in self._expected for shape in self.shapes.values()):
            return len(self.shapes) == len(self._expected)
        return has_waited and self._last[3]


def _regular_sweeps(table: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """Sweeps by hops: those at the head of the table that are just like the layout, and are followed by its start."""
    size = layout.hops
    most = max(len(table) - 1, 0) // size
    regular = 0
    while regular < most:  # in growing slices, as a damaged file has few in a row
        stop = min(8 * regular + 8, most)
        rows = table[regular * size : stop * size].reshape(-1, size)
        is_like = (
            (rows["start_hz"] == layout.start_hz) & (rows["bins"] == layout.bins) & (rows["bin_hz"] == layout.bin_hz)
        )
        is_like &= ~rows["shares_stamp"] | (rows["time_s"] == rows["time_s"][:, :1])
        next_starts_hz = table["start_hz"][(regular + 1) * size : stop * size + 1 : size]
        is_regular = is_like.all(axis=1) & (next_starts_hz == layout.start_hz[0])
        if not is_regular.all():
            most = stop = regular + int(is_regular.argmin())
        regular = stop
    return table[: regular * size].reshape(-1, size)


def _sweeps(layout: Layout, hops: Hops, rows: NDArray[Any], offsets: Ints) -> Iterator[Sweep]:
    times_s = rows["time_s"][:, 0]
    durations_s, dwells_s = (rows["end_s"][:, -1] - times_s).tolist(), rows["dwell_s"].max(axis=1).tolist()
    levels_db = layout.arrange(hops.levels_db, offsets)
    for time_s, power_db, duration_s, dwell_s in zip(times_s.tolist(), levels_db, durations_s, dwells_s, strict=True):
        known_dwell_s = dwell_s if dwell_s > 0 else None
        yield Sweep(time_s, layout.grid, power_db, None, duration_s if duration_s > 0 else None, known_dwell_s)
