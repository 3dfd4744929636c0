"""When a zone was observed. All other time is a gap, and nothing is known of it."""

import sqlite3

Interval = tuple[float, float]

SHORTEST_GAP_S = 10.0  # a shorter pause is a hiccup between sweeps


def store_coverage(db: sqlite3.Connection, zone: str, start_s: float, stop_s: float) -> None:
    near = "FROM coverage WHERE zone = ? AND stop_s >= ? AND start_s <= ?"
    around = (zone, start_s - SHORTEST_GAP_S, stop_s + SHORTEST_GAP_S)
    for first_s, last_s in db.execute(f"SELECT start_s, stop_s {near}", around).fetchall():
        start_s, stop_s = min(start_s, first_s), max(stop_s, last_s)
    db.execute(f"DELETE {near}", around)
    db.execute("INSERT INTO coverage VALUES (?, ?, ?)", (zone, start_s, stop_s))


def find_coverage(db: sqlite3.Connection, zone: str, from_s: float, to_s: float) -> list[Interval]:
    """Ascending, and cut to the time asked for."""
    query = """SELECT max(start_s, :from_s), min(stop_s, :to_s) FROM coverage
        WHERE zone = :zone AND stop_s >= :from_s AND start_s < :to_s ORDER BY stop_s"""
    return db.execute(query, {"zone": zone, "from_s": from_s, "to_s": to_s}).fetchall()


def gaps_between(observed: list[Interval], from_s: float, to_s: float) -> list[Interval]:
    edges = [from_s, *(edge for interval in observed for edge in interval), to_s]
    return [gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[1] - gap[0] > SHORTEST_GAP_S]


def earliest_s(db: sqlite3.Connection, zone: str | None = None) -> float | None:
    return db.execute("SELECT min(start_s) FROM coverage WHERE ?1 IS NULL OR zone = ?1", (zone,)).fetchone()[0]
