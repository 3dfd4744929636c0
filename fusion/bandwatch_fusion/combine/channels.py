"""The channels that a zone has lately seen in use. A signal whose edges are known shows on less evidence."""

import numpy as np

from bandwatch.spectrum import Grid, Mask

MEMORY_ROUNDS = 32
MIN_SIGHTINGS = 2.5  # three within the memory: a false alarm does not come back
EDGE_SHARE = 0.5  # a channel ends where half of its sightings do


class Channels:
    """Give it only what was found without its help, so that it cannot teach itself."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.bins = np.zeros(grid.bins, bool)
        self._sightings = np.zeros(grid.bins, np.float32)

    def learn(self, is_found: Mask, is_new: Mask) -> None:
        """Count the bins that were found in use, among those on which there is new evidence."""
        sightings = self._sightings
        sightings += (is_found - sightings / MEMORY_ROUNDS) * is_new
        sightings *= sightings > 0.01  # or it would fade to a subnormal number, which many processors are slow at
        is_sighted = sightings >= MIN_SIGHTINGS * EDGE_SHARE
        starts, stops = self.grid.runs(is_sighted)
        peaks = np.maximum.reduceat(sightings, starts).repeat(stops - starts)
        self.bins = np.zeros(self.grid.bins, bool)
        self.bins[is_sighted] = (peaks >= MIN_SIGHTINGS) & (sightings[is_sighted] >= peaks * EDGE_SHARE)
