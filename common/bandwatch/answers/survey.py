"""An occupancy survey: the plain summary that a report is made from, and a way to get one from decisions."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bandwatch.answers.cadence import Cadence, Gap
from bandwatch.answers.events import Event, EventTracker
from bandwatch.answers.occupancy import ROUNDING_HZ, Range
from bandwatch.answers.ranges import ROUNDING_HZ, Range, union
from bandwatch.answers.usage import Usage, UsageTally, crop_grid
from bandwatch.answers.waterfall import Waterfall
from bandwatch.bandplan import BandPlan, Channel
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch.units import parse_range_hz

HOUR_S = 3600
MAX_EVENTS = 2000  # a page with more is slow to open, and nobody reads it
MAX_STRETCHES = 1_000_000  # a gap in every minute for two years
MOSTLY = 0.5  # a channel counts as observed if this much of it was known, so that one spur does not hide it


class Hour(NamedTuple):
    start_s: float
    sweeps: int
    occupancy: float  # the share of the known bins that were occupied


class ChannelUse(NamedTuple):
    channel: Channel
    observed: int  # in how many sweeps
    occupied: int  # in how many of those any part of it was


@dataclass(frozen=True)
class Survey:
    title: str
    usages: Sequence[Usage]
    hours: Sequence[Hour]  # only those that were observed
    channels: Sequence[ChannelUse]
    events: Sequence[Event]  # the strongest MAX_EVENTS
    event_count: int
    gaps: Sequence[Gap]
    plan: BandPlan | None = None
    notes: Sequence[str] = ()
    waterfall: Waterfall | None = None


def band_range(text: str, plan: BandPlan | None) -> Range:
    """Read a range, or the name of one of the plan's bands."""
    bands = {band.name.casefold(): band for band in (plan.bands if plan else ())}
    if band := bands.get(text.strip().casefold()):
        return band.range
    try:
        return parse_range_hz(text)
    except BandwatchError as error:
        names = ", ".join(band.name for band in list(bands.values())[:10]) or "there is no plan"
        raise BandwatchError(f"{error}, nor is it a band of the plan ({names})") from error


def crop(decision: Decision, start_hz: float, stop_hz: float) -> Decision | None:
    """The decision on the bins that touch a range, if any do."""
    bins = decision.grid.touching(start_hz, stop_hz)
    if bins.start >= bins.stop:
        return None
    grid = crop_grid(decision.grid, bins.start, bins.stop)
    sweep = replace(decision.sweep, grid=grid, power_db=decision.sweep.power_db[bins], flags=None)
    bands = tuple(
        band._replace(start_hz=max(band.start_hz, grid.start_hz), stop_hz=min(band.stop_hz, grid.stop_hz))
        for band in decision.bands
        if min(band.stop_hz, grid.stop_hz) - max(band.start_hz, grid.start_hz) > ROUNDING_HZ
    )
    return replace(decision, sweep=sweep, status=decision.status[bins], bands=bands, floor_db=decision.floor_db[bins])


class Surveyor:
    """Makes a survey of one or more recordings. `on_event` is given every event, also those that the survey drops."""

    def __init__(self, plan: BandPlan | None = None, on_event: Callable[[Event], None] | None = None) -> None:
        self._plan, self._on_event = plan, on_event
        self._channels = plan.channels if plan else ()
        self._meter = RangeMeter((channel.start_hz, channel.stop_hz) for channel in self._channels)
        self._observed, self._occupied = np.zeros((2, len(self._channels)), int)
        self._tally, self._waterfall = UsageTally(), Waterfall()
        self._hours: dict[float, np.ndarray] = {}  # sweeps, known bins and occupied bins
        self._strongest: list[tuple[float, Event]] = []
        self._event_count = 0
        self._heard: list[tuple[float, float]] = []  # the stretches of time with sweeps
        self._period_s = 0.0
        self._methods: set[str] = set()

    def add_recording(self, decisions: Iterable[Decision]) -> None:
        """Add one receiver's decisions, in their order."""
        tracker, cadence = EventTracker(), Cadence()
        for index, decision in enumerate(decisions):
            if cadence.add(decision.sweep) or index == 0:
                self._start_stretch(decision.time_s)
            self._heard[-1] = (self._heard[-1][0], decision.time_s + max(cadence.period_s, cadence.sweep_s))
            self._count(decision)
            self._log(tracker.add(decision))
        self._log(tracker.close())
        self._period_s = max(self._period_s, cadence.period_s)

    def _start_stretch(self, time_s: float) -> None:
        if len(self._heard) == MAX_STRETCHES:
            raise BandwatchError(f"the sweeps have more than {MAX_STRETCHES:,} gaps: narrow them with --from and --to")
        self._heard.append((time_s, time_s))

    def _count(self, decision: Decision) -> None:
        self._tally.add(decision)
        self._waterfall.add(decision)
        self._methods.add(decision.method + ("" if decision.model == "untrained" else f" (model {decision.model})"))
        hour = self._hours.setdefault(decision.time_s // HOUR_S * HOUR_S, np.zeros(3, int))
        hour += (1, np.count_nonzero(decision.known), np.count_nonzero(decision.occupied))
        if self._channels:
            occupied, known = self._meter.measure(decision)
            self._observed += known >= MOSTLY
            self._occupied += (known >= MOSTLY) & (occupied > 0)

    def _log(self, events: list[Event]) -> None:
        for event in events:
            self._event_count += 1
            keep = heapq.heappush if len(self._strongest) < MAX_EVENTS else heapq.heappushpop
            keep(self._strongest, (event.snr_db, event))
            if self._on_event:
                self._on_event(event)

    def survey(self, title: str = "", notes: Sequence[str] = ()) -> Survey:
        """What has been added so far."""
        hours = sorted((start_s, *counts.tolist()) for start_s, counts in self._hours.items())
        channels = map(ChannelUse, self._channels, self._observed.tolist(), self._occupied.tolist())
        heard = union(self._heard, bridge=self._period_s)
        return Survey(
            title,
            self._tally.usages,
            [Hour(start_s, sweeps, occupied / known) for start_s, sweeps, known, occupied in hours if known],
            [use for use in channels if use.observed],
            sorted(event for _, event in self._strongest),
            self._event_count,
            [Gap(before[1], after[0]) for before, after in pairwise(heard)],
            self._plan,
            [f"Decided by {', '.join(sorted(self._methods))}.", *notes],
            self._waterfall,
        )
