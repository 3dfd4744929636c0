"""The log of events: signals, and what happened to nodes."""

import json
import math
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bandwatch.answers.events import Event
from bandwatch_fusion.history.database import LONG_EVENT_S

SIGNAL = "signal"
SAME_MOMENT_S = 1.0  # nodes do not sweep in step
THINNED_HZ = 25e3  # old bursts count as on one frequency if their centres round alike to this

# SQLite uses a partial index only for a query that repeats its condition.
_SIGNALS = f"events INDEXED BY signals WHERE kind = '{SIGNAL}' AND zone = :zone"
_LONG_SIGNALS = (
    f"events INDEXED BY long_signals WHERE kind = '{SIGNAL}' AND stop_s - start_s > {LONG_EVENT_S} AND zone = :zone"
)
_HAPPENINGS = f"events INDEXED BY happenings WHERE kind != '{SIGNAL}' AND zone = :zone"
# Together, these two hold each signal that was on between :from_s and :to_s, once.
_BEGUN_NEAR = f"{_SIGNALS} AND start_s BETWEEN :from_s - {LONG_EVENT_S} AND :to_s AND stop_s >= :from_s"
_BEGUN_EARLIER = f"{_LONG_SIGNALS} AND stop_s >= :from_s AND start_s < :from_s - {LONG_EVENT_S} AND start_s <= :to_s"
_IN_BAND = "start_hz < :stop_hz AND stop_hz > :start_hz"


class Happening(NamedTuple):
    """Any event but a signal."""

    kind: str
    zone: str
    time_s: float
    node: str | None
    detail: str


class LoggedEvent(NamedTuple):
    id: int
    kind: str
    zone: str
    start_s: float
    stop_s: float
    node: str | None
    detail: str
    start_hz: float | None
    stop_hz: float | None
    peak_db: float | None
    snr_db: float | None
    heard_by: list[str]


class Window(NamedTuple):
    """A piece of one zone's time and spectrum."""

    zone: str
    from_s: float = -math.inf
    to_s: float = math.inf
    start_hz: float = -math.inf
    stop_hz: float = math.inf


def store_happenings(db: sqlite3.Connection, happenings: Iterable[Happening]) -> None:
    db.executemany(
        "INSERT INTO events (kind, zone, start_s, stop_s, node, detail) VALUES (?, ?, ?, ?, ?, ?)",
        [(kind, zone, time_s, time_s, node, detail) for kind, zone, time_s, node, detail in happenings],
    )


_SAME_SIGNAL = f"""{_IN_BAND} AND (start_s = :start_s OR (
    start_hz + stop_hz BETWEEN 2 * :start_hz AND 2 * :stop_hz
    AND :start_hz + :stop_hz BETWEEN 2 * start_hz AND 2 * stop_hz))"""
_FIND_SAME = " UNION ALL ".join(
    f"SELECT id, heard_by, {', '.join(Event._fields)} FROM {part} AND {_SAME_SIGNAL}"
    for part in (_BEGUN_EARLIER, _BEGUN_NEAR)
)


def store_signal(db: sqlite3.Connection, zone: str, event: Event, heard_by: Iterable[str], slack_s: float) -> None:
    """Join it with what is logged of the same transmission: its own earlier state, or another node's view of it."""
    around = {"zone": zone, "from_s": event.start_s - slack_s, "to_s": event.stop_s + slack_s}
    same = db.execute(_FIND_SAME, event._asdict() | around).fetchall()
    if same:
        db.executemany("DELETE FROM events WHERE id = ?", [row[:1] for row in same])
        extremes = zip((min, max, min, max, max, max), zip(event, *(row[2:] for row in same), strict=True), strict=True)
        event = Event(*(extreme(values) for extreme, values in extremes))
    names = sorted({*heard_by, *(name for row in same for name in json.loads(row[1]))})
    db.execute(
        f"""INSERT INTO events (id, kind, zone, detail, heard_by, {", ".join(Event._fields)})
            VALUES (?, '{SIGNAL}', ?, '', ?, ?, ?, ?, ?, ?, ?)""",
        (same[0][0] if same else None, zone, json.dumps(names), *event),
    )


def find_events(
    db: sqlite3.Connection,
    window: Window,
    kinds: Sequence[str] = (),
    node: str | None = None,
    before: tuple[float, int] = (math.inf, 0),
    limit: int = 100,
    min_duration_s: float = 0.0,
) -> list[LoggedEvent]:
    """Newest first, from just before a (start_s, id). A band selects signals alone. A node selects its own events."""
    values: dict[str, Any] = window._asdict() | {"to_s": min(window.to_s, before[0]), "limit": limit}
    values |= {"before_s": before[0], "before_id": before[1], "node": node, "kinds": json.dumps(list(kinds))}
    values["min_duration_s"] = min_duration_s
    parts = []
    if node is None and (not kinds or SIGNAL in kinds):
        wanted = f"{_IN_BAND} AND stop_s - start_s >= :min_duration_s"
        parts += [f"{_BEGUN_NEAR} AND {wanted}", f"{_BEGUN_EARLIER} AND {wanted}"]
    if window.stop_hz == math.inf:
        of_kinds = "AND kind IN (SELECT value FROM json_each(:kinds))" if kinds else ""
        parts += [f"{_HAPPENINGS} AND start_s BETWEEN :from_s AND :to_s AND (:node IS NULL OR node = :node) {of_kinds}"]
    page = "AND (start_s < :before_s OR id < :before_id) ORDER BY start_s DESC, id DESC LIMIT :limit"
    rows = [row for part in parts for row in db.execute(f"SELECT * FROM {part} {page}", values)]
    events = [LoggedEvent(*row[:-1], json.loads(row[-1] or "[]")) for row in rows]  # type: ignore[call-arg]
    return sorted(events, key=lambda event: (event.start_s, event.id), reverse=True)[:limit]


def strongest_signals(db: sqlite3.Connection, window: Window, limit: int) -> tuple[list[Event], int]:
    """The strongest in the order of their start, and how many there are in all."""
    found = f"SELECT id FROM {_BEGUN_NEAR} AND {_IN_BAND} UNION ALL SELECT id FROM {_BEGUN_EARLIER} AND {_IN_BAND}"
    count = db.execute(f"SELECT count(*) FROM ({found})", window._asdict()).fetchone()[0]
    rows = db.execute(
        f"SELECT {', '.join(Event._fields)} FROM ({found}) JOIN events USING (id) ORDER BY snr_db DESC LIMIT {limit}",
        window._asdict(),
    )
    return sorted(Event(*row) for row in rows), count


def thin_signals(db: sqlite3.Connection, zone: str, from_s: float, to_s: float) -> None:
    """Of the short bursts on one frequency in one hour, keep the strongest."""
    short = f"{_SIGNALS} AND start_s >= :from_s AND start_s < :to_s AND stop_s - start_s <= {LONG_EVENT_S}"
    strongest = f"""SELECT id, max(snr_db) FROM {short}
        GROUP BY CAST(start_s / 3600 AS INTEGER), round((start_hz + stop_hz) / 2 / {THINNED_HZ})"""
    db.execute(
        f"DELETE FROM {short} AND id NOT IN (SELECT id FROM ({strongest}))",
        {"zone": zone, "from_s": from_s, "to_s": to_s},
    )


def forget_events(db: sqlite3.Connection, zone: str, before_s: float) -> None:
    for part in (_SIGNALS, _HAPPENINGS):
        ended = "start_s < :before_s AND stop_s < :before_s"
        db.execute(f"DELETE FROM {part} AND {ended}", {"zone": zone, "before_s": before_s})
