"""Whether a channel may be called free, and how good it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bandwatch.answers.ranges import ROUNDING_HZ, coverage, covered_hz, reduce_over, sum_over, touched_bins
from bandwatch.answers.usage import Usage, ratio
from bandwatch.spectrum import Floats, Mask, Status

MAX_USED = 0.1  # of sweeps; one in which the channel was unknown counts as used
MAX_UNKNOWN = 0.01  # lets a long log have a few damaged rows, and a short one none
NEIGHBOURS = 3  # on each side: a strong one may stand behind a weak one
LEAKAGE = 0.25  # a neighbour at the channel's edge costs this share of its height in dB, and less further off
LEAST_HEIGHT_DB = 6.0  # added to every neighbour, so that weak ones and the unknown also keep a channel away


class Rating(NamedTuple):
    """One entry for each channel."""

    is_free: Mask
    used_ratio: Floats
    level_db: Floats
    clearance_hz: Floats
    penalty_db: Floats  # for noise and for neighbours


def in_use(usage: Usage) -> Mask:
    """The bins that were occupied in the latest sweep, or too often."""
    return (usage.latest == Status.OCCUPIED.value) | (usage.occupied > MAX_USED * usage.known)


def rate(usages: Sequence[Usage], centres_hz: Floats, width_hz: float) -> Rating:
    """Rate ascending channels by the worst that any summary says. One current summary must cover a free one whole."""
    starts_hz, stops_hz = centres_hz - width_hz / 2, centres_hz + width_hz / 2
    is_vouched, is_refused = np.zeros((2, len(centres_hz)), bool)
    used_ratio, level_db, clearance_hz, penalty_db = np.full((4, len(centres_hz)), np.nan)
    for usage in usages:
        firsts, stops = touched_bins(usage.grid, starts_hz, stops_hz)
        at = sum_over(usage.unobserved < usage.sweeps, firsts, stops).nonzero()[0]
        own = _rate_by_one(usage, starts_hz[at], stops_hz[at])
        is_refused[at] |= ~own.is_free
        if usage.is_current:
            is_vouched[at] |= covered_hz(usage.grid, starts_hz[at], stops_hz[at]) >= width_hz - 2 * ROUNDING_HZ
        used_ratio[at] = np.fmax(used_ratio[at], own.used_ratio)
        level_db[at] = np.fmax(level_db[at], own.level_db)
        clearance_hz[at] = np.fmin(clearance_hz[at], own.clearance_hz)
        penalty_db[at] = np.fmax(penalty_db[at], own.penalty_db)
    return Rating(is_vouched & ~is_refused, used_ratio, level_db, clearance_hz, penalty_db)


def _rate_by_one(usage: Usage, starts_hz: Floats, stops_hz: Floats) -> Rating:
    firsts, stops = touched_bins(usage.grid, starts_hz, stops_hz)
    # Sweeps in which nobody listened to a channel, as before its node joined, are no evidence either way.
    unheard = reduce_over(np.minimum, usage.unobserved, firsts, stops)
    used_ratio = ratio(usage.busy_sweeps(firsts, stops) - unheard, usage.sweeps - unheard)
    # Clipping blinds a whole hop for a moment and says nothing about one channel, so it only counts as use.
    doubts = usage.unknown - usage.unobserved - usage.overloaded
    is_bad = in_use(usage) | (usage.latest != Status.FREE.value)
    is_bad |= doubts > MAX_UNKNOWN * (usage.sweeps - usage.unobserved)
    is_free = (sum_over(is_bad, firsts, stops) == 0) & (used_ratio <= MAX_USED)

    level_db, noise_db = (
        ratio(sum_over(np.nan_to_num(db), firsts, stops), sum_over(np.isfinite(db), firsts, stops))
        for db in (usage.mean_db, _noise_db(usage))
    )
    clearance_hz, leakage_db = _neighbours(usage, is_bad, starts_hz, stops_hz)
    return Rating(is_free, used_ratio, level_db, clearance_hz, np.fmax(noise_db, 0) + leakage_db)


def _noise_db(usage: Usage) -> Floats:
    """Each bin's level over the usual floor. A floor under the usual one is the receiver's deafness, and no merit."""
    floor_db = usage.floor_db
    measured_db = floor_db[np.isfinite(floor_db)]
    return usage.mean_db - np.minimum(floor_db, np.median(measured_db) if len(measured_db) else np.nan)


def _neighbours(usage: Usage, is_bad: Mask, starts_hz: Floats, stops_hz: Floats) -> tuple[Floats, Floats]:
    """How far each channel is from the nearest bad bin or the end of what was heard, and what its neighbours cost."""
    firsts, stops = usage.grid.runs(is_bad)
    height_db = np.fmax(10 * np.log10(ratio(usage.signal_sum, usage.occupied)), 0)
    ends_hz = np.ravel(coverage([usage.grid]))
    low_hz = np.concatenate([usage.grid.low_hz[firsts], ends_hz])
    high_hz = np.concatenate([usage.grid.high_hz[stops - 1], ends_hz])
    heights_db = np.concatenate([reduce_over(np.maximum, height_db, firsts, stops), 0 * ends_hz]) + LEAST_HEIGHT_DB

    order = np.lexsort((high_hz, low_hz))
    near = low_hz[order].searchsorted(starts_hz)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS)
    near = order.take(near, mode="clip")
    distances_hz = np.maximum(np.maximum(low_hz[near] - stops_hz[:, None], starts_hz[:, None] - high_hz[near]), 0)
    leakage_db = LEAKAGE * heights_db[near] / (1 + distances_hz / (stops_hz - starts_hz)[:, None])
    return distances_hz.min(axis=1), leakage_db.max(axis=1)
