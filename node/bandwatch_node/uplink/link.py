"""One connection to the center. After any failure it is thrown away: a refused ZeroMQ socket never tries again."""

import secrets
import sys
import time
from collections.abc import Sequence
from contextlib import closing

import zmq

from bandwatch.errors import BandwatchError
from bandwatch.wire import PROBE_RUN, Ack, Heartbeat, decode_down, encode
from bandwatch.wire.enrolment import Enrolment
from bandwatch.wire.transport import configure_client

_NO_HANDSHAKE = "the handshake failed: the center may be down or elsewhere; if it has new keys, enroll the node again"
_FAILURES = {
    zmq.EVENT_CONNECT_RETRIED: "nothing listens there, or the name is unknown",
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "it refuses this node's key: enroll the node again",
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: _NO_HANDSHAKE,
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: _NO_HANDSHAKE,
    zmq.EVENT_DISCONNECTED: "it closed the connection",
}
NO_ANSWER = "it does not answer: check the network, and that both sides run the same release"


class LinkError(BandwatchError):
    """The connection is of no more use."""


class Link:
    def __init__(self, enrolment: Enrolment) -> None:
        self.is_secured = False
        self._socket: zmq.Socket = zmq.Context.instance().socket(zmq.DEALER)
        configure_client(self._socket, enrolment)
        events = sum(_FAILURES) | zmq.EVENT_HANDSHAKE_SUCCEEDED
        self._monitor: zmq.Socket = self._socket.get_monitor_socket(events, f"inproc://{secrets.token_hex(8)}")
        self.sockets: list[zmq.Socket] = [self._socket, self._monitor]
        self._socket.connect(enrolment.endpoint)

    def receive(self) -> list[bytes]:
        """The frames that have come. It never waits."""
        frames = []
        while _has_input(self._socket):
            frames.append(self._socket.recv())
        while not frames and _has_input(self._monitor):
            event = zmq.Event(int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder))
            if event in _FAILURES:
                raise LinkError(_FAILURES[event])
            self.is_secured = True
        return frames

    def send(self, frame: bytes) -> None:
        try:
            self._socket.send(frame, zmq.NOBLOCK)
        except zmq.Again as error:
            raise LinkError(NO_ANSWER) from error

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        self._socket.close()


def _has_input(socket: zmq.Socket) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & zmq.POLLIN)


def wait_for_input(sockets: Sequence[zmq.Socket | int], timeout_s: float) -> None:
    zmq.zmq_poll([(socket, zmq.POLLIN) for socket in sockets], max(round(timeout_s * 1000), 1))


def ping(enrolment: Enrolment, timeout_s: float = 5.0) -> float:
    """Check that the center answers this key, and return how far our clock is ahead of its own."""
    deadline_s = time.monotonic() + timeout_s
    asked_s = None
    with closing(Link(enrolment)) as link:
        try:
            while time.monotonic() < deadline_s:
                wait_for_input(link.sockets, 0.1)
                for message in map(decode_down, link.receive()):
                    if isinstance(message, Ack) and asked_s:
                        return (asked_s + time.time()) / 2 - message.time_s
                if link.is_secured and not asked_s:
                    asked_s = time.time()
                    link.send(encode(Heartbeat(run=PROBE_RUN, wall_s=asked_s, monotonic_s=time.monotonic())))
            raise LinkError(NO_ANSWER)
        except BandwatchError as error:
            raise BandwatchError(f"cannot use the center at {enrolment.center}: {error}") from error
