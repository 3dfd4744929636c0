"""Sweeps from a tuner that hops over a plan, capturing the next hop while the last one is computed."""

import bisect
import itertools
import logging
import math
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bandwatch.detect.robust import quantile
from bandwatch.dsp.hops import Hop, HopPlan
from bandwatch.dsp.samples import is_clipped
from bandwatch.dsp.spectrometer import Spectrometer, Spectrum
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Status, Sweep
from bandwatch.units import format_seconds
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
TAPER = np.hanning(READ_BYTES // 2)  # in so many steps, however long a capture is, so that it takes no memory
LONG_SWEEP_S = 10.0  # from here on, silence would look like a fault

log = logging.getLogger(__name__)


class Capture(NamedTuple):
    samples: bytes
    ended_s: float  # on the monotonic clock


class Sweeper(Source):
    def __init__(self, tuner: Tuner, plan: HopPlan, settings: SourceSettings) -> None:
        super().__init__(tuner.name)
        self._tuner, self._plan, self._asked_gain_db = tuner, plan, settings.gain
        self._capturing = ThreadPoolExecutor(1, "capture")  # its thread ends when this is dropped
        self._meter = Spectrometer(plan.fft_size)
        samples = max(DWELL_S * plan.sample_rate_hz, FEWEST_FRAMES * plan.fft_size)
        if settings.dwell:
            samples = max(settings.dwell * plan.sample_rate_hz, plan.fft_size)
        self._size_bytes = math.ceil(2 * samples / READ_BYTES) * READ_BYTES
        self._dwell_s = self._size_bytes / 2 / plan.sample_rate_hz
        # The receiver's own offset: as last seen, and for each hop, since a zero-IF tuner's depends on its frequency.
        self._dc_offset = complex(math.inf)
        self._dc_offsets: dict[float, complex] = {}
        try:
            tuner.chip.require(plan.grid)
        except BandwatchError:
            self.close()
            raise
        if (sweep_s := len(plan.hops) * (self._dwell_s + tuner.settle_s)) > LONG_SWEEP_S:
            log.warning("each sweep has %d hops, and takes at least %s", len(plan.hops), format_seconds(sweep_s))

    def close(self) -> None:
        super().close()
        self._tuner.close()

    def _sweeps(self) -> Iterator[Sweep]:
        plan = self._plan
        power_db, flags = np.empty(plan.grid.bins, np.float32), np.zeros(plan.grid.bins, np.uint8)
        began_s, done = time.monotonic(), 0
        gain = self._first_gain()
        pending = self._order(plan.hops[0].centre_hz, gain)
        for step, (hop, next_hop) in enumerate(itertools.pairwise(itertools.cycle(plan.hops))):
            capture = pending.result()
            # The gain is settled the first time round. Lowering it starts the sweep afresh, from the next hop on.
            may_lower = self._asked_gain_db is None and step < len(plan.hops) and gain > self._tuner.chip.gains[0]
            if may_lower and _nearly_clips(capture):
                gain = self._highest_clean_gain(hop, below=gain)
                began_s, done, pending = time.monotonic(), 0, self._order(next_hop.centre_hz, gain)
                continue
            pending = self._order(next_hop.centre_hz, gain)
            spectrum = self._measure(hop, gain, capture.samples)
            plan.stitch(power_db, hop, spectrum.power_db)
            flags[hop.bins] = Status.OVERLOAD if spectrum.is_clipped else 0
            done += 1
            if done == len(plan.hops):
                duration_s = max(capture.ended_s - began_s, self._dwell_s * done)
                time_s = time.time() - (time.monotonic() - capture.ended_s) - duration_s
                marks = flags.copy() if flags.any() else None
                yield Sweep(time_s, plan.grid, power_db.copy(), marks, duration_s, self._dwell_s, gain / 10)
                began_s, done = capture.ended_s, 0

    def _first_gain(self) -> int:
        wanted_db, gains = self._asked_gain_db, self._tuner.chip.gains
        if wanted_db is None and (calibration := self.calibration_for(self._plan.grid)):
            wanted_db = calibration.gain_db  # it holds for that gain alone
        return gains[-1] if wanted_db is None else min(gains, key=lambda gain: abs(gain / 10 - wanted_db))

    def _highest_clean_gain(self, hop: Hop, below: int) -> int:
        def clips(gain: int) -> bool:
            return _nearly_clips(self._order(hop.centre_hz, gain).result())

        gains = self._tuner.chip.gains
        return gains[bisect.bisect_left(gains, True, 1, gains.index(below), key=clips) - 1]

    def _order(self, centre_hz: float, gain: int) -> Future[Capture]:
        return self._capturing.submit(
            lambda: Capture(self._tuner.capture(round(centre_hz), gain, self._size_bytes), time.monotonic())
        )

    def _measure(self, hop: Hop, gain: int, samples: bytes) -> Spectrum:
        """A hop's spectrum, with no blind spot at its centre.

        Taking out the DC offset also takes out a carrier that sits just there. Such a carrier shows as a change in the
        offset, and then a second tuning, a little aside, looks at those bins.
        """
        spectrum = self._meter.measure(samples)
        centre = self._plan.fft_size // 2
        nearby = 10 ** (quantile(spectrum.power_db[centre - ASIDE_BINS : centre + ASIDE_BINS]) / 10)
        # Two spreads of a bin's noise: too faint for any detector, and seldom reached by chance.
        faint = 1.5 * nearby / math.sqrt(len(samples) / 2 / self._plan.fft_size)
        known_offsets = np.array([self._dc_offset, self._dc_offsets.get(hop.centre_hz, math.inf)])
        if abs(_dc_term(samples) - known_offsets).min() ** 2 < faint:
            return spectrum

        aside_hz = hop.centre_hz + ASIDE_BINS * self._plan.fft_bin_hz
        samples = self._order(aside_hz, gain).result().samples
        self._dc_offset = self._dc_offsets[hop.centre_hz] = _dc_term(samples)
        aside = self._meter.measure(samples)
        hidden = np.arange(centre - DC_BINS, centre + DC_BINS + 1)
        power_db = spectrum.power_db.copy()
        power_db[hidden] = np.maximum(power_db[hidden], aside.power_db[hidden - ASIDE_BINS])
        return Spectrum(power_db, None, spectrum.is_clipped or aside.is_clipped)


def _dc_term(samples: bytes) -> complex:
    """Where full scale is 1. The taper keeps strong signals nearby out of it."""
    means = np.einsum("s,sv->v", TAPER, np.frombuffer(samples, np.uint8).reshape(len(TAPER), -1)) / TAPER.sum()
    return complex(*(means.reshape(-1, 2).mean(axis=0) / 127.5 - 1))


def _nearly_clips(capture: Capture) -> bool:
    return is_clipped(capture.samples.translate(AMPLIFIED))
