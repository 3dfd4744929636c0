"""One center on one core, under a fleet on real CURVE sockets: `python -m benchmarks.scale [CASE...] [--seconds 90]`.

Fusion, history, learning and metrics are on, and /metrics is scraped every 15 s. Whole reports are kept for 30 s, so
that a short run also pays for deleting them. Latency is taken outside the center, from sending a round's last report to
having its verdict from the feed, so it includes all queueing. The fleet needs a second core, and both must be idle.
"""

import argparse
import math
import multiprocessing
import os
import resource
import sqlite3
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
import zmq

from bandwatch_fusion.feed.client import FeedClient
from benchmarks.fleet import SWEEP_S, StandIn, connect, enroll_all, flood, recording, zone_table
from tests.system.harness import RunningCenter

SCRAPE_S = 15.0
HISTORY = '[history]\nkeep_bins = "30s"\n'
WATCHED_ZONES = 10
DRAIN_S = 300.0
GOALS = (" (goal: under 1,000)", " (goal: flat)", " (goal: under 250)")
SPARE_CAPACITY = 0.7  # the share of a core that a center should be planned to use


@dataclass(frozen=True)
class Case:
    zones: int
    nodes_per_zone: int
    bins: int = 2048
    period_s: float = 1.0
    has_flooder: bool = False
    backlog_s: int = 0  # of reports in each spool at the start, as after an outage

    @property
    def nodes(self) -> int:
        return self.zones * self.nodes_per_zone


CASES = {
    "fleet": Case(100, 10),
    "tenth": Case(10, 10),
    "wide": Case(10, 10, bins=20_480),
    "crowd": Case(1, 100),
    "million": Case(1, 3, bins=1_024_000, period_s=5.0),
    "flood": Case(50, 10, has_flooder=True),
    "backlog": Case(100, 10, backlog_s=10),
    "beyond": Case(100, 10, period_s=0.4),
}


@dataclass
class Result:
    made: int
    stored: int
    live_ratio: float
    core_ratio: float
    memory_mb: list[float]  # each second
    latencies_s: list[float]
    scrape_s: float
    slowed: int
    said_so: bool
    trainings: int


def _watch(feed: FeedClient, sent_s: dict[float, float], latencies_s: list[float], stop: threading.Event) -> None:
    while not stop.is_set():
        if (message := feed.receive()) and message["type"] == "verdict":
            stamp_s = round(datetime.fromisoformat(message["time"]).timestamp(), 3)
            if began_s := sent_s.pop(stamp_s, None):
                latencies_s.append(time.monotonic() - began_s)


def _scrape(center: RunningCenter, durations_s: list[float], stop: threading.Event) -> None:
    while not stop.wait(SCRAPE_S if durations_s else SCRAPE_S / 2):
        began_s = time.monotonic()
        center.http.get(f"{center.url}/metrics").raise_for_status()
        durations_s.append(time.monotonic() - began_s)


def _cpu_s(process: psutil.Process) -> float:
    """With that of its training processes."""
    return sum(sum(one.cpu_times()[:4]) for one in [process, *process.children()])


def _drive(zones: list[list[StandIn]], period_s: float, seconds: float, each_second, sent_s: list[dict]) -> None:
    """The zones' sweeps end at even steps through the period."""
    began_s = next_second_s = time.monotonic()
    offset_s = time.time() - began_s
    for step in range(round(seconds / period_s) * len(zones)):
        due_s = began_s + step * period_s / len(zones)
        time.sleep(max(0, due_s - time.monotonic()))
        stamp_s = round(due_s + offset_s - SWEEP_S, 3)
        *others, last = zones[step % len(zones)]
        for node in others:
            node.turn(stamp_s)
        sent_s[step % len(zones)][stamp_s] = time.monotonic()
        last.turn(stamp_s)
        while due_s >= next_second_s:
            next_second_s += 1
            each_second()


def _until(nodes: list[StandIn], is_done, timeout_s: float) -> None:
    deadline_s = time.monotonic() + timeout_s
    while not all(map(is_done, nodes)) and time.monotonic() < deadline_s:
        for node in nodes:
            node.turn(None)
        time.sleep(0.25)


def run(case: Case, seconds: float, cores: list[int]) -> Result:
    names = {f"n{zone}-{node}": f"z{zone}" for zone in range(case.zones) for node in range(case.nodes_per_zone)}
    packed = [
        recording(receiver, case.bins, max(4, min(60, 250_000 // case.bins, round(seconds))))
        for receiver in range(case.nodes_per_zone)
    ]
    config = HISTORY + "".join(zone_table(zone, case.bins) for zone in [*dict.fromkeys(names.values()), "flooded"])
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        os.sched_setaffinity(0, cores[:1])  # the center inherits it
        center = RunningCenter(home, config).start()
        os.sched_setaffinity(0, cores[1:] or cores)
        cleanup.callback(center.kill)
        enrolments = enroll_all(center.folder, names | {"flooder": "flooded"}, center.uplink, center.feed)
        context = zmq.Context()
        cleanup.callback(context.destroy)
        context.max_sockets = case.nodes + 100
        nodes = [StandIn(connect(context, enrolments[name]), packed[at % len(packed)]) for at, name in enumerate(names)]
        zones = [nodes[at : at + case.nodes_per_zone] for at in range(0, len(nodes), case.nodes_per_zone)]
        _until(nodes, lambda node: node.is_up, 60)

        stop, latencies_s, scrapes_s, memory_mb = threading.Event(), [], [], []
        sent_s = [{} for _ in zones]
        helpers = [threading.Thread(target=_scrape, args=(center, scrapes_s, stop))]
        for zone in range(0, case.zones, max(1, case.zones // WATCHED_ZONES)):
            feed = cleanup.enter_context(FeedClient(enrolments[f"n{zone}-0"]))
            helpers.append(threading.Thread(target=_watch, args=(feed, sent_s[zone], latencies_s, stop)))
        for helper in helpers:
            helper.start()
            cleanup.callback(helper.join)
        cleanup.callback(stop.set)
        if case.has_flooder:
            flooder = multiprocessing.get_context("spawn").Process(
                target=flood, args=(enrolments["flooder"], packed[0])
            )
            flooder.start()
            cleanup.callback(flooder.kill)

        for node in nodes:
            node.spool, node.made = {at: time.time() - 100 + at for at in range(case.backlog_s)}, case.backlog_s
        process = psutil.Process(center.pid)
        cpu_s, began_s = _cpu_s(process), time.monotonic()
        _drive(zones, case.period_s, seconds, lambda: memory_mb.append(process.memory_info().rss / 1e6), sent_s)
        core_ratio = (_cpu_s(process) - cpu_s) / max(time.monotonic() - began_s, seconds)
        stop.set()
        _until(nodes, lambda node: not node.spool, DRAIN_S)

        samples = center.samples()
        late = sum(one.value for one in samples if "late_reports" in one.name and one.labels["node"] in names)
        trainings = sum(one.value for one in samples if one.name == "bandwatch_trainings_total")
        center.stop()
        with closing(sqlite3.connect(center.folder.history_path)) as db:
            stored = db.execute("SELECT total(reports) FROM health WHERE node != 'flooder'").fetchone()[0]
        made, slowed = sum(node.made for node in nodes), sum(node.was_slowed for node in nodes)
        return Result(
            made=made,
            stored=int(stored),
            live_ratio=(made - late) / (made - case.backlog_s * case.nodes),
            core_ratio=core_ratio,
            memory_mb=memory_mb,
            latencies_s=latencies_s,
            scrape_s=max(scrapes_s, default=0),
            slowed=slowed,
            said_so="past its capacity" in center.log(),
            trainings=int(trainings),
        )


def _describe(name: str, case: Case, result: Result) -> str:
    middle_ms, worst_ms = 1000 * np.percentile(result.latencies_s or [np.nan], [50, 99])
    last_third = result.memory_mb[-len(result.memory_mb) // 3 :]
    report_ms = 1000 * result.core_ratio * case.period_s / case.nodes
    capacity = "passed, and the center said so" if result.said_so else "not reached"
    trouble = ", and one node that floods" if case.has_flooder else ""
    trouble += f", after an outage of {case.backlog_s} s" if case.backlog_s else ""
    memory_goal, flat_goal, latency_goal = GOALS if name == "fleet" else ("", "", "")
    return f"""\
{name}: {case.nodes:,} nodes in {case.zones} zones, {case.bins:,} bins every {case.period_s:g} s{trouble}
  reports   {result.made:,} made, {result.stored:,} in history (goal: all), {result.live_ratio:.2%} live
  CPU       {result.core_ratio:.1%} of one core, {report_ms:.2f} ms a report, with {result.trainings} trainings
  memory    {max(result.memory_mb):.0f} MB at most{memory_goal}
            {last_third[-1] - last_third[0]:+.0f} MB over the last third{flat_goal}
  latency   median {middle_ms:.0f} ms, 99th percentile {worst_ms:.0f} ms{latency_goal}
  scrape    {result.scrape_s:.2f} s at most
  capacity  {capacity}; {result.slowed:,} nodes were slowed"""


def _sizing(fleet: Result) -> str:
    """CPU grows with the reports a second, and memory with the nodes."""
    nodes = CASES["fleet"].nodes
    lines = [f"Sizing for 10,000 nodes like those of `fleet`, at {SPARE_CAPACITY:.0%} of a core for each center:"]
    for period_s in (1, 2, 5, 10):
        centers = math.ceil(10_000 / nodes * fleet.core_ratio / period_s / SPARE_CAPACITY)
        each = math.ceil(10_000 / centers)
        memory_gb = max(fleet.memory_mb) / 1000 * max(1, each / nodes)
        lines.append(
            f"  a sweep every {period_s:>2} s: {centers:>2} centers of {each:>6,} nodes, each under {memory_gb:.1f} GB"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--seconds", type=float, default=90, help="for `fleet`; the others run for a sixth of it")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    cores = sorted(os.sched_getaffinity(0))
    for name in arguments.cases or CASES:
        result = run(CASES[name], arguments.seconds / (1 if name == "fleet" else 6), cores)
        print(_describe(name, CASES[name], result), flush=True)
        if name == "fleet":
            print(_sizing(result), flush=True)


if __name__ == "__main__":
    main()
