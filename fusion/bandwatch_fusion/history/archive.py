"""All writing to history. It has no thread or clock of its own: see recorder.py."""

import math
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bandwatch.answers.cadence import GAP_PERIODS
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch.wire import unpack_decision
from bandwatch_fusion.config import HistorySettings
from bandwatch_fusion.history import reports, thinning
from bandwatch_fusion.history.chronicle import Chronicle
from bandwatch_fusion.history.database import open_for_writing
from bandwatch_fusion.history.events import Happening, store_happenings
from bandwatch_fusion.history.reports import Arrival, StoredReport
from bandwatch_fusion.history.slices import update_coarser

MAX_LATE_BINS = 3_000_000  # in summaries that wait to be written, at about 100 bytes each
MAX_LATE_MINUTES = 2  # of one node: the minute of its backlog, and the present one


class Archive:
    """Long jobs are iterators that pause after each short step, so that reports can be stored in between.

    Any call or step may raise sqlite3.Error. Call `recover` then, and nothing that was stored is lost.
    """

    def __init__(self, path: Path, on_malformed: Callable[[str, BandwatchError], None]) -> None:
        self.db = open_for_writing(path)
        self._on_malformed = on_malformed
        self._fused: dict[str, Chronicle] = {}
        self._late: dict[tuple[str, str, bool], Chronicle] = {}
        self._late_bins = 0
        self._replay_to_id: float = reports.last_id(self.db)

    def store(self, arrivals: list[Arrival], happenings: list[Happening]) -> list[bool]:
        """Commit, and say which reports were new."""
        with self.db:
            are_new = reports.store_reports(self.db, arrivals)
            store_happenings(self.db, happenings)
        return are_new

    def add_verdict(self, zone: str, decision: Decision, valid_s: float) -> None:
        (self._fused.get(zone) or self._fused.setdefault(zone, Chronicle(zone))).add(decision, valid_s)

    def add_late(self, report: StoredReport, is_replay: bool = False) -> None:
        """Take a stored report that missed its round into the summaries."""
        try:
            decision = unpack_decision(report.packed, report.time_s)
            if decision.grid.bins > MAX_LATE_BINS:
                raise BandwatchError(f"a late report has more than {MAX_LATE_BINS:,} bins")
        except BandwatchError as error:
            self._on_malformed(report.node, error)
            return
        if not decision.known.any():
            return
        stream = (report.zone, report.node, is_replay)
        chronicle = self._late.get(stream) or self._late.setdefault(stream, Chronicle(report.zone, report.node))
        self._late_bins -= chronicle.bins
        chronicle.add(decision, GAP_PERIODS * (decision.sweep.duration_s or 0))
        if chronicle.minutes > MAX_LATE_MINUTES:
            chronicle.write(self.db)
        self._late_bins += chronicle.bins
        while self._late_bins > MAX_LATE_BINS:
            self._write_late(next(iter(self._late)), keep=False)

    def _write_late(self, stream: tuple[str, str, bool], keep: bool) -> None:
        chronicle = self._late[stream]
        self._late_bins -= chronicle.bins
        chronicle.write(self.db)
        if keep:
            self._late_bins += chronicle.bins
        else:
            del self._late[stream]

    def summarise(self, now_s: float = math.inf) -> Iterator[None]:
        """Commit the summaries of all that was added. Reports from just before `now_s` may still be in open rounds."""
        settled_id = reports.last_id(self.db, now_s)
        for report in reports.unsummarised(self.db, self._replay_to_id):
            self.add_late(report, is_replay=True)
            yield
        self._replay_to_id = 0
        for stream in list(self._late):
            if stream in self._late:
                self._write_late(stream, keep=self._late[stream].has_news)
            yield
        for chronicle in list(self._fused.values()):
            chronicle.write(self.db)
            yield
        with self.db:
            reports.mark_summarised(self.db, settled_id)

    def recover(self) -> None:
        """Drop the summaries in memory, to be made again from the stored reports, and try to make room."""
        self._fused, self._late, self._late_bins, self._replay_to_id = {}, {}, 0, math.inf
        with suppress(sqlite3.Error):
            self.db.rollback()
            with self.db:
                thinning.drop_reports(self.db)
            self.db.execute("PRAGMA wal_checkpoint")

    def tidy(self, now_s: float, settings: HistorySettings) -> Iterator[None]:
        """Expire whole reports, sum finished slices into coarser ones, thin the old, and keep under the size cap."""
        while thinning.expire_reports(self.db, now_s, settings.keep_bins):
            yield
        zones = set()
        while zone := update_coarser(self.db, now_s):
            zones.add(zone)
            yield
        for zone in zones:
            thinning.thin(self.db, zone)
            yield
        yield from thinning.shrink(self.db, settings.max_size_mb * 1e6)
        self.db.commit()
        thinning.release_space(self.db, settings.max_size_mb * 1e6)
