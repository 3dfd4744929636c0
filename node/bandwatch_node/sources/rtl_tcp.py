"""An RTL-SDR behind an rtl_tcp server.

The server never answers a command, and leaves no mark in its stream where a retune took hold, while seconds of old
samples may be queued on the way. So the stream is read without pause, and each byte is dated by its position in it.
"""

import math
import socket
import struct
import threading
import time
from contextlib import suppress
from enum import IntEnum

from bandwatch.units import format_seconds
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import TIMEOUT_S, ReceiverError
from bandwatch_node.sources.tuner import DIRECT_SAMPLING_MODES, identify

GREETING = struct.Struct(">4sII")  # RTL0, the tuner's type, its number of gains
BLOCK_BYTES = 1 << 18  # the server sends this much at a time
SETTLE_S = 0.15  # a retune and its stale samples take up to 60 ms each, and the server must get round to it
SETUP_S = 0.3  # the first capture also waits for the sample rate, the gain mode and the rest
CLOCK_ERROR = 1e-3  # far more than a crystal is off by


class Command(IntEnum):
    CENTRE = 0x01
    SAMPLE_RATE = 0x02
    MANUAL_GAIN = 0x03
    GAIN = 0x04
    PPM = 0x05
    TEST_MODE = 0x07
    AGC = 0x08
    DIRECT_SAMPLING = 0x09
    BIAS_TEE = 0x0E


class FreshSamples:
    """Picks out of a stream the samples that were taken once a command had settled. Times are passed in."""

    def __init__(self, bytes_per_s: int, now_s: float) -> None:
        self._bytes_per_s = bytes_per_s
        self._stall_s = 2 * BLOCK_BYTES / bytes_per_s
        self._received = 0
        self._heard_s = now_s
        self._origin_s = math.inf  # when the first byte was taken, judging by the promptest bytes since
        self.want(0, 0.0, now_s)

    def want(self, size_bytes: int, settle_s: float, now_s: float) -> None:
        self.samples = bytearray()
        self._size_bytes, self._settle_s, self._fresh_s = size_bytes, settle_s, now_s + settle_s

    @property
    def is_complete(self) -> bool:
        return len(self.samples) == self._size_bytes

    def add(self, chunk: bytes, now_s: float) -> None:
        position, self._received = self._received, self._received + len(chunk)
        silence_s = now_s - self._heard_s
        self._origin_s = min(self._origin_s + CLOCK_ERROR * silence_s, now_s - self._received / self._bytes_per_s)
        if silence_s > self._stall_s and self._heard_s < self._fresh_s:
            self._fresh_s = now_s + self._settle_s  # what held up the samples may have held up the command too
        self._heard_s = now_s

        skipped = 0
        if not self.samples:
            first_fresh = max(position, (self._fresh_s - self._origin_s) * self._bytes_per_s)
            skipped = 2 * math.ceil(first_fresh / 2) - position  # a capture starts with an I byte
        self.samples += chunk[skipped : skipped + self._size_bytes - len(self.samples)]


class RtlTcp:
    """A Tuner across a network."""

    def __init__(self, settings: SourceSettings, rate_hz: int) -> None:
        host, port = settings.server
        self._server = f"rtl_tcp at {host}:{port}"
        self._bytes_per_s = 2 * rate_hz
        self._timeout_s = settings.timeout or TIMEOUT_S
        self._has_bias_tee = settings.bias_tee
        self._tuned: tuple[int, int] | None = None
        self._failure: str | None = None
        self._changed = threading.Condition()
        try:
            self._socket = socket.create_connection((host, port), self._timeout_s)
        except (OSError, UnicodeError) as error:
            raise ReceiverError(f"cannot reach {self._server}: {getattr(error, 'strerror', None) or error}") from error
        try:
            self._set_up(settings, rate_hz)
        except BaseException:
            self._socket.close()
            raise
        self.name = f"{self._server} ({self.chip.name})"
        self._stream = FreshSamples(self._bytes_per_s, time.monotonic())
        threading.Thread(target=self._listen, daemon=True).start()

    def _set_up(self, settings: SourceSettings, rate_hz: int) -> None:
        connected_s = time.monotonic()
        greeting = b""
        while len(greeting) < GREETING.size:
            greeting += self._receive(GREETING.size - len(greeting), ": is another program using it?")
        round_trip_s = time.monotonic() - connected_s
        self.settle_s = SETTLE_S + min(round_trip_s, 1.0) if settings.settle is None else settings.settle
        magic, tuner_type, _ = GREETING.unpack(greeting)
        if magic != b"RTL0":
            raise ReceiverError(f"what answers in place of {self._server} is another kind of server")
        self.chip = identify(settings, tuner_type)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # The server keeps what its last client set, so nothing is left to its default.
        self._send(
            {
                Command.BIAS_TEE: settings.bias_tee,
                Command.TEST_MODE: False,
                Command.AGC: False,
                Command.DIRECT_SAMPLING: DIRECT_SAMPLING_MODES[settings.direct_sampling],
                Command.SAMPLE_RATE: rate_hz,
                Command.PPM: settings.ppm,
                Command.MANUAL_GAIN: True,
            }
        )

    def _send(self, commands: dict[Command, int]) -> None:
        try:
            self._socket.sendall(b"".join(struct.pack(">BI", code, value % 2**32) for code, value in commands.items()))
        except OSError as error:
            raise ReceiverError(self._failure or f"lost {self._server}: {error.strerror or error}") from error

    def _receive(self, most_bytes: int, hint: str = "") -> bytes:
        try:
            chunk = self._socket.recv(most_bytes)
        except TimeoutError as error:
            raise ReceiverError(
                f"{self._server} has been silent for {format_seconds(self._timeout_s)}{hint}"
            ) from error
        except OSError as error:
            raise ReceiverError(f"lost {self._server}: {error.strerror}") from error
        if not chunk:
            raise ReceiverError(f"{self._server} closed the connection")
        return chunk

    def _listen(self) -> None:
        try:
            while True:
                chunk = self._receive(BLOCK_BYTES)
                with self._changed:
                    self._stream.add(chunk, time.monotonic())
                    if self._stream.is_complete:
                        self._changed.notify()
        except ReceiverError as error:
            with self._changed:
                self._failure = str(error)
                self._changed.notify()
        finally:
            self._socket.close()

    def capture(self, centre_hz: int, gain: int, size_bytes: int) -> bytes:
        settle_s = 0.0
        if (centre_hz, gain) != self._tuned:
            is_new_gain = not self._tuned or gain != self._tuned[1]
            self._send(({Command.GAIN: gain} if is_new_gain else {}) | {Command.CENTRE: centre_hz})
            settle_s = self.settle_s + (0 if self._tuned else SETUP_S)
            self._tuned = (centre_hz, gain)
        with self._changed:
            self._stream.want(size_bytes, settle_s, time.monotonic())
            # Longer than the socket's timeout, so that silence is reported as silence.
            patience_s = 1.5 * self._timeout_s + settle_s + size_bytes / self._bytes_per_s
            self._changed.wait_for(lambda: self._stream.is_complete or self._failure, patience_s)
            if self._stream.is_complete:
                return bytes(self._stream.samples)
        too_slow = (
            f"the link to {self._server} cannot carry {self._bytes_per_s * 8e-6:.0f} Mbit/s: lower the sample rate"
        )
        raise ReceiverError(self._failure or too_slow)

    def close(self) -> None:
        if self._has_bias_tee:
            with suppress(ReceiverError):
                self._send({Command.BIAS_TEE: False})
                time.sleep(SETTLE_S)  # the server drops what it has not yet read when we go
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
