"""Transmitters, when they are on, and how strongly they arrive."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.simulate import chance
from bandwatch.spectrum import Floats, Grid, Mask

PATH_LOSS_EXPONENT = 3.0  # usual in a town
REFERENCE_M = 1000.0  # where a placed transmitter has its stated SNR
NEAREST_M = 100.0  # nearer than this the power law would overload any receiver
HALF_POWER = 0.443  # sinc squared is one half here

# Power across a transmission, from -1 at its lower edge to 1 at its upper one.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "flat": np.ones_like,  # OFDM
    "lobe": lambda across: np.sinc(HALF_POWER * across) ** 2,  # CDMA
    "peaked": lambda across: 10 ** (-1.2 * across**2),  # FM, 12 dB down at its edges
}


@dataclass(frozen=True)
class Transmitter:
    """A signal. Every `hold_s` it is drawn anew, and is on with the probability `duty`."""

    start_hz: float
    stop_hz: float
    snr_db: float  # mean power per bin over the noise's, before propagation
    duty: float = 1.0
    hold_s: float = 1.0
    from_s: float = -math.inf
    until_s: float = math.inf
    heard_by: tuple[str, ...] | None = None  # the receivers' names; all if None
    position_m: tuple[float, float] | None = None  # without one there is no path loss
    shape: str = "flat"

    def __post_init__(self) -> None:
        if not (self.start_hz < self.stop_hz and self.hold_s > 0 and self.shape in SHAPES):
            raise BandwatchError(f"a transmitter needs a width, a hold time and one of the shapes {', '.join(SHAPES)}")

    def profile(self, grid: Grid) -> tuple[slice, Floats]:
        """The bins that it touches, and its power in each as a share of its mean power per bin."""
        bins = grid.touching(self.start_hz, self.stop_hz)
        low_hz, high_hz = (edges[bins].clip(self.start_hz, self.stop_hz) for edges in (grid.low_hz, grid.high_hz))
        across = (low_hz + high_hz - self.start_hz - self.stop_hz) / (self.stop_hz - self.start_hz)
        filled = (high_hz - low_hz) / (grid.high_hz[bins] - grid.low_hz[bins])
        shape = SHAPES[self.shape]
        return bins, filled * shape(across) / shape(np.linspace(-0.99, 0.99, 100)).mean()

    def mean_snr_db(self, name: str, position_m: tuple[float, float]) -> float:
        """The SNR at a receiver, after path loss."""
        if self.heard_by is not None and name not in self.heard_by:
            return -math.inf
        distance_m = math.dist(self.position_m, position_m) if self.position_m else REFERENCE_M
        return self.snr_db - 10 * PATH_LOSS_EXPONENT * math.log10(max(distance_m, NEAREST_M) / REFERENCE_M)


class Scene:
    """The world that receivers share.

    Shadowing is fixed for each pair of transmitter and receiver, and fading is new in each sweep. Both are standard
    deviations. A transmitter behaves the same whichever others are in the scene.
    """

    def __init__(
        self, transmitters: Iterable[Transmitter] = (), seed: int = 0, shadowing_db: float = 0.0, fading_db: float = 0.0
    ) -> None:
        self.transmitters = tuple(transmitters)
        self.seed = seed
        self.shadowing_db = shadowing_db
        self.fading_db = fading_db
        self._keys = np.array([chance.key(seed, one.start_hz, one.stop_hz) for one in self.transmitters], np.uint64)
        timing = np.array([(one.duty, one.hold_s, one.from_s, one.until_s) for one in self.transmitters], float)
        self._duty, self._hold_s, self._from_s, self._until_s = timing.reshape(-1, 4).T
        self._phase = chance.uniform(self._keys, chance.key("phase"))

    def on_air(self, time_s: float) -> Mask:
        """Which transmitters are on."""
        slots = np.floor(time_s / self._hold_s + self._phase).astype(np.int64).view(np.uint64)
        return (chance.uniform(self._keys, slots) < self._duty) & (self._from_s <= time_s) & (time_s < self._until_s)

    def truth(self, grid: Grid, time_s: float) -> Mask:
        """The bins that hold a transmission, whoever can hear it."""
        is_used = np.zeros(grid.bins, bool)
        for index in np.flatnonzero(self.on_air(time_s)):
            is_used[grid.touching(self.transmitters[index].start_hz, self.transmitters[index].stop_hz)] = True
        return is_used

    def mean_snr_db(self, name: str, position_m: tuple[float, float]) -> Floats:
        """Each transmitter's SNR at a receiver, after path loss and shadowing."""
        snr_db = np.array([one.mean_snr_db(name, position_m) for one in self.transmitters])
        return snr_db + self.shadowing_db * chance.normal(self._keys, "shadowing", name)

    def fades_db(self, name: str, time_s: float) -> Floats:
        """What fading adds to each transmitter's SNR at a receiver."""
        return self.fading_db * chance.normal(self._keys, "fading", name, time_s)
