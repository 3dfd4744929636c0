"""The conversation with the nodes: each message is checked, answered, and passed to its zone and to history."""

import time
from collections import defaultdict
from dataclasses import replace
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np
import zmq
from msgspec import structs

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch.wire import MAX_MESSAGE_BYTES, PROBE_RUN, Ack, Heartbeat, Report, WrongVersionError, decode_up
from bandwatch_fusion.history.reports import Arrival
from bandwatch_fusion.ingest.gate import Envelope, receive, send
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.ingest.pacing import Pacer

if TYPE_CHECKING:
    from bandwatch_fusion.center import Center

TURN_S = 0.01  # then deadlines, acknowledgements and the feed get theirs
MAX_AHEAD_S = 10.0  # a report from further in the future is misdated
RESYNC_S = 300.0  # after our clock has jumped, every node has learnt the new time by then


class Waiting(Enum):
    NOTHING = auto()
    WORK = auto()
    FLOOD = auto()  # only what will be dropped


class Intake:
    def __init__(self, center: "Center", socket: zmq.Socket) -> None:
        self.socket = socket
        self.pacer = Pacer()
        self._center = center

    def read(self) -> Waiting:
        """Handle the messages that wait, for one turn, and say what is left."""
        until_s = time.monotonic() + TURN_S
        dropped_keys: set[str] = set()
        while envelope := receive(self.socket):
            if node := self._admit(envelope):
                self._handle(node, envelope)
                dropped_keys.clear()
            elif envelope.key in dropped_keys:  # every other connection has had its turn since
                return Waiting.FLOOD
            else:
                dropped_keys.add(envelope.key)
            if time.monotonic() > until_s:
                return Waiting.WORK
        return Waiting.NOTHING

    def _admit(self, envelope: Envelope) -> Node | None:
        # A revoked key's connection stays open, so each message is checked.
        node, reject = self._center.nodes.get(envelope.key), self._center.rejections.count
        if node is None:
            reject("unenrolled", f"the key {envelope.key!r}", "it is revoked, or may only listen")
        elif len(envelope.frame) > MAX_MESSAGE_BYTES:
            reject("oversized", node.name, f"it has more than {MAX_MESSAGE_BYTES:,} bytes")
        elif not envelope.is_whole:
            reject("malformed", node.name, "it has more than one frame")
        elif not self.pacer.admit(node.key, len(envelope.frame)):
            reject("throttled", node.name, "it sends faster than the center can take")
        else:
            return node
        return None

    def _handle(self, node: Node, envelope: Envelope) -> None:
        try:
            message = decode_up(envelope.frame.buffer)
        except BandwatchError as error:
            reason = "version" if isinstance(error, WrongVersionError) else "malformed"
            self._center.rejections.count(reason, node.name, error)
            return
        if isinstance(message, Heartbeat) and message.run == PROBE_RUN:
            self._acknowledge(node, envelope.route, echo_s=message.monotonic_s)
            return
        node.last_seen_s = now_s = time.time()
        if isinstance(message, Heartbeat):
            self._answer(node, message, envelope, now_s)
        elif not self._center.recorder.has_room(message.live):
            self._center.rejections.count("throttled", node.name, "history does not keep up, so it must come again")
        elif message.time_s > now_s + MAX_AHEAD_S and time.monotonic() < self._center.jumped_s + RESYNC_S:
            self._center.rejections.count("clock_jump", node.name, "it will come again, with the center's new time")
        else:
            self._take(node, message, envelope.route, now_s)

    def _answer(self, node: Node, heartbeat: Heartbeat, envelope: Envelope, now_s: float) -> None:
        zone = self._center.zones[node.zone]
        node.address = str(envelope.frame["Peer-Address"])
        is_new = heartbeat.run not in node.runs
        node.hear(heartbeat.run, envelope.route, heartbeat.health, time.monotonic())
        self._center.review(node)
        if is_new and not heartbeat.health.fault:
            zone.combiner.expect(node.name, now_s)
        if heartbeat.plan != zone.plan.version:
            send(self.socket, envelope.route, zone.plan.message)
        # A center that has not been told of a model yet takes none away.
        if (model := self._center.models.get(node.zone)) and heartbeat.model != model.version:
            send(self.socket, envelope.route, model)
        self._acknowledge(node, envelope.route, echo_s=heartbeat.monotonic_s)

    def _take(self, node: Node, report: Report, route: bytes, now_s: float) -> None:
        zone = self._center.zones[node.zone]
        node.report_bytes = len(report.packed)
        is_dated = report.dated and report.time_s < now_s + MAX_AHEAD_S
        trust = zone.trust.get(node.name)
        counts = is_dated and (trust is None or trust.weight > 0)
        is_fused: bool | None = False
        if report.live:
            run = node.hear(report.run, route, report.health, time.monotonic())
            if run is None:
                counts = False  # its twin speaks for the key
            elif is_dated and report.number > run.last_number:
                run.last_number = report.number
                is_fused = self._fuse(node, report, now_s)
                if is_fused is None:  # it is acknowledged all the same, or it would come again for ever
                    report, counts = structs.replace(report, packed=b""), False
        if counts and not is_fused:
            zone.late_s = time.monotonic()
        weight = trust.weight if trust else None
        self._center.recorder.add_report(
            Arrival(report, node.key, node.name, node.zone, route, now_s, weight, bool(is_fused), is_dated, counts)
        )

    def _fuse(self, node: Node, report: Report, now_s: float) -> bool | None:
        """Whether it came in time for the live verdict. None if it is unfit for any use."""
        reason = "malformed"
        try:
            decision = report.decision()
            reason = "oversized"
            vote = _without_soft_evidence(decision) if report.peak_held else decision
            alarms = self._center.zones[node.zone].add(node.name, vote, now_s)
        except BandwatchError as error:
            self._center.rejections.count(reason, node.name, error)
            return None
        if alarms is not None:
            node.decision = decision
            node.recent.add(report.time_s, report.packed)
            self._center.on_report(node, vote, alarms)
        return alarms is not None

    def acknowledge_stored(self) -> None:
        stored: defaultdict[tuple[Node, bytes], list[tuple[int, int]]] = defaultdict(list)
        for arrival, is_new in self._center.recorder.take_receipts():
            if node := self._center.nodes.get(arrival.key):
                stored[node, arrival.route].append((arrival.report.run, arrival.report.number))
                node.duplicates += not is_new
                if is_new and not arrival.is_dated:
                    self._center.rejections.count("misdated", node.name, "its time cannot be believed")
                if is_new and arrival.report.packed:
                    node.reports += 1
                    node.late += not arrival.is_fused
        for (node, route), numbers in stored.items():
            self._acknowledge(node, route, stored=tuple(numbers))

    def _acknowledge(
        self, node: Node, route: bytes, stored: tuple[tuple[int, int], ...] = (), echo_s: float | None = None
    ) -> None:
        notice = "another node uses this key: enrol each under its own name" if node.has_twin else ""
        if not stored and self._center.recorder.failure:
            notice = "it cannot store reports, so they stay in the spool"
        pace_s = self.pacer.min_interval_s(node.report_bytes)
        ack = Ack(time_s=time.time(), stored=stored, echo_s=echo_s, min_interval_s=pace_s, notice=notice)
        send(self.socket, route, ack)


def _without_soft_evidence(peaks: Decision) -> Decision:
    """The highest of many sweeps of noise stands well above the floor. Summed across nodes, it would be a signal."""
    power_db = np.where(peaks.free, peaks.floor_db, peaks.sweep.power_db)
    return replace(peaks, sweep=replace(peaks.sweep, power_db=power_db))
