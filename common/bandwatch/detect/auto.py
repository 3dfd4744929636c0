"""The default detector."""

import numpy as np

from bandwatch.detect.method import Estimate
from bandwatch.spectrum import Sweep


class Auto:
    """A margin over a flat floor."""

    def detect(self, sweep: Sweep) -> Estimate:
        power_db = sweep.power_db
        levels_db = power_db[np.isfinite(power_db)]
        if len(levels_db) < 8:
            return Estimate(np.full(len(power_db), np.nan), np.full(len(power_db), np.nan), 1.0)
        floor_db = np.full(len(power_db), np.quantile(levels_db, 0.3))
        spread_db = max(float(np.median(abs(np.diff(levels_db)))) / 0.954, 0.01)
        return Estimate((power_db > floor_db + 4 * spread_db + 1).astype(float), floor_db, spread_db)
