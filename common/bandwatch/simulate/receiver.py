"""A receiver with the flaws of an uncalibrated RTL-SDR."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.simulate import chance
from bandwatch.simulate.scene import Scene
from bandwatch.spectrum import Floats, Grid, Ints, Sweep

SPUR_SPACING_HZ = 14.4e6  # half the dongle's clock
SITE_RADIUS_M = 500.0  # receivers without a position stand this near the origin
DRIFT_PERIODS_S = np.array([190.0, 1100.0, 7300.0])  # from a draught to the heating, and with no common beat


class Flaws(NamedTuple):
    """Typical sizes, after real recordings. Each receiver draws its own from around them."""

    droop_db: float = 4.0  # at the edges of each hop
    ripple_db: float = 0.3  # across each hop
    slope_db: float = 2.0  # across the sweep
    hop_step_db: float = 0.1  # between hops, for good
    hop_jitter_db: float = 0.04  # between hops, anew in each sweep
    drift_db: float = 0.5
    spur_db: float = 10.0  # SNR of the clock's harmonics


NO_FLAWS = Flaws(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -np.inf)


class Receiver:
    """Sweeps a scene, averaging `averages` periodograms. Its name settles its noise, its flaws and its shadowing."""

    def __init__(
        self,
        scene: Scene,
        grid: Grid,
        name: str = "sim",
        averages: int = 64,
        flaws: Flaws = Flaws(),  # noqa: B008 (immutable)
        floor_db: float = -40.0,
        position_m: tuple[float, float] | None = None,
    ) -> None:
        self.scene, self.grid, self.name, self.averages, self.flaws = scene, grid, name, averages, flaws
        rng = chance.generator(scene.seed, name)
        drawn_m = rng.uniform(-SITE_RADIUS_M, SITE_RADIUS_M, 2)
        self._mean_snr_db = scene.mean_snr_db(name, position_m or (drawn_m[0], drawn_m[1]))
        self._drift_phases = rng.uniform(0, 2 * np.pi, len(DRIFT_PERIODS_S))
        self._shape_db = floor_db + _floor_shape_db(grid, flaws, rng)
        self.spur_bins = _spur_bins(grid) if np.isfinite(flaws.spur_db) else np.empty(0, int)
        self._spur_snr = 10 ** ((flaws.spur_db + rng.uniform(-6, 5, len(self.spur_bins))) / 10)

        # One entry for each bin of each transmitter, so that a sweep is one weighted count.
        profiles = [transmitter.profile(grid) for transmitter in scene.transmitters]
        self._bins = np.concatenate([np.empty(0, int), *(np.arange(at.start, at.stop) for at, _ in profiles)])
        self._shares = np.concatenate([np.empty(0), *(shares for _, shares in profiles)])
        self._owners = np.repeat(np.arange(len(profiles)), [len(shares) for _, shares in profiles])

    def snr_db(self, time_s: float) -> Floats:
        """Each transmitter's SNR here: minus infinity when it is off or out of earshot."""
        return np.where(self.scene.on_air(time_s), self._mean_snr_db + self.scene.fades_db(self.name, time_s), -np.inf)

    def floor_db(self, time_s: float) -> Floats:
        """The noise's mean power in each bin."""
        hop = self.grid.hop_of_bin
        rng = chance.generator(self.scene.seed, self.name, "jitter", time_s)
        drift = np.sin(2 * np.pi * time_s / DRIFT_PERIODS_S + self._drift_phases).sum() / 2
        return self._shape_db + self.flaws.drift_db * drift + rng.normal(0, self.flaws.hop_jitter_db, hop[-1] + 1)[hop]

    def sweep(self, time_s: float) -> Sweep:
        snr = 10 ** (self.snr_db(time_s) / 10)
        power = 1.0 + np.bincount(self._bins, self._shares * snr[self._owners], self.grid.bins)
        power[self.spur_bins] += self._spur_snr
        rng = chance.generator(self.scene.seed, self.name, "noise", time_s)
        power *= rng.gamma(self.averages, 1 / self.averages, self.grid.bins)
        power_db = 10 * np.log10(power) + self.floor_db(time_s)
        return Sweep(time_s, self.grid, power_db.astype(np.float32), dwell_s=self.averages / self.grid.spans[0].bin_hz)

    def sweeps(self, count: int, start_s: float = 0.0, period_s: float = 1.0) -> Iterator[Sweep]:
        return (self.sweep(start_s + index * period_s) for index in range(count))


def _floor_shape_db(grid: Grid, flaws: Flaws, rng: np.random.Generator) -> Floats:
    hop = grid.hop_of_bin
    widths = np.bincount(hop)
    in_hop = 2 * (np.arange(grid.bins) - (widths.cumsum() - widths)[hop] + 0.5) / widths[hop] - 1
    across = np.linspace(-1, 1, grid.bins)
    droop, ripple, slope, bow = rng.uniform([0.6, 0.5, -1, -0.4], [1.4, 1.5, 1, 0.4])
    passband_db = flaws.ripple_db * ripple * np.cos(rng.uniform(6, 12) * in_hop) - flaws.droop_db * droop * in_hop**6
    tilt_db = flaws.slope_db * (slope * across + bow * np.cos(rng.uniform(1, 4) * across + rng.uniform(0, np.pi)))
    return passband_db + tilt_db + rng.normal(0, flaws.hop_step_db, len(widths))[hop]


def _spur_bins(grid: Grid) -> Ints:
    harmonics = np.arange(max(1, np.ceil(grid.start_hz / SPUR_SPACING_HZ)), grid.stop_hz / SPUR_SPACING_HZ)
    bins = grid.high_hz.searchsorted(harmonics * SPUR_SPACING_HZ, "right")
    return np.unique(bins[grid.low_hz[bins] <= harmonics * SPUR_SPACING_HZ])
