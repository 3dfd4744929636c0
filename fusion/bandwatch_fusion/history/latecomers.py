"""Summarising the reports that missed their round, node by node.

They wait packed, in a hundredth of a summary's memory, so a whole fleet's backlog needs little of it.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby

from bandwatch.answers.cadence import GAP_PERIODS
from bandwatch.errors import BandwatchError
from bandwatch.units import MINUTE_S
from bandwatch.wire import unpack_decision
from bandwatch_fusion.history.chronicle import Chronicle
from bandwatch_fusion.history.reports import REPORT_BYTES, StoredReport

MAX_WAITING_BYTES = 48 << 20  # enough that each of 1,000 nodes has many reports for one write
MAX_KEPT_BINS = 400_000  # of written summaries that a node's next reports may add to, at about 110 bytes each
MAX_OPEN_BINS = 3_000_000  # in one minute, over all the ranges that a node changes between

Stream = tuple[str, str]  # a zone and a node


class Latecomers:
    def __init__(self, db: sqlite3.Connection, on_malformed: Callable[[str, BandwatchError], None]) -> None:
        self._db, self._on_malformed = db, on_malformed
        self._waiting: defaultdict[Stream, list[StoredReport]] = defaultdict(list)
        self._waiting_bytes = 0
        self._kept: dict[Stream, Chronicle] = {}  # the longest unused first

    @property
    def fill_ratio(self) -> float:
        """Any thread may ask."""
        return self._waiting_bytes / MAX_WAITING_BYTES

    def add(self, report: StoredReport) -> None:
        self._waiting[report.zone, report.node].append(report)
        self._waiting_bytes += len(report.packed) + REPORT_BYTES

    def summarise(self) -> Iterator[None]:
        """All that waits now, in short steps."""
        for stream in list(self._waiting):
            yield from self._summarise(stream)

    def _summarise(self, stream: Stream) -> Iterator[None]:
        reports = sorted(self._waiting.pop(stream), key=lambda report: report.time_s)
        chronicle = self._kept.pop(stream, None) or Chronicle(*stream)
        for _, of_one_minute in groupby(reports, lambda report: report.time_s // MINUTE_S):
            for report in of_one_minute:
                self._take(chronicle, report)
                self._waiting_bytes -= len(report.packed) + REPORT_BYTES
                yield
            chronicle.write(self._db)
        self._kept[stream] = chronicle
        while sum(kept.bins for kept in self._kept.values()) > MAX_KEPT_BINS:
            del self._kept[next(iter(self._kept))]

    def _take(self, chronicle: Chronicle, report: StoredReport) -> None:
        try:
            decision = unpack_decision(report.packed, report.time_s)
        except BandwatchError as error:
            self._on_malformed(report.node, error)
            return
        if decision.known.any():
            chronicle.add(decision, GAP_PERIODS * (decision.sweep.duration_s or 0))
        if chronicle.bins > MAX_OPEN_BINS:
            chronicle.write(self._db, forget=True)
