"""Joining two views of the same stretch of time, such as the fused one and a late node's."""

import numpy as np

from bandwatch.answers.usage import COLUMNS, Usage
from bandwatch.spectrum import Ints

OF_SIGNALS = ("occupied", "signal_sum", "firm", "firm_sum")


def overlay(one: Usage, other: Usage) -> Usage:
    """Each bin was known, and was occupied, as often as the view that says so more often has it.

    So a node that hears nothing does not dilute one that does, and the same view laid over twice changes nothing.
    """
    both = Usage(one.grid)
    both.merge(one)
    both.merge(other)  # right for extremes, such as peaks and first times; the counts and sums are set below
    longer = max(one, other, key=lambda usage: usage.sweeps)
    both.sweeps, both.spread_sum_db = longer.sweeps, longer.spread_sum_db
    knows_more, hears_more = one.known > other.known, one.occupied > other.occupied
    for name, column in COLUMNS.items():
        if column.merge is np.add:
            is_better = hears_more if name in OF_SIGNALS else knows_more
            setattr(both, name, np.where(is_better, getattr(one, name), getattr(other, name)))
    unheard = both.sweeps - np.where(knows_more, one.sweeps, other.sweeps)
    both.unknown, both.unobserved = both.unknown + unheard, both.unobserved + unheard
    both.occupied = np.minimum(both.occupied, both.known)

    # Runs must start and end so that they add up to the number of sweeps in which each bin was not free.
    busy = np.minimum(np.maximum(_heard_busy(one), _heard_busy(other)) + both.unobserved, both.sweeps)
    both.run_starts = np.clip(np.maximum(one.run_starts, other.run_starts), np.diff(busy, prepend=0), busy)
    both.run_ends = busy + np.append((both.run_starts - busy)[1:], 0)
    return both


def _heard_busy(usage: Usage) -> Ints:
    bins = np.arange(usage.grid.bins)
    return usage.busy_sweeps(bins, bins + 1) - usage.unobserved
