"""A real node process against the node's goals: memory, start-up, bytes, delay and imports.

python -m benchmarks.node [--sweeps 100000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from bandwatch.wire import Plan, Report, decode_up, encode
from tests.command import BANDWATCH
from tests.node.mock_center import MockCenter
from tests.node.relay import Relay
from tests.receivers.standin import StandIn
from tests.wire.samples import busy_decision, report_of

PLAN = Plan(ranges=((88e6, 108.48e6),), bin_hz=10e3)  # 2,048 bins
HEAVY_MODULES = {"sklearn", "matplotlib", "fastapi", "starlette", "uvicorn", "scipy"}
FLAT_MB = 2.0


class TimingCenter(MockCenter):
    """Keeps only the last report, and when each came."""

    def __init__(self) -> None:
        self.arrivals_s: list[float] = []
        self.delays_s: list[float] = []
        super().__init__(PLAN)

    def take_report(self, report: Report) -> None:
        self.reports = [report]
        self.arrivals_s.append(time.time())
        self.delays_s.append(time.time() - report.time_s - (report.decision().sweep.duration_s or 0))


@contextmanager
def running_node(center: MockCenter, settings: str, port: int, env: dict[str, str]) -> Iterator[psutil.Popen]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        file = center.enroll(Path(folder, "node.toml"), settings, port)
        command = [BANDWATCH, "node", file, "--data-dir", folder]
        node = psutil.Popen(command, stderr=log, env=os.environ | env, stdout=subprocess.DEVNULL)
        node.log = Path(log.name)
        try:
            yield node
        finally:
            node.terminate()
            node.wait()


def wait_until(node: psutil.Popen, condition: Callable[[], object]) -> None:
    while not condition():
        if node.poll() is not None:
            sys.exit(f"the node ended: {node.log.read_text()}")
        time.sleep(0.02)


def resident_mb(node: psutil.Popen) -> float:
    """With its children. Pages that they share, such as Python's code, count in each."""
    return sum(process.memory_info().rss for process in [node, *node.children(True)]) / 1e6


def cpu_ms(node: psutil.Popen) -> float:
    """Without its children, whose time goes on making up the stand-in's samples."""
    return sum(node.cpu_times()[:2]) * 1e3


def show(name: str, figure: str, goal: str = "", holds: bool = True) -> None:
    print(f"{name:58} {figure:>22}   {goal and f'goal: {goal}'}{'' if holds else '   MISSED'}", flush=True)


def measure_long_run(sweeps: int) -> None:
    with TimingCenter() as center, running_node(center, 'source = "sim"\npace = 0', center.port, {}) as node:
        sizes_mb = []
        for tenth in range(1, 11):
            wait_until(node, lambda tenth=tenth: len(center.arrivals_s) >= sweeps * tenth / 10)
            sizes_mb.append(resident_mb(node))
        each_ms = cpu_ms(node) / len(center.arrivals_s)
    growth_mb = sizes_mb[-1] - sizes_mb[0]
    show(f"resident over {sweeps:,} sweeps, highest", f"{max(sizes_mb):.1f} MB", "under 100", max(sizes_mb) < 100)
    show("growth from the first tenth to the end", f"{growth_mb:+.1f} MB", "flat", growth_mb < FLAT_MB)
    show("CPU for each sweep, simulating it included", f"{each_ms:.2f} ms")


def measure_outage(sweeps: int) -> None:
    with TimingCenter() as center, Relay(center.port) as relay:
        relay.cut()
        settings = 'source = "sim"\npace = 0\nranges = ["88M:108.48M"]'
        with running_node(center, settings, relay.port, {}) as node:
            finished = "node-*/spool/*-*.spool"  # their names end in their counts
            wait_until(node, lambda: sum(int(file.stem[13:]) for file in node.log.parent.glob(finished)) >= sweeps)
            size_mb = resident_mb(node)
            relay.mend()
            wait_until(node, lambda: len(center.arrivals_s) >= 2 * sweeps)
            size_mb = max(size_mb, resident_mb(node))
    show(f"resident through an outage of {sweeps:,} sweeps", f"{size_mb:.1f} MB", "under 100", size_mb < 100)


def measure_start(name: str, settings: str, env: dict[str, str]) -> None:
    for _ in range(2):  # the first start compiles the bytecode, as installing does
        with TimingCenter() as center:
            started_s = time.time()
            with running_node(center, settings, center.port, env) as node:
                wait_until(node, lambda: center.arrivals_s)
    first_s = center.arrivals_s[0] - started_s
    show(f"first report of a new node, {name}", f"{first_s:.2f} s", "within 2", first_s < 2)


def measure_running(name: str, settings: str, env: dict[str, str], sweeps: int = 6) -> None:
    with TimingCenter() as center, running_node(center, settings, center.port, env) as node:
        wait_until(node, lambda: len(center.arrivals_s) >= 2)
        before_ms = cpu_ms(node)
        wait_until(node, lambda: len(center.arrivals_s) >= 2 + sweeps)
        spent_ms, size_mb = cpu_ms(node) - before_ms, resident_mb(node)
    share = spent_ms / 1e3 / (center.arrivals_s[1 + sweeps] - center.arrivals_s[1])
    show(f"resident with its children, {name}", f"{size_mb:.1f} MB", "under 100", size_mb < 100)
    show("  CPU for each sweep, and share of a core", f"{spent_ms / sweeps:.0f} ms, {share:.1%}")


def measure_traffic(sweeps: int) -> None:
    settings, env = 'source = "sim"\npace = "20ms"', {"PYTHONPROFILEIMPORTTIME": "1"}
    with TimingCenter() as center, Relay(center.port) as relay, running_node(center, settings, relay.port, env) as node:
        wait_until(node, lambda: len(center.arrivals_s) >= sweeps)
        sent_bytes = relay.bytes_up / len(center.arrivals_s)
        imported = {line.rpartition("|")[2].strip() for line in node.log.read_text().splitlines()}
    assert "zmq" in imported
    decision, heavy = center.reports[0].decision(), sorted(imported & HEAVY_MODULES)
    name = f"sent for a sweep of {decision.grid.bins:,} bins and {len(decision.bands)} bands, over TCP"
    show(name, f"{sent_bytes:,.0f} bytes", "under 3,000", sent_bytes < 3000)
    median_ms, worst_ms = np.percentile(center.delays_s[5:], [50, 99]) * 1e3
    show("a sweep's end to its report's arrival: median, 99%", f"{median_ms:.1f}, {worst_ms:.1f} ms")
    show("heavy libraries imported", ", ".join(heavy) or "none", "none", not heavy)


def measure_codec(bins: int, bands: int) -> None:
    decisions = [busy_decision(bins, bands, seed) for seed in range(max(200_000 // bins, 1))]
    frames = [encode(report_of(decision)) for decision in decisions]

    def each_us(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, timer=time.process_time, repeat=5, number=1)) / len(frames) * 1e6

    encode_us = each_us(lambda: [encode(report_of(decision)) for decision in decisions])
    decode_us = each_us(lambda: all(decode_up(frame).decision() for frame in frames))
    figure = f"{max(map(len, frames)):,}, {encode_us:,.0f}, {decode_us:,.0f}"
    show(f"{bins:,} bins, {bands:,} bands: bytes, µs to encode, to decode", figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=100_000)
    sweeps = parser.parse_args().sweeps
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=folder)
        dongle = StandIn(Path(folder)).variables
        measure_start("simulator", 'source = "sim"', {})
        measure_start("stand-in dongle", "", dongle)
        measure_running("stand-in dongle", "", dongle)
        measure_running("stand-in dongle, recording", 'record_cap = "1GB"', dongle)
        measure_running("rtl_power", 'source = "pipe:rtl_power -f 88M:108M:10k -i 1 -g 30"', dongle)
        measure_traffic(min(sweeps // 10, 1000))
        for bins, bands in [(2048, 5), (2048, 50), (20_480, 500), (1_000_000, 5000)]:
            measure_codec(bins, bands)
        measure_outage(sweeps // 10)
        measure_long_run(sweeps)


if __name__ == "__main__":
    main()
