"""Counting the use of a stream of decisions whose grid may change."""

from collections import defaultdict
from copy import copy

import numpy as np
from numpy.typing import NDArray

from bandwatch.answers.usage import Usage
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_BINS, Decision, Grid

MAX_GRIDS = 1000  # with MAX_BINS for all of them together, this bounds the memory of a tally
RECENT_SWEEPS = 16  # a receiver that alternates between ranges comes back to each within so many sweeps


class UsageTally:
    """One Usage for each grid in a stream of decisions."""

    def __init__(self, channel_hz: float = 0.0) -> None:
        self._channel_hz = channel_hz
        self._usages: dict[Grid, Usage] = {}
        self._last_seen: dict[Grid, int] = {}
        self._absences: dict[Grid, int] = defaultdict(int)  # the longest from which it soon came back, in sweeps
        self._newest: dict[Grid, NDArray[np.uint8]] = {}  # the statuses with the latest stamp
        self.sweeps = 0

    def add(self, decision: Decision) -> None:
        grid = decision.grid
        if grid not in self._usages:
            if len(self._usages) == MAX_GRIDS or sum(seen.bins for seen in self._usages) + grid.bins > MAX_BINS:
                limit = f"{MAX_GRIDS:,} ranges or {MAX_BINS:,} bins"
                raise BandwatchError(f"the sweeps change range too often: a summary holds up to {limit}")
            self._usages[grid] = Usage(grid, self._channel_hz)
        elif (absence := self.sweeps - self._last_seen[grid]) < RECENT_SWEEPS:
            self._absences[grid] = max(self._absences[grid], absence)
        if decision.time_s >= self._usages[grid].last_s:
            self._newest[grid] = decision.status
        self.sweeps += 1
        self._last_seen[grid] = self.sweeps
        self._usages[grid].add(decision)

    @property
    def usages(self) -> list[Usage]:
        """A grid is current if the last sweep was on it, or if the receiver keeps coming back to it."""
        usages = [*map(copy, self._usages.values())]
        for usage in usages:
            usage.is_current = self.sweeps - self._last_seen[usage.grid] <= self._absences[usage.grid]
            # Where stamps run back, either the last sweep or the one with the latest stamp may be the latest.
            usage.latest = np.where(usage.latest, usage.latest, self._newest[usage.grid])
        return usages
