"""Made-up signals at unused frequencies. They stand in for the transmitters that a zone has not met yet."""

import numpy as np

from bandwatch.spectrum import Floats, Mask

SLOT_BINS = 32
WIDTH_BINS = (2, 4, 8, 12, 16, 24, 32)
SCORES = np.geomspace(5, 2000, 14)  # from hard to find to next door
IN_EACH_SWEEP = 6


def injected_heights(is_free: Mask, rng: np.random.Generator) -> Floats:
    """What a few signals in a sweep's free bins would add to its evidence."""
    heights = np.zeros(len(is_free))
    slots = is_free[: len(is_free) // SLOT_BINS * SLOT_BINS].reshape(-1, SLOT_BINS)
    for slot in rng.permutation(np.flatnonzero(slots.all(axis=1))[::2])[:IN_EACH_SWEEP]:
        width = rng.choice(WIDTH_BINS)
        first = slot * SLOT_BINS + rng.integers(SLOT_BINS - width, endpoint=True)
        heights[first : first + width] = rng.choice(SCORES) / width**0.5
    return heights
