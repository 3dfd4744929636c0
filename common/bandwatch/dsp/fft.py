"""Batches of FFTs by FFTW, which is 2.5 times as fast as numpy's."""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

# pyFFTW loads scipy if it can, for wrappers that we never call. That would cost a node 30 MB and most of its start-up.
_UNWANTED = "scipy.fftpack"
_is_hidden = sys.modules.setdefault(_UNWANTED, None) is None  # type: ignore[arg-type]
try:
    import pyfftw
finally:
    if _is_hidden:
        del sys.modules[_UNWANTED]


def aligned(values: ArrayLike) -> NDArray[np.float32]:
    """As float32 that starts on a cache line, which makes whole-array arithmetic quicker."""
    return pyfftw.byte_align(np.asarray(values, np.float32), n=64)


class FftBatch:
    """Transforms the rows of `frames`. They and their spectra hold complex numbers as pairs of floats."""

    def __init__(self, most_frames: int, bins: int) -> None:
        self.frames, self._spectra = (aligned(np.zeros((most_frames, 2 * bins), np.float32)) for _ in range(2))
        self._plans: dict[int, Callable[[], None]] = {}

    def transform(self, count: int) -> NDArray[np.float32]:
        """The spectra of the first frames, which it spoils. The next call overwrites them."""
        if count not in self._plans:
            # A measured plan is a little faster, but would round differently from one run to the next.
            flags = ("FFTW_ESTIMATE", "FFTW_DESTROY_INPUT")
            frames, spectra = (rows[:count].view(np.complex64) for rows in (self.frames, self._spectra))
            self._plans[count] = pyfftw.FFTW(frames, spectra, flags=flags).execute
        self._plans[count]()
        return self._spectra[:count]
