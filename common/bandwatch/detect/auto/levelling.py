"""Levelling: how far one sweep, and each of its hops, lies off the fitted floor."""

from typing import NamedTuple

import numpy as np

from bandwatch.detect.auto.cells import Cells
from bandwatch.detect.auto.scatter import Scatter
from bandwatch.spectrum import Floats, Grid, Mask

CELLS = 64
CELL_BINS = 16  # at least, where the band allows: with fewer, a faint signal does not stand out of a cell's noise
OUTLIER_SPREADS = 2.5
SUNK_SPREADS = 6.0  # noise never puts a cell this far under the floor
SLACK_DB = 0.05  # for what the fit cannot follow, and for drift since the last sweep
WANDER_SWEEPS = 8


class Levelling(NamedTuple):
    level_db: float  # of the whole sweep
    shift_db: Floats  # of each bin: the level and its hop's offset
    is_sunk: Mask | None  # bins far under the floor, if any: what was taken for floor there was a signal


class Leveller:
    def __init__(self, grid: Grid) -> None:
        self._cells = Cells(grid, min(CELLS, max(grid.bins // CELL_BINS, 8)), grid.bins)
        self._wander = 0.0  # the variance of the hops' offsets, in dB²
        self._sweeps = 0

    def level(self, excess_db: Floats, is_floor: Mask, scatter: Scatter, last_db: float) -> Levelling:
        """`is_floor` marks the bins that are usually noise, and `last_db` is the level of the sweep before."""
        cells = self._cells
        means_db, bins = cells.means(excess_db, is_floor)
        noise = scatter.spread_db**2 * scatter.bins_per_sample / np.maximum(bins, 1e-9)
        wander = max(self._wander, 0)
        variance = noise + wander + SLACK_DB**2
        ranked_db = np.sort(means_db[bins >= np.minimum(bins.max(), cells.widths / 4)])
        # The level stays while a tenth of the cells still reach down to it, however many new signals there are.
        level_db = min(max(last_db, ranked_db[len(ranked_db) // 10]), ranked_db[len(ranked_db) // 2])
        for _ in range(3):
            is_inlier = (means_db - level_db) ** 2 < OUTLIER_SPREADS**2 * variance
            weights = is_inlier / variance
            level_db += weights @ (means_db - level_db) / (weights.sum() + 1e-9)
        off_db = means_db - level_db

        precision = np.bincount(cells.hop, is_inlier / noise)
        pull = np.bincount(cells.hop, is_inlier / noise * off_db)
        if len(precision) > 1:
            self._learn_wander(precision, pull)
        offsets_db = pull * wander / (precision * wander + 1)
        is_sunk = off_db < -SUNK_SPREADS * np.sqrt(variance) - SUNK_SPREADS * SLACK_DB
        shift_db = cells.to_bins(level_db + offsets_db[cells.hop])
        return Levelling(float(level_db), shift_db, cells.to_bins(is_sunk) if is_sunk.any() else None)

    def _learn_wander(self, precision: Floats, pull: Floats) -> None:
        # Each hop's squared offset, less what noise alone explains, weighted by how well the hop was measured.
        beyond_noise = (pull @ pull - precision.sum()) / (precision @ precision + 1e-9)
        self._sweeps += 1
        self._wander += (beyond_noise - self._wander) / min(self._sweeps, WANDER_SWEEPS)
