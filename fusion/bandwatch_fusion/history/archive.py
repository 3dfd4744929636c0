"""All writing to history. It has no thread or clock of its own: see recorder.py."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bandwatch.answers.cadence import GAP_PERIODS
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch.wire import unpack_decision
from bandwatch_fusion.config import HistorySettings
from bandwatch_fusion.history import thinning
from bandwatch_fusion.history.chronicle import Chronicle
from bandwatch_fusion.history.database import open_for_writing
from bandwatch_fusion.history.events import Happening, store_happenings
from bandwatch_fusion.history.reports import Arrival, StoredReport, mark_summarised, store_reports, unsummarised
from bandwatch_fusion.history.slices import update_coarser

MAX_LATE_BINS = 3_000_000  # in summaries that wait to be written, at about 90 bytes each


class Archive:
    """Any method may raise sqlite3.Error. Call `recover` then, and nothing that was stored is lost."""

    def __init__(self, path: Path, on_malformed: Callable[[str, BandwatchError], None]) -> None:
        self.db = open_for_writing(path)
        self._on_malformed = on_malformed
        self._fused: dict[str, Chronicle] = {}
        self._late: dict[tuple[str, str], Chronicle] = {}
        self._late_bins = 0
        self._must_replay = True

    def store(self, arrivals: list[Arrival], happenings: list[Happening]) -> list[bool]:
        """Commit, and say which reports were new."""
        with self.db:
            are_new = store_reports(self.db, arrivals)
            store_happenings(self.db, happenings)
        return are_new

    def add_late(self, report: StoredReport) -> None:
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
        stream = (report.zone, report.node)
        chronicle = self._late.get(stream) or self._late.setdefault(stream, Chronicle(*stream))
        self._late_bins -= chronicle.bins
        chronicle.add(decision, GAP_PERIODS * (decision.sweep.duration_s or 0))
        self._late_bins += chronicle.bins
        if self._late_bins > MAX_LATE_BINS:
            with self.db:
                self._write_late()

    def add_verdict(self, zone: str, decision: Decision, valid_s: float) -> None:
        (self._fused.get(zone) or self._fused.setdefault(zone, Chronicle(zone))).add(decision, valid_s)

    def summarise(self) -> None:
        """Commit the summaries of all that was added."""
        if self._must_replay:
            for report in unsummarised(self.db):
                self.add_late(report)
        with self.db:
            self._write_late()
            for chronicle in self._fused.values():
                if chronicle.has_news:
                    chronicle.write(self.db)
            mark_summarised(self.db)
        self._must_replay = False

    def _write_late(self) -> None:
        self._late = {stream: chronicle for stream, chronicle in self._late.items() if chronicle.has_news}
        for chronicle in self._late.values():
            chronicle.write(self.db)
        self._late_bins = sum(chronicle.bins for chronicle in self._late.values())
        if self._late_bins > MAX_LATE_BINS * 3 // 4:
            self._late, self._late_bins = {}, 0

    def recover(self) -> None:
        """Drop the summaries in memory, to be made again from the stored reports, and try to make room."""
        self._fused, self._late, self._late_bins, self._must_replay = {}, {}, 0, True
        with suppress(sqlite3.Error):
            self.db.rollback()
            with self.db:
                thinning.drop_reports(self.db)
            self.db.execute("PRAGMA wal_checkpoint")

    def tidy(self, now_s: Callable[[], float], settings: HistorySettings) -> Iterator[None]:
        """One round of housekeeping. It pauses after each short step, so that reports can be stored in between."""
        max_bytes = settings.max_size_mb * 1e6
        steps: list[Callable[[], bool]] = [
            lambda: thinning.expire_reports(self.db, now_s(), settings.keep_bins),
            lambda: update_coarser(self.db, now_s()),
            lambda: thinning.shrink(self.db, max_bytes),
        ]
        while steps:
            with self.db:
                steps = [step for step in steps if step()]
            yield
        for zone in thinning.zones_of(self.db):
            with self.db:
                thinning.thin(self.db, zone)
            yield
        thinning.release_space(self.db, max_bytes)
