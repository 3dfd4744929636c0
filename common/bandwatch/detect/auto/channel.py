"""A sweep of so few bins that they cannot be compared with each other: each is compared with its own past."""

from collections import deque

import numpy as np

from bandwatch.detect.auto.floor import FAINTEST_DB
from bandwatch.detect.auto.tracker import LEAST_SPREAD_DB
from bandwatch.detect.chain import occupancy
from bandwatch.detect.method import Estimate
from bandwatch.detect.robust import robust_spread
from bandwatch.spectrum import Floats, Sweep

HISTORY_SWEEPS = 64
LEAST_SWEEPS = 4  # before this, a quiet bin is unknown
DROOP_DB = 6.0  # no bin's floor stands higher than this above another's
STARTS_PER_BIN = 0.02
QUARTILE_SPREADS = 0.674


class Channel:
    def __init__(self) -> None:
        self._history: deque[Floats] = deque(maxlen=HISTORY_SWEEPS)

    def detect(self, sweep: Sweep) -> Estimate:
        power_db = sweep.power_db.astype(float)
        past_db = np.array([*self._history, power_db])
        counts = np.isfinite(past_db).sum(axis=0)
        spread_db = max(robust_spread(np.diff(past_db, axis=0)) / np.sqrt(2), LEAST_SPREAD_DB)
        quartile_db = np.sort(past_db, axis=0)[counts // 4, np.arange(len(counts))]
        floor_db = quartile_db + QUARTILE_SPREADS * spread_db
        floor_db = np.minimum(floor_db, np.fmin.reduce(floor_db) + DROOP_DB)
        probability = occupancy(power_db - floor_db, spread_db, faintest_db=FAINTEST_DB, starts_per_bin=STARTS_PER_BIN)
        is_busy, is_young = probability > 0.5, counts < LEAST_SWEEPS
        # A busy bin's place is taken by an old quiet level, so that a lasting signal never becomes the floor.
        oldest_db = self._history[0] if self._history else power_db
        self._history.append(np.where(is_busy & ~is_young, np.fmin(oldest_db, power_db), power_db))
        probability[is_young & ~is_busy] = np.nan
        return Estimate(probability, floor_db, spread_db)
