"""A subscriber to the feed."""

import math
import os
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Literal, Self

import msgspec
import zmq

from bandwatch.errors import BandwatchError
from bandwatch.wire.enrolment import Enrolment, read_enrolment
from bandwatch.wire.transport import configure_client
from bandwatch_fusion.feed.messages import RENEW_S, VERSION, Message, Request, overlaps

SILENCE_S = 1.5  # six unanswered requests
REDIAL_S = 5.0  # ZeroMQ never retries once a key was refused, so a silent socket is replaced
UNREAD_MESSAGES = 256  # kept for `receive`; `status` does not depend on them

ChannelStatus = Literal["occupied", "free", "unknown"]


@dataclass(frozen=True)
class _View:
    """What is known of one zone."""

    verdict: Message | None = None
    alarms: tuple[Message, ...] = ()
    expires_s: float = math.inf

    def status(self, start_hz: float, stop_hz: float) -> ChannelStatus:
        bands = [*self.alarms, *(self.verdict["bands"] if self.verdict else ())]
        if any(overlaps(band, start_hz, stop_hz) for band in bands):
            return "occupied"
        if self.verdict and self.verdict["start_hz"] <= start_hz < stop_hz <= self.verdict["stop_hz"]:
            is_doubted = any(overlaps(unknown, start_hz, stop_hz) for unknown in self.verdict["unknown"])
            return "unknown" if is_doubted else "free"
        return "unknown"


class FeedClient:
    """Follows a center's verdicts on a thread of its own. While the feed is silent, every channel is unknown.

    `enrolment` is a file from `bandwatch enroll`. `zone` defaults to the one that it was enrolled in.
    """

    def __init__(
        self, enrolment: str | os.PathLike[str] | Enrolment, zone: str | None = None, *, silence_s: float = SILENCE_S
    ) -> None:
        self._enrolment = enrolment if isinstance(enrolment, Enrolment) else read_enrolment(enrolment)
        if not (endpoint := self._enrolment.feed_endpoint):
            raise BandwatchError('the enrolment names no feed: add a line such as feed = "center.example.org:5581"')
        self.endpoint = endpoint
        self._zone = zone
        self._silence_s = silence_s
        self._views: dict[str, _View] = {}
        self._heard_s = -math.inf  # when the latest message left the center
        self._unread: deque[Message] = deque(maxlen=UNREAD_MESSAGES)
        self._error = ""
        self._news = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="feed", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._heard_s = -math.inf

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._heard_s > self._silence_s

    @property
    def verdict(self) -> Message | None:
        """The latest verdict, or None if there is no fresh one."""
        return self._view().verdict

    def status(self, start_hz: float, stop_hz: float) -> ChannelStatus:
        """A channel is free only if a fresh verdict calls all of it free, and no alarm has touched it since."""
        return self._view().status(start_hz, stop_hz)

    def receive(self, timeout_s: float | None = RENEW_S) -> Message | None:
        """The next verdict or alarm, or None if none comes in time."""
        with self._news:
            self._news.wait_for(lambda: self._unread or self._error, timeout_s)
            if self._error:
                raise BandwatchError(self._error)
            return self._unread.popleft() if self._unread else None

    def _view(self) -> _View:
        with self._news:
            if len(self._views) > 1:
                raise BandwatchError(f"the feed carries several zones: name one of {', '.join(map(repr, self._views))}")
            view = next(iter(self._views.values()), _View())
            return _View() if self.is_silent or time.monotonic() >= view.expires_s else view

    def _run(self) -> None:
        with zmq.Context() as context:
            while not self._closing.is_set():
                with context.socket(zmq.DEALER) as socket:
                    configure_client(socket, self._enrolment)
                    socket.set(zmq.IMMEDIATE, 1)  # a request that waited for a connection would bring an old clock
                    socket.set(zmq.MAXMSGSIZE, -1)  # the center is known by its key, and a wide scan has many bands
                    try:
                        socket.connect(self.endpoint)
                    except zmq.ZMQError as error:
                        return self._fail(f"cannot reach the feed at {self.endpoint}: {error}")
                    self._listen(socket)

    def _listen(self, socket: zmq.Socket) -> None:
        """Ask and read, until the socket has been silent for too long."""
        dialled_s, renew_s = time.monotonic(), -math.inf
        while not self._closing.is_set() and (now_s := time.monotonic()) - max(dialled_s, self._heard_s) < REDIAL_S:
            is_due = now_s >= renew_s
            wait_s = RENEW_S if is_due else renew_s - now_s
            ready = socket.poll(math.ceil(1000 * wait_s), zmq.POLLIN | (zmq.POLLOUT if is_due else 0))
            if ready & zmq.POLLOUT:
                socket.send(msgspec.json.encode(Request(VERSION, time.monotonic(), self._zone)))
                renew_s = time.monotonic() + RENEW_S
            if ready & zmq.POLLIN:
                self._take(socket.recv())

    def _take(self, frame: bytes) -> None:
        try:
            message = msgspec.json.decode(frame, type=dict)
        except ValueError:
            return self._fail(f"{self.endpoint} is not a feed: is it the port for nodes?")
        if message.get("version") != VERSION:
            return self._fail(f"the feed has version {message.get('version')!r}, not {VERSION}: upgrade the older end")
        del message["version"]
        sent_s = min(message.pop("clock_s"), time.monotonic())
        with self._news:
            self._heard_s = sent_s
            if message["type"] == "verdict":
                valid_s = math.inf if message["valid_s"] is None else message["valid_s"]
                self._views[message["zone"]] = _View(message, tuple(message["alarms"]), sent_s + valid_s)
            elif message["type"] == "alarm":
                view = self._views.get(message["zone"], _View())
                self._views[message["zone"]] = _View(view.verdict, (*view.alarms, *message["bands"]), view.expires_s)
            else:  # a center that has restarted does not stand by its old verdicts
                self._views = {zone: view for zone, view in self._views.items() if zone in message["zones"]}
                return
            self._unread.append(message)
            self._news.notify_all()

    def _fail(self, error: str) -> None:
        self._closing.set()
        with self._news:
            self._error, self._heard_s = error, -math.inf
            self._news.notify_all()
