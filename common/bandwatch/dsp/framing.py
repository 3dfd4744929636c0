"""Cutting a stream into windowed frames.

A window that leaks little is deaf at its ends. So each window rises and falls over half an FFT, and overlaps its
neighbours by just that: no sample is heard more than 3 dB under the best. It sums to the number of bins. Arrays hold
I and Q as plain numbers, for which numpy is quickest, so `bins` values are half an FFT.
"""

import numpy as np

from bandwatch.dsp.fft import FftBatch, aligned
from bandwatch.spectrum import Floats

DEAF_SHARE = 1 / 16  # of an FFT, at either end of a window, where it is 28 dB down


def hann(bins: int) -> Floats:
    """A weight for each value of a frame, which is 1 in its middle."""
    return np.repeat(np.sin(np.pi * np.arange(bins) / bins) ** 2, 2)


class HannFrames:
    """A frame every half of an FFT. A tone between two bins reads 1.4 dB low."""

    def __init__(self, bins: int, most_frames: int) -> None:
        self.stride = bins // 2
        self.values = aligned(np.zeros((most_frames + 1) * bins))  # the stream goes in here
        self._fft = FftBatch(most_frames, bins)
        self._weights = aligned(np.tile(2 * hann(bins), most_frames))
        self._ones = np.ones(most_frames, np.float32)

    def spectra(self, count: int) -> Floats:
        """Of the frames at the start of `values`: first the even ones, then the odd ones."""
        frames, size = self._fft.frames[:count].ravel(), 4 * self.stride
        split = (count + 1) // 2 * size
        for start, part in ((0, frames[:split]), (size // 2, frames[split:])):
            np.multiply(self.values[start : start + part.size], self._weights[: part.size], out=part)
        return self._fft.transform(count)

    def add_squares(self, spectra: Floats, sums: Floats) -> None:
        """Of all the frames. It spoils them."""
        sums += self._ones[: len(spectra)] @ np.square(spectra, out=spectra)
