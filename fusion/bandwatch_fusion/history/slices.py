"""Use of the spectrum in slices of time. Each slice is also part of a coarser one, which outlives it."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bandwatch.answers.usage import Usage, ratio
from bandwatch.spectrum import Floats, Grid, Span
from bandwatch.units import DAY_S, HOUR_S, MINUTE_S
from bandwatch_fusion.history.overlay import overlay

TEN_MINUTES_S = 10 * MINUTE_S
STEPS_S = (MINUTE_S, TEN_MINUTES_S, HOUR_S, 6 * HOUR_S, DAY_S)
COARSER = dict(pairwise(STEPS_S))


class Slice(NamedTuple):
    id: int
    start_s: int
    step_s: int
    sweeps: int

    @property
    def interval(self) -> tuple[int, int]:
        return self.start_s, self.start_s + self.step_s


class Profile(NamedTuple):
    """For each bin. All but `known` are NaN where it was never known."""

    grid: Grid
    known: Floats  # in what share of the sweeps
    occupancy: Floats
    peak_db: Floats
    floor_db: Floats


def store_slice(
    db: sqlite3.Connection, zone: str, step_s: int, start_s: int, usage: Usage, own_id: int | None = None
) -> int | None:
    """Lay a view of a slice over what is stored of it.

    Gives the row's id if it holds this view alone. Pass that with the view's next state, which then just replaces it.
    """
    usage = copy(usage)
    # Without the hops, so that a late node's bins meet the same bins of the fused verdict.
    usage.grid = Grid(tuple(Span(float(span[0]), float(span[1]), int(span[2])) for span in usage.grid.spans))
    key = (zone, step_s, start_s, json.dumps(usage.grid.spans))
    query = "SELECT usage FROM slices WHERE zone = ? AND step_s = ? AND start_s = ? AND grid = ? AND id IS NOT ?"
    if stored := db.execute(query, (*key, own_id)).fetchone():
        usage = overlay(Usage.from_bytes(stored[0]), usage)
    row = (*key, usage.sweeps, _pack_profile(usage), usage.to_bytes())
    row_id = db.execute("REPLACE INTO slices VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
    if coarser_s := COARSER.get(step_s):
        db.execute("REPLACE INTO outdated VALUES (?, ?, ?)", (coarser_s, start_s // coarser_s * coarser_s, zone))
    return None if stored else row_id


def _pack_profile(usage: Usage) -> bytes:
    # An eighth of a decibel is all that a plot shows, and packs far smaller.
    levels_db = np.rint(np.array([usage.peak_db, usage.floor_db]) * 8) / 8
    shares = [usage.known / usage.sweeps, ratio(usage.occupied, usage.known)]
    profile = np.vstack([*shares, np.where(usage.known > 0, levels_db, np.nan)])
    return zlib.compress(profile.astype("<f2").tobytes(), 1)


def update_coarser(db: sqlite3.Connection, now_s: float) -> str | None:
    """Bring one finished slice up to date with the finer ones within it, and give its zone. None if all are."""
    query = "SELECT step_s, start_s, zone FROM outdated WHERE start_s + step_s < ? ORDER BY step_s LIMIT 1"
    if not (outdated := db.execute(query, (now_s - MINUTE_S,)).fetchone()):
        return None
    step_s, start_s, zone = outdated
    within = db.execute(
        "SELECT usage FROM slices WHERE zone = ? AND step_s = ? AND start_s >= ? AND start_s < ?",
        (zone, STEPS_S[STEPS_S.index(step_s) - 1], start_s, start_s + step_s),
    )
    for usage in merged(Usage.from_bytes(data) for (data,) in within):
        store_slice(db, zone, step_s, start_s, usage)
    db.execute("DELETE FROM outdated WHERE step_s = ? AND start_s = ? AND zone = ?", outdated)
    return str(zone)


def merged(usages: Iterable[Usage]) -> list[Usage]:
    """A new one for each grid."""
    totals: dict[Grid, Usage] = {}
    for usage in usages:
        (totals.get(usage.grid) or totals.setdefault(usage.grid, Usage(usage.grid))).merge(usage)
    return list(totals.values())


def find_slices(db: sqlite3.Connection, zone: str, from_s: float, to_s: float, longest_s: float = DAY_S) -> list[Slice]:
    """The fewest slices that hold each sweep of a time once, ascending.

    One is longer than `longest_s`, or reaches outside the time, only where the finer ones have been thinned out.
    """
    query = "SELECT id, start_s, step_s, sweeps FROM slices WHERE zone = ? AND step_s = ? AND start_s BETWEEN ? AND ?"
    chosen: list[Slice] = []
    for step_s in STEPS_S:
        whole: defaultdict[int, list[Slice]] = defaultdict(list)
        parts: defaultdict[int, list[Slice]] = defaultdict(list)
        for row in db.execute(query, (zone, step_s, from_s // DAY_S * DAY_S, to_s + DAY_S)):
            whole[row[1]].append(Slice(*row))
        for part in chosen:
            parts[part.start_s // step_s * step_s].append(part)
        chosen = []
        for start_s in whole.keys() | parts.keys():
            surplus = sum(one.sweeps for one in whole[start_s]) - sum(part.sweeps for part in parts[start_s])
            fits = step_s <= longest_s and from_s <= start_s and start_s + step_s <= to_s
            chosen += whole[start_s] if surplus > 0 or (surplus == 0 and fits) else parts[start_s]
    touching = [one for one in chosen if one.start_s < to_s and one.start_s + one.step_s > from_s]
    return sorted(touching, key=lambda one: one.start_s)


def read_usages(db: sqlite3.Connection, slices: Iterable[Slice]) -> Iterator[Usage]:
    for one in slices:
        yield Usage.from_bytes(db.execute("SELECT usage FROM slices WHERE id = ?", (one.id,)).fetchone()[0])


def read_profile(db: sqlite3.Connection, one: Slice) -> Profile:
    spans, packed = db.execute("SELECT grid, profile FROM slices WHERE id = ?", (one.id,)).fetchone()
    return Profile(_grid(spans), *np.frombuffer(zlib.decompress(packed), "<f2").astype(np.float32).reshape(4, -1))


@lru_cache(4)
def _grid(spans: str) -> Grid:
    return Grid(tuple(Span(*span) for span in json.loads(spans)))
