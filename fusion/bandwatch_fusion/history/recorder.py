"""The thread that writes history in batches, so that a slow or full disk never holds up a verdict."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch_fusion.config import HistorySettings
from bandwatch_fusion.history.archive import Archive
from bandwatch_fusion.history.events import Happening
from bandwatch_fusion.history.reports import REPORT_BYTES, Arrival, StoredReport
from bandwatch_fusion.priority import Priority

log = logging.getLogger(__name__)

COMMIT_S = 0.2
CHORES_S = 3.0  # between rounds of summaries and tidying; a large center waits longer, to keep them to CHORES_SHARE
CHORES_SHARE = 0.02
LONGEST_CHORES_S = 30.0
LEAST_CHORES_RATIO = 0.3  # of the time that a batch took, so that they get on however busy the center is
MAX_WAITING_BYTES = 64 << 20
VERDICT_BYTES_PER_BIN = 13
MAX_WAITING_EVENTS = 10_000

Item = TypeVar("Item")


class Receipt(NamedTuple):
    arrival: Arrival
    is_new: bool


class Recorder:
    """The fusion thread hands things over and takes receipts. None of that ever waits."""

    def __init__(
        self, path: Path, settings: HistorySettings, reject: Callable[[str, str, object], None], priority: Priority
    ) -> None:
        self.settings = settings
        self.failure = ""  # why the last write failed, if it did
        self.errors = 0
        self._reject, self._giving_way = reject, priority.giving_way
        self._archive = Archive(path, lambda node, error: reject("malformed", node, error))
        self._arrivals: deque[Arrival] = deque()
        self._verdicts: deque[tuple[str, Decision, float]] = deque()
        self._happenings: deque[Happening] = deque(maxlen=MAX_WAITING_EVENTS)
        self._receipts: deque[Receipt] = deque()
        self._waiting_bytes = 0
        self._batch_s = time.monotonic()
        self._chores = self._chores_for_ever()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder")
        self._thread.start()

    @property
    def lag_s(self) -> float:
        """For how long the present batch has kept the next one waiting."""
        return time.monotonic() - self._batch_s if self._arrivals else 0.0

    def has_room(self, is_live: bool) -> bool:
        """A backlog gets only half the room, so that it never costs a live report its place."""
        fill_ratio = max(self._waiting_bytes / MAX_WAITING_BYTES, self._archive.late.fill_ratio / 2)
        return fill_ratio < (1.0 if is_live else 0.5)

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def add_report(self, arrival: Arrival) -> None:
        self._waiting_bytes += len(arrival.report.packed) + REPORT_BYTES
        self._arrivals.append(arrival)

    def add_verdict(self, zone: str, decision: Decision, valid_s: float) -> None:
        self._waiting_bytes += decision.grid.bins * VERDICT_BYTES_PER_BIN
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
                if is_last:
                    list(self._archive.summarise())
                else:
                    self._do_chores()
            except (sqlite3.Error, BandwatchError) as error:
                if not self.failure:
                    log.error("Cannot write history (%s). Nodes keep their reports until it works again.", error)
                self.failure = str(error)
                self.errors += 1
                self._archive.recover()
                self._chores = self._chores_for_ever()

    def _write_batch(self) -> None:
        self._waiting_bytes = 0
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
        for verdict in self._giving_way(verdicts):
            self._archive.add_verdict(*verdict)
        for arrival, is_new in zip(arrivals, are_new, strict=True):
            if is_new and arrival.counts and not arrival.is_fused:
                report = arrival.report
                self._archive.late.add(StoredReport(arrival.node, arrival.zone, report.time_s, report.packed))

    def _do_chores(self) -> None:
        """Until the next batch is due."""
        batch_took_s = time.monotonic() - self._batch_s
        until_s = self._batch_s + max(COMMIT_S, (1 + LEAST_CHORES_RATIO) * batch_took_s)
        for has_more in self._giving_way(self._chores):
            if not has_more or time.monotonic() > until_s:
                return

    def _chores_for_ever(self) -> Iterator[bool]:
        """Takes one short step each time, or gives False while there is nothing to do."""
        while True:
            began_s, spent_s, cpu_s = time.monotonic(), 0.0, time.thread_time()
            batch_time_s = time.time() - (began_s - self._batch_s)
            for _ in chain(self._archive.summarise(batch_time_s), self._archive.tidy(batch_time_s, self.settings)):
                spent_s += time.thread_time() - cpu_s
                yield True
                cpu_s = time.thread_time()
            due_s = began_s + min(max(spent_s / CHORES_SHARE, CHORES_S), LONGEST_CHORES_S)
            yield False
            while time.monotonic() < due_s and self._archive.late.fill_ratio < 0.5:
                yield False


def _take(waiting: deque[Item]) -> list[Item]:
    return [waiting.popleft() for _ in range(len(waiting))]
