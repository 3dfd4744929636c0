"""The CPU time that a zone takes for each report, by its nodes and bins, with the default rule.

python -m benchmarks.combining [--rounds 60] [--largest-bins 1048576]
"""

import argparse
import time
from dataclasses import replace

import numpy as np

from bandwatch import Grid
from bandwatch.simulate import Receiver, Scene, default_scene
from bandwatch.wire import as_reported
from bandwatch_fusion.combine.zone import Zone
from benchmarks.ideal_node import decide

GOAL_MS = 0.3  # for a report of 2,048 bins: a third of a core at 1,000 reports a second
BINS, BIN_HZ, START_HZ = 2048, 10e3, 87.5e6
RECEIVERS, SWEEPS = 10, 8  # a larger zone, and a longer run, repeat these


def report_ms(zones: int, nodes: int, bins: int, rounds: int) -> float:
    """Zones take turns, as in a center, so that none stays in the processor's cache."""
    grid = Grid.regular(START_HZ, BIN_HZ, bins, hop_bins=128)
    scene = default_scene([(START_HZ, START_HZ + BINS * BIN_HZ)], seed=5)
    tiles = [
        replace(transmitter, start_hz=transmitter.start_hz + shift_hz, stop_hz=transmitter.stop_hz + shift_hz)
        for shift_hz in np.arange(0, bins, BINS) * BIN_HZ
        for transmitter in scene.transmitters
    ]
    scene = Scene(tiles, scene.seed, scene.shadowing_db, scene.fading_db)
    receivers = [Receiver(scene, grid, f"r{n}") for n in range(min(nodes, RECEIVERS))]
    heard = [[as_reported(decide(receiver, t)) for t in range(min(SWEEPS, rounds))] for receiver in receivers]
    fleet, spent_s = [Zone() for _ in range(zones)], 0.0
    for time_s in range(rounds):
        for zone in fleet:
            usual = (heard[node % RECEIVERS][time_s % SWEEPS] for node in range(nodes))
            decisions = [replace(decision, sweep=replace(decision.sweep, time_s=time_s)) for decision in usual]
            began_s = time.process_time()
            for node in range(nodes):
                zone.expect(str(node), time_s)
            for node, decision in enumerate(decisions):
                zone.add(str(node), decision, time_s)
            spent_s += time.process_time() - began_s
    return 1e3 * spent_s / (rounds * zones * nodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--largest-bins", type=int, default=1 << 20)
    options = parser.parse_args()
    print(f"zones  nodes       bins  ms a report  ms for 2,048 bins (goal {GOAL_MS})")
    for zones, nodes, bins in (20, 10, BINS), (1, 100, BINS), (1, 10, 10 * BINS), (1, 3, options.largest_bins):
        spent_ms = report_ms(zones, nodes, bins, options.rounds if bins <= 10 * BINS else 4)
        print(f"{zones:5}  {nodes:5}  {bins:9,}  {spent_ms:11.2f}  {spent_ms * BINS / bins:.3f}")


if __name__ == "__main__":
    main()
