"""Cutting IQ samples into sweeps."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.dsp.samples import parse_sample_format
from bandwatch.dsp.spectrometer import MIN_BINS, Spectrometer, Spectrum
from bandwatch.errors import BandwatchError
from bandwatch.formats.hops import is_plausible, shared_grid
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.source import CHUNK_BYTES, Source
from bandwatch.spectrum import Span, Sweep
from bandwatch.units import format_hz, format_seconds

USUAL_BINS = 1024
MIN_FRAMES = 8  # side by side in a sweep; with fewer, noise spreads too much to show a weak signal
FOLDED_FROM_FRAMES = 512  # a sweep this long has sensitivity to spare, and its cost is all in the FFTs
MAX_SWEEP_S = 3600.0


class Capture(NamedTuple):
    """An unbroken run of samples at one frequency."""

    centre_hz: float
    time_s: float = 0.0
    samples: float = math.inf  # to the end of the file
    skipped_bytes: int = 0  # before them


class IqCutter:
    """Sweeps follow each other with no sample between them, and frames run on across their borders."""

    def __init__(self, sample_format: str, rate_hz: float, options: ReadOptions) -> None:
        if options.sweep_time_s > MAX_SWEEP_S or not is_plausible(0.0, rate_hz, 1):
            raise BandwatchError(
                f"the sweep time is over {format_seconds(MAX_SWEEP_S)}, or the sample rate is no radio's"
            )
        self._rate_hz = rate_hz
        self._sample_bytes = parse_sample_format(sample_format).sample_bytes
        self._sweep_samples = round(options.sweep_time_s * rate_hz)
        fitting_bins = 1 << max(self._sweep_samples // MIN_FRAMES, MIN_BINS).bit_length() - 1
        bins = min(fitting_bins, USUAL_BINS) if options.bins is None else options.bins
        self._meter = Spectrometer(bins, sample_format, is_folded=self._sweep_samples >= FOLDED_FROM_FRAMES * bins)
        if self._sweep_samples < 2 * bins:
            least = format_seconds(2 * bins / rate_hz)
            raise BandwatchError(f"{bins} bins need a --sweep-time of {least} or more at this sample rate")

    def sweeps(self, source: Source, captures: Iterable[Capture]) -> Iterator[Sweep]:
        for capture in captures:
            source.read_fully(capture.skipped_bytes)
            yield from self._capture_sweeps(source, capture)

    def _capture_sweeps(self, source: Source, capture: Capture) -> Iterator[Sweep]:
        bins = self._meter.bins
        bin_hz = self._rate_hz / bins
        span = Span(capture.centre_hz - (bins + 1) / 2 * bin_hz, bin_hz, bins, bins)
        if not is_plausible(span.start_hz, bin_hz, bins):
            raise BandwatchError(f"no radio is tuned to {format_hz(capture.centre_hz)} with bins of {bin_hz:g} Hz")
        grid = shared_grid((span,))
        self._meter.restart()
        done, previous = 0, None
        while samples := self._feed(source, int(min(self._sweep_samples, capture.samples - done))):
            if self._meter.frames > (0 if previous else 1):
                spectrum, duration_s = self._meter.take(), samples / self._rate_hz
                if previous and samples < self._sweep_samples:
                    spectrum = _filled_up(spectrum, previous, samples / self._sweep_samples)
                time_s = capture.time_s + done / self._rate_hz
                yield Sweep(time_s, grid, spectrum.power_db, spectrum.flags, duration_s, duration_s)
                previous = spectrum
            elif not previous:
                source.damage.add(
                    f"byte {source.offset - samples * self._sample_bytes:,}", "too few samples for a sweep"
                )
            done += samples

    def _feed(self, source: Source, samples: int) -> int:
        """Give the spectrometer this many samples, or those that are left, and say how many."""
        fed = 0
        while fed < samples and (raw := source.read_fully(min((samples - fed) * self._sample_bytes, CHUNK_BYTES))):
            whole, extra_bytes = divmod(len(raw), self._sample_bytes)
            if extra_bytes:
                source.damage.add(f"byte {source.offset - extra_bytes:,}", "a cut-off sample")
            self._meter.add(raw[: len(raw) - extra_bytes])
            fed += whole
        return fed


def _filled_up(last: Spectrum, previous: Spectrum, share: float) -> Spectrum:
    """A short last sweep would be noisier than the detector has learned, so the one before it makes up the rest."""
    power = np.array([share, 1 - share]) @ 10 ** (np.array([last.power_db, previous.power_db], float) / 10)
    flags = [spectrum.flags for spectrum in (last, previous) if spectrum.flags is not None]
    return last._replace(power_db=(10 * np.log10(power)).astype(np.float32), flags=np.max(flags, 0) if flags else None)
