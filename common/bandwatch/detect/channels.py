"""What `auto` learns: a zone's channels, and a classifier on the evidence summed over each."""

from dataclasses import dataclass

import numpy as np

from bandwatch.detect.auto import Auto
from bandwatch.detect.method import Estimate
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Sweep


@dataclass(frozen=True, eq=False)
class Channels:
    start_hz: Floats
    stop_hz: Floats
    threshold: Floats

    def __post_init__(self) -> None:
        if not (self.start_hz.ndim == 1 and self.start_hz.shape == self.stop_hz.shape and self.threshold.ndim == 0):
            raise BandwatchError("the model's channels do not fit together")


class AutoWithChannels:
    def __init__(self) -> None:
        self._auto = Auto()

    def detect(self, sweep: Sweep, channels: Channels | None = None) -> Estimate:
        estimate = self._auto.detect(sweep)
        if channels is None:
            return estimate
        evidence = np.nan_to_num((sweep.power_db - estimate.floor_db) / estimate.spread_db)
        probability = estimate.probability.copy()
        for bins in map(sweep.grid.touching, channels.start_hz, channels.stop_hz):
            if evidence[bins].sum() > channels.threshold * np.sqrt(len(evidence[bins])):
                probability[bins] = np.maximum(probability[bins], 0.9)
        return estimate._replace(probability=probability)
