"""Running a researcher's own method."""

from typing import Any

import numpy as np

from bandwatch.detect.flat import FEWEST_BINS, flat_floor
from bandwatch.detect.method import Estimate
from bandwatch.errors import BandwatchError
from bandwatch.plugins import load_class
from bandwatch.spectrum import Sweep


class Custom:
    """Wraps a class whose `detect(sweep)` gives a truth value or a probability for each bin, or a whole Estimate."""

    def __init__(self, name: str, /, **settings: Any) -> None:
        self._name = name
        self._method = load_class(name)(**settings)
        if not hasattr(self._method, "detect"):
            raise BandwatchError(f"{name} needs a method detect(self, sweep)")

    def detect(self, sweep: Sweep) -> Estimate:
        levels_db = sweep.power_db[np.isfinite(sweep.power_db)]
        if len(levels_db) < FEWEST_BINS:
            return Estimate(np.full(sweep.grid.bins, np.nan), np.full(sweep.grid.bins, np.nan), 1.0)
        answer = self._method.detect(sweep)
        if isinstance(answer, Estimate):
            return answer
        if np.shape(answer) != sweep.power_db.shape:
            raise BandwatchError(f"{self._name}.detect must return one value for each of the {sweep.grid.bins} bins")
        floor_db, spread_db = flat_floor(levels_db)
        return Estimate(np.asarray(answer, float), np.full(sweep.grid.bins, floor_db), spread_db)
