"""Deciding what one `[[alerts]]` table wants to be told of one zone."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from bandwatch.answers.events import Event, EventTracker
from bandwatch.answers.window import band_range
from bandwatch.spectrum import MAX_HZ, Decision
from bandwatch.units import format_hz, format_time
from bandwatch_fusion.config import AlertSettings
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.live.floor import FloorWatch
from bandwatch_fusion.zone_plan import ZonePlan

Alert = dict[str, Any]

MAX_KNOWN_SIGNALS = 2000


class Rule:
    """Times are on the monotonic clock."""

    def __init__(self, settings: AlertSettings, plan: ZonePlan) -> None:
        self.settings, self.plan = settings, plan
        self._start_hz, self._stop_hz = band_range(settings.band, plan.bandplan) if settings.band else (0.0, MAX_HZ)
        self._tracker = EventTracker()
        self._known: dict[tuple[float, float], float] = {}  # when each signal that was told of was last heard
        self._floors: dict[str, FloorWatch] = {}
        self._lost_s: dict[str, float] = {}  # since when each node is lost; infinite once that is told

    def remember(self, event: Event, heard_s: float) -> None:
        """Take a signal as told of already, if it is one that would have been."""
        if self._is_wanted(event):
            self._known[event.start_hz, event.stop_hz] = heard_s

    def new_signals(self, verdict: Decision, now_s: float) -> Iterator[Alert]:
        for event in filter(self._is_wanted, [*self._tracker.add(verdict), *self._tracker.open]):
            span = self._known_as(event)
            is_new = span is None or now_s - self._known[span] > self.settings.new_after
            self._known[span or (event.start_hz, event.stop_hz)] = now_s
            if len(self._known) > MAX_KNOWN_SIGNALS:
                del self._known[min(self._known, key=self._known.__getitem__)]
            if is_new:
                yield self._describe(event, verdict)

    def _is_wanted(self, event: Event) -> bool:
        wanted = self.settings
        return (
            event.start_hz < self._stop_hz
            and event.stop_hz > self._start_hz
            and event.duration_s >= wanted.min_duration
            and (wanted.min_snr_db is None or event.snr_db >= wanted.min_snr_db)
            and (wanted.min_level_db is None or event.peak_db >= wanted.min_level_db)
        )

    def _known_as(self, event: Event) -> tuple[float, float] | None:
        """The range of the signal that this one is, by lying mostly on it."""
        if (event.start_hz, event.stop_hz) in self._known:
            return event.start_hz, event.stop_hz
        half_hz = (event.stop_hz - event.start_hz) / 2
        return next(
            (on for on in self._known if min(on[1], event.stop_hz) - max(on[0], event.start_hz) >= half_hz), None
        )

    def _describe(self, event: Event, verdict: Decision) -> Alert:
        bands = [band for band in verdict.bands if band.start_hz < event.stop_hz and band.stop_hz > event.start_hz]
        centre, width = format_hz((event.start_hz + event.stop_hz) / 2), format_hz(event.stop_hz - event.start_hz)
        return event.to_dict() | {
            "kind": "signal",
            "text": f"New signal at {centre}, {width} wide, with an SNR of {event.snr_db:.0f} dB.",
            "name": self.plan.name_at(event.start_hz, event.stop_hz) or None,
            "heard_by": sorted({node for band in bands for node in band.heard_by}),
        }

    def risen_floors(self, nodes: Iterable[Node], now_s: float) -> Iterator[Alert]:
        for node in nodes:
            if not (node.is_up and (decision := node.decision)):
                continue
            if (floor_db := decision.mean_floor_db((self._start_hz, self._stop_hz))) is None:
                continue
            if node.name not in self._floors:
                self._floors[node.name] = FloorWatch(self.settings.min_rise_db, self.settings.min_duration)
            if rise_db := self._floors[node.name].rise_db(floor_db, (decision.grid, decision.sweep.gain_db), now_s):
                text = f"The noise floor at {node.name} has risen by {rise_db:.1f} dB."
                levels = {"rise_db": round(rise_db, 1), "floor_db": round(floor_db, 1)}
                yield {"kind": "floor_rise", "text": text, "node": node.name} | levels

    def lost_nodes(self, nodes: Iterable[Node], now_s: float) -> Iterator[Alert]:
        """A node whose receiver is down is as good as lost."""
        for node in nodes:
            if node.state in ("up", "never seen") or node.last_seen_s is None:
                self._lost_s.pop(node.name, None)
            elif now_s - self._lost_s.setdefault(node.name, now_s) >= self.settings.min_duration:
                self._lost_s[node.name] = math.inf
                text = f"The node {node.name} has {'lost its receiver' if node.fault else 'fallen silent'}."
                details = {"node": node.name, "fault": node.fault or None, "last_seen": format_time(node.last_seen_s)}
                yield {"kind": "node_lost", "text": text} | details
