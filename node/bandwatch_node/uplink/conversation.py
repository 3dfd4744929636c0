"""The conversation with the center: connecting, heartbeats, live reports first, and the backlog after them."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import zmq
from msgspec.structs import replace

from bandwatch.errors import BandwatchError
from bandwatch.wire import HEARTBEAT_S, WINDOW, Ack, Heartbeat, ModelUpdate, Plan, Report, decode_down, encode
from bandwatch.wire.enrolment import Enrolment
from bandwatch_node.backoff import Backoff
from bandwatch_node.clock import Clock, monotonic
from bandwatch_node.uplink.budget import DIAL_BYTES, Budget, cost_bytes
from bandwatch_node.uplink.link import NO_ANSWER, Link, LinkError
from bandwatch_node.uplink.spool import Key, Spool, key_of

PATIENCE_S = 10.0  # for any answer, and for a report's acknowledgement
SLOWEST_BYTES_PER_S = 5000  # a 2G link; a large report earns more patience at this rate
LIVE_FOR_S = 5.0  # a report that had to wait longer than this is backlog
BACKLOG_IN_FLIGHT_BYTES = 64_000  # the most that a live report can find ahead of it
BACKLOG_IN_FLIGHT = WINDOW // 2

log = logging.getLogger(__name__)


class _Sent(NamedTuple):
    time_s: float
    size_bytes: int


class Uplink:
    """Never blocks. Call `serve` whenever one of `sockets` has input, and a few times a second anyway."""

    def __init__(
        self, enrolment: Enrolment, spool: Spool, clock: Clock, budget: Budget, heartbeat: Callable[[], Heartbeat]
    ) -> None:
        self.is_up = False  # the center has answered on this connection
        self._enrolment, self._spool, self._clock, self._budget = enrolment, spool, clock, budget
        self._heartbeat = heartbeat
        self._link: Link | None = None
        self._backoff = Backoff(0.25, HEARTBEAT_S)
        self._in_flight: dict[Key, _Sent] = {}
        self._newest: Report | None = None  # not yet sent, and made at `_newest_s`
        self._waiting_since_s: float | None = None
        self._newest_s = self._dial_due_s = self._heartbeat_due_s = self._live_sent_s = self._any_sent_s = 0.0
        self._min_interval_s = 0.0
        self._is_slowed = False  # a report has had to wait for that interval, and the log has said so
        self._failure = self._notice = ""

    @property
    def sockets(self) -> list[zmq.Socket]:
        return self._link.sockets if self._link else []

    def submit(self, report: Report) -> None:
        """Send a new report at once if that is possible, and hold it until it is acknowledged."""
        if self._newest and monotonic() - self._live_sent_s < self._min_interval_s and not self._is_slowed:
            self._is_slowed = True
            log.warning("the center slows this node down. Reports are spooled.")
        self._newest, self._newest_s = report, monotonic()
        self._spool.add(report, self._newest_s)
        try:
            self._send_live(self._newest_s)
        except LinkError as error:
            self._hang_up(str(error))

    def send_heartbeat_soon(self) -> None:
        self._heartbeat_due_s = 0.0

    def serve(self) -> list[Plan | ModelUpdate]:
        """Do what is due, and return the center's orders."""
        orders: list[Plan | ModelUpdate] = []
        try:
            self._dial(monotonic())
            for frame in self._link.receive() if self._link else ():
                orders += self._take(frame, monotonic())
            now_s = monotonic()
            self._check_patience(now_s)
            self._send_heartbeat(now_s)
            self._send_live(now_s)
            self._send_backlog(now_s)
        except LinkError as error:
            self._hang_up(str(error))
        self._spool.save(monotonic(), self._in_flight)
        return orders

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._spool.close()

    def _dial(self, now_s: float) -> None:
        if not self._link and now_s >= self._dial_due_s and self._budget.allows(now_s, on_credit=True):
            self._budget.spend(DIAL_BYTES)
            self._link = Link(self._enrolment)
            self._waiting_since_s = now_s
            self.send_heartbeat_soon()

    def _hang_up(self, failure: str) -> None:
        if failure != self._failure:
            log.warning("cannot use the center at %s: %s. Reports are spooled.", self._enrolment.center, failure)
        if self._link:
            self._link.close()
        self._link, self.is_up, self._waiting_since_s, self._failure = None, False, None, failure
        self._in_flight.clear()
        self._dial_due_s = monotonic() + max(self._backoff.next_wait_s(), self._budget.seconds_to_earn(DIAL_BYTES))

    def _check_patience(self, now_s: float) -> None:
        if self._waiting_since_s is not None and (late_s := now_s - self._waiting_since_s - PATIENCE_S) > 0:
            largest_bytes = max((sent.size_bytes for sent in self._in_flight.values()), default=0)
            if late_s > largest_bytes / SLOWEST_BYTES_PER_S:
                raise LinkError(NO_ANSWER)

    def _take(self, frame: bytes, now_s: float) -> list[Plan | ModelUpdate]:
        self._budget.spend(cost_bytes(len(frame)))
        try:
            message = decode_down(frame)
        except BandwatchError as error:
            log.warning("dropped a message from the center: %s", error)
            return []
        if not isinstance(message, Ack):
            return [message]
        for key in message.stored:
            if self._in_flight.pop(key, None):
                self._spool.remove(key)
        if message.echo_s is not None:
            self._take_echo(message.time_s, message.echo_s, now_s)
        if message.notice and message.notice != self._notice:
            log.warning("the center says: %s", message.notice)
            self._notice = message.notice
        self._min_interval_s = message.min_interval_s
        self._is_slowed &= message.min_interval_s > 0
        self._waiting_since_s = now_s if self._in_flight or not self.is_up else None
        return []

    def _take_echo(self, center_s: float, asked_s: float, now_s: float) -> None:
        self._clock.learn(center_s, asked_s, now_s)
        # The center has read all that went before this heartbeat. What it has long left unanswered, it has dropped.
        self._in_flight = {key: sent for key, sent in self._in_flight.items() if sent.time_s > asked_s - PATIENCE_S}
        if not self.is_up:
            log.info("connected to the center at %s, with %d reports waiting", self._enrolment.center, len(self._spool))
            self.is_up, self._failure = True, ""
            self._backoff.reset()

    def _send_heartbeat(self, now_s: float) -> None:
        is_due = self._link and self._link.is_secured and now_s >= self._heartbeat_due_s
        if is_due and self._budget.allows(now_s, on_credit=True):
            heartbeat = self._heartbeat()
            self._send(encode(heartbeat), now_s)
            self._heartbeat_due_s = now_s + heartbeat.health.interval_s

    def _send_live(self, now_s: float) -> None:
        if (
            self._newest
            and self.is_up
            and now_s - self._newest_s < LIVE_FOR_S
            and now_s - self._live_sent_s >= self._min_interval_s
            and len(self._in_flight) < WINDOW
            and self._budget.allows(now_s, on_credit=True)
        ):
            self._send_report(self._clock.boot, self._newest, now_s, live=True)
            self._live_sent_s = now_s

    def _send_backlog(self, now_s: float) -> None:
        if not self.is_up or not self._has_room_for_backlog(now_s):
            return
        for boot, report in self._spool.backlog():
            if key_of(report) not in self._in_flight:
                self._send_report(boot, report, now_s, live=False)
                if not self._has_room_for_backlog(now_s):
                    break

    def _has_room_for_backlog(self, now_s: float) -> bool:
        return (
            len(self._in_flight) < BACKLOG_IN_FLIGHT
            and sum(sent.size_bytes for sent in self._in_flight.values()) < BACKLOG_IN_FLIGHT_BYTES
            and now_s - self._any_sent_s >= 2 * self._min_interval_s  # leaves every other turn to a live report
            and self._budget.allows(now_s, on_credit=False)
        )

    def _send_report(self, boot: str, report: Report, now_s: float, *, live: bool) -> None:
        time_s, dated = self._clock.date(boot, report.monotonic_s, report.wall_s)
        frame = encode(replace(report, time_s=time_s, dated=dated, live=live))
        self._send(frame, now_s)
        self._in_flight[key_of(report)] = _Sent(now_s, len(frame))
        self._any_sent_s = now_s
        if self._newest and key_of(report) == key_of(self._newest):
            self._newest = None

    def _send(self, frame: bytes, now_s: float) -> None:
        assert self._link
        self._link.send(frame)
        self._budget.spend(cost_bytes(len(frame)))
        self._waiting_since_s = self._waiting_since_s or now_s
