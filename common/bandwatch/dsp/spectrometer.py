"""IQ samples to an averaged power spectrum.

Bin k of n is centred (k - n/2) bins from the tuned frequency. Levels are dB of full scale: a full-scale tone reads 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.framing import DEAF_SHARE, HannFrames
from bandwatch.dsp.samples import Raw, clipped_extent, parse_sample_format
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Status

MIN_BINS, MAX_FFT_BINS = 16, 1 << 20
BATCH_SAMPLES = 1 << 15  # the buffers of a batch stay in the processor's cache
DC_BINS = np.array([-1, 0, 1])  # all that a constant reaches through either window
DC_SIGNIFICANCE = 16.0  # noise alone passes this in one spectrum of a few thousand
SIGNAL_OVER_NOISE = 10.0  # more than the wander of a DC offset leaves at the centre
SILENCE_STEPS = 1e-3  # noise this far under a converter's step is no measurement: the samples were stuck


class Spectrum(NamedTuple):
    power_db: Floats  # NaN where the samples held no number or no noise
    flags: NDArray[np.uint8] | None  # for `Sweep.flags`
    is_clipped: bool


class Spectrometer:
    """Averages overlapping frames. It owns its buffers: reuse it, and in one thread only.

    `is_folded` takes a third of the time, at the price that `bandwatch.dsp.folding` states.
    """

    def __init__(self, bins: int, sample_format: str = "cu8", *, is_folded: bool = False) -> None:
        if not MIN_BINS <= bins <= MAX_FFT_BINS or bins % 2:
            raise BandwatchError(f"the number of bins must be even, from {MIN_BINS} to {MAX_FFT_BINS:,}, not {bins}")
        self.bins = bins
        self._format_name = sample_format
        self._format = parse_sample_format(sample_format)
        batch = max(BATCH_SAMPLES // bins, 1)
        if is_folded:
            from bandwatch.dsp.folding import FoldedFrames

            self._framing: HannFrames | FoldedFrames = FoldedFrames(bins, batch, self._format.dtype)
        else:
            self._framing = HannFrames(bins, batch)
        self._stride = 2 * self._framing.stride  # in values, of which a sample has two
        self._values = self._framing.values
        self.restart()

    def restart(self) -> None:
        """Forget the stream so far."""
        self._held = 0
        self._clipped_at: list[int] = []  # samples, counted from the start of the next spectrum's first frame
        self._clear_sums()

    def _clear_sums(self) -> None:
        self.frames = 0  # since the last spectrum
        self._squares = np.zeros(2 * self.bins)
        self._dc_sum = np.zeros(len(DC_BINS), complex)
        self._dc_squares = np.zeros(len(DC_BINS))

    def measure(self, raw: Raw) -> Spectrum:
        """The spectrum of one capture, which has nothing to do with those before it."""
        self.restart()
        self.add(raw)
        return self.take()

    @np.errstate(all="ignore")  # float samples may be anything, and end as NaN
    def add(self, raw: Raw) -> None:
        """Take in the next whole samples of an unbroken stream."""
        samples_before = (self.frames * self._stride + self._held) // 2
        self._clipped_at += [samples_before + at for at in clipped_extent(raw, self._format_name)]
        values = np.frombuffer(raw, self._format.dtype)
        dc_parts = []
        while values.size:
            taken = min(values.size, self._values.size - self._held)
            self._values[self._held : self._held + taken] = values[:taken]
            values = values[taken:]
            self._held += taken
            if self._held >= self._stride + self.bins:
                dc_parts.append(self._transform_held())
        if dc_parts:
            dc = np.concatenate(dc_parts, dtype=complex)
            self._dc_sum += dc.sum(axis=0)
            self._dc_squares += np.vecdot(dc.T, dc.T).real

    def _transform_held(self) -> NDArray[np.complex64]:
        """Add the power of every whole frame held, and return their bins at DC."""
        count = (self._held - self.bins) // self._stride
        spectra = self._framing.spectra(count)
        dc = spectra.view(np.complex64).take(DC_BINS, axis=1)
        self._framing.add_squares(spectra, self._squares)
        self.frames += count
        used = count * self._stride
        self._held -= used
        self._values[: self._held] = self._values[used : used + self._held]
        return dc

    @np.errstate(all="ignore")
    def take(self) -> Spectrum:
        """The spectrum of the frames that ended since the last one was taken."""
        if not self.frames:
            least = (self._stride + self.bins) // 2
            raise BandwatchError(f"a spectrum of {self.bins} bins needs at least {least} samples")
        power = (self._squares[::2] + self._squares[1::2]) / self.frames
        # The DC offset is the steady part of its bins, and what varies is kept.
        steady = self._dc_sum / self.frames
        power[DC_BINS] = (self._dc_squares - self.frames * abs(steady) ** 2) / max(self.frames - 1, 1)
        full_scale = self.bins * self._format.full_scale
        power /= full_scale**2
        flags, is_clipped = None, self._take_clipping()
        if is_clipped:
            flags = np.full(self.bins, Status.OVERLOAD, np.uint8)
        elif self._may_hide_carrier(steady[1] / full_scale, power):
            flags = np.zeros(self.bins, np.uint8)
            flags[self.bins // 2 + DC_BINS] = Status.SPUR
        step = 0 if self._format.dtype.kind == "f" else 1 / self._format.full_scale
        power[~((power > (SILENCE_STEPS * step) ** 2 / self.bins) & (power < np.inf))] = np.nan
        ascending = np.concatenate([power[self.bins // 2 :], power[: self.bins // 2]])
        spectrum = Spectrum((10 * np.log10(ascending)).astype(np.float32), flags, is_clipped)
        self._clear_sums()
        return spectrum

    def _take_clipping(self) -> bool:
        """Whether these frames heard any clipping. What the next ones will hear is kept for them."""
        deaf = int(DEAF_SHARE * self.bins)
        next_start = self.frames * self._framing.stride
        stop = next_start + self.bins // 2
        is_clipped = any(at < stop - deaf for at in self._clipped_at)
        self._clipped_at = [at - next_start for at in self._clipped_at if at >= next_start + deaf]
        return is_clipped

    def _may_hide_carrier(self, steady: complex, power: Floats) -> bool:
        """Nothing tells a carrier at the centre from an offset, so the centre is in doubt if one was taken out."""
        offset_power = abs(steady - (1 + 1j) * self._format.zero / self._format.full_scale) ** 2
        if self.frames * offset_power <= DC_SIGNIFICANCE * power[0]:
            return False
        is_in_use_anyway = power[0] > offset_power / 2 and power[0] > SIGNAL_OVER_NOISE * np.median(power)
        return not is_in_use_anyway
