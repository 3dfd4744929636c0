"""What each bin has looked like lately. The floor is fitted to this, so nothing older can hold it back."""

import numpy as np

from bandwatch.spectrum import Floats, Grid, Mask

MEMORY_SWEEPS = 64  # real floors wander too much for a longer average to help
STEADY_SWEEPS = 24  # a bin busy for this long is judged by its shape again: it may be a floor that rose
STALE_SHARE = 0.01  # and its quiet level grows stale, so that the next quiet sweeps outweigh it
SHARP_DB = 0.6  # within a hop, no floor steps this far from one bin to the next


class Memory:
    """Two running means for each bin: of its quiet sweeps, and of its present run of busy ones."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._means_db = np.zeros((2, grid.bins))
        self._counts = np.zeros((2, grid.bins))

    def add(self, level_db: Floats, is_quiet: Mask, is_busy: Mask, fall_db: float) -> int:
        """Take in a sweep, and say how many bins have just become steadily busy. Noise never falls by `fall_db`."""
        is_added = np.array([is_quiet, is_busy])
        self._counts[1] *= ~is_quiet
        # When a signal leaves and its bins stay busy, the floor there has risen: the mean must soon show it.
        np.copyto(self._means_db[1], level_db, where=is_busy & (level_db < self._means_db[1] - fall_db))
        np.minimum(self._counts + is_added, MEMORY_SWEEPS, out=self._counts)
        self._means_db += (level_db - self._means_db) * (is_added / np.maximum(self._counts, 1))
        has_settled = (self._counts[1] == STEADY_SWEEPS) & is_busy
        self._counts[0][has_settled] *= STALE_SHARE
        return int(np.count_nonzero(has_settled))

    def replace(self, level_db: Floats, where: Mask) -> None:
        """Forget these bins' past. The new level counts as much as the old mean, so that the next fit heeds it."""
        self._means_db[0, where] = level_db[where]
        self._counts[0, where] = max(self._counts.max() / 4, 1)
        self._counts[1, where] = 0

    def accept(self, is_floor: Mask) -> None:
        """Steadily busy bins that turned out to be floor have a new quiet level."""
        is_accepted = is_floor & (self._counts[1] >= STEADY_SWEEPS)
        for quiet, busy in (self._means_db, self._counts):
            quiet[is_accepted] = busy[is_accepted]

    def spectrum(self) -> tuple[Floats, Floats]:
        """Each bin's level, NaN if it was never seen, and its weight in a fit: its share of the most sweeps."""
        is_steady = (self._counts[1] >= STEADY_SWEEPS) | (self._counts[0] == 0)
        level_db, counts = (np.where(is_steady, busy, quiet) for quiet, busy in (self._means_db, self._counts))
        weights = counts * ~self._has_switched_on()
        return np.where(counts > 0, level_db, np.nan), weights / weights.max()

    def _has_switched_on(self) -> Mask:
        """Steady stretches that rose out of the floor with a sharp edge. They are signals, whatever their shape."""
        (quiet_db, busy_db), hop = np.where(self._counts > 0, self._means_db, np.nan), self._grid.hop_of_bin
        is_steady = self._counts[1] >= STEADY_SWEEPS
        starts, stops = self._grid.runs(is_steady)
        inner, outer = np.array([starts, stops - 1]), np.array([starts - 1, stops]).clip(0, len(hop) - 1)
        height_db = busy_db[inner] - np.maximum(quiet_db[inner], quiet_db[outer])
        is_sharp = (height_db > SHARP_DB) & (hop[inner] == hop[outer]) & (inner != outer)
        is_steady[is_steady] = is_sharp.any(axis=0).repeat(stops - starts)
        return is_steady & (busy_db - quiet_db > SHARP_DB)
