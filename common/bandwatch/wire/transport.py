"""ZeroMQ options for both ends, as several of its defaults are unsafe. Set them before binding or connecting.

ZMTP heartbeats stay off: with a full queue they abort the process. TCP keepalive and our own heartbeats do their job.
"""

import zmq

from bandwatch.wire.enrolment import Enrolment
from bandwatch.wire.framing import MAX_MESSAGE_BYTES
from bandwatch.wire.messages import WINDOW

ZAP_DOMAIN = "bandwatch"
CURVE_OVERHEAD_BYTES = 33

Options = dict[zmq.SocketOption, int | bytes]

_BOTH_ENDS: Options = {
    zmq.LINGER: 0,
    zmq.MAXMSGSIZE: MAX_MESSAGE_BYTES + CURVE_OVERHEAD_BYTES,
    zmq.SNDHWM: 4 * WINDOW,
    zmq.RCVHWM: 2 * WINDOW,
    zmq.HANDSHAKE_IVL: 10_000,
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 120,  # keeps a NAT's mapping, and costs a metered link little
    zmq.TCP_KEEPALIVE_INTVL: 15,
    zmq.TCP_KEEPALIVE_CNT: 4,
}


def configure_server(socket: zmq.Socket, secret_key: str) -> None:
    options: Options = {
        zmq.CURVE_SERVER: 1,
        zmq.CURVE_SECRETKEY: secret_key.encode(),
        zmq.ZAP_DOMAIN: ZAP_DOMAIN.encode(),
        zmq.ZAP_ENFORCE_DOMAIN: 1,  # or else any key gets in while no handler runs
        zmq.BACKLOG: 2048,  # a whole fleet returns at once after a restart
    }
    _configure(socket, options)


def configure_client(socket: zmq.Socket, enrolment: Enrolment) -> None:
    options: Options = {
        # With IPv6 on, a name that has both kinds of address is tried over IPv6 alone.
        zmq.IPV6: int("[" in enrolment.center),
        zmq.CURVE_SERVERKEY: enrolment.center_key.encode(),
        zmq.CURVE_PUBLICKEY: enrolment.public_key.encode(),
        zmq.CURVE_SECRETKEY: enrolment.secret_key.encode(),
        zmq.RECONNECT_IVL: 250,
        zmq.RECONNECT_IVL_MAX: 2000,
    }
    _configure(socket, options)


def _configure(socket: zmq.Socket, options: Options) -> None:
    for option, value in (_BOTH_ENDS | options).items():
        socket.set(option, value)
