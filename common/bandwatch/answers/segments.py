"""Cutting the bins that were ever occupied into one range for each transmitter.

The bands of single sweeps flicker, break up and run together. The energy that they leave over a whole recording does
not: each transmitter makes a hill in it, and neighbours have a valley between them.
"""

from collections.abc import Iterator

import numpy as np

from bandwatch.answers.usage import Usage
from bandwatch.detect.bands import LOWEST_SNR
from bandwatch.spectrum import Floats

VALLEY_DEPTH = 4.0  # 6 dB: the ripple within one broadcast stays under this
NOISE_SPREADS = 2.5  # how far noise is taken to have raised a rim, and to have lowered a valley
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
    """Split a run of bins at the bottom of each valley that is deep, even if noise made it look deeper."""
    counts, totals = usage.occupied[run], usage.signal_sum[run]
    error = 10 ** (NOISE_SPREADS * usage.spread_db / np.sqrt(counts) / 10)
    at_least, at_most = totals / error - counts, np.maximum(totals * error - counts, energy[run])
    rims = np.minimum(np.maximum.accumulate(at_least), np.maximum.accumulate(at_least[::-1])[::-1])
    depth = rims / at_most
    deepest = int(depth.argmax())
    if depth[deepest] < VALLEY_DEPTH:
        yield run
    else:
        yield from _hills(usage, energy, slice(run.start, run.start + deepest))
        yield from _hills(usage, energy, slice(run.start + deepest, run.stop))
