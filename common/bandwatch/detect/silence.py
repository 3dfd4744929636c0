"""Telling a receiver that measured nothing from one that heard only noise."""

import numpy as np

from bandwatch.spectrum import Mask, Sweep

LEAST_BINS = 16  # noise does not give this many equal levels in a row, however coarsely they are rounded


def dead_bins(sweep: Sweep) -> Mask | None:
    """The hops that hold one level throughout, if any. A drawn spectrum, with signals and no noise, has none."""
    is_repeat = sweep.power_db[1:] == sweep.power_db[:-1]
    if np.count_nonzero(is_repeat) < LEAST_BINS - 1:
        return None
    hop, is_number = sweep.grid.hop_of_bin, np.isfinite(sweep.power_db)
    is_pair = (hop[1:] == hop[:-1]) & is_number[1:] & is_number[:-1]
    pairs, repeats = np.bincount(hop[1:], is_pair), np.bincount(hop[1:], is_pair & is_repeat)
    is_flat = repeats == pairs
    is_dead = is_flat & (pairs >= LEAST_BINS - 1)
    return is_dead[hop] if is_dead.any() and (is_flat.all() or (2 * repeats < pairs).any()) else None
