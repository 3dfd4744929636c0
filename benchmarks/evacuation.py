"""How soon the example radio leaves a channel whose owner has returned.

    python -m benchmarks.evacuation [--trials 200] [--nodes 3] [--sweep-time 0.25]

The center, the nodes and the radio are real processes on real CURVE sockets. Only the air is simulated: each node reads
its sweeps from a pipe, as it would from rtl_power, and gets each one at the moment when it ends. The nodes sweep out of
step, and the owner is heard by one of them, each in turn, so no round can close in time to help.
"""

import argparse
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from bandwatch import Grid
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate import Receiver, Scene, Transmitter, default_scene
from tests.command import BANDWATCH
from tests.system.harness import RunningCenter, environment

GOAL_MS = 100
GRID = Grid.regular(87.5e6, 10e3, 2048, hop_bins=128)
CHANNEL = Transmitter(96.5e6, 96.7e6, snr_db=10.0)
RADIO = Path(__file__).parents[1] / "examples" / "secondary_radio.py"
WARM_UP_SWEEPS = 20
PATIENCE_S = 30.0


@dataclass
class Trial:
    node: int  # the one that hears the owner
    began_s: float  # the owner's first sample
    held_s: float | None = None  # the end of the first sweep that holds it
    noticed_s: float | None = None


class Air(threading.Thread):
    """Hands the nodes their sweeps on time. A sweep holds the owner if that was on when its hop began."""

    def __init__(self, nodes: list[subprocess.Popen[str]], sweep_s: float) -> None:
        super().__init__(daemon=True)
        self.trial: Trial | None = None
        self.is_on = True
        self._nodes, self._sweep_s = nodes, sweep_s
        town = default_scene([(GRID.start_hz, GRID.stop_hz)], seed=5)
        others = [one for one in town.transmitters if abs(one.start_hz - CHANNEL.start_hz) > 500e3]
        scenes = [Scene(others + owner, town.seed, fading_db=town.fading_db) for owner in ([], [CHANNEL])]
        self._receivers = [[Receiver(scene, GRID, f"n{node}") for scene in scenes] for node in range(len(nodes))]

    def run(self) -> None:
        hop_starts = GRID.hop_of_bin[GRID.touching(CHANNEL.start_hz, CHANNEL.stop_hz).start] / (GRID.hop_of_bin[-1] + 1)
        first_s = time.time()
        for turn in count():
            node, end_s = turn % len(self._nodes), first_s + turn * self._sweep_s / len(self._nodes)
            began_s = end_s - self._sweep_s
            without, with_owner = (format_rtl_power(receiver.sweep(began_s)) for receiver in self._receivers[node])
            time.sleep(max(end_s - time.time(), 0))
            if not self.is_on:
                return
            trial = self.trial
            holds = trial and trial.node == node and trial.began_s <= began_s + hop_starts * self._sweep_s
            if trial and holds and not trial.held_s:
                trial.held_s = time.time()
            self._nodes[node].stdin.write(with_owner if holds else without)
            self._nodes[node].stdin.flush()


def start(cleanup: ExitStack, command: list[object], home: Path, **pipes: int) -> subprocess.Popen[str]:
    process = subprocess.Popen(list(map(str, command)), env=environment(home), text=True, **pipes)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    return process


def run_trials(air: Air, radio: subprocess.Popen[str], nodes: int, sweep_s: float) -> Iterator[Trial | None]:
    """A trial for each return of the owner, and None each time that the radio leaves with no owner in any sweep."""
    said: queue.Queue[tuple[float, str]] = queue.Queue()
    threading.Thread(target=lambda: [said.put((time.time(), line)) for line in radio.stdout], daemon=True).start()
    rng = np.random.default_rng(0)
    for number in count():
        said.get(timeout=PATIENCE_S)  # "using": its lines alternate
        time.sleep(rng.uniform(0, sweep_s))
        air.trial = trial = Trial(number % nodes, time.time())
        noticed_s, _ = said.get(timeout=PATIENCE_S)
        air.trial = None
        yield replace(trial, noticed_s=noticed_s) if trial.held_s and trial.held_s <= noticed_s else None


def measure(trials: int, nodes: int, sweep_s: float) -> tuple[list[Trial], int]:
    """The trials, and how often the radio left without cause."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        home = Path(scratch)
        center = RunningCenter(home)
        cleanup.callback(center.http.close)
        cleanup.callback(center.kill)
        cleanup.push(lambda failure, *_: failure and print(center.log(), file=sys.stderr))
        center.start()
        commands = [[BANDWATCH, "node", center.enroll(f"n{node}"), "--source", "-"] for node in range(nodes)]
        processes = [start(cleanup, one, home, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) for one in commands]
        air = Air(processes, sweep_s)
        air.start()
        cleanup.callback(air.join, PATIENCE_S)
        cleanup.callback(setattr, air, "is_on", False)
        while not all(
            (center.metric("bandwatch_reports_total", node=f"n{n}") or 0) > WARM_UP_SWEEPS for n in range(nodes)
        ):
            assert all(process.poll() is None for process in processes), "a node has ended"
            time.sleep(1)
        channel = f"{CHANNEL.start_hz}:{CHANNEL.stop_hz}"
        command = [sys.executable, RADIO, center.enroll("radio", listener=True), channel]
        done, needless = [], 0
        for trial in run_trials(air, start(cleanup, command, home, stdout=subprocess.PIPE), nodes, sweep_s):
            done += [trial] if trial else []
            needless += not trial
            if len(done) == trials:
                break
        return done, needless


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--nodes", type=int, default=3)
    parser.add_argument("--sweep-time", type=float, default=0.25, metavar="SECONDS")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it, too, ends the processes
    trials, needless = measure(options.trials, options.nodes, options.sweep_time)
    print(f"{len(trials)} returns, {options.nodes} nodes, a sweep of {GRID.bins:,} bins in {options.sweep_time} s")
    print(f"{'ms to the notice, from':28}  median  99th percentile  worst")
    for label, waits_s, goal in (
        (
            "the end of the first sweep",
            [one.noticed_s - one.held_s for one in trials],
            f"  (goal {GOAL_MS} at the 99th)",
        ),
        ("the owner's first sample", [one.noticed_s - one.began_s for one in trials], ""),
    ):
        median_ms, high_ms, worst_ms = 1e3 * np.percentile(waits_s, [50, 99, 100])
        print(f"{label:28}  {median_ms:6.1f}  {high_ms:15.1f}  {worst_ms:5.0f}{goal}")
    print(f"The radio left {needless} times without cause. Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
