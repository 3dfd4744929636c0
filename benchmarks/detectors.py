"""CPU time of `kmeans` and `auto` against the paper's steps as plain library calls, and against the number of bins."""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from bandwatch import Detector, Grid
from bandwatch.simulate import Receiver, default_scene
from bandwatch.simulate.frames import FLOOR_DB, paper_frame
from benchmarks import plain_kmeans
from benchmarks.measuring import verdict

GOALS = {"kmeans": 5, "auto": 2}
REPEATS = 5
WARM_UP_SWEEPS = 3


def cpu_ms(decide, sweeps):
    start_s = time.process_time()
    for sweep in sweeps:
        decide(sweep)
    return (time.process_time() - start_s) / len(sweeps) * 1e3


def plain(sweep):
    return plain_kmeans.detect(sweep.power_db.astype(float), FLOOR_DB + 1.3)


def against_peer(label, sweeps):
    """The contenders take turns, so that a busy spell of the machine falls on all of them."""
    contenders = {"plain": plain} | {method: Detector(method).detect for method in GOALS}
    turns = [[cpu_ms(decide, sweeps) for decide in contenders.values()] for _ in range(REPEATS)]
    plain_ms, *ours_ms = np.median(turns, axis=0)
    print(f"{label}: plain PyWavelets and scikit-learn take {plain_ms:.3f} ms")
    for (method, goal), ms in zip(GOALS.items(), ours_ms, strict=True):
        print(f"  {method:7} {ms:.3f} ms  {plain_ms / ms:4.1f}x  (goal {goal}x: {verdict(plain_ms / ms >= goal)})")


def against_bins(most_bins):
    print("Microseconds for each 1,024 bins, on a flawed receiver")
    print(f"{'bins':>11}", *(f"{method:>8}" for method in GOALS))
    bins = 1024
    while bins <= most_bins:
        grid = Grid.regular(430e6, 2e3, bins, hop_bins=256)
        receiver = Receiver(default_scene([(grid.start_hz, grid.stop_hz)]), grid)
        sweeps = list(receiver.sweeps(WARM_UP_SWEEPS + max(3, 200_000 // bins)))
        times_us = []
        for method in GOALS:
            detector = Detector(method)
            cpu_ms(detector.detect, sweeps[:WARM_UP_SWEEPS])
            times_us.append(cpu_ms(detector.detect, sweeps[WARM_UP_SWEEPS:]) * 1e3 * 1024 / bins)
        print(f"{bins:11,}", *(f"{us:8.0f}" for us in times_us))
        bins *= 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--most-bins", type=int, default=1_024_000)
    options = parser.parse_args()
    rng = np.random.default_rng(9)
    with threadpool_limits(1):  # idle threads would count against the peer
        for label, transmissions in ("The paper's frames", None), ("Frames with 2 transmissions", 2):
            frames = [paper_frame(rng, rng.uniform(0, 20), at, transmissions)[0] for at in range(options.frames)]
            against_peer(label, frames)
        against_bins(options.most_bins)


if __name__ == "__main__":
    main()
