"""A center that only keeps the protocol, on a real CURVE socket, so that a test can see and steer each message."""

import queue
import threading
import time

import zmq
from zmq.auth.thread import ThreadAuthenticator

from bandwatch.wire import Ack, Heartbeat, Plan, decode_up, encode
from bandwatch.wire.enrolment import Enrolment, write_enrolment
from bandwatch.wire.transport import ZAP_DOMAIN, configure_server

PLAN = Plan(ranges=((100e6, 102.56e6),), bin_hz=10e3)


class MockCenter:
    def __init__(self, plan=PLAN):
        self.plan = plan
        self.reports, self.heartbeats = [], []
        self.is_acking = self.is_admitting = True
        self.ack_fields = {}
        self.clock_offset_s = 0.0
        self._public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
        self._context = zmq.Context()
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(ZAP_DOMAIN, self)
        self._socket = self._context.socket(zmq.ROUTER)
        configure_server(self._socket, secret_key)
        self.port = self._socket.bind_to_random_port("tcp://127.0.0.1")
        self._pushed = queue.SimpleQueue()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def callback(self, _domain, _key):
        return self.is_admitting

    def enrolment(self, port=None):
        secret_key = zmq.curve_keypair()[1].decode()
        center = f"127.0.0.1:{port or self.port}"
        return Enrolment(name="roof", center=center, center_key=self._public_key, secret_key=secret_key)

    def enroll(self, path, settings, port=None):
        write_enrolment(path, self.enrolment(port))
        path.write_text(path.read_text() + settings)
        return path

    def push(self, message):
        """Send a message, or raw bytes, to the node that spoke last."""
        self._pushed.put(message if isinstance(message, bytes) else encode(message))

    def take_report(self, report):
        self.reports.append(report)

    def numbers(self):
        """The numbers that have come, for each run."""
        runs = {}
        for report in list(self.reports):
            runs.setdefault(report.run, set()).add(report.number)
        return runs

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self._socket.close()
        self._authenticator.stop()
        self._context.term()

    def _serve(self):
        route = None
        while not self._stop.is_set():
            if self._socket.poll(20):
                route, frame = self._socket.recv_multipart()
                for answer in self._answers(frame):
                    self._socket.send_multipart([route, encode(answer)])
            while route and not self._pushed.empty():
                self._socket.send_multipart([route, self._pushed.get()])

    def _answers(self, frame):
        message = decode_up(frame)
        time_s = time.time() + self.clock_offset_s
        if isinstance(message, Heartbeat):
            self.heartbeats.append(message)
            if self.plan and message.plan != self.plan.version:
                yield self.plan
            yield Ack(time_s=time_s, echo_s=message.monotonic_s, **self.ack_fields)
        elif self.is_acking:
            self.take_report(message)
            yield Ack(time_s=time_s, stored=((message.run, message.number),), **self.ack_fields)
