"""A flat noise floor, for methods that have no floor of their own."""

import numpy as np

from bandwatch.spectrum import Floats

FEWEST_BINS = 16  # with fewer, noise cannot be told from signal
BLOCK_BINS = 8  # means of this many bins show a weak signal apart from the noise
QUIET_SHARE = 0.1  # of the blocks, taken to hold noise alone
NOISE_REACH = 4.0  # block spreads above the quiet level that noise stays under
MEDIAN_STEP = 0.954  # between two bins of Gaussian noise, in spreads
LEAST_SPREAD_DB = 0.01  # files round to this


def flat_floor(power_db: Floats) -> tuple[float, float]:
    """The level and the spread of the noise, in dB, from at least `FEWEST_BINS` finite levels."""
    steps_db = np.abs(power_db[1:] - power_db[:-1])
    steps_db.partition(len(steps_db) // 2)
    spread_db = max(float(steps_db[len(steps_db) // 2]) / MEDIAN_STEP, LEAST_SPREAD_DB)
    whole_blocks = power_db[: len(power_db) // BLOCK_BINS * BLOCK_BINS].reshape(-1, BLOCK_BINS)
    blocks_db = np.sort(whole_blocks @ np.full(BLOCK_BINS, 1 / BLOCK_BINS))
    limit_db = blocks_db[int(len(blocks_db) * QUIET_SHARE)] + NOISE_REACH * spread_db / BLOCK_BINS**0.5
    return float(blocks_db[blocks_db.searchsorted(limit_db) // 2]), spread_db
