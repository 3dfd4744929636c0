"""Fitting any number of bins into the columns of a picture. Peaks are kept, so that a narrow signal still shows."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.answers.ranges import ROUNDING_HZ, column_bins, reduce_over
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_HZ, Decision, Floats, Grid, Ints, Status

FINEST_STEP_DB = 0.05
LEVELS = 255  # and 0 for none


class Canvas:
    """Equal columns over a range, by default the whole of `grid`. None is narrower than the grid's finest bin."""

    def __init__(self, grid: Grid, start_hz: float | None, stop_hz: float | None, columns: int) -> None:
        self.start_hz = grid.start_hz if start_hz is None else start_hz
        self.stop_hz = grid.stop_hz if stop_hz is None else stop_hz
        if not self.start_hz < self.stop_hz <= MAX_HZ:
            raise BandwatchError("start_hz must be under stop_hz, and both under 1 THz")
        bin_hz = max(min(span.bin_hz for span in grid.spans), ROUNDING_HZ)
        self.columns = max(1, min(columns, round((self.stop_hz - self.start_hz) / bin_hz)))
        self._edges_hz = np.linspace(self.start_hz, self.stop_hz, self.columns + 1)
        self._layouts: dict[Grid, tuple[Ints, tuple[Ints, Ints]]] = {}

    @property
    def frame(self) -> dict[str, Any]:
        return {"start_hz": self.start_hz, "stop_hz": self.stop_hz, "columns": self.columns}

    def highest(self, grid: Grid, values: NDArray[Any]) -> Floats:
        """The highest value in each column, or NaN."""
        if grid not in self._layouts:
            self._layouts[grid] = column_bins(grid, self._edges_hz)
        reached, bins = self._layouts[grid]
        row = np.full(self.columns, np.nan, np.float32)
        if len(reached):
            row[reached] = reduce_over(np.fmax, values, *bins)
        return row

    def status(self, decision: Decision) -> NDArray[np.uint8]:
        """A column is occupied if any of it is, and free only if all of it is."""
        worst = np.nan_to_num(self.highest(decision.grid, decision.status), nan=Status.UNOBSERVED)
        return np.where(self.highest(decision.grid, decision.occupied) > 0, Status.OCCUPIED, worst).astype(np.uint8)


def as_text(cells: Any) -> str:
    return b64encode(np.asarray(cells, np.uint8).tobytes()).decode()


def as_levels(rows_db: Any) -> dict[str, Any]:
    """Levels in one byte each, with their scale."""
    levels_db = np.asarray(rows_db, np.float32)
    is_level = np.isfinite(levels_db)
    found_db = levels_db[is_level] if is_level.any() else np.zeros(1)
    min_db = float(found_db.min())
    step_db = max(FINEST_STEP_DB, (float(found_db.max()) - min_db) / (LEVELS - 1))
    levels = np.where(is_level, np.rint((levels_db - min_db) / step_db) + 1, 0)
    return {"min_db": min_db, "step_db": step_db, "levels": as_text(levels)}


def as_numbers(levels_db: Floats) -> list[float | None]:
    return [level if level == level else None for level in levels_db.astype(float).round(2).tolist()]
