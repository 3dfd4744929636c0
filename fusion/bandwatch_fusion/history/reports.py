"""Storing each report exactly once."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from bandwatch.wire import Report
from bandwatch_fusion.history.events import Happening, store_happenings
from bandwatch_fusion.history.health import store_health

REPORT_BYTES = 1000  # about what a report takes in memory beside its bins
RECALLED_REPORTS = 100_000  # looking through more would hold up the start
OPEN_ROUND_S = 5.0  # after this time, a live report has become part of a verdict


class Arrival(NamedTuple):
    """A report, and what the center made of it."""

    report: Report
    key: str
    node: str
    zone: str
    route: bytes  # where its acknowledgement goes
    received_s: float
    trust: float | None
    is_fused: bool  # it took part in a live verdict, and reaches the summaries that way
    is_dated: bool  # its time can be believed
    counts: bool  # its verdict can be believed as well


class StoredReport(NamedTuple):
    node: str
    zone: str
    time_s: float
    packed: bytes


def store_reports(db: sqlite3.Connection, arrivals: list[Arrival]) -> list[bool]:
    """Store those that are new, with their health and events, and say which they were."""
    are_new = [_note_number(db, arrival) for arrival in arrivals]
    new = [arrival for arrival, is_new in zip(arrivals, are_new, strict=True) if is_new]
    db.executemany("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", map(_row, new))
    dated = [arrival for arrival in new if arrival.is_dated]
    store_health(db, [(a.zone, a.node, a.report.time_s, a.report.health, a.trust) for a in dated])
    store_happenings(db, [happening for arrival in dated for happening in _happenings(arrival)])
    return are_new


def _row(arrival: Arrival) -> tuple[object, ...]:
    report = arrival.report
    identity = (arrival.node, arrival.zone, report.run, report.number)
    return (*identity, report.time_s, arrival.received_s, arrival.counts, report.packed)


def _happenings(arrival: Arrival) -> Iterator[Happening]:
    for event in arrival.report.events:
        time_s = min(max(arrival.report.time_s - event.before_s, 0), arrival.received_s)
        yield Happening(event.kind, arrival.zone, time_s, arrival.node, event.text)


def _note_number(db: sqlite3.Connection, arrival: Arrival) -> bool:
    """Add a report's number to its run's ranges, unless it is in them."""
    run, number = (arrival.key, arrival.report.run), arrival.report.number
    touching = db.execute(
        "SELECT first, last FROM received WHERE key = ? AND run = ? AND first <= ? + 1 ORDER BY first DESC LIMIT 2",
        (*run, number),
    ).fetchall()
    joined_first = joined_last = number
    for first, last in touching:
        if first <= number <= last:
            return False
        if first == number + 1:
            joined_last = last
            db.execute("DELETE FROM received WHERE key = ? AND run = ? AND first = ?", (*run, first))
        elif last == number - 1:
            joined_first = first
    db.execute("REPLACE INTO received VALUES (?, ?, ?, ?, ?)", (*run, joined_first, joined_last, arrival.received_s))
    return True


def last_heard(db: sqlite3.Connection) -> dict[str, float]:
    """When each key's last report came."""
    return dict(db.execute("SELECT key, max(received_s) FROM received GROUP BY key"))


def last_reports(db: sqlite3.Connection) -> Iterator[StoredReport]:
    """Each node's newest report that can be believed, among those that came last."""
    found = f"""SELECT id, max(time_s) FROM reports
        WHERE id > (SELECT max(id) FROM reports) - {RECALLED_REPORTS} AND counts GROUP BY node"""
    return _read(db, [report_id for report_id, _ in db.execute(found)])


def _read(db: sqlite3.Connection, ids: list[int]) -> Iterator[StoredReport]:
    for report_id in ids:
        query = "SELECT node, zone, time_s, packed FROM reports WHERE id = ?"
        yield StoredReport(*db.execute(query, (report_id,)).fetchone())


def last_id(db: sqlite3.Connection, now_s: float = math.inf) -> int:
    """The last report whose round had closed by a time."""
    query = "SELECT id FROM reports WHERE abs(? - received_s) > ? ORDER BY id DESC LIMIT 1"
    return int((db.execute(query, (now_s, OPEN_ROUND_S)).fetchone() or [0])[0])


def unsummarised(db: sqlite3.Connection, to_id: float) -> Iterator[StoredReport]:
    """What a crash or a full disk kept out of the summaries."""
    found = """SELECT id FROM reports WHERE id > (SELECT report_id FROM summarised) AND id <= ? AND counts
        ORDER BY node, time_s"""
    return _read(db, [report_id for (report_id,) in db.execute(found, (to_id,))])


def mark_summarised(db: sqlite3.Connection, to_id: int) -> None:
    db.execute("UPDATE summarised SET report_id = ?1 WHERE report_id < ?1", (to_id,))
