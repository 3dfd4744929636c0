"""Covering frequency ranges with tunings of a receiver, and stitching their spectra into one sweep.

Bins have exactly the width that was asked for, so that the grids of different nodes line up. The sample rate bends to
that. Wide bins are sums of narrow FFT bins, which keeps a strong signal from leaking into the next channel.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Grid, Span
from bandwatch.units import format_hz, format_range_hz

SAMPLE_RATE_HZ = 2.4e6  # an RTL-SDR loses samples above this
USABLE_SHARE = 0.75  # of the sample rate: further out, the passband droops and signals from outside fold in
WIDEST_FFT_BIN_HZ = 10e3
NARROWEST_BIN_HZ = 50.0  # one hop already takes over a second
DEFAULT_BINS_HZ = (10e3, 5e3, 2e3, 1e3, 500.0, 200.0)
ENOUGH_BINS = 128  # to find a floor in


class Hop(NamedTuple):
    centre_hz: float
    fft_bins: slice  # the part of its ascending spectrum that is kept
    bins: slice  # where that goes in the grid


@dataclass(frozen=True)
class HopPlan:
    grid: Grid
    hops: tuple[Hop, ...]
    fft_size: int
    fft_bin_hz: float

    @property
    def sample_rate_hz(self) -> int:
        return round(self.fft_size * self.fft_bin_hz)

    def stitch(self, power_db: Floats, hop: Hop, spectrum_db: Floats) -> None:
        """Write a hop's part of its spectrum into the sweep's `power_db`."""
        kept_db = spectrum_db[hop.fft_bins].reshape(hop.bins.stop - hop.bins.start, -1)
        power_db[hop.bins] = 10 * np.log10(np.sum(10 ** (kept_db / 10), axis=1))


def plan_hops(
    ranges_hz: Iterable[tuple[float, float]], bin_hz: float | None = None, top_rate_hz: float = SAMPLE_RATE_HZ
) -> HopPlan:
    """The fewest tunings that cover the ranges, which may overlap and come in any order."""
    ranges_hz = sorted(ranges_hz)
    if not ranges_hz:
        raise BandwatchError("this source needs a range to listen to, such as 88M:108M")
    if bin_hz is None:
        width_hz = sum(stop_hz - start_hz for start_hz, stop_hz in ranges_hz)
        bin_hz = next((hz for hz in DEFAULT_BINS_HZ if width_hz / hz >= ENOUGH_BINS), DEFAULT_BINS_HZ[-1])
    if not NARROWEST_BIN_HZ <= bin_hz <= top_rate_hz / 2:
        limits = format_range_hz(NARROWEST_BIN_HZ, top_rate_hz / 2)
        raise BandwatchError(f"the bin width must be {limits}, not {format_hz(bin_hz)}")

    parts = math.ceil(bin_hz / WIDEST_FFT_BIN_HZ)
    fft_bin_hz = bin_hz / parts
    fft_size = _fast_size(top_rate_hz / fft_bin_hz)
    most_bins = int(USABLE_SHARE * fft_size / parts)
    # Hops of equal width, no wider than they need be, stay furthest from the passband's edges.
    spans = [
        span._replace(hop_bins=math.ceil(span.bins / math.ceil(span.bins / most_bins)))
        for span in _merge(ranges_hz, bin_hz)
    ]
    grid = Grid(tuple(spans))

    hops: list[Hop] = []
    for span in spans:
        below_centre = span.hop_bins * parts // 2
        kept_from = fft_size // 2 - below_centre
        for first in range(0, span.bins, span.hop_bins):
            bins = min(span.hop_bins, span.bins - first)
            centre_hz = span.start_hz + first * bin_hz + (below_centre + 0.5) * fft_bin_hz
            at = hops[-1].bins.stop if hops else 0
            hops.append(Hop(centre_hz, slice(kept_from, kept_from + bins * parts), slice(at, at + bins)))
    return HopPlan(grid, tuple(hops), fft_size, fft_bin_hz)


def _merge(ranges_hz: list[tuple[float, float]], bin_hz: float) -> list[Span]:
    """Spans of whole bins that cover ascending ranges, joined where they touch."""
    spans: list[Span] = []
    for start_hz, stop_hz in ranges_hz:
        if spans and start_hz <= spans[-1].stop_hz:
            last = spans.pop()
            start_hz, stop_hz = last.start_hz, max(stop_hz, last.stop_hz)
        spans.append(Span(start_hz, bin_hz, max(1, math.ceil(round((stop_hz - start_hz) / bin_hz, 6)))))
    return spans


def _fast_size(most: float) -> int:
    """The largest even FFT size that has no prime factor above 7."""
    return next(size for size in range(int(most) // 2 * 2, 0, -2) if pow(2 * 3 * 5 * 7, size.bit_length(), size) == 0)
