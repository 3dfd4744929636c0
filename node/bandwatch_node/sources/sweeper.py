"""Sweeps from a tuner that hops over a plan, capturing the next hop while the last one is computed."""

import bisect
import itertools
import math
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bandwatch.dsp.hops import Hop, HopPlan
from bandwatch.dsp.samples import is_clipped
from bandwatch.dsp.spectrometer import Spectrometer, Spectrum
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Status, Sweep
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import Source
from bandwatch_node.sources.tuner import Tuner

DWELL_S = 0.02
FEWEST_FRAMES = 64  # by default, narrow bins are listened to for longer, which holds the noise to 0.5 dB
READ_BYTES = 1 << 14  # librtlsdr prefers multiples of this
DC_BINS = 2  # on each side of the centre: as far as the window spreads a carrier
ASIDE_BINS = 8  # moves those bins well clear of the centre, where the passband is still flat
HEADROOM = 1.26  # 2 dB, so that a signal that fades a little up and down does not clip every other sweep
AMPLIFIED = np.clip(HEADROOM * (np.arange(256) - 127.5) + 128, 0, 255).astype(np.uint8).tobytes()


class Capture(NamedTuple):
    samples: bytes
    ended_s: float  # on the monotonic clock


class Sweeper(Source):
    def __init__(self, tuner: Tuner, plan: HopPlan, settings: SourceSettings) -> None:
        super().__init__(tuner.name)
        self._tuner, self._plan, self._asked_gain_db = tuner, plan, settings.gain
        self._capturing = ThreadPoolExecutor(1, "capture")
        self._meter = Spectrometer(plan.fft_size)
        samples = max(DWELL_S * plan.sample_rate_hz, FEWEST_FRAMES * plan.fft_size)
        if settings.dwell:
            samples = max(settings.dwell * plan.sample_rate_hz, plan.fft_size)
        self._size_bytes = math.ceil(2 * samples / READ_BYTES) * READ_BYTES
        self._dwell_s = self._size_bytes / 2 / plan.sample_rate_hz
        taper = np.hanning(self._size_bytes // 2).astype(np.float32)
        self._taper = taper / taper.sum() / 127.5
        self._dc_offset = complex(math.inf)  # the receiver's own, as last seen
        try:
            tuner.chip.require(plan.grid)
        except BandwatchError:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        self._tuner.close()

    def _sweeps(self) -> Iterator[Sweep]:
        # A calibration holds for one gain, so a gain that is left to us starts from that one.
        wanted_db = self._asked_gain_db
        if wanted_db is None and self.calibration and self.calibration.grid == self._plan.grid:
            wanted_db = self.calibration.gain_db
        gains = self._tuner.chip.gains
        gain = gains[-1] if wanted_db is None else min(gains, key=lambda gain: abs(gain / 10 - wanted_db))
        try:
            sweeps = self._sweeps_at(gain)
            first = next(sweeps)
            if self._asked_gain_db is None and (lower := self._highest_clean_gain(first, gain)) != gain:
                sweeps = self._sweeps_at(lower)
            else:
                yield first
            yield from sweeps
        finally:
            self._capturing.shutdown(wait=False, cancel_futures=True)

    def _highest_clean_gain(self, sweep: Sweep, gain: int) -> int:
        """Lower the gain until none of the hops that clipped in this sweep does."""
        gains = self._tuner.chip.gains
        clipped = [hop for hop in self._plan.hops if sweep.flags is not None and sweep.flags[hop.bins.start]]
        for hop in sorted(clipped, key=lambda hop: -sweep.power_db[hop.bins].max()):

            def clips(gain: int, centre_hz: float = hop.centre_hz) -> bool:
                return is_clipped(self._order(centre_hz, gain, READ_BYTES).result().samples.translate(AMPLIFIED))

            if gain > gains[0] and clips(gain):
                gain = gains[bisect.bisect_left(gains, True, 1, gains.index(gain), key=clips) - 1]
        return gain

    def _sweeps_at(self, gain: int) -> Iterator[Sweep]:
        plan = self._plan
        orders = (self._order(hop.centre_hz, gain, self._size_bytes) for hop in itertools.cycle(plan.hops))
        began_s, pending = time.monotonic(), next(orders)
        while True:
            power_db = np.empty(plan.grid.bins, np.float32)
            flags = np.zeros(plan.grid.bins, np.uint8)
            for hop in plan.hops:
                capture, pending = pending.result(), next(orders)
                spectrum = self._measure(hop, gain, capture.samples)
                plan.stitch(power_db, hop, spectrum.power_db)
                if spectrum.is_clipped:
                    flags[hop.bins] = Status.OVERLOAD
            duration_s = max(capture.ended_s - began_s, self._dwell_s * len(plan.hops))
            time_s = time.time() - (time.monotonic() - capture.ended_s) - duration_s
            began_s = capture.ended_s
            yield Sweep(
                time_s, plan.grid, power_db, flags if flags.any() else None, duration_s, self._dwell_s, gain / 10
            )

    def _order(self, centre_hz: float, gain: int, size_bytes: int) -> Future[Capture]:
        return self._capturing.submit(
            lambda: Capture(self._tuner.capture(round(centre_hz), gain, size_bytes), time.monotonic())
        )

    def _measure(self, hop: Hop, gain: int, samples: bytes) -> Spectrum:
        """A hop's spectrum, with no blind spot at its centre.

        Taking out the DC offset also takes out a carrier that sits just there. Such a carrier shows as a change in the
        offset, and then a second tuning, a little aside, looks at those bins.
        """
        spectrum = self._meter.measure(samples)
        centre = self._plan.fft_size // 2
        nearby = 10 ** (np.median(spectrum.power_db[centre - ASIDE_BINS : centre + ASIDE_BINS]) / 10)
        # Two spreads of a bin's noise: too faint for any detector, and seldom reached by chance.
        faint = 1.5 * nearby / math.sqrt(len(samples) / 2 / self._plan.fft_size)
        if abs(self._mean(samples) - self._dc_offset) ** 2 < faint:
            return spectrum

        aside_hz = hop.centre_hz + ASIDE_BINS * self._plan.fft_bin_hz
        samples = self._order(aside_hz, gain, self._size_bytes).result().samples
        self._dc_offset = self._mean(samples)
        aside = self._meter.measure(samples)
        hidden = np.arange(centre - DC_BINS, centre + DC_BINS + 1)
        power_db = spectrum.power_db.copy()
        power_db[hidden] = np.maximum(power_db[hidden], aside.power_db[hidden - ASIDE_BINS])
        return Spectrum(power_db, None, spectrum.is_clipped or aside.is_clipped)

    def _mean(self, samples: bytes) -> complex:
        """The DC term, where full scale is 1. The taper keeps strong signals nearby out of it."""
        levels = np.frombuffer(samples, np.uint8).reshape(-1, 2) - np.float32(127.5)
        return complex(*(self._taper @ levels))
