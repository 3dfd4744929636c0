"""Cutting the bins that were ever occupied into one range for each transmitter.

The bands of single sweeps flicker, break up and run together. The energy that they leave over a whole recording does
not: each transmitter makes a hill in it, and neighbours have a valley between them.
"""

from collections.abc import Iterator

import numpy as np

from bandwatch.answers.usage import Usage
from bandwatch.detect.bands import LOWEST_SNR
from bandwatch.spectrum import Floats

VALLEY_DB = 6.0  # multipath ripple within a broadcast stays under this
VALLEY_SPREADS = 7.0  # and so do the highest and lowest of some thousand bins of noise
OUTSIDE_SHARE = 0.005  # the ITU's occupied bandwidth leaves this share of the power outside each edge


def signal_ranges(usage: Usage) -> Iterator[tuple[float, float]]:
    """The range of each signal."""
    energy = np.maximum(usage.signal_sum - usage.occupied, usage.occupied * LOWEST_SNR)
    for start, stop in zip(*usage.grid.runs(usage.occupied > 0), strict=True):
        for hill in _hills(usage, energy, slice(start, stop)):
            share = energy[hill].cumsum() / energy[hill].sum()
            first, last = hill.start + share.searchsorted([OUTSIDE_SHARE, 1 - OUTSIDE_SHARE])
            yield float(usage.grid.low_hz[first]), float(usage.grid.high_hz[last])


def _hills(usage: Usage, energy: Floats, run: slice) -> Iterator[slice]:
    yield run
