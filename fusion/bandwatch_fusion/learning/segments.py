"""Finding the stretches of bins that switch on and off together."""

from itertools import pairwise

import numpy as np

from bandwatch.detect.channels import BLOCK_BINS, NoiseMeter
from bandwatch.spectrum import Floats, Grid, Ints

MOST_BINS = int(BLOCK_BINS[-1])  # wider signals are cut into several; they gain little from known edges
ON_SCORE = 3.0  # a round counts for a stretch from this score on
SEGMENT_COST = 15.0  # in log likelihood: a stretch that is on in just one round needs a score above 6
CHUNK_BINS = 2048  # keeps the work inside the processor's cache


def find_segments(fused: Floats, grid: Grid, noise: NoiseMeter) -> tuple[Ints, Ints]:
    """The first and one-past-last bins of the stretches that best explain the evidence, round x bin.

    A stretch earns the log likelihood ratio of each round in which it is on. Dynamic programming finds the set that
    earns most, so neighbours that switch separately come apart, and a rare transmitter is found as well as a busy one.
    """
    found = []
    for first, last in pairwise([0, *grid.after_holes.tolist(), grid.bins]):
        found += [(first + start, first + stop) for start, stop in _best_set(_earnings(fused[:, first:last], noise))]
    starts, stops = np.array(found, int).reshape(-1, 2).T
    return starts, stops


def _earnings(fused: Floats, noise: NoiseMeter) -> Floats:
    """Last bin x (width - 1)."""
    bins = fused.shape[1]
    running = np.pad(np.nan_to_num(fused).cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    earnings = np.full((bins, MOST_BINS), -np.inf, np.float32)
    spreads = noise.spread_of_sum(np.arange(1, MOST_BINS + 1)).tolist()
    for first in range(0, bins, CHUNK_BINS):
        chunk = (running[:, first : first + CHUNK_BINS + MOST_BINS] - running[:, first, None]).astype(np.float32)
        for width, spread in enumerate(spreads[: chunk.shape[1] - 1], 1):
            sums = np.maximum(chunk[:, width:] - chunk[:, :-width], ON_SCORE * spread)
            # A rough floor raises the bar for wide stretches, but must not pay for cutting a strong one into pieces.
            ratios = (np.einsum("ij,ij->j", sums, sums) - len(sums) * (ON_SCORE * spread) ** 2) / (2 * width)
            earnings[first + width - 1 :, width - 1][: len(ratios)] = ratios - SEGMENT_COST
    return earnings


def _best_set(earnings: Floats) -> list[tuple[int, int]]:
    bins = len(earnings)
    best = np.zeros(MOST_BINS + bins)  # the most that the bins up to each can earn, after a lead-in
    widths = np.zeros(bins, int)
    for last in range(bins):
        totals = earnings[last] + best[last : last + MOST_BINS][::-1]
        choice, without = totals.argmax(), best[last + MOST_BINS - 1]
        best[last + MOST_BINS] = max(totals[choice], without)
        widths[last] = choice + 1 if totals[choice] > without else 0
    found, stop = [], bins
    while stop > 0:
        if width := int(widths[stop - 1]):
            found.append((stop - width, stop))
        stop -= width or 1
    return found[::-1]
