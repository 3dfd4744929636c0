"""What each bin has looked like lately. The floor is fitted to this, so nothing older can hold it back."""

import numpy as np

from bandwatch.spectrum import Floats, Mask

MEMORY_SWEEPS = 64  # real floors wander too much for a longer average to help
STEADY_SWEEPS = 24  # a bin busy for this long is judged by its shape again: it may be a floor that rose


class Memory:
    """Two running means for each bin: of its quiet sweeps, and of its present run of busy ones."""

    def __init__(self, bins: int) -> None:
        self._means_db = np.zeros((2, bins))
        self._counts = np.zeros((2, bins))

    def add(self, level_db: Floats, is_quiet: Mask, is_busy: Mask) -> int:
        """Take in a sweep, and say how many bins have just become steadily busy."""
        is_added = np.array([is_quiet, is_busy])
        self._counts[1, is_quiet] = 0
        np.minimum(self._counts + is_added, MEMORY_SWEEPS, out=self._counts)
        self._means_db += (level_db - self._means_db) * (is_added / np.maximum(self._counts, 1))
        return int(np.count_nonzero((self._counts[1] == STEADY_SWEEPS) & is_busy))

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
        """Each bin's level, NaN if it was never seen, and its count of sweeps as a share of the largest."""
        is_steady = (self._counts[1] >= STEADY_SWEEPS) | (self._counts[0] == 0)
        level_db, counts = (np.where(is_steady, busy, quiet) for quiet, busy in (self._means_db, self._counts))
        return np.where(counts > 0, level_db, np.nan), counts / counts.max()
