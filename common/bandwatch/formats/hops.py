"""Hops, as every sweeping tool records them, and where their values go in a sweep."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_BINS, MAX_HZ, Floats, Grid, Ints, Span

HOP = np.dtype(
    [
        ("start_hz", "f8"),  # the lower edge of its first bin
        ("bin_hz", "f8"),
        ("bins", "i8"),
        ("offset", "i8"),  # of its first level
        ("time_s", "f8"),
        ("end_s", "f8"),  # the same as `time_s` where the format does not tell
        ("dwell_s", "f8"),  # 0 where the format does not tell
        ("shares_stamp", "?"),  # all the hops of its sweep have the same stamp
        ("is_interleaved", "?"),  # it is from hackrf_sweep, which writes each group of four out of order
    ],
    align=True,
)
# hackrf_sweep's four rows are the lower part of two tunings and then their upper part, so its shape repeats by fours.
INTERLEAVED_HOPS = 4
MIN_BIN_HZ = 1e-3
MAX_LOST_HOPS = 3  # a wider hole lies between two ranges
SNAP_BINS = 0.1  # spans that miss each other by less are made to touch
ROUNDING_HZ = 3.0  # files round both ends of a hop to whole hertz


class Hops(NamedTuple):
    """Hops in the order of their file."""

    table: NDArray[Any]  # of HOP
    levels_db: Floats

    @classmethod
    def one(cls, levels_db: Floats, start_hz: float, bin_hz: float, **fields: float) -> "Hops":
        table = np.zeros(1, HOP)
        for name, value in {"start_hz": start_hz, "bin_hz": bin_hz, "bins": len(levels_db), **fields}.items():
            table[name] = value
        return cls(table, levels_db.astype(np.float32))

    @classmethod
    def join(cls, parts: Sequence["Hops"]) -> "Hops":
        if len(parts) == 1:
            return parts[0]
        table = np.frombuffer(bytearray().join(part.table.data for part in parts), HOP)
        before = np.cumsum([0] + [len(part.levels_db) for part in parts[:-1]])
        table["offset"] += np.repeat(before, [len(part.table) for part in parts])
        return cls(table, np.concatenate([part.levels_db for part in parts]))

    def after(self, count: int) -> "Hops":
        """All but the first `count`."""
        table = self.table[count:].copy()
        first = table["offset"][0] if len(table) else len(self.levels_db)
        table["offset"] -= first
        return Hops(table, self.levels_db[first:])


class Shape(NamedTuple):
    """Where a hop's bins lie."""

    start_hz: float
    bin_hz: float
    bins: int

    @property
    def width_hz(self) -> float:
        return self.bins * self.bin_hz


def is_plausible(start_hz: float, bin_hz: float, bins: float) -> bool:
    """Whether a receiver could have such a hop."""
    return bins > 0 and bin_hz >= MIN_BIN_HZ and abs(start_hz) + bins * bin_hz < MAX_HZ / 2


def shapes_of(table: NDArray[Any]) -> list[Shape]:
    return list(map(Shape, table["start_hz"].tolist(), table["bin_hz"].tolist(), table["bins"].tolist()))


class Piece(NamedTuple):
    """A span, and for each of its bins the hop (-1 if none) and the place in that hop which it is read from."""

    span: Span
    hop: Ints
    place: Ints


class Layout:
    """The grid of the sweeps that consist of certain hops, and the way from their levels to its bins."""

    def __init__(self, table: NDArray[Any]) -> None:
        self.hops = len(table)
        self.start_hz, self.bin_hz, self.bins = (table[name].copy() for name in Shape._fields)
        shapes = shapes_of(table)
        self.hop_of_shape = {shape: hop for hop, shape in enumerate(shapes)}
        period = INTERLEAVED_HOPS if table["is_interleaved"].all() else 1
        pieces = list(_without_overlap(_pieces(shapes, period)))
        self.grid = shared_grid(tuple(piece.span for piece in pieces))
        self._hop = np.concatenate([piece.hop for piece in pieces])
        self._place = np.concatenate([piece.place for piece in pieces])
        self._lost_bins = np.flatnonzero(self._hop < 0)

    def arrange(self, levels_db: Floats, offsets: Ints) -> Floats:
        """Sweeps by bins, from the offset of each hop in each sweep. A hop that is missing has a negative one."""
        at = offsets.take(self._hop, axis=1)
        at += self._place
        power_db = levels_db.take(at, mode="clip")
        power_db[:, self._lost_bins] = np.nan
        if offsets.min() < 0:
            power_db[offsets.take(self._hop, axis=1) < 0] = np.nan
        return power_db


shared_grid = lru_cache(8)(Grid)  # one object for each set of spans, as a grid caches its arrays


def _pieces(shapes: list[Shape], period: int) -> Iterator[Piece]:
    ascending = sorted(range(len(shapes)), key=shapes.__getitem__)
    bins = 0
    # The widths of like hops differ in their last digits, as they come from rounded edges.
    for _, group in groupby(ascending, lambda hop: (shapes[hop].bins, round(math.log(shapes[hop].bin_hz), 3))):
        for run, stride_hz in _even_runs(list(group), shapes):
            bins += len(run) * shapes[run[0]].bins
            if bins > 2 * MAX_BINS:  # with room for hops that overlap by half
                raise BandwatchError(f"a sweep has more than the limit of {MAX_BINS:,} bins")
            yield from _run_pieces(run, shapes[run[0]], stride_hz, period)


def _even_runs(hops: list[int], shapes: list[Shape]) -> Iterator[tuple[list[int], float]]:
    """Like hops in evenly spaced runs, with -1 for each that is lost, and each run's stride."""
    first = shapes[hops[0]]
    least_hz = min((shapes[b].start_hz - shapes[a].start_hz for a, b in pairwise(hops)), default=math.inf)
    # A gap of under one bin is closed by stretching the bins, which moves none of them by half its width.
    touches = first.bin_hz <= least_hz < first.width_hz + first.bin_hz * min(0.9, first.bins / 20)
    usual_hz = least_hz if touches else first.width_hz
    tolerance_hz = min(ROUNDING_HZ, first.bin_hz / 4) + first.bin_hz * SNAP_BINS
    run, stride_hz = hops[:1], usual_hz
    for hop in hops[1:]:
        distance_hz = shapes[hop].start_hz - shapes[run[0]].start_hz
        strides = round(distance_hz / stride_hz)
        if 0 <= strides - len(run) <= MAX_LOST_HOPS and abs(distance_hz - strides * stride_hz) <= tolerance_hz:
            run += [-1] * (strides - len(run)) + [hop]
            stride_hz = distance_hz / strides
        else:
            yield run, stride_hz
            run, stride_hz = [hop], usual_hz
    yield run, stride_hz


def _run_pieces(run: list[int], first: Shape, stride_hz: float, period: int) -> Iterator[Piece]:
    """The middle of each hop as one span. Where hops overlap, the outer edges of the run are spans of their own."""
    kept = first.bins if len(run) == 1 else min(max(round(stride_hz / first.bin_hz), 1), first.bins)
    bin_hz = first.bin_hz if len(run) == 1 else stride_hz / kept
    below = (first.bins - kept) // 2
    above = first.bins - kept - below
    start_hz = first.start_hz + below * first.bin_hz + kept * (first.bin_hz - bin_hz) / 2
    middle = Span(start_hz, bin_hz, kept * len(run), kept * period if first.bins * period > 1 else 0)
    if below > 1:
        edge = Span(start_hz - below * first.bin_hz, first.bin_hz, below)
        yield Piece(edge, np.full(below, run[0]), np.arange(below))
    yield Piece(middle, np.repeat(run, kept), np.tile(np.arange(below, below + kept), len(run)))
    if above > 1:
        edge = Span(middle.stop_hz, first.bin_hz, above)
        yield Piece(edge, np.full(above, run[-1]), np.arange(below + kept, first.bins))


def _without_overlap(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """The pieces, less the bins that those below them cover."""
    reached_hz = -math.inf
    for span, hop, place in pieces:
        overlap_bins = max((reached_hz - span.start_hz) / span.bin_hz, -1.0)
        first = max(math.ceil(overlap_bins - SNAP_BINS), 0)
        if abs(overlap_bins - first) <= SNAP_BINS:
            span = span._replace(start_hz=reached_hz - first * span.bin_hz)
        whole_hops_from = min(first + -first % (span.hop_bins or 1), span.bins)
        for start, stop, hop_bins in ((first, whole_hops_from, 0), (whole_hops_from, span.bins, span.hop_bins)):
            if start < stop:
                part = Span(span.start_hz + start * span.bin_hz, span.bin_hz, stop - start, hop_bins)
                reached_hz = part.stop_hz
                yield Piece(part, hop[start:stop], place[start:stop])
