"""Batches of FFTs by FFTW, which is 2.5 times as fast as numpy's."""

import sys
from collections.abc import Callable

import numpy as np

# pyFFTW loads scipy if it can, for wrappers that we never call. That would cost a node 30 MB and most of its start-up.
_UNWANTED = "scipy.fftpack"
_is_hidden = sys.modules.setdefault(_UNWANTED, None) is None  # type: ignore[arg-type]
try:
    import pyfftw
finally:
    if _is_hidden:
        del sys.modules[_UNWANTED]


class FftBatch:
    """Transforms the first rows of `frames`, which it spoils, into the same rows of `spectra`."""

    def __init__(self, most_frames: int, bins: int) -> None:
        self.frames, self.spectra = (pyfftw.zeros_aligned((most_frames, bins), np.complex64) for _ in range(2))
        self._plans: dict[int, Callable[[], None]] = {}

    def transform(self, count: int) -> None:
        if count not in self._plans:
            # A measured plan is a little faster, but would round differently from one run to the next.
            flags = ("FFTW_ESTIMATE", "FFTW_DESTROY_INPUT")
            self._plans[count] = pyfftw.FFTW(self.frames[:count], self.spectra[:count], flags=flags).execute
        self._plans[count]()
