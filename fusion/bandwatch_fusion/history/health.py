"""Each node's health: by the minute, and by the hour once it is old."""

import sqlite3
from typing import NamedTuple

from bandwatch.units import HOUR_S, MINUTE_S
from bandwatch.wire import Health


class HealthPoint(NamedTuple):
    start_s: int
    step_s: int
    reports: int
    floor_db: float | None
    gain_db: float | None
    trust: float | None
    cpu_celsius: float | None


def store_health(db: sqlite3.Connection, readings: list[tuple[str, str, float, Health, float | None]]) -> None:
    """Count each (zone, node, time_s, health, trust) as one report. A minute keeps its last readings."""
    db.executemany(
        f"""INSERT INTO health VALUES (?, {MINUTE_S}, ?, ?, 1, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            reports = reports + 1, floor_db = excluded.floor_db, gain_db = excluded.gain_db,
            trust = excluded.trust, cpu_celsius = excluded.cpu_celsius""",
        [
            (zone, time_s // MINUTE_S * MINUTE_S, node, health.floor_db, health.gain_db, trust, health.cpu_celsius)
            for zone, node, time_s, health, trust in readings
        ],
    )


def thin_health(db: sqlite3.Connection, zone: str, before_s: int) -> None:
    """An hour keeps the mean floor and gain, the lowest trust and the highest temperature."""
    old = f"FROM health WHERE zone = ? AND step_s = {MINUTE_S} AND start_s < ?"
    whole_hours = (zone, before_s // HOUR_S * HOUR_S)
    db.execute(
        f"""INSERT INTO health SELECT zone, {HOUR_S}, start_s / {HOUR_S} * {HOUR_S} AS hour_s, node,
                sum(reports), avg(floor_db), avg(gain_db), min(trust), max(cpu_celsius) {old} GROUP BY hour_s, node
            ON CONFLICT DO UPDATE SET reports = reports + excluded.reports""",
        whole_hours,
    )
    db.execute(f"DELETE {old}", whole_hours)


def find_health(
    db: sqlite3.Connection, zone: str, node: str, from_s: float, to_s: float, limit: int, offset: int
) -> list[HealthPoint]:
    """Oldest first."""
    rows = db.execute(
        f"""SELECT {", ".join(HealthPoint._fields)} FROM health
            WHERE zone = ? AND step_s IN ({MINUTE_S}, {HOUR_S}) AND start_s > ? - step_s AND start_s < ? AND node = ?
            ORDER BY start_s, step_s LIMIT ? OFFSET ?""",
        (zone, from_s, to_s, node, limit, offset),
    )
    return [HealthPoint(*row) for row in rows]
