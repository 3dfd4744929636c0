"""The receiver, in a thread of its own, opened again after every failure."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Full, Queue

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Sweep
from bandwatch_node.backoff import Backoff
from bandwatch_node.clock import monotonic
from bandwatch_node.config import Tuning
from bandwatch_node.sources import ReceiverError, Source, SourceSettings, open_source

FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 30.0
STEADY_S = 30.0  # a receiver that fails sooner than this after opening has not really recovered
QUEUED_SWEEPS = 2  # enough for capture to overlap with detection

log = logging.getLogger(__name__)


class Reader:
    """Hands over sweeps, and the cause of each failure as text. `doorbell` is readable when one is waiting."""

    def __init__(self, settings: SourceSettings) -> None:
        self.doorbell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self.doorbell.setblocking(False)
        self.last_error: Exception | None = None  # what made standard input unreadable
        self._settings = settings
        self._news: Queue[Sweep | str] = Queue(QUEUED_SWEEPS)
        self._tuning: Tuning | None = None
        self._source: Source | None = None
        self._interrupted = threading.Event()
        self._is_stopping = self._has_ended = False
        self._thread = threading.Thread(target=self._run, name="receiver", daemon=True)

    @property
    def is_exhausted(self) -> bool:
        """Standard input has ended, and all its sweeps were taken."""
        return self._has_ended and self._news.empty()

    def tune(self, tuning: Tuning) -> None:
        """Start, or move to other frequencies."""
        previous, self._tuning = self._tuning, tuning
        if previous is None:
            self._thread.start()
        elif tuning != previous and self._settings.follows_ranges:
            self._interrupt()

    def take(self) -> Iterator[Sweep | str]:
        """What has come, but never so much that the caller's other work starves."""
        with suppress(BlockingIOError):
            self.doorbell.recv(4096)
        with suppress(Empty):
            for _ in range(QUEUED_SWEEPS):
                yield self._news.get_nowait()

    def close(self) -> None:
        self._is_stopping = True
        self._interrupt()
        if self._thread.is_alive():
            self._thread.join(2.0)
        self.doorbell.close()
        self._button.close()

    def _interrupt(self) -> None:
        self._interrupted.set()
        if source := self._source:
            source.close()

    def _run(self) -> None:
        backoff = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
        while not self._is_stopping and not self._has_ended:
            self._interrupted.clear()
            opened_s = monotonic()
            try:
                self._read()
                self._has_ended = not self._interrupted.is_set()
            except Exception as error:  # whatever a driver throws, nobody is there to restart us
                is_standard_input = self._settings.kind == "-"
                if is_standard_input and not isinstance(error, ReceiverError):
                    self.last_error, self._has_ended = error, True
                    return
                self._hand_over(str(error) if isinstance(error, BandwatchError | OSError) else repr(error))
                if monotonic() - opened_s > STEADY_S:
                    backoff.reset()
                if not is_standard_input:  # its sweeps would pile up meanwhile, and then pass for new
                    self._interrupted.wait(backoff.next_wait_s())

    def _read(self) -> None:
        assert self._tuning
        with open_source(self._settings, *self._tuning) as source:
            self._source = source
            if self._interrupted.is_set() or self._is_stopping:
                return
            log.info("reading from %s", source.name)
            for sweep in source:
                self._hand_over(sweep)

    def _hand_over(self, news: Sweep | str) -> None:
        while not self._is_stopping:
            with suppress(Full):
                self._news.put(news, timeout=0.2)
                break
        with suppress(OSError):
            self._button.send(b"!")
