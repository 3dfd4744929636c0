"""The center's end of the feed. It is a ROUTER and not a PUB, which could not drop a revoked key."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec
import zmq

from bandwatch.spectrum import Band
from bandwatch.units import format_time
from bandwatch_fusion.combine.round import Verdict
from bandwatch_fusion.combine.schedule import CLOCK_SLACK_S
from bandwatch_fusion.feed.messages import MAX_REQUEST_BYTES, VERSION, Message, Request

LEASE_S = 5.0  # twenty requests lost in a row: the subscriber has gone
MAX_SUBSCRIBERS_PER_KEY = 32
REQUESTS_PER_TURN = 64  # so that a flood of requests cannot hold up fusion


class _Subscriber(NamedTuple):
    key: str
    zone: str | None  # None for all
    renewed_s: float
    clock_s: float  # its own clock at that moment


def _apart_from(bands: Iterable[Band], others: Sequence[Band]) -> list[Message]:
    """The bands that touch none of the others, which ascend."""

    def is_apart(band: Band) -> bool:
        at = bisect_right(others, band.start_hz, key=lambda other: other.stop_hz)
        return at == len(others) or others[at].start_hz >= band.stop_hz

    return [band.to_dict() for band in bands if is_apart(band)]


class FeedPublisher:
    """Sends verdicts and alarms through a bound ROUTER socket whose CURVE clients are known by their `User-Id`.

    `is_allowed` tells whether a key is still enrolled, and `zone_of` the zone that it is enrolled in, if any.
    """

    def __init__(
        self,
        socket: zmq.Socket,
        is_allowed: Callable[[str], bool],
        zone_of: Callable[[str], str | None] = lambda key: None,
    ) -> None:
        self.socket = socket
        self.socket.set(zmq.ROUTER_MANDATORY, 1)  # a full queue raises, instead of losing an alarm unseen
        self.dropped = 0
        self._is_allowed = is_allowed
        self._zone_of = zone_of
        self._subscribers: dict[bytes, _Subscriber] = {}
        self._verdicts: dict[str, Verdict] = {}
        self._alarms: dict[str, list[tuple[float, Band]]] = defaultdict(list)  # that no verdict may have taken in yet

    @property
    def subscribers(self) -> int:
        return len(self._subscribers)

    def serve(self, now_s: float) -> None:
        """Answer the requests that wait on the socket."""
        for _ in range(REQUESTS_PER_TURN):
            try:
                route, frame, *_ = self.socket.recv_multipart(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            key = str(frame.get("User-Id"))
            if len(frame) > MAX_REQUEST_BYTES or not self._is_allowed(key):
                continue
            try:
                request = msgspec.json.decode(frame.bytes, type=Request)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                continue
            zone = request.zone or self._zone_of(key)
            self._renew(route.bytes, _Subscriber(key, zone, now_s, request.clock_s), request.version)

    def publish_verdict(self, zone: str, verdict: Verdict, now_s: float) -> None:
        before = self._verdicts.get(zone)
        self._verdicts[zone] = verdict
        if alarms := self._alarms[zone]:
            alarms[:] = [alarm for alarm in alarms if verdict.decision.time_s < alarm[0] < now_s + CLOCK_SLACK_S]
        if routes := self._audience(zone, now_s):
            self._send(routes, self._describe(zone, before.decision.bands if before else (), now_s), now_s)

    def publish_alarm(self, zone: str, bands: Sequence[Band], now_s: float) -> None:
        """Announce bands ahead of their round's verdict."""
        self._alarms[zone] += [(now_s, band) for band in bands]
        if bands and (routes := self._audience(zone, now_s)):
            described = [band.to_dict() for band in bands]
            self._send(routes, {"type": "alarm", "zone": zone, "time": format_time(now_s), "bands": described}, now_s)

    def _renew(self, route: bytes, subscriber: _Subscriber, version: int) -> None:
        now_s = subscriber.renewed_s
        before = self._subscribers.get(route)
        if before is None:
            self._expire(now_s)
            if Counter(other.key for other in self._subscribers.values())[subscriber.key] >= MAX_SUBSCRIBERS_PER_KEY:
                return
        self._subscribers[route] = subscriber
        zones = [zone for zone in self._verdicts if subscriber.zone in (None, zone)]
        if version == VERSION and (before is None or before.zone != subscriber.zone):
            for zone in zones:
                self._send([route], self._describe(zone, (), now_s), now_s)
        self._send([route], {"type": "pulse", "zones": zones}, now_s)
        if version != VERSION:  # the pulse has told it ours
            self._subscribers.pop(route, None)

    def _describe(self, zone: str, bands_before: Sequence[Band], now_s: float) -> Message:
        decision, _, _, expires_s = self._verdicts[zone]
        return {
            "type": "verdict",
            "zone": zone,
            **decision.to_dict(),
            "appeared": _apart_from(decision.bands, bands_before),
            "ended": _apart_from(bands_before, decision.bands),
            "alarms": [band.to_dict() for _, band in self._alarms[zone]],
            "valid_s": expires_s - now_s if math.isfinite(expires_s) else None,
        }

    def _expire(self, now_s: float) -> None:
        for route, subscriber in list(self._subscribers.items()):
            if abs(now_s - subscriber.renewed_s) > LEASE_S or not self._is_allowed(subscriber.key):
                del self._subscribers[route]

    def _audience(self, zone: str, now_s: float) -> list[bytes]:
        self._expire(now_s)
        return [route for route, subscriber in self._subscribers.items() if subscriber.zone in (None, zone)]

    def _send(self, routes: list[bytes], message: Message, now_s: float) -> None:
        """A subscriber that misses a message loses its lease, so that its next request brings the whole state."""
        for route in routes:
            if subscriber := self._subscribers.get(route):
                sent_s = subscriber.clock_s + now_s - subscriber.renewed_s
                frame = msgspec.json.encode({"version": VERSION, "clock_s": sent_s} | message)
                try:
                    self.socket.send_multipart([route, frame], zmq.NOBLOCK)
                except zmq.ZMQError as error:
                    self.dropped += error.errno == zmq.EAGAIN
                    del self._subscribers[route]
