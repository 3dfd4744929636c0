"""Keeping the database small: detail goes with age, and past the size cap the oldest goes altogether.

Age is counted in slices that exist, and not by the calendar. So a clock that jumps ahead destroys nothing.
"""

import sqlite3
from collections.abc import Iterator

from bandwatch.units import DAY_S, HOUR_S, MINUTE_S
from bandwatch_fusion.history.database import size_bytes
from bandwatch_fusion.history.events import forget_events, thin_signals
from bandwatch_fusion.history.health import thin_health
from bandwatch_fusion.history.slices import COARSER, TEN_MINUTES_S

KEPT_FOR_S = {
    MINUTE_S: 6 * HOUR_S,
    TEN_MINUTES_S: 8 * DAY_S,  # "last Tuesday night"
    HOUR_S: 35 * DAY_S,
    6 * HOUR_S: 180 * DAY_S,
}
# At the cap, a history that is younger than its hours would be kept gives up detail before it gives up days.
SQUEEZES = (4, 16)
REPORTS_AT_ONCE = 2000  # in one step, which holds up acknowledgements
# Each node's last word stays, for a restart to recall. Looking further back for it would slow every step.
_LAST_WORDS = "SELECT max(id) FROM reports WHERE id > (SELECT max(id) FROM reports) - 10000 AND counts GROUP BY node"
_SUMMARISED = f"""SELECT id FROM reports
    WHERE id <= (SELECT report_id FROM summarised) AND id NOT IN ({_LAST_WORDS}) ORDER BY id"""


def zones_of(db: sqlite3.Connection) -> list[str]:
    return [zone for (zone,) in db.execute("SELECT DISTINCT zone FROM coverage")]


def thin(db: sqlite3.Connection, zone: str, squeeze: int = 1) -> None:
    """Drop the slices that a coarser one holds, once they are older than their time divided by `squeeze`."""
    for step_s, kept_s in KEPT_FOR_S.items():
        of_step = "FROM slices WHERE zone = ? AND step_s = ?"
        query = f"SELECT DISTINCT start_s {of_step} ORDER BY start_s DESC LIMIT 1 OFFSET {kept_s // step_s // squeeze}"
        if not (first_old := db.execute(query, (zone, step_s)).fetchone()):
            continue
        query = "SELECT start_s FROM outdated WHERE step_s = ? AND zone = ? ORDER BY start_s LIMIT 1"
        first_needed = db.execute(query, (COARSER[step_s], zone)).fetchone() or first_old
        before_s = min(first_old[0], first_needed[0]) // COARSER[step_s] * COARSER[step_s]
        oldest_s = db.execute(f"SELECT min(start_s) {of_step}", (zone, step_s)).fetchone()[0]
        db.execute(f"DELETE {of_step} AND start_s < ?", (zone, step_s, before_s))
        if step_s == MINUTE_S:
            thin_health(db, zone, before_s)
        elif step_s == TEN_MINUTES_S:
            thin_signals(db, zone, oldest_s, before_s)


def expire_reports(db: sqlite3.Connection, now_s: float, keep_s: float) -> bool:
    """Delete some of the whole reports that are too old. False if there are none."""
    oldest = db.execute("SELECT received_s FROM reports ORDER BY id LIMIT 1").fetchone()
    if not oldest or abs(now_s - oldest[0]) <= keep_s:
        return False
    query = f"DELETE FROM reports WHERE id IN ({_SUMMARISED} LIMIT {REPORTS_AT_ONCE}) AND abs(? - received_s) > ?"
    return db.execute(query, (now_s, keep_s)).rowcount > 0


def drop_reports(db: sqlite3.Connection) -> bool:
    """Make room by deleting the oldest whole reports, whose summaries stay. False if there are none."""
    return db.execute(f"DELETE FROM reports WHERE id IN ({_SUMMARISED} LIMIT {REPORTS_AT_ONCE})").rowcount > 0


def shrink(db: sqlite3.Connection, max_bytes: float) -> Iterator[None]:
    """Get under the cap in short steps. Whole reports go first, then detail, and then the oldest history."""
    while size_bytes(db) > max_bytes and drop_reports(db):
        yield
    if size_bytes(db) <= max_bytes:
        return
    first_s, last_s = _reach(db)
    for squeeze in SQUEEZES if last_s - first_s < KEPT_FOR_S[HOUR_S] else ():
        for zone in zones_of(db) if _is_history_over(db, max_bytes) else ():
            thin(db, zone, squeeze)
            yield
    while _is_history_over(db, max_bytes) and _forget_oldest(db):
        yield


def _is_history_over(db: sqlite3.Connection, max_bytes: float) -> bool:
    """Reports that wait for their summary will soon make room themselves, so they must not cost any history."""
    waiting_bytes = db.execute("SELECT total(length(packed)) FROM reports").fetchone()[0]
    return bool(size_bytes(db) - 2 * waiting_bytes > max_bytes)


def _reach(db: sqlite3.Connection) -> tuple[float, float]:
    return tuple(db.execute("SELECT ifnull(min(start_s), 0), ifnull(max(stop_s), 0) FROM coverage").fetchone())


def _forget_oldest(db: sqlite3.Connection) -> bool:
    """Forget the oldest day, or within the last day the oldest hour. The last hour always stays."""
    first_s, last_s = _reach(db)
    step_s = DAY_S if last_s - first_s > 2 * DAY_S else HOUR_S
    before_s = (first_s // step_s + 1) * step_s
    if before_s > last_s - HOUR_S:
        return False
    for zone in zones_of(db):
        forget_events(db, zone, before_s)
        db.execute("DELETE FROM slices WHERE zone = ? AND start_s < ?", (zone, before_s))
        db.execute("DELETE FROM health WHERE zone = ? AND start_s < ?", (zone, before_s))
    db.execute("DELETE FROM coverage WHERE stop_s <= ?", (before_s,))
    db.execute("UPDATE coverage SET start_s = ?1 WHERE start_s < ?1", (before_s,))
    db.execute("DELETE FROM received WHERE received_s < ?", (before_s,))
    return True


def release_space(db: sqlite3.Connection, max_bytes: float) -> None:
    """Free pages are used again, so they go back to the disk only when the file is well over the cap."""
    file_bytes = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    if file_bytes > 1.1 * max_bytes:
        db.executescript("PRAGMA incremental_vacuum(10000)")
