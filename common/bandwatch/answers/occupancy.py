"""How much of each channel or band is occupied in one sweep."""

from collections.abc import Iterable

import numpy as np

from bandwatch.answers.ranges import Range, covered_hz, edges_of, sum_over, touched_bins
from bandwatch.spectrum import Decision, Floats, Grid


class RangeMeter:
    """Measures the same ranges in one decision after another.

    A bin belongs to the range that holds its centre. A range that holds no centre takes the bins that it touches.
    """

    def __init__(self, ranges: Iterable[Range]) -> None:
        self._starts_hz, self._stops_hz = edges_of(ranges)
        self._grid: Grid | None = None

    def measure(self, decision: Decision) -> tuple[Floats, Floats]:
        """The share of each range that is occupied, and the share that is known."""
        if decision.grid != self._grid:
            self._lay_out(decision.grid)
        occupied, known = (sum_over(mask, self._firsts, self._stops) for mask in (decision.occupied, decision.known))
        return occupied / self._bins * self._covered, known / self._bins * self._covered

    def _lay_out(self, grid: Grid) -> None:
        centred = grid.centre_hz.searchsorted([self._starts_hz, self._stops_hz])
        touched = touched_bins(grid, self._starts_hz, self._stops_hz)
        self._firsts, self._stops = np.where(centred[0] < centred[1], centred, touched)
        self._bins = np.maximum(self._stops - self._firsts, 1)
        self._covered = (covered_hz(grid, self._starts_hz, self._stops_hz) / (self._stops_hz - self._starts_hz)).round(
            4
        )
        self._grid = grid
