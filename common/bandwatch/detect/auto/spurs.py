"""Spurs: narrow steady lines that the receiver makes itself."""

import numpy as np

from bandwatch.spectrum import Floats, Grid, Mask

CLOCKS_HZ = (14.4e6, 48e6)  # half of a dongle's crystal, and its USB clock
CLOCK_ERROR = 50e-6  # a ppm correction moves the lines off their nominal places by this much at most
LINE_BINS = 3  # a pure tone is no wider than this at half its amplitude, under any usual window
SKIRT_BINS = 64
LEAST_HOP_BINS = 16  # in a narrower hop, the centre is too much of the whole
LEAST_HOPS = 4  # with fewer, lines at the centres of most hops may be chance


def clock_bins(grid: Grid) -> Mask:
    """The bins where a harmonic of a dongle's clocks may show."""
    centre_hz = grid.centre_hz
    off_clock_hz = np.minimum.reduce([np.abs((centre_hz + clock / 2) % clock - clock / 2) for clock in CLOCKS_HZ])
    reach_hz = 0.75 * (grid.high_hz - grid.low_hz) + CLOCK_ERROR * centre_hz  # a line near an edge peaks on either side
    return (off_clock_hz <= reach_hz) & (centre_hz > min(CLOCKS_HZ) / 2)


def centre_bins(grid: Grid) -> Mask:
    """The three bins in the middle of each hop, where the tuner's own oscillator may leak in."""
    places = [(np.arange(span.bins) % max(span.hop_bins, 1), span.hop_bins) for span in grid.spans]
    return np.concatenate([(abs(place - width // 2) <= 1) & (width >= LEAST_HOP_BINS) for place, width in places])


class SpurFinder:
    def __init__(self, grid: Grid) -> None:
        self._is_clock, self._is_centre = clock_bins(grid), centre_bins(grid)
        self._hops = np.count_nonzero(self._is_centre) / 3

    def find(self, excess_db: Floats, spread_db: float) -> Mask:
        """The spurs in a spectrum of what is steady, given as height above the floor and 0 where quiet."""
        padded_db = np.pad(excess_db, 1)
        is_peak = (excess_db > 0) & (excess_db > padded_db[:-2]) & (excess_db >= padded_db[2:])
        leaks = np.count_nonzero(is_peak & self._is_centre) >= max(LEAST_HOPS, self._hops / 2)
        is_spur = np.zeros(len(excess_db), bool)
        for peak in np.flatnonzero(is_peak & (self._is_clock | self._is_centre & leaks)):
            sides_db = excess_db[peak::-1][:SKIRT_BINS], excess_db[peak:][:SKIRT_BINS]
            half_amplitude_db = 10 * np.log10(0.75 + 10 ** (excess_db[peak] / 10) / 4)
            if sum(_leading(side_db[1:] > half_amplitude_db) for side_db in sides_db) < LINE_BINS:
                # The skirts belong to the line for as long as they clearly fall.
                left, right = (_leading((np.diff(side) < -2 * spread_db) & (side[1:] > 0)) for side in sides_db)
                is_spur[peak - left : peak + right + 1] = True
        return is_spur


def _leading(flags: Mask) -> int:
    """How many are true before the first that is false."""
    return int(np.logical_and.accumulate(flags).sum())
