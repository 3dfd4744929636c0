"""Two ways to cut a stream into windowed frames.

A window that leaks little is deaf at its ends. So each window here rises and falls over half an FFT, as a Hann window
does, and overlaps its neighbours by just that: no sample is heard more than 3 dB under the best. Both sum to the number
of bins. Arrays hold I and Q as plain floats, for which numpy is quickest, so `bins` values are half an FFT.
"""

import numpy as np

from bandwatch.dsp.fft import FftBatch, aligned
from bandwatch.spectrum import Floats

DEAF_SHARE = 1 / 16  # of an FFT, at either end of a window, where it is 28 dB down


class HannFrames:
    """A frame every half of an FFT. A tone between two bins reads 1.4 dB low."""

    def __init__(self, bins: int, most_frames: int) -> None:
        self.stride = bins // 2
        self.values = aligned(np.zeros((most_frames + 1) * bins))  # the stream goes in here
        self._fft = FftBatch(most_frames, bins)
        self._weights = _tiled(2 * _hann(bins), most_frames).ravel()

    def spectra(self, count: int) -> Floats:
        """Of the frames at the start of `values`: first the even ones, then the odd ones."""
        frames, size = self._fft.frames[:count].ravel(), 4 * self.stride
        split = (count + 1) // 2 * size
        for start, part in ((0, frames[:split]), (size // 2, frames[split:])):
            np.multiply(self.values[start : start + part.size], self._weights[: part.size], out=part)
        return self._fft.transform(count)


class FoldedFrames:
    """Half as many frames. Each window has a flat top, and its fall is added to its rise, as in a polyphase filter.

    A tone between two bins reads 4.4 dB low in both, and noise 2.3 dB lower than through a Hann window.
    """

    def __init__(self, bins: int, most_frames: int) -> None:
        self.stride = bins
        self._fft = FftBatch(most_frames + 1, bins)
        self.values = self._fft.frames.ravel()[:-bins]  # folded in place, which keeps a batch in the processor's cache
        self._ramps = self._fft.frames[:, :bins]
        self._fall = _tiled(1 - _hann(bins)[: bins // 2], most_frames)
        self._steps = aligned(np.zeros_like(self._fall))

    @np.errstate()  # scopes the buffer size
    def spectra(self, count: int) -> Floats:
        """Of the frames at the start of `values`, which it spoils."""
        np.setbufsize(16)  # or numpy would copy the rows into a buffer, at twice the cost
        steps = np.subtract(self._ramps[1 : count + 1], self._ramps[:count], out=self._steps[:count])
        steps *= self._fall[:count]
        self._ramps[:count] += steps
        return self._fft.transform(count)


def _hann(bins: int) -> Floats:
    return np.sin(np.pi * np.arange(bins) / bins) ** 2


def _tiled(weights: Floats, frames: int) -> Floats:
    return aligned(np.tile(np.repeat(weights, 2), (frames, 1)))
