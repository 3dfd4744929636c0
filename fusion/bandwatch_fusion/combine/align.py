"""Putting nodes with different ranges and bin widths on one grid."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import EDGE_TOLERANCE_HZ, Decision, Floats, Grid, Ints, Mask, Span, Status
from bandwatch_fusion.combine.merge import confidence_by_bin
from bandwatch_fusion.combine.round import Round
from bandwatch_fusion.combine.schedule import Cut

MAX_CELLS = 1 << 25  # nodes times bins: 30 nodes of a million bins, and about 1.5 GB while a round is fused
SLIVER = 1 / 20  # of a bin: a smaller overlap is less than any receiver's tuning error, and would only smear edges


def _holes(spans: list[Span]) -> Iterator[tuple[float, float]]:
    for below, above in pairwise([Span(-math.inf, 0, 0), *spans, Span(math.inf, 0, 0)]):
        if above.start_hz - below.stop_hz > EDGE_TOLERANCE_HZ:
            yield below.stop_hz, above.start_hz


def _crop(span: Span, start_hz: float, stop_hz: float) -> Iterator[Span]:
    """The part of a span inside a range. A bin that is cut stays, narrower, as a span of its own."""
    start_hz, stop_hz = max(start_hz, span.start_hz), min(stop_hz, span.stop_hz)
    slack_hz = min(EDGE_TOLERANCE_HZ, span.bin_hz / 4)
    first = math.ceil((start_hz - slack_hz - span.start_hz) / span.bin_hz)
    stop = math.floor((stop_hz + slack_hz - span.start_hz) / span.bin_hz)
    ends = [(start_hz, stop_hz)]
    if first < stop:
        whole = Span(span.start_hz + first * span.bin_hz, span.bin_hz, stop - first, 0 if first else span.hop_bins)
        ends = [(start_hz, whole.start_hz), (whole.stop_hz, stop_hz)]
        yield whole
    yield from (Span(low_hz, high_hz - low_hz, 1) for low_hz, high_hz in ends if high_hz - low_hz > slack_hz)


def _coarseness(span: Span) -> int:
    """Widths within a percent count as equal: then the grid of most nodes wins, and they need no resampling."""
    return round(100 * math.log(span.bin_hz))


def common_grid(grids: Iterable[Grid], plan: Grid | None = None) -> Grid:
    """Every frequency of any grid, in the finest bins that cover it. The plan only fills what no grid covers."""
    counts = Counter(grids)
    ranked = sorted(
        (coarseness, -count, sorted(spans))
        for grid, count in counts.items()
        for coarseness, spans in groupby(sorted(grid.spans, key=_coarseness), _coarseness)
    )
    spans, *others = [layer for *_, layer in ranked] + ([list(plan.spans)] if plan else [])
    for layer in others:
        stops_hz = np.array([span.stop_hz for span in layer])
        for start_hz, stop_hz in list(_holes(spans)):
            first, last = stops_hz.searchsorted([start_hz, stop_hz])
            spans += [part for span in layer[first : last + 1] for part in _crop(span, start_hz, stop_hz)]
        spans.sort()
    common = Grid(tuple(spans))
    return next((grid for grid in counts if grid == common), common)  # a node's own has its arrays cached


def overlapping(marked: Mask, own: Grid, other: Grid) -> Mask:
    """The bins of another grid that overlap a marked bin, for one row or several."""
    if own == other:
        return marked
    margin_hz = (other.high_hz - other.low_hz) * SLIVER
    first, stop = own.high_hz.searchsorted(other.low_hz + margin_hz), own.low_hz.searchsorted(other.high_hz - margin_hz)
    marked_below = np.insert(marked.cumsum(axis=-1, dtype=np.int32), 0, 0, axis=-1)
    return marked_below[..., stop] > marked_below[..., first]


class _Placement(NamedTuple):
    """Where a node's bins lie under the zone's."""

    columns: Ints  # the zone's bins that the node reaches
    centre: Ints  # for each, the node's bin under its centre,
    first: Ints  # lower edge
    last: Ints  # and upper edge
    is_partial: Mask  # the node covers only part of it
    scale: Floats  # copies of one wide bin are one piece of evidence: this keeps the variance of their sum right


def _place(own: Grid, zone: Grid, offset_ppm: float) -> _Placement:
    width_hz = zone.high_hz - zone.low_hz
    shift_hz = np.round(zone.centre_hz * offset_ppm / 1e6 / width_hz) * width_hz if offset_ppm else 0.0
    low_hz, high_hz = zone.low_hz + shift_hz + width_hz * SLIVER, zone.high_hz + shift_hz - width_hz * SLIVER
    first, last = own.high_hz.searchsorted(low_hz), own.low_hz.searchsorted(high_hz) - 1
    columns = np.flatnonzero(first <= last)
    first, last, low_hz, high_hz = first[columns], last[columns], low_hz[columns], high_hz[columns]
    centre = own.high_hz.searchsorted((low_hz + high_hz) / 2).clip(first, last)
    is_partial = (low_hz < own.low_hz[first]) | (high_hz > own.high_hz[last])
    is_partial |= own.after_holes.searchsorted(first, "right") != own.after_holes.searchsorted(last, "right")
    scale = np.sqrt(np.minimum(width_hz[columns] / (own.high_hz - own.low_hz)[centre], 1), dtype=np.float32)
    return _Placement(columns, centre, first, last, is_partial, scale)


def _resample(decision: Decision, confidence: Floats, placement: _Placement) -> tuple[Ints, Ints]:
    """Which of the node's bins speaks for each of the zone's, and its status: occupied, else unknown, else free."""
    first, last, status = placement.first, placement.last, decision.status
    urgency = np.where(decision.occupied, 2 + confidence, status != Status.FREE.value)
    speaker = placement.centre
    for edge in first, last:
        speaker = np.where(urgency[edge] > urgency[speaker], edge, speaker)
    is_unvouched = placement.is_partial & (status[speaker] == Status.FREE.value)
    return speaker, np.where(is_unvouched, Status.UNOBSERVED.value, status[speaker])


class Aligner:
    """Keeps a zone's grid, which covers every node that it remembers, and lays rounds out on it."""

    def __init__(self, plan: Grid | None) -> None:
        self.grid = plan
        self._plan = plan
        self._grids: dict[str, Grid] = {}
        self._placements: dict[tuple[Grid, float], _Placement] = {}

    def check(self, node: str, grid: Grid) -> None:
        """Refuse a node whose bins would make the zone too large to fuse."""
        if self._grids.get(node) != grid:
            grids = self._grids | {node: grid}
            distinct = set(grids.values())
            if len(grids) * sum(one.bins for one in distinct) > MAX_CELLS / 4:
                self._fit(grids)

    def _fit(self, grids: Mapping[str, Grid]) -> Grid:
        grid = common_grid(grids.values(), self._plan)
        if len(grids) * grid.bins > MAX_CELLS:
            raise BandwatchError(
                f"{len(grids):,} nodes over {grid.bins:,} bins are too many for one zone (nodes times bins may be "
                f"{MAX_CELLS:,}): use wider bins, or split the zone"
            )
        return grid

    def _remember(self, grids: dict[str, Grid]) -> None:
        if grids != self._grids:
            grid = self._fit(grids) if grids else self.grid
            self._grids = grids
            if grid != self.grid:
                self.grid, self._placements = grid, {}

    def forget(self, node: str) -> None:
        self._remember({name: grid for name, grid in self._grids.items() if name != node})

    def coverage(self, nodes: Iterable[str]) -> Mask:
        """The bins that any of the nodes last reached."""
        assert self.grid
        covered = np.zeros(self.grid.bins, bool)
        for grid in {self._grids[node] for node in nodes if node in self._grids}:
            covered[self._placement(grid, 0.0).columns] = True
        return covered

    def _placement(self, grid: Grid, offset_ppm: float) -> _Placement:
        assert self.grid
        if (grid, offset_ppm) not in self._placements:
            if len(self._placements) > 2 * len(self._grids):
                self._placements.clear()
            self._placements[grid, offset_ppm] = _place(grid, self.grid, offset_ppm)
        return self._placements[grid, offset_ppm]

    def align(self, cut: Cut, offsets_ppm: Mapping[str, float]) -> Round:
        """Lay the words out on the zone's grid. A node that reads frequencies high has a positive offset."""
        nodes, decisions = tuple(cut.words), tuple(word.decision for word in cut.words.values())
        self._remember(self._grids | {node: word.decision.grid for node, word in cut.words.items()})
        assert self.grid
        shape = len(nodes), self.grid.bins
        status = np.full(shape, Status.UNOBSERVED, np.uint8)
        confidence = np.zeros(shape, np.float32)
        excess_db, floor_db = np.full((2, *shape), np.nan, np.float32)
        spread_db = np.array([decision.spread_db for decision in decisions], np.float32)
        evidence = np.repeat(1 / spread_db[:, None], shape[1], axis=1)
        for row, (node, decision) in enumerate(zip(nodes, decisions, strict=True)):
            own_confidence, own_excess_db = confidence_by_bin(decision), decision.sweep.power_db - decision.floor_db
            if decision.grid == self.grid and not offsets_ppm.get(node):
                status[row], confidence[row] = decision.status, own_confidence
                excess_db[row], floor_db[row] = own_excess_db, decision.floor_db
                continue
            placement = self._placement(decision.grid, offsets_ppm.get(node, 0.0))
            at = placement.columns
            speaker, status[row, at] = _resample(decision, own_confidence, placement)
            confidence[row, at], excess_db[row, at] = own_confidence[speaker], own_excess_db[speaker]
            floor_db[row, at] = decision.floor_db[speaker]
            evidence[row, at] *= placement.scale
        evidence *= excess_db
        evidence[(status > Status.OCCUPIED.value) | ~np.isfinite(evidence)] = 0
        is_new = np.array([node in cut.new for node in nodes], bool)
        arrays = is_new, spread_db, status, confidence, evidence, excess_db, floor_db
        return Round(cut.time_s, self.grid, nodes, decisions, *arrays)
