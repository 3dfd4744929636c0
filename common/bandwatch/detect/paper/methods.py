"""One pipeline, and its four classifiers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import ClassVar

import numpy as np

from bandwatch.detect.auto import Auto
from bandwatch.detect.flat import FEWEST_BINS, flat_floor
from bandwatch.detect.method import Estimate
from bandwatch.detect.model import Model
from bandwatch.detect.paper import steps
from bandwatch.detect.paper.network import Network
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Mask, Sweep

GATE_SPREADS = 1.2  # noise stays this high for 7 bins in about one of 5,000 sweeps of 1,024 bins
LEAST_GATE_DB = 1.0  # a receiver's ripple is about this large, however long it averages
MAX_LEVEL, MAX_KMAX = 10, 32


@dataclass(eq=False)
class Pipeline(ABC):
    """Haar approximation, gate, classifier, windows and Higuchi's dimension."""

    level: int = 3
    kmax: int = 5
    dimension: float = 1.85
    gate_db: float | None = None  # on the receiver's own scale; by default the gate lies just over the floor

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not ((isinstance(value, Real) and math.isfinite(value)) or (name, value) == ("gate_db", None)):
                raise BandwatchError(f"{name} must be a number, not {value!r}")
        if self.level not in range(1, MAX_LEVEL + 1) or self.kmax not in range(2, MAX_KMAX + 1):
            raise BandwatchError(f"level is a whole number from 1 to {MAX_LEVEL}, and kmax from 2 to {MAX_KMAX}")
        self.level, self.kmax = int(self.level), int(self.kmax)

    @abstractmethod
    def classify(self, rescaled: Floats) -> Mask:
        """Which coefficients belong to a signal."""

    def detect(self, sweep: Sweep) -> Estimate:
        is_usable = np.isfinite(sweep.power_db)
        power_db = sweep.power_db[is_usable].astype(float)
        probability = np.full(len(is_usable), np.nan)
        if len(power_db) < max(FEWEST_BINS, 2 << self.level, 2 * self.kmax):
            return Estimate(probability, probability, 1.0)

        floor_db, spread_db = flat_floor(power_db)
        gate_db = floor_db + max(GATE_SPREADS * spread_db, LEAST_GATE_DB) if self.gate_db is None else self.gate_db
        coefficients = steps.approximate(power_db, self.level)
        if steps.passes_gate(power_db, coefficients, gate_db):
            is_signal = self.classify(steps.rescale(coefficients))
        else:
            is_signal = np.zeros(len(coefficients), bool)
        occupied = steps.decide_windows(power_db, coefficients, is_signal, self.level, self.kmax, self.dimension)
        probability[is_usable] = occupied
        return Estimate(probability, np.full(len(is_usable), floor_db), spread_db)


@dataclass(eq=False)
class Fixed(Pipeline):
    threshold: float = 0.7

    def classify(self, rescaled: Floats) -> Mask:
        return rescaled < self.threshold


class KMeans(Pipeline):
    def classify(self, rescaled: Floats) -> Mask:
        return steps.two_means(rescaled)


@cache
def shipped_network(method: str) -> Network:
    """What `bandwatch train --method METHOD` makes of its simulated frame."""
    return Network(**vars(Model.load(Path(__file__).with_name(f"{method}.model")).learned))


class Neural(Pipeline):
    """Classifies with a network. It reports the floor that `auto` tracks, as a zone's training needs a true one."""

    name: ClassVar[str] = "nn"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._floor_tracker = Auto()

    def classify(self, rescaled: Floats) -> Mask:
        return self._network.log_odds(rescaled[:, None]) > 0

    def detect(self, sweep: Sweep, network: Network | None = None) -> Estimate:
        return self.refine(sweep, self._floor_tracker.detect(sweep), network)

    def refine(self, sweep: Sweep, tracked: Estimate, network: Network | None) -> Estimate:
        """Keep an estimate's floor, and replace its verdict with the network's."""
        self._network = network or shipped_network(self.name)
        if not self._network.reads_neighbours:
            return tracked._replace(probability=super().detect(sweep).probability)
        evidence = (sweep.power_db - tracked.floor_db) / tracked.spread_db
        if tracked.spurs is not None:
            evidence[tracked.spurs] = np.nan
        probability = self._network.occupancy(evidence)
        probability[np.isnan(evidence) | (np.isnan(tracked.probability) & (probability <= 0.5))] = np.nan
        return tracked._replace(probability=probability)


class NeuralEM(Neural):
    name = "nn-em"
