"""Spurs: narrow steady lines that the receiver makes itself."""

import numpy as np

from bandwatch.spectrum import Floats, Grid, Mask

CLOCKS_HZ = (14.4e6, 48e6)  # half of a dongle's crystal, and its USB clock
CLOCK_ERROR = 50e-6  # a ppm correction moves the lines off their nominal places by this much at most
LINE_BINS = 3  # a pure tone is no wider than this at half its amplitude, under any usual window
LINE_DEPTH_DB = 6.0
LEAST_HOPS = 4  # with fewer, lines at the centres of most hops may be chance


def find_spurs(grid: Grid, excess_db: Floats, spread_db: float) -> Mask:
    """The narrow lines on clock harmonics, and at the hops' centres, in a steady spectrum that is 0 where quiet."""
    bin_hz, centre_hz = grid.high_hz - grid.low_hz, grid.centre_hz
    padded_db = np.pad(excess_db, 1)
    is_peak = (excess_db > 0) & (excess_db >= padded_db[:-2]) & (excess_db >= padded_db[2:])
    off_clock_hz = np.minimum.reduce([np.abs((centre_hz + clock / 2) % clock - clock / 2) for clock in CLOCKS_HZ])
    is_suspect = (off_clock_hz <= bin_hz + CLOCK_ERROR * centre_hz) & (centre_hz > min(CLOCKS_HZ) / 2)

    # The tuner's own oscillator leaks into the middle of every hop.
    is_centre = np.concatenate(
        [
            (np.abs(np.arange(s.bins) % max(s.hop_bins, 1) - s.hop_bins // 2) <= 1) & (s.hop_bins >= 16)
            for s in grid.spans
        ]
    )
    hops, lit_hops = (len(np.unique(grid.hop_of_bin[mask])) for mask in (is_centre, is_centre & is_peak))
    if lit_hops >= max(LEAST_HOPS, hops / 2):
        is_suspect |= is_centre

    is_spur = np.zeros(grid.bins, bool)
    for peak in np.flatnonzero(is_peak & is_suspect):
        sides_db = excess_db[peak::-1], excess_db[peak:]
        half_db = 10 * np.log10(1 + (10 ** (excess_db[peak] / 10) - 1) / 10 ** (LINE_DEPTH_DB / 10))
        if sum(_leading(side_db[1 : LINE_BINS + 1] > half_db) for side_db in sides_db) < LINE_BINS:
            # The skirts belong to the line for as long as they clearly fall.
            left, right = (
                _leading((np.diff(side_db[:64]) < -2 * spread_db) & (side_db[1:64] > 0)) for side_db in sides_db
            )
            is_spur[peak - left : peak + right + 1] = True
    return is_spur


def _leading(flags: Mask) -> int:
    """How many are true before the first that is false."""
    return int(np.logical_and.accumulate(flags).sum())
