"""A fleet of stand-in nodes in one process, for loading a center.

Each has its own key and CURVE connection, and keeps the protocol: heartbeats, a window, a spool, and slowing down when
told to. They replay decisions that the real detector made of a simulated town, because a thousand detectors would not
fit beside the center.
"""

import secrets
import time
from dataclasses import dataclass, field, replace
from functools import cache

import zmq

from bandwatch import Detector, Grid
from bandwatch.simulate import Receiver, default_scene
from bandwatch.wire import HEARTBEAT_S, WINDOW, Ack, Health, Heartbeat, Plan, Report, decode_down, encode, pack_decision
from bandwatch.wire.enrolment import Enrolment
from bandwatch.wire.transport import configure_client
from bandwatch_fusion.folder import DataFolder, write_json
from bandwatch_fusion.roster import Member, RosterFile

START_HZ, SPAN_HZ = 87.5e6, 20.48e6  # the FM band, whatever the number of bins
SWEEP_S = 0.9
RESEND_S = 10.0
HEALTH = Health(gain_db=28.0, floor_db=-40.0, sweep_s=SWEEP_S, observed_ratio=0.08, cpu_celsius=50.0)


def grid_of(bins: int) -> Grid:
    return Grid.regular(START_HZ, round(SPAN_HZ / bins), bins, hop_bins=min(bins // 16, 2048))


def zone_table(name: str, bins: int) -> str:
    grid = grid_of(bins)
    return f"[zones.{name}]\nranges = [[{grid.start_hz}, {grid.stop_hz}]]\nbin_width = {grid.spans[0].bin_hz}\n"


@cache
def recording(receiver: int, bins: int, count: int) -> list[bytes]:
    """One receiver's packed decisions, a second apart."""
    scene = default_scene([(START_HZ, START_HZ + SPAN_HZ)], seed=5)
    sweeps = Receiver(scene, grid_of(bins), name=f"receiver {receiver}").sweeps(count)
    detector = Detector()
    return [pack_decision(detector.detect(replace(sweep, duration_s=SWEEP_S))) for sweep in sweeps]


def enroll_all(folder: DataFolder, zones: dict[str, str], uplink: str, feed: str) -> dict[str, Enrolment]:
    """Enrol nodes into their zones, all in one write."""
    center_key = folder.keys().public
    enrolments = {
        name: Enrolment(
            name=name, center=uplink, center_key=center_key, secret_key=zmq.curve_keypair()[1].decode(), feed=feed
        )
        for name in zones
    }
    members = tuple(Member(name, enrolment.public_key, zones[name]) for name, enrolment in enrolments.items())
    write_json(folder.roster_path, RosterFile(members))
    return enrolments


def connect(context: zmq.Context, enrolment: Enrolment) -> zmq.Socket:
    socket = context.socket(zmq.DEALER)
    configure_client(socket, enrolment)
    socket.connect(enrolment.endpoint)
    return socket


@dataclass
class StandIn:
    socket: zmq.Socket
    packed: list[bytes]
    run: int = field(default_factory=lambda: 1 + secrets.randbits(62))
    made: int = 0
    spool: dict[int, float] = field(default_factory=dict)  # each unacknowledged report's time, by number
    in_flight: dict[int, float] = field(default_factory=dict)  # when each was sent
    is_up: bool = False
    plan: str = ""
    model: str = "untrained"
    min_interval_s: float = 0.0
    was_slowed: bool = False
    beat_s: float = 0.0
    sent_s: float = 0.0

    def turn(self, stamp_s: float | None) -> None:
        """Read the center's answers, report a sweep if one has ended, and send backlog in what room is left."""
        now_s = time.monotonic()
        self._read()
        if now_s - self.beat_s >= HEARTBEAT_S:
            self.beat_s = now_s
            beat = Heartbeat(
                run=self.run, wall_s=time.time(), monotonic_s=now_s, health=HEALTH, plan=self.plan, model=self.model
            )
            self.socket.send(encode(beat))
        self.in_flight = {number: sent_s for number, sent_s in self.in_flight.items() if now_s - sent_s < RESEND_S}
        room = min(WINDOW - len(self.in_flight), int((now_s - self.sent_s) / (self.min_interval_s or 1e-9)))
        if stamp_s is not None:
            self.spool[self.made] = stamp_s
            self.made += 1
            if room > 0:
                self._send(self.made - 1, now_s, live=True)
        waiting = [number for number in self.spool if number not in self.in_flight]
        for number in waiting[: max(0, room - (stamp_s is not None))]:
            self._send(number, now_s, live=False)

    def report(self, number: int, time_s: float, live: bool) -> bytes:
        packed = self.packed[number % len(self.packed)]
        times = {"time_s": time_s, "wall_s": time_s, "monotonic_s": time.monotonic()}
        return encode(Report(run=self.run, number=number, packed=packed, health=HEALTH, live=live, **times))

    def _send(self, number: int, now_s: float, live: bool) -> None:
        self.socket.send(self.report(number, self.spool[number], live))
        self.in_flight[number] = self.sent_s = now_s

    def _read(self) -> None:
        while self.socket.get(zmq.EVENTS) & zmq.POLLIN:
            message = decode_down(self.socket.recv())
            if isinstance(message, Ack):
                self.is_up, self.min_interval_s = True, message.min_interval_s
                self.was_slowed |= message.min_interval_s > 1
                for _, number in message.stored:
                    self.spool.pop(number, None)
                    self.in_flight.pop(number, None)
            elif isinstance(message, Plan):
                self.plan = message.version
            else:
                self.model = message.version


def flood(enrolment: Enrolment, packed: list[bytes]) -> None:
    """Send valid reports as fast as the connection takes them, heeding nothing, until the process is ended."""
    node = StandIn(connect(zmq.Context(), enrolment), packed)
    while True:
        node.socket.send(node.report(node.made, time.time() - SWEEP_S, live=True))
        node.made += 1
