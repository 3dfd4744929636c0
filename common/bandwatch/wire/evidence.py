"""The evidence byte: a bin's height above the floor, in spreads, as a signed and companded code.

Codes are evenly spaced in asinh(evidence / KNEE): fine steps in the noise, where sums across nodes need them, and
steps of a few percent for strong signals.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from bandwatch.spectrum import Floats

KNEE = 4.0  # spreads; noise lies below it
FINEST_SCALE = 24  # steps of a sixth of a spread, which add 0.25% to the variance of noise
COARSEST_SCALE = 6  # reaches over a billion spreads
LARGEST_CODE = 127
MISSING_CODE = -128


def compand(evidence: Floats) -> tuple[NDArray[np.int8], int]:
    """The codes, and their scale: the finest at which nothing clips."""
    bent = np.arcsinh(evidence / KNEE)
    highest = np.fmax.reduce(np.abs(bent), initial=1.0)
    scale = int(np.clip(LARGEST_CODE / highest, COARSEST_SCALE, FINEST_SCALE))
    codes = np.rint(bent * scale).clip(-LARGEST_CODE, LARGEST_CODE)
    return np.where(np.isnan(codes), MISSING_CODE, codes).astype(np.int8), scale


def expand(codes: NDArray[np.int8], scale: int) -> Floats:
    return _levels(scale).take(codes.view(np.uint8))


@cache
def _levels(scale: int) -> Floats:
    """The middle of the range that each byte stands for, which leaves no bias."""
    codes = np.arange(256, dtype=np.uint8).view(np.int8)
    middles = KNEE * (np.sinh((codes - 0.5) / scale) + np.sinh((codes + 0.5) / scale)) / 2
    return np.where(codes == MISSING_CODE, np.nan, middles).astype(np.float32)
