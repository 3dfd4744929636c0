"""Summing the nodes' evidence, so that a signal too faint for each is found by all."""

import math

import numpy as np

from bandwatch.spectrum import Floats, Mask

LOWEST_SPREADS = -4.0  # noise that was never averaged has deep nulls, which say nothing against a signal
BLOCK_BINS = 16  # about the width of the faint signals that a floor's errors could be taken for
MIN_BLOCKS = 8  # with fewer, a signal cannot be told from an error of the floor
OUTLIER_SPREADS = 2.5
MEMORY_ROUNDS = 8  # steadies the measured noise, and follows a change in seconds


def _centre_and_variance(blocks: Floats) -> tuple[float, float]:
    """Of the noise among the blocks. Signals only add power, so the variance is taken from under the centre."""
    blocks = np.sort(blocks)
    centre, variance = 0.0, math.inf
    for _ in range(2):
        count = int(blocks.searchsorted(centre + OUTLIER_SPREADS * math.sqrt(variance), "right"))
        centre = float(blocks[count // 2])
        under = blocks[: count // 2 + 1] - centre
        variance = float(under @ under) / len(under)
    return centre, variance


class SoftSum:
    """The sum of N nodes' evidence has the variance N only if their errors are their own.

    Identical receivers share the errors of their floors, and those grow in the sum as fast as a signal does. So the
    sum is centred and scaled by the noise that is measured on it.
    """

    def __init__(self) -> None:
        self._shared = 0.0  # the variance that each node adds, beyond independent noise
        self._rounds = 0

    def add_up(self, evidence: Floats, weights: Floats, is_quiet: Mask) -> Floats:
        """Evidence with mean 0 and variance 1 in noise. NaN where one node is all there is: it has had its say."""
        nodes = np.einsum("nb,nb->b", weights, weights)
        nodes[nodes <= 1] = np.nan
        total = np.einsum("nb,nb->b", np.maximum(evidence, LOWEST_SPREADS), weights) / np.sqrt(nodes)
        is_quiet = is_quiet & (nodes > 0)
        quiet = total[is_quiet]
        if (count := len(quiet) // BLOCK_BINS) < MIN_BLOCKS:
            return total / np.sqrt(nodes)  # as if the errors were wholly shared
        centre, variance = _centre_and_variance(quiet[: count * BLOCK_BINS].reshape(count, -1).mean(axis=1))
        self._rounds = min(self._rounds + 1, MEMORY_ROUNDS)
        shared = (variance * BLOCK_BINS - 1) / float(nodes[is_quiet].mean())
        self._shared += (shared - self._shared) / self._rounds
        return (total - centre) / np.sqrt(1 + max(self._shared, 0) * nodes)
