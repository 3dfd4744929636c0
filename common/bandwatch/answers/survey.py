"""An occupancy survey: the plain summary that a report is made from, and a way to get one from decisions."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bandwatch.answers.cadence import Cadence, Gap
from bandwatch.answers.events import Event, EventTracker
from bandwatch.answers.occupancy import ChannelTally, ChannelUse
from bandwatch.answers.ranges import union
from bandwatch.answers.signals import Signal
from bandwatch.answers.summary import Summary
from bandwatch.answers.usage import Usage
from bandwatch.answers.waterfall import Waterfall
from bandwatch.bandplan import BandPlan
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch.units import HOUR_S

MAX_EVENTS = 2000  # a page with more is slow to open, and nobody reads it
MAX_STRETCHES = 1_000_000  # a gap in every minute for two years


class Hour(NamedTuple):
    start_s: float
    sweeps: int
    occupancy: float  # the share of the known bins that were occupied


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
    signals: Sequence[Signal] | None = None  # by default, those in the usages


class Surveyor:
    """Makes a survey of one or more recordings. `on_event` is given every event, also those that the survey drops."""

    def __init__(self, plan: BandPlan | None = None, on_event: Callable[[Event], None] | None = None) -> None:
        self._plan, self._on_event = plan, on_event
        self._summary, self._waterfall = Summary(plan=plan), Waterfall()
        self._channels = ChannelTally(plan.channels if plan else ())
        self._hours: dict[float, np.ndarray] = {}  # sweeps, known bins and occupied bins
        self._strongest: list[tuple[float, Event]] = []
        self._event_count = 0
        self._heard: list[tuple[float, float]] = []  # the stretches of time with sweeps
        self._period_s = 0.0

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
        self._summary.add(decision)
        self._waterfall.add(decision)
        self._channels.add(decision)
        hour = self._hours.setdefault(decision.time_s // HOUR_S * HOUR_S, np.zeros(3, int))
        hour += (1, np.count_nonzero(decision.known), np.count_nonzero(decision.occupied))

    def _log(self, events: list[Event]) -> None:
        for event in events:
            self._event_count += 1
            keep = heapq.heappush if len(self._strongest) < MAX_EVENTS else heapq.heappushpop
            keep(self._strongest, (event.snr_db, event))
            if self._on_event:
                self._on_event(event)

    def survey(self, title: str = "", notes: Sequence[str] = ()) -> Survey:
        """What has been added so far."""
        if not self._summary.sweeps:
            raise BandwatchError("no sweep lies in that time and band")
        hours = sorted((start_s, counts.tolist()) for start_s, counts in self._hours.items())
        heard = union(self._heard, bridge=self._period_s)
        return Survey(
            title,
            self._summary.usages,
            [Hour(start_s, sweeps, occupied / known) for start_s, (sweeps, known, occupied) in hours if known],
            self._channels.uses,
            sorted(event for _, event in self._strongest),
            self._event_count,
            [Gap(before[1], after[0]) for before, after in pairwise(heard)],
            self._plan,
            [self._summary.blind_note, f"Decided by {self._summary.decided_by}.", *notes],
            self._waterfall,
            self._summary.signals(),
        )
