"""What one node gains from its zone's model, scored on simulated truth that training never sees.

Seven flawed receivers hear 24 faint switching transmitters, with 4 dB of shadowing and 2 dB of fading. Four more are
heard by the first node alone. After training, eight appear on new frequencies, and each node is scored on later sweeps.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from threadpoolctl import threadpool_limits

from bandwatch import Detector
from bandwatch.detect.model import Model
from bandwatch_fusion.learning.results import Job
from bandwatch_fusion.learning.training import train
from benchmarks.measuring import verdict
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
    """Each node's counts, by contender."""
    later_s = rounds + 1000.0
    receivers = make_zone(seed, later_s)
    models = {}
    for method in "auto", "nn-em":
        result = train(Job(method, "v1", zones.sample_of(receivers, rounds, method)))
        print(f"seed {seed}, {method}: {result.outcome}: {result.reason}", flush=True)
        models[method] = Model.from_bytes(result.model) if result.model else None
    nodes = []
    for receiver in receivers:
        sweeps = list(receiver.sweeps(WARM_UP_SWEEPS + scored, later_s))
        nodes.append(
            {
                "untrained": errors(receiver, Detector("auto"), sweeps),
                "one frame": errors(receiver, Detector("nn-em"), sweeps),
                "levelled": errors(receiver, Detector("nn-em"), sweeps, levelled=True),
                **{method: errors(receiver, Detector(method, model=model), sweeps) for method, model in models.items()},
            }
        )
    return nodes


class Row(NamedTuple):
    label: str
    contenders: tuple[str, str]  # before and after
    part: str
    whole: str
    goal: str = ""
    holds: Callable[[float, float], bool] | None = None

    def shares(self, nodes):
        totals = (sum((node[name] for node in nodes), Counter()) for name in self.contenders)
        return [total[self.part] / total[self.whole] for total in totals]


AUTO = "untrained", "auto"
ROWS = [
    Row("auto, missed on known channels", AUTO, "missed known", "known", "x0.67", lambda a, b: b <= a * 2 / 3),
    Row("auto, false", AUTO, "false", "clear", "0.2%", lambda a, b: b <= 0.002),
    Row("auto, missed on new frequencies", AUTO, "missed new", "new", "+5 points", lambda a, b: b <= a + 0.05),
    Row("auto, missed of what one node alone hears", AUTO, "missed alone", "alone", "no more", lambda a, b: b <= a),
    Row("nn-em, wrong bins", ("one frame", "nn-em"), "wrong", "bins", "x0.5", lambda a, b: b <= a / 2),
    Row("  had the one frame been given auto's floor", ("levelled", "nn-em"), "wrong", "bins"),
]


def report(by_seed):
    """Says whether every goal holds over all seeds together."""
    nodes, all_hold = [node for zone in by_seed for node in zone], True
    print(f"\n{'':43} {'before':>7} {'after':>7}  ratio  after, in each seed")
    for row in ROWS:
        before, after = row.shares(nodes)
        each = [row.shares(zone) for zone in by_seed]
        line = f"{row.label:43} {before:7.2%} {after:7.2%}  x{after / before:4.2f} "
        line += "".join(f"{share:7.2%}" for _, share in each)
        if row.holds:
            all_hold &= (holds := row.holds(before, after))
            seeds = f"{sum(row.holds(*shares) for shares in each)} of {len(each)} seeds"
            line += f"  goal {row.goal}: {verdict(holds)}, in {seeds}"
        print(line)
    for before, after in AUTO, ("one frame", "nn-em"):
        worst = max(node[after]["wrong"] / node[before]["wrong"] for node in nodes)
        print(f"{after}, wrong bins at the node that gains least: x{worst:.2f}")
    return all_hold


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[301, 302, 303, 304, 305])
    parser.add_argument("--rounds", type=int, default=180, help="in the training's sample")
    parser.add_argument("--sweeps", type=int, default=150, help="scored at each node")
    options = parser.parse_args()
    with threadpool_limits(1):
        sys.exit(not report([run_seed(seed, options.rounds, options.sweeps) for seed in options.seeds]))


if __name__ == "__main__":
    main()
