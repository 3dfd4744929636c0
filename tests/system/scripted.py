"""A node inside the test's own process, which sends exactly what it is told to over a real CURVE socket."""

import secrets
import time

import numpy as np
import zmq

from bandwatch.detect.bands import measure_bands
from bandwatch.spectrum import Decision, Grid, Status, Sweep
from bandwatch.wire import Ack, Health, Heartbeat, Report, decode_down, encode, pack_decision
from bandwatch.wire.enrolment import read_enrolment
from bandwatch.wire.transport import configure_client
from tests.system.harness import wait_for

FM = Grid.regular(87.5e6, 10e3, 2050)  # the default zone's


def decided(*signals, time_s=None, grid=FM, floor_db=-40.0, snr_db=20.0, duration_s=0.1, unknown=(), seed=0):
    """A decision in which exactly the given (start_hz, stop_hz) ranges are occupied."""
    power_db = np.random.default_rng(seed).normal(floor_db, 0.2, grid.bins).astype(np.float32)
    status = np.zeros(grid.bins, np.uint8)
    for signal in signals:
        power_db[grid.touching(*signal)] += snr_db
        status[grid.touching(*signal)] = Status.OCCUPIED
    for span in unknown:
        status[grid.touching(*span)] = Status.SPUR
    sweep = Sweep(time.time() - duration_s if time_s is None else time_s, grid, power_db, duration_s=duration_s)
    floor = np.full(grid.bins, floor_db, np.float32)
    bands = measure_bands(sweep, status == Status.OCCUPIED, np.ones(grid.bins), floor, 0.2)
    return Decision(sweep, status, bands, floor, 0.2, "auto")


class ScriptedNode:
    def __init__(self, enrolment_file, health=None):
        enrolment = read_enrolment(enrolment_file)
        self.run, self.next_number = secrets.randbits(63), 0
        self.health = health or Health()
        self.acknowledged, self.received = [], []
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        configure_client(self.socket, enrolment)
        self.socket.sndtimeo = 60_000
        self.socket.connect(enrolment.endpoint)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def beat(self, **fields):
        """Send a heartbeat, and give its answer."""
        sent_s = time.monotonic()
        self.socket.send(
            encode(Heartbeat(run=self.run, wall_s=time.time(), monotonic_s=sent_s, health=self.health, **fields))
        )
        answers = lambda: [one for one in self.read() if isinstance(one, Ack) and one.echo_s == sent_s]  # noqa: E731
        return wait_for(answers, "the answer to a heartbeat", every_s=0.01)[0]

    def send(self, decision, **fields):
        """Send a report, and give its run and number. Keywords are the report's fields."""
        usual = {"run": self.run, "number": self.next_number, "health": self.health, "packed": pack_decision(decision)}
        times = {"time_s": decision.time_s, "wall_s": decision.time_s, "monotonic_s": time.monotonic()}
        report = Report(**usual | times | fields)
        self.next_number += "number" not in fields
        self.socket.send(encode(report))
        return report.run, report.number

    def deliver(self, decision, **fields):
        """Send a report, and wait until it is stored."""
        before = len(self.acknowledged)
        key = self.send(decision, **fields)
        wait_for(lambda: self.read() and key in self.acknowledged[before:], "an acknowledgement", every_s=0.01)
        return key

    def settle(self):
        """Wait until each report so far is stored."""
        sent = {(self.run, number) for number in range(self.next_number)}
        wait_for(lambda: self.read() and sent <= set(self.acknowledged), "all acknowledgements", every_s=0.01)

    def read(self):
        """All that the center has sent so far."""
        while self.socket.poll(0):
            self.received.append(decode_down(self.socket.recv()))
            self.acknowledged += getattr(self.received[-1], "stored", ())
        return self.received
