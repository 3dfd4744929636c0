"""The thread that writes history in batches, so that a slow or full disk never holds up a verdict."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch_fusion.config import HistorySettings
from bandwatch_fusion.history.archive import Archive
from bandwatch_fusion.history.events import Happening
from bandwatch_fusion.history.reports import Arrival, StoredReport

log = logging.getLogger(__name__)

COMMIT_S = 0.2
SUMMARY_S = 3.0  # at least; a large center waits longer, to spend no more than SUMMARY_SHARE of its time on it
SUMMARY_SHARE = 0.03
LONGEST_SUMMARY_S = 30.0
TIDY_S = 10.0
TIDY_STEP_S = 0.05
MAX_WAITING_BYTES = 64 << 20
ARRIVAL_BYTES = 1000  # about what a report takes in memory beside its bins
MAX_WAITING_BINS = 16_000_000  # of verdicts: over a minute's worth for 100 zones
MAX_WAITING_EVENTS = 10_000

Item = TypeVar("Item")


class Receipt(NamedTuple):
    arrival: Arrival
    is_new: bool


class Recorder:
    """The fusion thread hands things over and takes receipts. None of that ever waits."""

    def __init__(self, path: Path, settings: HistorySettings, reject: Callable[[str, str, object], None]) -> None:
        self.settings = settings
        self.failure = ""  # why the last write failed, if it did
        self.errors = 0
        self._reject = reject
        self._archive = Archive(path, lambda node, error: reject("malformed", node, error))
        self._arrivals: deque[Arrival] = deque()
        self._verdicts: deque[tuple[str, Decision, float]] = deque()
        self._happenings: deque[Happening] = deque(maxlen=MAX_WAITING_EVENTS)
        self._receipts: deque[Receipt] = deque()
        self._waiting_bytes = self._waiting_bins = 0
        self._batch_s = time.monotonic()
        self._next_summary_s = self._next_tidy_s = 0.0
        self._tidying: Iterator[None] = iter(())
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder")
        self._thread.start()

    @property
    def lag_s(self) -> float:
        """For how long the present batch has kept the next one waiting."""
        return time.monotonic() - self._batch_s if self._arrivals else 0.0

    @property
    def is_full(self) -> bool:
        return self._waiting_bytes > MAX_WAITING_BYTES

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def add_report(self, arrival: Arrival) -> None:
        self._waiting_bytes += len(arrival.report.packed) + ARRIVAL_BYTES
        self._arrivals.append(arrival)

    def add_verdict(self, zone: str, decision: Decision, valid_s: float) -> None:
        self._waiting_bins += decision.grid.bins
        if self._waiting_bins <= MAX_WAITING_BINS:
            self._verdicts.append((zone, decision, valid_s))

    def add_event(self, happening: Happening) -> None:
        """Any thread may call this."""
        self._happenings.append(happening)

    def take_receipts(self) -> list[Receipt]:
        """The reports that are now safe on disk."""
        return _take(self._receipts)

    def close(self) -> None:
        """Write what still waits."""
        self._stopping.set()
        self._thread.join()
        self._archive.db.close()

    def _run(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._stopping.wait(max(0.0, self._batch_s + COMMIT_S - time.monotonic()))
            self._batch_s = time.monotonic()
            try:
                self._write_batch()
                self._keep_up(is_last)
            except (sqlite3.Error, BandwatchError) as error:
                if not self.failure:
                    log.error("Cannot write history (%s). Nodes keep their reports until it works again.", error)
                self.failure = str(error)
                self.errors += 1
                self._archive.recover()

    def _write_batch(self) -> None:
        self._waiting_bytes = self._waiting_bins = 0
        arrivals, verdicts, happenings = _take(self._arrivals), _take(self._verdicts), _take(self._happenings)
        try:
            are_new = self._archive.store(arrivals, happenings)
        except sqlite3.Error as error:
            self._happenings.extendleft(reversed(happenings))
            for _ in arrivals:
                self._reject("storage", "a node", error)
            raise
        self._receipts.extend(map(Receipt, arrivals, are_new))
        if self.failure and any(are_new):
            self.failure = ""
        for verdict in verdicts:
            self._archive.add_verdict(*verdict)
        for arrival, is_new in zip(arrivals, are_new, strict=True):
            if is_new and arrival.counts and not arrival.is_fused:
                report = arrival.report
                self._archive.add_late(StoredReport(arrival.node, arrival.zone, report.time_s, report.packed))

    def _keep_up(self, is_last: bool) -> None:
        if is_last or time.monotonic() >= self._next_summary_s:
            began_s, cpu_s = time.monotonic(), time.thread_time()
            self._next_summary_s = began_s + SUMMARY_S
            self._archive.summarise()
            pause_s = (time.thread_time() - cpu_s) / SUMMARY_SHARE
            self._next_summary_s = began_s + min(max(pause_s, SUMMARY_S), LONGEST_SUMMARY_S)
        until_s = time.monotonic() + TIDY_STEP_S
        for _ in self._tidying:
            if time.monotonic() > until_s:
                return
        if until_s > self._next_tidy_s:
            self._next_tidy_s = until_s + TIDY_S
            self._tidying = self._archive.tidy(time.time, self.settings)


def _take(waiting: deque[Item]) -> list[Item]:
    return [waiting.popleft() for _ in range(len(waiting))]
