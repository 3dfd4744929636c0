"""What the database holds after the run, against what was seen in the spools."""

from collections import defaultdict
from typing import NamedTuple

from bandwatch_fusion.history.database import reading

UNSPOOLED_REPORTS = 12  # a node holds a report in memory for a second, and a kill takes those with it


class Audit(NamedTuple):
    stored: int
    missing: list[tuple[int, int]]  # spooled, and not stored
    skipped: list[tuple[int, int]]  # never seen in a spool, and not stored, though much later ones of the run were
    twice: int
    undated: int  # stored, and kept out of the summaries
    integrity: str


def audit(path, spooled, cramped_keys=()):
    """Reports are (run, number). A node that is killed on a full disk loses what it could not spool."""
    with reading(path) as db:
        numbers, roomy_runs = defaultdict(set), set()
        for key, run, first, last in db.execute("SELECT key, run, first, last FROM received"):
            numbers[run].update(range(first, last + 1))
            if key not in cramped_keys:
                roomy_runs.add(run)
        # Whole reports make way on a full disk, but the table still tells how many it was ever given.
        [(rows,)] = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'reports'")
        [(counted,)] = db.execute("SELECT sum(reports) FROM health")
        integrity = "; ".join(line for (line,) in db.execute("PRAGMA integrity_check"))
    stored = {(run, number) for run in numbers for number in numbers[run]}
    due = {(run, n) for run in roomy_runs for n in range(max(numbers[run]) - UNSPOOLED_REPORTS)}
    return Audit(
        stored=len(stored),
        missing=sorted(spooled - stored),
        skipped=sorted(due - stored - spooled),
        twice=max(rows, counted) - len(stored),
        undated=rows - counted,
        integrity=integrity,
    )
