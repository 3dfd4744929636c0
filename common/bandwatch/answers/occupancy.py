"""How much of each channel or band is occupied in one sweep, and in how many sweeps."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bandwatch.answers.ranges import ROUND_STEPS, Range, coverage, covered_hz, edges_of, sum_over, touched_bins
from bandwatch.bandplan import Channel
from bandwatch.spectrum import Decision, Floats, Grid, Ints

MOSTLY = 0.5  # a channel counts as observed if this much of it was known, so that one spur does not hide it
EVEN_CHANNELS = 100  # without a plan, a range is cut into at most about so many


class ChannelUse(NamedTuple):
    channel: Channel
    observed: int  # in how many sweeps
    occupied: int  # in how many of those any part of it was

    @property
    def fco(self) -> float:
        """The ITU's frequency channel occupancy."""
        return self.occupied / self.observed


class RangeMeter:
    """Measures the same ranges in one decision after another.

    A bin belongs to the range that holds its centre. A range that holds no centre takes the bins that it touches.
    """

    def __init__(self, ranges: Iterable[Range]) -> None:
        self._starts_hz, self._stops_hz = edges_of(ranges)
        self._grid: Grid | None = None

    def measure(self, decision: Decision) -> tuple[Floats, Floats]:
        """The share of each range that is occupied, and the share that is known."""
        if decision.grid != self._grid:
            self._lay_out(decision.grid)
        occupied, known = (sum_over(mask, self._firsts, self._stops) for mask in (decision.occupied, decision.known))
        return occupied / self._bins * self._covered, known / self._bins * self._covered

    def _lay_out(self, grid: Grid) -> None:
        centred = grid.centre_hz.searchsorted([self._starts_hz, self._stops_hz])
        touched = touched_bins(grid, self._starts_hz, self._stops_hz)
        self._firsts, self._stops = np.where(centred[0] < centred[1], centred, touched)
        self._bins = np.maximum(self._stops - self._firsts, 1)
        widths_hz = self._stops_hz - self._starts_hz
        self._covered = np.round(covered_hz(grid, self._starts_hz, self._stops_hz) / widths_hz, 4)
        self._grid = grid


def even_channels(grid: Grid) -> list[Channel]:
    """Channels of one round width, for frequencies that no plan divides."""
    ranges = coverage([grid])
    least_hz = sum(stop_hz - start_hz for start_hz, stop_hz in ranges) / min(EVEN_CHANNELS, grid.bins)
    width_hz = float(ROUND_STEPS[ROUND_STEPS.searchsorted(least_hz * 0.999)])
    steps = {step for low, high in ranges for step in range(math.floor(low / width_hz), math.ceil(high / width_hz))}
    return [Channel("", "", step * width_hz, (step + 1) * width_hz) for step in sorted(steps)]


class ChannelTally:
    """Counts the use of a plan's channels, or of even ones on a grid that has none of those."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._planned = channels
        self._counts: dict[Grid, tuple[list[Channel], RangeMeter, Ints]] = {}

    def add(self, decision: Decision) -> None:
        if decision.grid not in self._counts:
            self._start(decision.grid)
        _, meter, counts = self._counts[decision.grid]
        occupied, known = meter.measure(decision)
        counts[0] += known >= MOSTLY
        counts[1] += (known >= MOSTLY) & (occupied > 0)

    def _start(self, grid: Grid) -> None:
        channels = [channel for channel in self._planned if grid.start_hz <= channel.centre_hz <= grid.stop_hz]
        channels = channels or even_channels(grid)
        meter = RangeMeter((channel.start_hz, channel.stop_hz) for channel in channels)
        self._counts[grid] = (channels, meter, np.zeros((2, len(channels)), int))

    @property
    def uses(self) -> list[ChannelUse]:
        """The channels that were ever observed."""
        observed: Counter[Channel] = Counter()
        occupied: Counter[Channel] = Counter()
        for channels, _, counts in self._counts.values():
            observed.update(dict(zip(channels, counts[0].tolist(), strict=True)))
            occupied.update(dict(zip(channels, counts[1].tolist(), strict=True)))
        return [ChannelUse(channel, sweeps, occupied[channel]) for channel, sweeps in observed.items() if sweeps]
