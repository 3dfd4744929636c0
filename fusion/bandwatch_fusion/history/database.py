"""The database's schema, and connections to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bandwatch.errors import BandwatchError

SCHEMA_VERSION = 1
LONG_EVENT_S = 60  # part of the schema: longer events have an index of their own
WAL_LIMIT_BYTES = 32 << 20

SCHEMA = f"""
-- The numbers of every report ever stored, as ranges that include both ends.
CREATE TABLE received (
    key TEXT, run INTEGER, first INTEGER, last INTEGER, received_s REAL,
    PRIMARY KEY (key, run, first)
) WITHOUT ROWID;

-- Whole reports. Those after summarised.report_id are not yet in the summaries below.
CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    node TEXT, zone TEXT, run INTEGER, number INTEGER, time_s REAL, received_s REAL, counts INTEGER, packed BLOB
);
CREATE TABLE summarised (report_id INTEGER);
INSERT INTO summarised VALUES (0);

-- How each bin was used from start_s for step_s. The profile is the part of the usage that plots need.
CREATE TABLE slices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    zone TEXT, step_s INTEGER, start_s INTEGER, grid TEXT, sweeps INTEGER, profile BLOB, usage BLOB,
    UNIQUE (zone, step_s, start_s, grid)
);
CREATE INDEX slice_sweeps ON slices (zone, step_s, start_s, sweeps);

-- Slices that lag behind the finer ones within them.
CREATE TABLE outdated (step_s INTEGER, start_s INTEGER, zone TEXT, PRIMARY KEY (step_s, start_s, zone)) WITHOUT ROWID;

-- When anybody was listening.
CREATE TABLE coverage (zone TEXT, start_s REAL, stop_s REAL, PRIMARY KEY (zone, stop_s)) WITHOUT ROWID;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    kind TEXT, zone TEXT, start_s REAL, stop_s REAL, node TEXT, detail TEXT,
    start_hz REAL, stop_hz REAL, peak_db REAL, snr_db REAL, heard_by TEXT
);
CREATE INDEX signals ON events (zone, start_s, stop_s, start_hz, stop_hz) WHERE kind = 'signal';
CREATE INDEX long_signals ON events (zone, stop_s, start_s, start_hz, stop_hz)
    WHERE kind = 'signal' AND stop_s - start_s > {LONG_EVENT_S};
CREATE INDEX happenings ON events (zone, start_s, kind, node) WHERE kind != 'signal';

CREATE TABLE health (
    zone TEXT, step_s INTEGER, start_s INTEGER, node TEXT,
    reports INTEGER, floor_db REAL, gain_db REAL, trust REAL, cpu_celsius REAL,
    PRIMARY KEY (zone, step_s, start_s, node)
) WITHOUT ROWID;
"""


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Open the database, or make it. Use the connection on one thread at a time."""
    try:
        path.touch(0o600)
        db = sqlite3.connect(path, check_same_thread=False)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            raise BandwatchError(f"{path} has version {version}, from a newer release: upgrade bandwatch")
        if version == 0:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            db.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")  # a node deletes what we acknowledge, so it must outlast a power cut
        db.execute(f"PRAGMA journal_size_limit = {WAL_LIMIT_BYTES}")
        db.execute("PRAGMA secure_delete = OFF")  # Debian's default would write each expired report a second time
    except sqlite3.Error as error:
        raise BandwatchError(f"cannot open {path} ({error}): free some disk space, or restore a backup") from error
    return db


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the database, which does not hold up the writer."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.execute("BEGIN")
        yield db


def size_bytes(db: sqlite3.Connection) -> int:
    """The part of the file that is in use."""
    query = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(db.execute(query).fetchone()[0])


def copy_database(path: Path, target: Path) -> None:
    """Copy one moment of a database that may be in use."""
    target.touch(0o600)
    with reading(path) as db, closing(sqlite3.connect(target)) as copy:
        db.backup(copy)
