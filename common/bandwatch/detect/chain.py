"""Gathering evidence across neighbouring bins.

Along frequency, the spectrum is a Markov chain over a ladder of levels: rung 0 is noise alone, and the others are
signals of growing strength. A faint signal is found if it is wide and a narrow one if it is strong, and the edges
of both stay sharp, as nothing is smoothed.
"""

from functools import lru_cache

import numpy as np

from bandwatch.detect.noise import NEPERS_PER_DB, averages_for, mean_offset_db
from bandwatch.spectrum import Floats

# The chance that a signal ends at the next bin, from the faintest rung to the strongest. A faint signal can only
# be seen if it is wide, so faint rungs last longer.
END_CHANCES = np.array([1 / 120, 1 / 40, 1 / 15, 1 / 8])
STARTS_PER_BIN = 1e-3  # one signal in a thousand bins, where nothing else is known
FAINTEST_SPREADS = 0.92  # the rung also catches signals of half its height; fainter ones need hundreds of bins
STRONGEST_SPREADS = 6.0  # one bin at this height is proof by itself, so higher ones need no rung of their own
_RUNG_POWERS = np.array([-np.inf, *np.linspace(0, 1, len(END_CHANCES))])[:, None]  # even steps, on a log scale
OVERLAP_BINS = 256  # by then the chain has forgotten where a chunk began
CHUNK_BINS = 4096 - 2 * OVERLAP_BINS  # keeps the work inside the processor's cache


def occupancy(
    excess_db: Floats,
    spread_db: float,
    *,
    faintest_db: float = 0.0,
    bins_per_sample: float = 1.0,
    starts_per_bin: float = STARTS_PER_BIN,
) -> Floats:
    """The probability that each bin holds a signal, from its height above the floor. NaN is no evidence.

    A long stretch counts as a signal once it stands half of `faintest_db` above the floor. `bins_per_sample` says
    how many neighbouring bins hold one independent sample of the noise.
    """
    lowest_db = max(faintest_db, FAINTEST_SPREADS * spread_db)
    top = max(STRONGEST_SPREADS * spread_db / lowest_db, 2.0)
    rungs = lowest_db * NEPERS_PER_DB * top**_RUNG_POWERS
    weight = averages_for(spread_db) / bins_per_sample
    transitions = _transitions(float(f"{starts_per_bin:.2g}"))
    probability = np.empty(len(excess_db))
    for start in range(0, len(excess_db), CHUNK_BINS):
        lead = min(start, OVERLAP_BINS)
        chunk_db = excess_db[start - lead : start + CHUNK_BINS + OVERLAP_BINS]
        power = np.exp(np.minimum((chunk_db - mean_offset_db(spread_db)) * NEPERS_PER_DB, rungs[-1]))
        # An average of periodograms is gamma distributed about its rung.
        log_likelihood = power * (-weight * np.exp(-rungs)) - weight * rungs
        likelihood = np.exp(np.maximum(log_likelihood - log_likelihood.max(axis=0), -60))
        likelihood[:, np.isnan(power)] = 1
        states = posterior(likelihood, transitions)
        probability[start : start + CHUNK_BINS] = 1 - states[0, lead : lead + CHUNK_BINS]
    return probability


def occupancy_of_evidence(evidence: Floats, *, faintest: float = 0.0, **priors: float) -> Floats:
    """The same for evidence that is Gaussian in noise, with mean 0 and variance 1."""
    spread_db = 0.01  # so narrow that the gamma distribution is a Gaussian
    return occupancy(evidence.astype(float) * spread_db, spread_db, faintest_db=faintest * spread_db, **priors)


@lru_cache(256)
def _transitions(starts_per_bin: float) -> Floats:
    start = starts_per_bin / len(END_CHANCES)
    # Changing rung is less likely than ending and starting anew, so a gap between two signals is not bridged.
    transitions = np.outer(np.append(1, END_CHANCES), np.append(1, np.full(len(END_CHANCES), start)))
    np.fill_diagonal(transitions, 0)
    np.fill_diagonal(transitions, 1 - transitions.sum(axis=1))
    return transitions


def posterior(likelihood: Floats, transitions: Floats) -> Floats:
    """The forward-backward algorithm, state x bin, with the first state drawn as if from a long run of the chain.

    Neighbouring bins' matrices are multiplied in pairs, up a tree, and the two messages are handed back down it.
    That takes a few array operations for each level, where the textbook loop takes a few for each bin.
    """
    states, bins = likelihood.shape
    padded = np.ones((states, 2 << ((bins - 1) // 2).bit_length()))
    padded[:, :bins] = likelihood
    # In bit-reversed order, the left and right members of all pairs are the two halves of an array.
    order = _bit_reversal(padded.shape[1])
    first, second = padded.take(order, axis=1).reshape(states, 2, -1).swapaxes(0, 1)
    two_steps = (transitions[:, None] * transitions.T).reshape(-1, states)  # (from, to) x through
    matrices = (two_steps @ first).reshape(states, states, -1) * second
    levels = []
    while (half := matrices.shape[2] // 2) > 0:
        left, right = matrices[:, :, :half], matrices[:, :, half:]
        levels.append((left, right))
        matrices = np.einsum("ijn,jkn->ikn", left, right)
        if len(levels) % 3 == 2:  # often enough that nothing underflows
            matrices /= matrices.sum(axis=(0, 1))
    # Going down, the forward messages fill their array from its start, and the backward ones from its end.
    before, after = np.ones((2, *first.shape))
    before[:, 0] = transitions[0] / transitions[:, 0]
    for left, right in reversed(levels):
        known = left.shape[2]
        np.einsum("in,ijn->jn", before[:, :known], left, out=before[:, known : 2 * known])
        np.einsum("ijn,jn->in", right, after[:, -known:], out=after[:, -2 * known : -known])
    forward, backward = (transitions.T @ (before / before.sum(axis=0))) * first, after * second
    joint = np.concatenate([forward * (transitions @ backward), (transitions.T @ forward) * backward], axis=1)
    return (joint / joint.sum(axis=0)).take(order[:bins], axis=1)


@lru_cache(32)
def _bit_reversal(size: int) -> np.ndarray:
    return np.arange(size).reshape((2,) * (size.bit_length() - 1)).T.ravel()
