"""Fitting the floor under one spectrum: a passband plus a trend, through the bins that the chain calls noise."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from bandwatch.detect.auto.passband import Passband
from bandwatch.detect.auto.scatter import Scatter
from bandwatch.detect.auto.spurs import SpurFinder
from bandwatch.detect.auto.trend import Trend
from bandwatch.detect.chain import occupancy
from bandwatch.spectrum import Floats, Grid, Mask

ROUNDS = 2  # a third changes next to nothing
FAINTEST_DB = 0.45  # the best cheap floor is good to half of this, however long it is averaged
BENDS = 5.5  # on a floor with bends of its own, a wide signal must stand out of them
# Leaving noise out of the fit costs little and letting a signal in costs much, so here the chain is more suspicious.
SUSPICION = 1.5
STARTS_PER_BIN = 0.01


class Floor(NamedTuple):
    level_db: Floats
    doubt_db: Floats  # its standard error, but 0 under a signal that is beyond doubt
    faintest_db: float  # the faintest wide signal that can be told from this floor
    scatter: Scatter  # of the spectrum's noise about it
    is_quiet: Mask
    is_spur: Mask


class FloorFitter:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._spurs = SpurFinder(grid)
        self._passband = Passband(grid)

    @ThreadpoolController().wrap(limits=1)  # on a busy machine, threads make such small matrices ten times slower
    def fit(self, level_db: Floats, weights: Floats) -> Floor:
        """`weights` are shares of the most sweeps that any level averages. NaN and known signals have none."""
        is_signal = np.isfinite(level_db) & (weights == 0)
        shape_db = self._passband.guess(level_db)
        trend = Trend(self._grid, np.where(is_signal, np.nan, level_db - shape_db))
        is_quiet = trend.is_floor
        filled_db, trust = np.nan_to_num(level_db), np.sqrt(weights)
        trend_db, _, _ = trend.fit(filled_db - shape_db, is_quiet * weights)
        scatter = Scatter.of((filled_db - shape_db - trend_db) * trust, is_quiet)
        for _ in range(ROUNDS):
            shape_db = self._passband.fit(filled_db - trend_db, is_quiet * weights, scatter.spread_db)
            trend_db, doubt_db, bend_db = trend.fit(filled_db - shape_db, is_quiet * weights)
            faintest_db = max(FAINTEST_DB, BENDS * bend_db)
            excess_db = level_db - shape_db - trend_db
            scatter = Scatter.of(np.nan_to_num(excess_db) * trust, is_quiet)
            probability = occupancy(
                (excess_db - 2 * doubt_db) * trust,
                scatter.spread_db,
                faintest_db=faintest_db / SUSPICION,
                bins_per_sample=scatter.bins_per_sample,
                starts_per_bin=STARTS_PER_BIN,
            )
            is_noise = (probability < 0.5) & (weights > 0)
            is_quiet = is_noise if is_noise.any() else is_quiet
        is_spur = self._spurs.find(np.where(is_quiet, 0, np.nan_to_num(excess_db)), scatter.spread_db)
        return Floor(shape_db + trend_db, doubt_db * ~is_signal, faintest_db, scatter, is_quiet, is_spur)
