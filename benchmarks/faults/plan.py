"""Which fault strikes whom, and when. A seed gives one plan."""

import random
from collections import defaultdict
from typing import NamedTuple

from benchmarks.faults.air import HEARD

CENTER = "center"
NODES = tuple(HEARD)
CRAMPED = NODES[:2]  # only their disks fill up, so the others have no excuse for any gap in their reports
S_PER_KILL = 2.4
CALM_S = 4.0  # at the end of the plan, in which no fault begins
LONG_S = 14.0  # outlasts a node's patience, and any verdict
CLOCK_ERRORS_S = (4, 90, 5 * 3600, 40 * 86400)


class Kind(NamedTuple):
    name: str
    targets: tuple[str, ...]
    per_kill: float
    long_share: float  # the others last up to 3 s


KINDS = (
    Kind("kill", NODES, 0.85, 0.1),
    Kind("kill", (CENTER,), 0.15, 0.1),
    Kind("cut", NODES, 0.12, 0.5),
    Kind("stall", NODES, 0.12, 0.5),
    Kind("freeze", (CENTER,), 0.03, 0.5),
    Kind("full disk", CRAMPED, 0.06, 0.5),
    Kind("full disk", (CENTER,), 0.03, 0.5),
    Kind("clock jump", NODES, 0.12, 0.5),
    Kind("clock jump", (CENTER,), 0.04, 0.5),
)


class Fault(NamedTuple):
    start_s: float
    stop_s: float
    kind: str
    target: str
    detail: object  # the ways that stall, the clock's error, or whether a kill waits for its victim to be up


def plan_faults(seed, kills):
    """Each kind strikes at least once. Faults overlap freely, unless they share both kind and target."""
    rng = random.Random(seed)
    end_s = kills * S_PER_KILL + CALM_S
    tracks = defaultdict(list)
    for kind in KINDS:
        for _ in range(max(1, round(kills * kind.per_kill))):
            start_s, target = rng.uniform(0, end_s - CALM_S), rng.choice(kind.targets)
            stop_s = start_s + (LONG_S if rng.random() < kind.long_share else rng.uniform(0, 3))
            tracks[kind.name, target].append(Fault(start_s, stop_s, kind.name, target, _detail(rng, kind.name)))
    faults = []
    for track in tracks.values():
        next_s = end_s
        for fault in sorted(track, reverse=True):
            faults.append(fault._replace(stop_s=min(fault.stop_s, fault.start_s + 0.8 * (next_s - fault.start_s))))
            next_s = fault.start_s
    return sorted(faults)


def _detail(rng, kind):
    if kind == "kill":
        return rng.random() < 0.9
    if kind == "stall":
        return rng.choice([("up",), ("down",), ("up", "down")])
    return rng.choice((-1, 1)) * rng.choice(CLOCK_ERRORS_S) if kind == "clock jump" else None
