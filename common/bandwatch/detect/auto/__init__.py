"""The default detector: a floor fitted to the recent sweeps, and a Markov chain over what stands above it."""

import numpy as np

from bandwatch.detect.auto.channel import Channel
from bandwatch.detect.auto.tracker import Tracker
from bandwatch.detect.method import Estimate
from bandwatch.spectrum import Sweep

LEAST_BINS = 16  # fewer do not show a floor


class Auto:
    def __init__(self) -> None:
        self._channel = Channel()
        self._tracker: Tracker | None = None

    def detect(self, sweep: Sweep) -> Estimate:
        if sweep.grid.bins < LEAST_BINS:
            return self._channel.detect(sweep)
        if np.count_nonzero(np.isfinite(sweep.power_db)) < LEAST_BINS / 2:
            return Estimate(np.full(sweep.grid.bins, np.nan), np.full(sweep.grid.bins, np.nan), 1.0)
        self._tracker = self._tracker or Tracker(sweep)
        return self._tracker.detect(sweep)
