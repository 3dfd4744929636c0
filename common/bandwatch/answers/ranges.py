"""Arithmetic on many frequency ranges at once."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.spectrum import EDGE_TOLERANCE_HZ, Floats, Grid, Ints, Mask, Span

Range = tuple[float, float]

ROUNDING_HZ = 1e-3  # far above the error of a float at any radio frequency, and far below any bin
ROUND_STEPS = np.outer(10.0 ** np.arange(14), [1, 2.5, 5]).ravel()


def edges_of(ranges: Iterable[Range]) -> tuple[Floats, Floats]:
    starts_hz, stops_hz = np.array(list(ranges), float).reshape(-1, 2).T
    return starts_hz, stops_hz


def touched_bins(grid: Grid, starts_hz: Floats, stops_hz: Floats) -> tuple[Ints, Ints]:
    """The first and one-past-last bins that each range overlaps."""
    firsts = grid.high_hz.searchsorted(starts_hz + ROUNDING_HZ, "right")
    return firsts, np.maximum(grid.low_hz.searchsorted(stops_hz - ROUNDING_HZ), firsts)


def column_bins(grid: Grid, edges_hz: Floats) -> tuple[Ints, tuple[Ints, Ints]]:
    """The columns that a grid reaches, and the first and one-past-last bins of each."""
    firsts, stops = touched_bins(grid, edges_hz[:-1], edges_hz[1:])
    columns = (firsts < stops).nonzero()[0]
    return columns, (firsts[columns], stops[columns])


def covered_hz(grid: Grid, starts_hz: Floats, stops_hz: Floats) -> Floats:
    """How much of each range lies on the grid."""
    edges_hz = np.ravel(coverage([grid]))
    below_hz = np.append(0, np.diff(edges_hz) * (np.arange(1, len(edges_hz)) % 2)).cumsum()
    return np.interp(stops_hz, edges_hz, below_hz) - np.interp(starts_hz, edges_hz, below_hz)


def sum_over(values: NDArray[Any], firsts: Ints, stops: Ints) -> NDArray[Any]:
    """The sum of each slice of the values."""
    totals = np.concatenate([[0], values.cumsum()])
    return totals[stops] - totals[firsts]


def reduce_over(combine: np.ufunc, values: NDArray[Any], firsts: Ints, stops: Ints) -> NDArray[Any]:
    """Each slice of the values, reduced to one. The slices ascend, and none is empty."""
    return combine.reduceat(np.append(values, values[-1]), np.column_stack([firsts, stops]).ravel())[::2]


def lies_in(points_hz: Floats, starts_hz: Floats, stops_hz: Floats) -> Mask:
    """Which of some ascending points lie in any of the ranges, counting both ends."""
    firsts = points_hz.searchsorted(starts_hz)
    stops = np.maximum(points_hz.searchsorted(stops_hz, "right"), firsts)
    size = len(points_hz) + 1
    return (np.bincount(firsts, minlength=size) - np.bincount(stops, minlength=size)).cumsum()[:-1] > 0


def union(ranges: Iterable[Range], bridge: float = ROUNDING_HZ) -> list[Range]:
    """Join ranges that overlap, or that are no further apart than `bridge`."""
    joined: list[Range] = []
    for start_hz, stop_hz in sorted(ranges):
        if joined and start_hz <= joined[-1][1] + bridge:
            joined[-1] = (joined[-1][0], max(joined[-1][1], stop_hz))
        else:
            joined.append((start_hz, stop_hz))
    return joined


def intersection(ranges: Iterable[Range], others: Sequence[Range]) -> list[Range]:
    """The frequencies that are in both."""
    shared = ((max(low, start), min(high, stop)) for low, high in ranges for start, stop in others)
    return union((start_hz, stop_hz) for start_hz, stop_hz in shared if start_hz < stop_hz)


def runs_hz(grid: Grid, mask: Mask) -> list[Range]:
    """The ranges of the marked bins."""
    starts, stops = grid.runs(mask)
    return list(zip(grid.low_hz[starts].tolist(), grid.high_hz[stops - 1].tolist(), strict=True))


def coverage(grids: Iterable[Grid]) -> list[Range]:
    """The frequencies that any of the grids has."""
    return union(((span.start_hz, span.stop_hz) for grid in grids for span in grid.spans), EDGE_TOLERANCE_HZ)


@lru_cache(8)  # a grid caches its arrays, so one sweep after another should get the same one
def crop_grid(grid: Grid, first_bin: int, stop_bin: int) -> Grid:
    """The grid of some of the bins."""
    spans, first = [], 0
    for span in grid.spans:
        start, stop = max(first_bin - first, 0), min(stop_bin - first, span.bins)
        if start < stop:
            spans.append(Span(span.start_hz + start * span.bin_hz, span.bin_hz, stop - start))
        first += span.bins
    return Grid(tuple(spans))
