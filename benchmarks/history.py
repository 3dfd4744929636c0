"""The page's queries and the disk that history takes: `python -m benchmarks.history [--days 30] [--nodes 10]`.

A month of sweeps would take days to fuse. So some minutes of a simulated town go through the real detector, combiner
and summaries, and those slices and events are stored again and again, as thinning would have left them. Then a real
center starts on that history, and is asked over HTTP while its nodes report. A tenth of the days is run as well.
"""

import argparse
import json
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import zmq

from bandwatch.answers.events import EventTracker
from bandwatch.answers.usage import COLUMNS, Usage
from bandwatch.units import DAY_S, MINUTE_S
from bandwatch.wire import unpack_decision
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.zone import Zone
from bandwatch_fusion.history import thinning
from bandwatch_fusion.history.coverage import store_coverage
from bandwatch_fusion.history.database import LONG_EVENT_S, open_for_writing, size_bytes
from bandwatch_fusion.history.events import thin_signals
from bandwatch_fusion.history.health import store_health, thin_health
from bandwatch_fusion.history.slices import STEPS_S, TEN_MINUTES_S, merged, store_slice
from benchmarks.fleet import HEALTH, SWEEP_S, StandIn, connect, enroll_all, recording, zone_table
from tests.system.harness import RunningCenter

ZONE, BINS, SAMPLE_S = "town", 2048, 600
GOAL_MS = 200
REPEATS = 5


def queries(days):
    """As the page asks them. The bands are a busy one, and one in which nothing ever happened."""
    month, week = f"from={days:g}d", f"from={days * 7 / 30:g}d"
    night = f"from={days / 6:g}d&to={days / 6 - 0.25:g}d"
    busy, empty = "band=95M:96M", "band=200M:201M"
    return [
        *["status", "nodes", "spectrum", "waterfall?rows=160", "waterfall?rows=160&node=n0", "signals?limit=1000"],
        *["free?width_hz=200k", "free?width_hz=200k&count=8"],
        *[f"events?limit=40&{what}" for what in ("", f"{night}&{busy}", empty, "kind=node_lost&kind=model")],
        *[f"events?limit=40&kind=signal&min_duration_s=10&{band}" for band in ("", busy, empty)],
        *[f"history/occupancy?{what}" for what in ("step=1min&from=20min", "from=24h", week, f"{week}&{busy}")],
        f"history/occupancy?step=1d&{month}",
        *[f"history/waterfall?rows=240&{period}" for period in ("from=1h", "from=24h", night, week, month)],
        f"history/nodes/n0?{month}&limit=1000",
    ]


def sample(nodes):
    """Ten minutes as they are summarised: a Usage for each minute, and the events."""
    streams = {
        f"n{node}": (unpack_decision(packed, at) for at, packed in enumerate(recording(node, BINS, SAMPLE_S)))
        for node in range(nodes)
    }
    minutes, tracker, events = {}, EventTracker(), []
    for verdict in fuse_decisions(streams, Zone()):
        minute = verdict.decision.time_s // MINUTE_S
        (minutes.get(minute) or minutes.setdefault(minute, Usage(verdict.decision.grid))).add(verdict.decision)
        events += tracker.add(verdict.decision)
    return list(minutes.values())[: SAMPLE_S // MINUTE_S], events + tracker.close()


def moved(usage, start_s):
    copy = merged([usage])[0]
    shift_s = start_s - usage.first_s
    copy.first_s, copy.last_s = start_s, usage.last_s + shift_s
    for name in COLUMNS:
        if name.endswith("_s"):
            setattr(copy, name, getattr(usage, name) + shift_s)
    return copy


def fill(path, days, nodes, minutes, events):
    """Write history up to the last whole ten minutes. Gives the bytes in use, and how many events there are."""
    stop_s = int(time.time() // TEN_MINUTES_S * TEN_MINUTES_S)
    start_s = int((stop_s - days * DAY_S) // DAY_S * DAY_S)
    with closing(open_for_writing(path)) as db, db:
        for step_s in STEPS_S:
            whole = merged(minutes[at % len(minutes)] for at in range(step_s // MINUTE_S))[0]
            first_s = max(start_s, (stop_s - thinning.KEPT_FOR_S.get(step_s, stop_s)) // DAY_S * DAY_S)
            for time_s in range(first_s, stop_s - step_s + 1, step_s):
                store_slice(db, ZONE, step_s, time_s, moved(whole, time_s))
        db.execute("DELETE FROM outdated WHERE start_s + step_s <= ?", (stop_s,))
        store_coverage(db, ZONE, start_s, stop_s)
        hearers = json.dumps([f"n{node}" for node in range(0, nodes, 2)])
        for time_s in range(start_s, stop_s, SAMPLE_S):
            db.executemany(
                f"INSERT INTO events VALUES (NULL, 'signal', '{ZONE}', ?, ?, NULL, '', ?, ?, ?, ?, '{hearers}')",
                [(time_s + event.start_s, time_s + event.stop_s, *event[2:]) for event in events],
            )
            times_s = range(time_s, time_s + SAMPLE_S, MINUTE_S)
            store_health(db, [(ZONE, f"n{node}", at_s, HEALTH, 1.0) for at_s in times_s for node in range(nodes)])
        thin_signals(db, ZONE, start_s, stop_s - thinning.KEPT_FOR_S[TEN_MINUTES_S])
        thin_health(db, ZONE, stop_s - thinning.KEPT_FOR_S[MINUTE_S])
        thinning.thin(db, ZONE)
        return size_bytes(db) / ((stop_s - start_s) / DAY_S), db.execute("SELECT count(*) FROM events").fetchone()[0]


def report_live(nodes, stop):
    while not stop.wait(1):
        stamp_s = time.time() - SWEEP_S
        for node in nodes:
            node.turn(stamp_s)


def measure(days, nodes, minutes, events):
    with ExitStack() as cleanup:
        center = RunningCenter(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), zone_table(ZONE, BINS))
        day_bytes, event_count = fill(center.folder.history_path, days, nodes, minutes, events)
        cleanup.callback(center.start().kill)
        enrolments = enroll_all(center.folder, {f"n{node}": ZONE for node in range(nodes)}, center.uplink, center.feed)
        cleanup.callback((context := zmq.Context()).destroy)
        fleet = [
            StandIn(connect(context, one), recording(at, BINS, SAMPLE_S)) for at, one in enumerate(enrolments.values())
        ]
        for number in range(200):  # fills the live waterfall
            for node in fleet:
                node.turn(time.time() - SWEEP_S)
            time.sleep(0.02 if number else 1)
        reporter = threading.Thread(target=report_live, args=(fleet, stop := threading.Event()))
        reporter.start()
        cleanup.callback(reporter.join)
        cleanup.callback(stop.set)

        print(
            f"{days:g} days, {nodes} nodes, {event_count:,} events: {day_bytes / nodes / 1e6:.2f} MB per node and day"
        )
        print(f"  median  worst    CPU  (ms; the goal is under {GOAL_MS})")
        for query in queries(days):
            cpu_s = center.cpu_s()
            times_ms = sorted(time_ms(center, query) for _ in range(REPEATS))
            cpu_ms = 1000 * (center.cpu_s() - cpu_s) / REPEATS
            print(f"  {times_ms[REPEATS // 2]:6.0f} {times_ms[-1]:6.0f} {cpu_ms:6.0f}  {query.rstrip('&')}", flush=True)
        print(f"  {time_ms(center, 'history/survey'):6.0f} for the survey of all of it, as `report` asks")


def time_ms(center, query):
    began_s = time.perf_counter()
    center.http.get(f"{center.url}/api/v1/{query}").raise_for_status()
    return 1000 * (time.perf_counter() - began_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--nodes", type=int, default=10)
    arguments = parser.parse_args()
    minutes, events = sample(arguments.nodes)
    short = sum(event.duration_s <= LONG_EVENT_S for event in events)
    print(f"The town has {len(events) / SAMPLE_S:.1f} events a second, {short / len(events):.0%} of them short.")
    for days in (arguments.days / 10, arguments.days):
        measure(days, arguments.nodes, minutes, events)


if __name__ == "__main__":
    main()
