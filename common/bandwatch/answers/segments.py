"""Cutting the bins that were ever occupied into one range for each transmitter.

The bands of single sweeps flicker, break up and run together. The energy that they leave over a whole recording does
not: each transmitter makes a hill in it, and neighbours have a valley between them. Two more things are told by how
often the bins were occupied: hills that come and go together are one transmitter, and a part of a hill that is on far
more often than the rest is another.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.answers.ranges import Range, sum_over, union
from bandwatch.answers.usage import Usage, ratio
from bandwatch.detect.bands import LOWEST_SNR
from bandwatch.detect.noise import averages_for, over_noise
from bandwatch.spectrum import Floats, Grid, Ints, Mask

OFTEN = 0.05  # of sweeps: fifty times the false alarms
OFTEN_SWEEPS = 3
PEAK_SPREADS = 7.0  # noise does not reach this height in a billion samples
FLOOR_ERROR = 1.6  # 2 dB, by which a floor may be wrong beside strong signals
BRIDGED_BINS = 8  # doubtful bins between clear ones are part of the signal, up to so many in a row
VALLEY_DEPTH = 4.0  # 6 dB: the ripple within one broadcast stays under this
BURST_VALLEY_DEPTH = 300.0  # 25 dB: the dips between the tones and lobes of one burst stay under this
NOISE_SPREADS = 2.5  # how far noise is taken to have raised a rim, and to have lowered a valley
MORE_OFTEN = 2.5  # the bins of one transmitter differ by less in how often they are on
STRONG = 5.0  # power over noise, 6 dB of SNR: what comes and goes at this level is no flicker at the threshold
OUTSIDE_SHARE = 0.005  # the ITU's occupied bandwidth leaves this share of the power outside each edge


class Segment(NamedTuple):
    start_hz: float
    stop_hz: float
    is_faint: bool = False  # seen so seldom and so weakly that it may be a false alarm
    is_passing: bool = False  # it came and went over steadier signals, whose bins are not its own


def occupied_bandwidth(grid: Grid, bins: slice, energy: Floats) -> Range:
    """The range that holds 99% of the energy in some bins."""
    below = energy.cumsum()
    first, last = below.searchsorted([OUTSIDE_SHARE * below[-1], (1 - OUTSIDE_SHARE) * below[-1]]) + bins.start
    return _range_hz(grid, first, last + 1)


def _range_hz(grid: Grid, start: int, stop: int) -> Range:
    return float(grid.low_hz[start]), float(grid.high_hz[stop - 1])


def _highest_so_far(heights: Floats) -> Ints:
    """For each place, where the highest up to it is."""
    return np.maximum.accumulate((heights == np.maximum.accumulate(heights)) * np.arange(len(heights)))


class Segmenter:
    """Finds the segments of one Usage."""

    def __init__(self, usage: Usage) -> None:
        self._usage = usage
        self._counts = usage.occupied
        self._energy = np.maximum(usage.signal_sum - usage.occupied, usage.occupied * LOWEST_SNR)
        error = 10 ** (NOISE_SPREADS * usage.spread_db / np.sqrt(np.maximum(usage.occupied, 1)) / 10)
        self._at_least = usage.signal_sum / error - usage.occupied
        self._at_most = np.maximum(usage.signal_sum * error - usage.occupied, np.maximum(self._energy, LOWEST_SNR))

    def segments(self) -> Iterator[Segment]:
        grid, is_clear = self._usage.grid, self._clear_bins()
        starts, stops = grid.runs(self._counts > 0)
        is_faint = sum_over(is_clear, starts, stops) == 0
        for start, stop in zip(starts[is_faint], stops[is_faint], strict=True):
            yield Segment(*_range_hz(grid, start, stop), is_faint=True)
        for start, stop in zip(*self._bridged_runs(is_clear), strict=True):
            passing = []
            for hill in self._hills(start, stop):
                steadier, is_rest_a_signal = self._layers(hill)
                # A valley hides one skirt. Leaving out the other from the same level keeps the centre true.
                base = max([0.0, *(self._energy[cut] for cut in (hill.start, hill.stop) if start < cut < stop)])
                for part in steadier:
                    energy = np.maximum(self._energy[part] - base, LOWEST_SNR * self._energy[part])
                    yield Segment(*occupied_bandwidth(grid, part, energy))
                passing += [_range_hz(grid, hill.start, hill.stop)] * is_rest_a_signal
            yield from (Segment(*range_hz, is_passing=True) for range_hz in union(passing))

    def _clear_bins(self) -> Mask:
        """The bins that were occupied too often, or too strongly, for false alarms."""
        usage = self._usage
        enough = np.minimum(np.maximum(OFTEN * usage.known, OFTEN_SWEEPS), usage.known / 2)
        is_often = (self._counts >= enough) & (usage.firm > 0)
        height = PEAK_SPREADS / np.sqrt(averages_for(usage.spread_db))
        highest_noise = 1 + height + height**2 / 3  # the far tail of a mean of squares is longer than a Gaussian's
        is_strong = over_noise(usage.peak_db - usage.floor_db, usage.spread_db) > FLOOR_ERROR * highest_noise
        return (self._counts > 0) & (is_often | is_strong)

    def _bridged_runs(self, is_clear: Mask) -> tuple[Ints, Ints]:
        """Runs of clear bins, joined across a few doubtful ones, or across the splatter of a signal that clipped."""
        usage, is_joined = self._usage, is_clear.copy()
        starts, stops = usage.grid.runs(is_clear)
        for start, stop in zip(stops[:-1], starts[1:], strict=True):
            is_doubtful = stop - start <= BRIDGED_BINS and self._counts[start:stop].all()
            clipped = usage.overloaded[start:stop].min(initial=usage.sweeps)
            has_clipped = max(self._counts[start - 1], self._counts[stop]) <= clipped
            is_joined[start:stop] = is_doubtful or has_clipped
        return usage.grid.runs(is_joined)

    def _hills(self, start: int, stop: int) -> Iterator[slice]:
        """Split a run at its deepest valley, again and again, as long as that parts two transmitters."""
        runs = [slice(start, stop)]
        while runs:
            run = runs.pop()
            if cut := self._valley(run):
                runs += [slice(cut, run.stop), slice(run.start, cut)]
            else:
                yield run

    def _valley(self, run: slice) -> int | None:
        heights, counts = self._at_least[run], self._counts[run]
        left, right = _highest_so_far(heights), len(heights) - 1 - _highest_so_far(heights[::-1])[::-1]
        depth = np.minimum(heights[left], heights[right]) / self._at_most[run]
        # Two rims are one burst if both are mostly off, about equally often, and the valley is on when they are.
        fewer, more = np.minimum(counts[left], counts[right]), np.maximum(counts[left], counts[right])
        is_one_burst = (2 * more < self._usage.sweeps) & (more <= MORE_OFTEN * fewer)
        is_one_burst &= 2 * (counts + self._usage.overloaded[run]) >= fewer
        depth[is_one_burst & ((depth < BURST_VALLEY_DEPTH) | (counts == 0))] = 0
        if depth.max() < VALLEY_DEPTH:
            return None
        deepest = (depth >= 0.99 * depth.max()).nonzero()[0]
        return run.start + int(deepest[len(deepest) // 2])

    def _layers(self, hill: slice) -> tuple[list[slice], bool]:
        """The parts of a hill that are on far more often than most of it, and whether the rest is a signal too."""
        counts = self._counts[hill]
        is_steadier = counts > MORE_OFTEN * np.median(counts) + OFTEN_SWEEPS
        if not is_steadier.any():
            return [hill], False
        edges = hill.start + np.diff(is_steadier, prepend=False, append=False).nonzero()[0]
        parts = [slice(start, stop) for start, stop in union(edges.reshape(-1, 2).tolist(), BRIDGED_BINS)]
        return parts, bool(np.nanmedian(ratio(self._usage.signal_sum[hill], counts)[~is_steadier]) > STRONG)
