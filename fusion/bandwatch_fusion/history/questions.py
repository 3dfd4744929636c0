"""Answers from history."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.answers.cadence import Gap
from bandwatch.answers.occupancy import ChannelUse
from bandwatch.answers.ranges import union
from bandwatch.answers.survey import MAX_EVENTS, Hour, Survey
from bandwatch.answers.usage import Usage
from bandwatch.bandplan import BandPlan
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Status
from bandwatch.units import DAY_S, HOUR_S, MINUTE_S, format_seconds
from bandwatch_fusion.history.coverage import Interval, find_coverage, gaps_between
from bandwatch_fusion.history.events import Window, strongest_signals
from bandwatch_fusion.history.slices import TEN_MINUTES_S, Slice, find_slices, merged, read_profile, read_usages

# Each of these is judged by itself: a channel that is busy today is not made free by a quiet week.
PAST_USE_S = ((HOUR_S, TEN_MINUTES_S), (7 * DAY_S, DAY_S))  # how far back, and rounded down to what


class Steps(NamedTuple):
    """Equal steps of time."""

    start_s: float
    step_s: float
    size: int

    @classmethod
    def over(cls, window: Window, step_s: float) -> "Steps":
        start_s = window.from_s // step_s * step_s
        return cls(start_s, step_s, math.ceil((window.to_s - start_s) / step_s))

    @property
    def starts_s(self) -> list[float]:
        return (self.start_s + self.step_s * np.arange(self.size)).tolist()

    @property
    def stop_s(self) -> float:
        return self.start_s + self.size * self.step_s

    def of(self, one: Slice) -> slice:
        """The steps that a slice lies in. An old slice may be longer than a step."""
        first, stop = ((time_s - self.start_s) / self.step_s for time_s in one.interval)
        return slice(max(0, math.floor(first)), math.ceil(stop))

    def observed_ratios(self, db: sqlite3.Connection, zone: str) -> np.ndarray:
        """For what share of each step anybody was listening."""
        intervals = np.reshape(find_coverage(db, zone, self.start_s, self.stop_s), (-1, 2))
        if not len(intervals):
            return np.zeros(self.size)
        lengths_s = np.maximum(intervals[:, 1] - intervals[:, 0], 1e-3)  # a lone sweep may not say how long it took
        totals_s = np.column_stack([lengths_s.cumsum() - lengths_s, lengths_s.cumsum()]).ravel()
        edges_s = np.column_stack([intervals[:, 0], intervals[:, 0] + lengths_s]).ravel()
        return np.diff(np.interp([*self.starts_s, self.stop_s], edges_s, totals_s)) / self.step_s


class SliceUse(NamedTuple):
    """One band in one slice, as sums over its sweeps and known bins."""

    of: Slice
    heard_sweeps: float  # the zone may have been heard, and not this band
    looks: float
    occupied: float
    floor_sum_db: float


def slice_uses(db: sqlite3.Connection, window: Window, longest_s: float) -> Iterator[SliceUse]:
    for one in find_slices(db, window.zone, window.from_s, window.to_s, longest_s):
        profile = read_profile(db, one)
        bins = profile.grid.touching(window.start_hz, window.stop_hz)
        known = profile.known[bins]
        sums = (known.sum(), np.nansum(known * profile.occupancy[bins]), np.nansum(known * profile.floor_db[bins]))
        yield SliceUse(one, *(one.sweeps * float(total) for total in (known.max(initial=0), *sums)))


def _unheard(db: sqlite3.Connection, window: Window, uses: list[SliceUse]) -> Iterator[Interval]:
    """When the zone was heard and the band was not, as finely as history still has it."""
    for start_s, stop_s in union(use.of.interval for use in uses if use.heard_sweeps < use.of.sweeps):
        part = window._replace(from_s=max(start_s, window.from_s), to_s=min(stop_s, window.to_s))
        finest = list(slice_uses(db, part, MINUTE_S))
        heard = {use.of.interval for use in finest if use.heard_sweeps}
        for first_s, last_s in {use.of.interval for use in finest} - heard:
            yield max(first_s, part.from_s), min(last_s, part.to_s)


def past_use(db: sqlite3.Connection, zone: str, now_s: float, before_s: float) -> list[Usage]:
    """Summaries of what began before a moment. They can speak against a channel, and never for one."""
    usages, to_s = [], before_s
    for age_s, rounding_s in PAST_USE_S:
        from_s = (now_s - age_s) // rounding_s * rounding_s
        found = read_usages(db, find_slices(db, zone, from_s, to_s))
        usages += merged(usage for usage in found if usage.first_s < before_s)
        to_s = from_s
    for usage in usages:
        usage.is_current = False
        usage.latest = np.full(usage.grid.bins, Status.FREE, np.uint8)  # the present has the last word on that
    return usages


def survey(db: sqlite3.Connection, window: Window, plan: BandPlan) -> Survey:
    slices = find_slices(db, window.zone, window.from_s, window.to_s)
    cropped = (usage.crop(window.start_hz, window.stop_hz) for usage in merged(read_usages(db, slices)))
    usages = [usage for usage in cropped if usage and usage.known.any()]
    observed = find_coverage(db, window.zone, window.from_s, window.to_s)
    if not (usages and observed):
        raise BandwatchError("history holds nothing of that time and band: `bandwatch status` shows how far it reaches")

    uses = list(slice_uses(db, window, HOUR_S))
    hours: dict[int, np.ndarray] = {}
    for use in uses:
        hour_s = use.of.start_s // HOUR_S * HOUR_S
        hours[hour_s] = hours.get(hour_s, 0) + np.array([use.heard_sweeps, use.looks, use.occupied])
    gaps = union([*gaps_between(observed, window.from_s or observed[0][0], window.to_s), *_unheard(db, window, uses)])

    notes = ["A channel's occupancy is that of its busiest bin."]
    if (coarsest_s := max(use.of.step_s for use in uses)) > HOUR_S:
        notes.append(f"Old history is kept in steps of {format_seconds(coarsest_s)}, each shown as its first hour.")
    if any(window.from_s - one.start_s > MINUTE_S or one.interval[1] - window.to_s > MINUTE_S for one in slices):
        notes.append("History of that age is kept in longer steps, so the figures reach outside the time asked for.")
    return Survey(
        f"Zone {window.zone}",
        usages,
        [Hour(hour_s, round(sweeps), occupied / looks) for hour_s, (sweeps, looks, occupied) in hours.items() if looks],
        list(_channel_uses(usages, plan)),
        *strongest_signals(db, window, MAX_EVENTS),
        [Gap(*gap) for gap in gaps],
        plan,
        notes,
    )


def _channel_uses(usages: list[Usage], plan: BandPlan) -> Iterator[ChannelUse]:
    for channel in plan.channels:
        observed = occupied = 0
        for usage in usages:
            bins = slice(*usage.grid.centre_hz.searchsorted([channel.start_hz, channel.stop_hz]))
            bins = bins if bins.start < bins.stop else usage.grid.touching(channel.start_hz, channel.stop_hz)
            observed += usage.sweeps - int(usage.unknown[bins].min(initial=usage.sweeps))
            occupied += int(usage.occupied[bins].max(initial=0))
        if observed:
            yield ChannelUse(channel, observed, occupied)
