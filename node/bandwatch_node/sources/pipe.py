"""Sweeps from another program, such as rtl_power, hackrf_sweep or soapy_power."""

import os
import queue
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.formats import read
from bandwatch.spectrum import Floats, Sweep
from bandwatch.units import format_seconds
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import TIMEOUT_S, Finished, ReceiverError, Source

STARTING_S = 60.0  # rtl_power writes every 10 s by default, and a sweep may end only when the next begins
SWEEPS_TO_LEARN_FROM = 3
POLL_S = 0.1
CLOSING_S = 1.0
# When its dongle fails, rtl_power says one of these and goes on writing rows, made from old samples.
FAILURE_WORDS = ("dropped samples", "bad retune")
FEWEST_BINS_TO_COMPARE = 16  # fewer could repeat by chance


class SweepReader:
    """Reads a stream in a thread, and stamps its sweeps by our clock: the program's stamps have no zone."""

    def __init__(self, name: str, stream: Any) -> None:
        self.name = name
        self.arrivals: queue.Queue[Sweep | Exception | None] = queue.Queue(1)  # None ends them
        self.is_wanted = True
        self._waits = 0
        self._longest_wait_s = 0.0
        threading.Thread(target=self._read, args=[stream], daemon=True).start()

    @property
    def patience_s(self) -> float:
        """How long a silence may last, given the program's pace so far."""
        return 2 * self._longest_wait_s + (TIMEOUT_S if self._waits >= SWEEPS_TO_LEARN_FROM else STARTING_S)

    def _read(self, stream: Any) -> None:
        since_s = time.monotonic()
        last_db: Floats = np.empty(0)
        try:
            for sweep in read(stream):
                wait_s = time.monotonic() - since_s
                self._waits, self._longest_wait_s = self._waits + 1, max(self._longest_wait_s, wait_s)
                if _repeats(sweep.power_db, last_db):
                    self._deliver(ReceiverError(f"{self.name} repeats one sweep exactly, so its receiver has failed"))
                else:
                    self._deliver(replace(sweep, time_s=time.time() - wait_s, duration_s=wait_s))
                since_s, last_db = time.monotonic(), sweep.power_db
            self._deliver(None)
        except BandwatchError as error:
            self._deliver(BandwatchError(f"cannot read sweeps from {self.name}: {str(error).removeprefix('stream: ')}"))
        except Exception as error:
            self._deliver(error)

    def _deliver(self, arrival: Sweep | Exception | None) -> None:
        while self.is_wanted:
            with suppress(queue.Full):
                return self.arrivals.put(arrival, timeout=POLL_S)


def _repeats(power_db: Floats, last_db: Floats) -> bool:
    return np.isfinite(last_db).sum() >= FEWEST_BINS_TO_COMPARE and np.array_equal(power_db, last_db, equal_nan=True)


class Pipe(Source):
    def __init__(self, reader: SweepReader, timeout_s: float | None) -> None:
        super().__init__(reader.name)
        self._reader, self._timeout_s = reader, timeout_s
        self._failure: str | None = None

    def _sweeps(self) -> Iterator[Sweep]:
        return iter(self._next, None)

    def _next(self) -> Sweep | None:
        patience_s = self._timeout_s or self._reader.patience_s
        deadline_s = time.monotonic() + patience_s
        while not (self._closed.is_set() or self._failure):
            with suppress(queue.Empty):
                arrival = self._reader.arrivals.get(timeout=POLL_S)
                if isinstance(arrival, Exception):
                    raise arrival
                if not self._failure:
                    return arrival
            if time.monotonic() > deadline_s:
                silence = format_seconds(round(patience_s, 1))
                raise ReceiverError(
                    f"{self.name} has given no sweep for {silence} (if that is normal, raise `timeout`)"
                )
        if self._failure:
            raise ReceiverError(self._failure)
        return None


@cache
def _standard_input() -> SweepReader:
    """There is one for the life of the process, so that opening it again after a silence loses nothing."""
    return SweepReader("standard input", os.fdopen(0, "rb", closefd=False))


class StandardInput(Pipe):
    def __init__(self, settings: SourceSettings) -> None:
        super().__init__(_standard_input(), settings.timeout)


def _tether(group: int) -> "subprocess.Popen[bytes] | None":
    """A shell that kills a process group if we are killed. rtl_power would else spin for ever, and hold the dongle."""
    if os.name != "posix":
        return None
    script = f"read _; kill -s KILL -- -{group}"  # the read ends when we do
    return subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True)


class CommandPipe(Pipe):
    """Runs a command, without a shell. Its end is a failure, so that a node starts it again."""

    def __init__(self, settings: SourceSettings) -> None:
        try:
            words = shlex.split(settings.target, posix=os.name == "posix")
            self._process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise BandwatchError(f"cannot run {settings.target!r}: {getattr(error, 'strerror', error)}") from error
        super().__init__(SweepReader(Path(words[0]).name, self._process.stdout), settings.timeout)
        self._tether = _tether(self._process.pid)
        self._last_words = ""
        self._listener = threading.Thread(target=self._listen, args=[self._process.stderr], daemon=True)
        self._listener.start()

    def _listen(self, stderr: Any) -> None:
        with stderr:
            while line := stderr.readline(200):
                self._last_words = line.decode(errors="replace").strip() or self._last_words
                if any(words in self._last_words for words in FAILURE_WORDS):
                    self._failure = f"the receiver of {self.name} has failed: {self._last_words!r}"

    def _sweeps(self) -> Iterator[Sweep]:
        try:
            yield from super()._sweeps()
        except ReceiverError:
            raise
        except BandwatchError as error:
            self._raise_if_failed()
            raise ReceiverError(str(error)) from error
        self._raise_if_failed()
        raise Finished(f"{self.name} has ended")

    def _raise_if_failed(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            if status := self._process.wait(CLOSING_S):
                self._listener.join(CLOSING_S)
                said = f": {self._last_words!r}" if self._last_words else ""
                raise ReceiverError(f"{self.name} has ended with status {status}{said}")

    def close(self) -> None:
        if self._closed.is_set():
            return
        super().close()
        self._reader.is_wanted = False
        self._signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_S)
        self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
        if self._tether:
            self._tether.kill()
            self._tether.communicate()
        self._process.wait()

    def _signal(self, number: int) -> None:
        """Reach the command's own children too, where the system can: one of them may hold the receiver."""
        with suppress(OSError):
            os.killpg(self._process.pid, number) if os.name == "posix" else self._process.terminate()
