"""A picture of a whole recording in bounded memory. Cells keep their peak, so the shortest burst still shows."""

import numpy as np

from bandwatch.answers.ranges import column_bins, reduce_over
from bandwatch.spectrum import Decision, Floats, Grid, Mask

MAX_ROWS = 512  # an even number, about the pixels of a plot
MAX_COLUMNS = 1400

LEVEL, OCCUPIED, UNKNOWN = range(3)


class Waterfall:
    """Rows of equally many sweeps, and columns of equal width. Both grow coarser as more has to fit."""

    def __init__(self) -> None:
        self.edges_hz: Floats = np.empty(0)
        self.times_s: list[float] = []  # of each row's first sweep
        self.sweeps_per_row = 1
        self._sweeps = 0
        self._cells = np.empty((MAX_ROWS, 3, 0), np.float32)  # NaN where no sweep reached
        self._grid: Grid | None = None

    @property
    def peak_db(self) -> Floats:
        return self._cells[: len(self.times_s), LEVEL]

    @property
    def occupied(self) -> Mask:
        """The cells of which any part was occupied."""
        return self._cells[: len(self.times_s), OCCUPIED] > 0

    @property
    def unknown(self) -> Mask:
        """The cells of which any part was unknown."""
        return self._cells[: len(self.times_s), UNKNOWN] > 0

    def add(self, decision: Decision) -> None:
        if decision.grid != self._grid:
            self._lay_out(decision.grid)
        if self._sweeps == MAX_ROWS * self.sweeps_per_row:
            self._halve_rows()
        if self._sweeps % self.sweeps_per_row == 0:
            self.times_s.append(decision.time_s)
        self._sweeps += 1
        row = self._cells[len(self.times_s) - 1]
        for layer, values in enumerate([decision.sweep.power_db, decision.occupied, ~decision.known]):
            row[layer, self._columns] = np.fmax(row[layer, self._columns], reduce_over(np.fmax, values, *self._bins))

    def _halve_rows(self) -> None:
        self._cells[: MAX_ROWS // 2] = np.fmax(self._cells[::2], self._cells[1::2])
        self._cells[MAX_ROWS // 2 :] = np.nan
        self.times_s = self.times_s[::2]
        self.sweeps_per_row *= 2

    def _lay_out(self, grid: Grid) -> None:
        reach_hz = [grid.start_hz, grid.stop_hz, *self.edges_hz[:1], *self.edges_hz[-1:]]
        if self._grid is None or min(reach_hz) < self.edges_hz[0] or max(reach_hz) > self.edges_hz[-1]:
            is_plain = self._grid is None and len(grid.spans) == 1
            columns = min(grid.bins, MAX_COLUMNS) if is_plain else MAX_COLUMNS
            self._widen(np.linspace(min(reach_hz), max(reach_hz), columns + 1))
        self._grid = grid
        self._columns, self._bins = column_bins(grid, self.edges_hz)

    def _widen(self, edges_hz: Floats) -> None:
        cells = np.full((MAX_ROWS, 3, len(edges_hz) - 1), np.nan, np.float32)
        if self._grid is not None:
            old = Grid.regular(self.edges_hz[0], self.edges_hz[1] - self.edges_hz[0], len(self.edges_hz) - 1)
            columns, (firsts, stops) = column_bins(old, edges_hz)
            for column, first, stop in zip(columns, firsts, stops, strict=True):
                cells[..., column] = np.fmax.reduce(self._cells[..., first:stop], axis=-1)
        self._cells, self.edges_hz = cells, edges_hz
