"""Frames for long sweeps, whose whole cost is per sample: half as many FFTs, and compiled loops around them.

Loading numba takes 150 MB, so nothing that a node runs imports this.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.fft import FftBatch, aligned
from bandwatch.dsp.framing import hann
from bandwatch.spectrum import Floats


class FoldedFrames:
    """As `HannFrames`, but each window has a flat top, and its fall is added to its rise, as in a polyphase filter.

    A tone between two bins reads 4.4 dB low in both, and noise 2.3 dB lower than through a Hann window.
    """

    def __init__(self, bins: int, most_frames: int, dtype: np.dtype[Any]) -> None:
        self.stride = bins
        self.values = np.zeros((2 * most_frames + 1) * bins, dtype.newbyteorder("="))
        self._fft = FftBatch(most_frames, bins)
        self._rise = aligned(hann(bins)[:bins])

    def spectra(self, count: int) -> Floats:
        _fold(self.values, self._rise, self._fft.frames[:count])
        return self._fft.transform(count)

    def add_squares(self, spectra: Floats, sums: Floats) -> None:
        _add_squares(spectra, sums)


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = numba.njit(function)
    with suppress(RuntimeError):  # where no folder can be written, every run compiles for a second
        compiled.enable_caching()
    return compiled


@_compiled
def _fold(values: NDArray[Any], rise: Floats, frames: Floats) -> None:
    half = len(rise)
    for row in range(len(frames)):
        rising, flat, falling = values[2 * row * half :], values[(2 * row + 1) * half :], values[(2 * row + 2) * half :]
        ramps, top = frames[row, :half], frames[row, half:]
        for at in range(half):
            later = np.float32(falling[at])
            ramps[at] = later + rise[at] * (np.float32(rising[at]) - later)
        for at in range(half):
            top[at] = flat[at]


@_compiled
def _add_squares(spectra: Floats, sums: Floats) -> None:
    batch = np.zeros(len(sums), np.float32)
    for row in range(len(spectra)):
        for at in range(len(batch)):
            batch[at] += spectra[row, at] * spectra[row, at]
    for at in range(len(sums)):
        sums[at] += batch[at]
