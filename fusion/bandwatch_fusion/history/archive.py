"""All writing to history. It has no thread or clock of its own: see recorder.py."""

import math
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch_fusion.config import HistorySettings
from bandwatch_fusion.history import reports, thinning
from bandwatch_fusion.history.chronicle import Chronicle
from bandwatch_fusion.history.database import open_for_writing
from bandwatch_fusion.history.events import Happening, store_happenings
from bandwatch_fusion.history.latecomers import Latecomers
from bandwatch_fusion.history.reports import Arrival
from bandwatch_fusion.history.slices import update_coarser


class Archive:
    """Long jobs are iterators that pause after each short step, so that reports can be stored in between.

    Any call or step may raise sqlite3.Error. Call `recover` then, and nothing that was stored is lost.
    """

    def __init__(self, path: Path, on_malformed: Callable[[str, BandwatchError], None]) -> None:
        self.db = open_for_writing(path)
        self._on_malformed = on_malformed
        self._fused: dict[str, Chronicle] = {}
        self.late = Latecomers(self.db, on_malformed)
        self._replay_to_id: float = reports.last_id(self.db)

    def store(self, arrivals: list[Arrival], happenings: list[Happening]) -> list[bool]:
        """Commit, and say which reports were new."""
        with self.db:
            are_new = reports.store_reports(self.db, arrivals)
            store_happenings(self.db, happenings)
        return are_new

    def add_verdict(self, zone: str, decision: Decision, valid_s: float) -> None:
        (self._fused.get(zone) or self._fused.setdefault(zone, Chronicle(zone))).add(decision, valid_s)

    def summarise(self, now_s: float = math.inf) -> Iterator[None]:
        """Commit the summaries of all that was added. Reports from just before `now_s` may still be in open rounds."""
        settled_id = reports.last_id(self.db, now_s)
        yield from self._replay()
        yield from self.late.summarise()
        for chronicle in list(self._fused.values()):
            chronicle.write(self.db)
            yield
        with self.db:
            reports.mark_summarised(self.db, settled_id)

    def _replay(self) -> Iterator[None]:
        """Some of these may be in the summaries already, which is harmless as long as they are counted apart."""
        replayed = Latecomers(self.db, self._on_malformed)
        for _, of_one_node in groupby(reports.unsummarised(self.db, self._replay_to_id), lambda report: report.node):
            for report in of_one_node:
                replayed.add(report)
                if replayed.fill_ratio > 1:
                    yield from replayed.summarise()
            yield from replayed.summarise()
        self._replay_to_id = 0

    def recover(self) -> None:
        """Drop the summaries in memory, to be made again from the stored reports, and try to make room."""
        self._fused, self.late, self._replay_to_id = {}, Latecomers(self.db, self._on_malformed), math.inf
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
