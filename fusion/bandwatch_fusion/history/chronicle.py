"""Turning one stream of decisions into slices, events and coverage.

Each zone's fused verdicts are one stream, and each node's late reports another. Writing a summary twice does no harm.
"""

import sqlite3
from collections.abc import Iterable

from bandwatch.answers.events import Event, EventTracker
from bandwatch.answers.usage import Usage
from bandwatch.spectrum import Band, Decision, Grid
from bandwatch.units import MINUTE_S
from bandwatch_fusion.history.coverage import SHORTEST_GAP_S, store_coverage
from bandwatch_fusion.history.events import SAME_MOMENT_S, store_signal
from bandwatch_fusion.history.slices import store_slice

REMEMBERED_DECISIONS = 8  # an event is seen to end a few sweeps after it was last heard


class Chronicle:
    def __init__(self, zone: str, late_node: str | None = None) -> None:
        self._zone, self._late_node = zone, late_node
        self._minutes: dict[tuple[int, Grid], Usage] = {}
        self._changed: set[tuple[int, Grid]] = set()
        self._row_ids: dict[tuple[int, Grid], int | None] = {}
        self._tracker = EventTracker()
        self._ended: list[tuple[Event, Iterable[str]]] = []
        self._last_bands: list[tuple[Band, ...]] = []
        self._observed: list[list[float]] = []  # starts and stops; the last one is still growing
        self._last_s = self._next_by_s = 0.0

    @property
    def bins(self) -> int:
        return sum(grid.bins for _, grid in self._minutes)

    def add(self, decision: Decision, valid_s: float) -> None:
        """Take in a decision. If the next is over `valid_s` later, there is a gap between them."""
        time_s = decision.time_s
        minute = (int(time_s // MINUTE_S * MINUTE_S), decision.grid)
        if minute not in self._minutes:
            self._minutes[minute] = Usage(decision.grid)
        self._minutes[minute].add(decision)
        self._changed.add(minute)

        if not (self._observed and self._last_s - SAME_MOMENT_S <= time_s <= self._next_by_s):
            self._end(self._tracker.close())
            self._observed.append([time_s, time_s])
        self._observed[-1][1] = time_s + (decision.sweep.duration_s or 0)
        self._last_s, self._next_by_s = time_s, time_s + max(SHORTEST_GAP_S, valid_s)
        self._end(self._tracker.add(decision))
        self._last_bands = [decision.bands, *self._last_bands[: REMEMBERED_DECISIONS - 1]]

    def _end(self, events: list[Event]) -> None:
        self._ended += [(event, self._hearers(event)) for event in events]

    def _hearers(self, event: Event) -> Iterable[str]:
        if self._late_node is not None:
            return [self._late_node]
        for bands in self._last_bands:
            for band in bands:
                if band.start_hz < event.stop_hz and event.start_hz < band.stop_hz:
                    return band.heard_by
        return ()

    def write(self, db: sqlite3.Connection, forget: bool = False) -> None:
        """Store what is new, and forget the minutes that are over, or else all."""
        if not self._changed:
            return
        self._row_ids = {
            key: store_slice(db, self._zone, MINUTE_S, key[0], self._minutes[key], self._row_ids.get(key))
            for key in self._changed
        }
        self._end(self._tracker.open)
        slack_s = 0.0 if self._late_node is None else SAME_MOMENT_S
        for event, hearers in self._ended:
            store_signal(db, self._zone, event, hearers, slack_s)
        for first_s, last_s in self._observed:
            store_coverage(db, self._zone, first_s, last_s)
        self._minutes = {key: usage for key, usage in self._minutes.items() if 0 <= self._last_s - key[0] < MINUTE_S}
        if forget:
            self._minutes = {}
        self._row_ids = {key: row_id for key, row_id in self._row_ids.items() if key in self._minutes}
        self._changed, self._ended, self._observed = set(), [], self._observed[-1:]
