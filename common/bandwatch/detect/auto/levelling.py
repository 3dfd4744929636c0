"""Levelling: how far one sweep, and each of its hops, lies off the fitted floor."""

from typing import NamedTuple

import numpy as np

from bandwatch.detect.auto.cells import Cells
from bandwatch.detect.auto.scatter import Scatter
from bandwatch.spectrum import Floats, Grid, Mask

CELLS = 64
CELL_BINS = 32  # at least, where the band allows: with fewer, a faint signal does not stand out of a cell's noise
OUTLIER_SPREADS = 3.0
SLACK_DB = 0.05  # for what the fit cannot follow, and for drift since the last sweep
SUNK_DB = 0.3  # a cell lower than this and twice the outliers' limit is no chance
LEARNING_SWEEPS = 32


class Levelling(NamedTuple):
    level_db: float  # of the whole sweep
    shift_db: Floats  # of each bin: the level and its hop's offset
    is_sunk: Mask | None  # bins far under the floor, if any: what was taken for floor there was a signal


class Unrest:
    """The variance of something that noise alone does not explain, in dB², averaged over the recent sweeps."""

    def __init__(self) -> None:
        self._sums = np.zeros(2)

    @property
    def variance(self) -> float:
        """The estimate less its standard error, so that plain noise gives zero."""
        beyond_noise, weight = self._sums.tolist()
        return max(beyond_noise - (5 * weight) ** 0.5, 0) / (weight + 1e-9)

    def learn(self, precision: Floats, pull: Floats) -> None:
        """Take in offsets as `pull / precision`. Only the low ones are heeded, twice: a high one may be a signal."""
        down = np.minimum(pull, 0)
        beyond_noise, weight = 2 * (down @ down) - precision.sum(), precision @ precision
        self._sums = self._sums * (1 - 1 / LEARNING_SWEEPS) + (beyond_noise, weight)


class Leveller:
    def __init__(self, grid: Grid) -> None:
        self._cells = Cells(grid, min(CELLS, max(grid.bins // CELL_BINS, 8)), grid.bins)
        self._wander = Unrest()  # of whole hops
        self._ripple = Unrest()  # of cells within their hops

    @property
    def ripple_db(self) -> float:
        """How far stretches of noise rise and fall from sweep to sweep, as they do under impulsive noise."""
        return self._ripple.variance**0.5

    def refitted(self, moved_db: float) -> None:
        """If a new floor lies far off the old one, what seemed to be ripple was the old one's error."""
        if moved_db > self.ripple_db / 4:
            self._ripple = Unrest()

    def level(self, excess_db: Floats, is_floor: Mask, scatter: Scatter, last_db: float) -> Levelling:
        """`is_floor` marks the bins that are usually noise, and `last_db` is the level of the sweep before."""
        cells = self._cells
        means_db, bins = cells.means(excess_db, is_floor)
        precision = bins / (scatter.spread_db**2 * scatter.bins_per_sample) + 1e-9
        variance = 1 / precision + (self._wander.variance + self._ripple.variance + SLACK_DB**2)
        limit_db = OUTLIER_SPREADS * np.sqrt(variance)

        # The level stays while a tenth of the cells still lie at it, however many signals have come or gone.
        ranked_db = np.sort(means_db[4 * bins >= bins.max()])
        tenth = len(ranked_db) // 10
        level_db = float(min(max(last_db, ranked_db[tenth]), ranked_db[len(ranked_db) // 2]))
        if last_db - level_db > SUNK_DB and np.count_nonzero(abs(ranked_db - last_db) < SUNK_DB / 2) > tenth:
            level_db = last_db
        off_db = means_db - level_db
        top_db = limit_db * 2 / 3  # signals only ever add, so the top is cut closer
        for _ in range(2):
            weights = ((-limit_db < off_db) & (off_db < top_db)) / variance
            level_db += float(weights @ off_db / (weights.sum() + 1e-6))
            off_db = means_db - level_db

        is_sunk = off_db < -2 * limit_db - SUNK_DB
        precision *= off_db < limit_db
        off_db = np.maximum(off_db, -2 * limit_db)
        hop_precision, hop_pull = cells.hop_sums(precision), cells.hop_sums(precision * off_db)
        if len(hop_pull) > 1:
            self._wander.learn(hop_precision, hop_pull)
        wander = self._wander.variance
        offsets_db = (hop_pull * wander / (hop_precision * wander + 1))[cells.hop]
        self._ripple.learn(precision, precision * (off_db - offsets_db))
        shift_db = cells.to_bins(level_db + offsets_db)
        return Levelling(level_db, shift_db, cells.to_bins(is_sunk) if is_sunk.any() else None)
