"""What one node gains from its zone's model, scored on simulated truth that training never sees.

Seven flawed receivers hear 24 faint switching transmitters, with 4 dB of shadowing and 2 dB of fading. Four more are
heard by the first node alone. After training, eight appear on new frequencies, and each node is scored on later sweeps.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from threadpoolctl import threadpool_limits

from bandwatch import Detector
from bandwatch.detect.model import Model
from bandwatch_fusion.learning.results import Job
from bandwatch_fusion.learning.training import train
from tests.learning import zones

NODES = 7
KINDS = ["known"] * 24 + ["alone"] * 4 + ["new"] * 8
WARM_UP_SWEEPS = 20
EDGE_BINS = 4  # a mark this near a transmission is a blurred edge, and no false alarm


def make_zone(seed, later_s):
    rng = np.random.default_rng(seed)
    options = {"known": {}, "alone": {"heard_by": ("node0",)}, "new": {"from_s": later_s}}
    places = zones.scattered(rng, len(KINDS))
    transmitters = [zones.faint_transmitter(rng, *at, **options[kind]) for at, kind in zip(places, KINDS, strict=True)]
    return zones.receivers(transmitters, NODES, seed)


def errors(receiver, detector, sweeps, levelled=False):
    """A transmission is missed when under half of its bins are marked."""
    counts, grid, floor_finder = Counter(), receiver.grid, Detector()
    channels = [grid.touching(one.start_hz, one.stop_hz) for one in receiver.scene.transmitters]
    for index, sweep in enumerate(sweeps):
        if levelled:
            sweep = replace(sweep, power_db=sweep.power_db - floor_finder.detect(sweep).floor_db)
        marked = detector.detect(sweep).occupied
        if index < WARM_UP_SWEEPS:
            continue
        truth = np.zeros(grid.bins, bool)
        for at in np.flatnonzero(np.isfinite(receiver.snr_db(sweep.time_s))):
            truth[channels[at]] = True
            counts.update({KINDS[at]: 1, f"missed {KINDS[at]}": int(marked[channels[at]].mean() < 0.5)})
        near = maximum_filter1d(truth, 2 * EDGE_BINS + 1)
        near[receiver.spur_bins] = True
        counts.update(clear=int((~near).sum()), false=int(marked[~near].sum()))
        counts.update(bins=grid.bins, wrong=int((marked != truth).sum()))
    return counts


def run_seed(seed, rounds, scored):
    later_s = rounds + 1000.0
    receivers = make_zone(seed, later_s)
    models = {}
    for method in "auto", "nn-em":
        job = Job(method, "v1", zones.sample_of(receivers, rounds, method))
        start_s = time.process_time()
        result = train(job)
        print(f"seed {seed}, {method}: {result.outcome} in {time.process_time() - start_s:.1f} s: {result.reason}")
        models[method] = Model.from_bytes(result.model) if result.model else None
    totals = {name: Counter() for name in ("untrained", "auto", "one frame", "one frame, levelled", "nn-em")}
    for receiver in receivers:
        sweeps = list(receiver.sweeps(WARM_UP_SWEEPS + scored, later_s))
        totals["untrained"].update(errors(receiver, Detector("auto"), sweeps))
        totals["one frame"].update(errors(receiver, Detector("nn-em"), sweeps))
        totals["one frame, levelled"].update(errors(receiver, Detector("nn-em"), sweeps, levelled=True))
        for method, model in models.items():
            totals[method].update(errors(receiver, Detector(method, model=model), sweeps))
    return totals


def report(title, totals):
    def row(label, name, baseline, part, whole, goal, holds):
        before, after = (totals[key][part] / totals[key][whole] for key in (baseline, name))
        verdict = "holds" if holds(before, after) else "FALLS SHORT"
        print(f"  {label:42} {before:7.2%} -> {after:6.2%}  x{after / before:4.2f}  (goal {goal}: {verdict})")

    print(title)
    auto = "auto", "untrained"
    row("auto, missed on known channels", *auto, "missed known", "known", "x0.67", lambda a, b: b <= a * 2 / 3)
    row("auto, false", *auto, "false", "clear", "0.2%", lambda a, b: b <= 0.002)
    row("auto, missed on new frequencies", *auto, "missed new", "new", "+5 points", lambda a, b: b <= a + 0.05)
    row("auto, missed of what one node alone hears", *auto, "missed alone", "alone", "no more", lambda a, b: b <= a)
    for baseline in "one frame", "one frame, levelled":
        row(f"nn-em, wrong bins; {baseline}", "nn-em", baseline, "wrong", "bins", "x0.5", lambda a, b: b <= a / 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--rounds", type=int, default=180, help="in the training's sample")
    parser.add_argument("--sweeps", type=int, default=150, help="scored at each node")
    options = parser.parse_args()
    overall = {}
    with threadpool_limits(1):
        for seed in options.seeds:
            totals = run_seed(seed, options.rounds, options.sweeps)
            report(f"Seed {seed}", totals)
            overall = {name: counts + overall.get(name, Counter()) for name, counts in totals.items()}
    report("All seeds", overall)


if __name__ == "__main__":
    main()
