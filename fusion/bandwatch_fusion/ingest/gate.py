"""The center's two ZeroMQ sockets. CURVE is always on, and only enrolled keys get in."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import zmq
from zmq.auth.thread import ThreadAuthenticator

from bandwatch.errors import BandwatchError
from bandwatch.wire import MAX_MESSAGE_BYTES, Ack, ModelUpdate, Plan, encode
from bandwatch.wire.transport import ZAP_DOMAIN, configure_server
from bandwatch_fusion.addresses import Address
from bandwatch_fusion.folder import KeyPair

log = logging.getLogger(__name__)


class Envelope(NamedTuple):
    key: str  # the sender's public key, which CURVE has proved
    route: bytes  # its connection
    frame: zmq.Frame
    is_whole: bool  # False if further frames followed, which no message of ours has


class Gate:
    def __init__(self, keys: KeyPair, admits: Callable[[str], bool]) -> None:
        self._keys, self._admits = keys, admits
        self.refused = 0
        self._sockets: list[zmq.Socket] = []
        self._context = zmq.Context()
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(ZAP_DOMAIN, self)

    def callback(self, _domain: str, key: bytes) -> bool:
        """The authenticator asks this, on its own thread, for each new connection."""
        if self._admits(key.decode()):
            return True
        self.refused += 1
        if self.refused == 1:
            log.warning("Refused a key that is not enrolled. Further refusals are only counted.")
        return False

    def bind(self, address: Address) -> tuple[zmq.Socket, Address]:
        """A listening socket, and its address with the port that it got."""
        socket = self._context.socket(zmq.ROUTER)
        self._sockets.append(socket)
        configure_server(socket, self._keys.secret)
        # ZeroMQ hangs up on a frame past its limit and tells nobody. With some room, we can count the oversized.
        socket.maxmsgsize = 2 * MAX_MESSAGE_BYTES
        socket.ipv6 = ":" in address.host
        try:
            socket.bind(f"tcp://{str(address).replace('localhost:', '127.0.0.1:')}")
        except zmq.ZMQError as error:
            raise BandwatchError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}") from error
        return socket, address._replace(port=int(socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2]))

    def close(self) -> None:
        for socket in self._sockets:
            socket.close()
        self._authenticator.stop()
        self._context.term()


def receive(socket: zmq.Socket) -> Envelope | None:
    """The next message, if one waits. ZeroMQ takes them from the connections in turn."""
    try:
        route = socket.recv(zmq.NOBLOCK)
    except zmq.Again:
        return None
    frame = last = socket.recv(copy=False)
    while last.more:
        last = socket.recv(copy=False)
    return Envelope(str(frame["User-Id"]), route, frame, last is frame)


def send(socket: zmq.Socket, route: bytes, message: Ack | Plan | ModelUpdate) -> None:
    """This never blocks: what a node does not take is dropped, and it asks again."""
    socket.send(route, zmq.SNDMORE)
    socket.send(encode(message))
