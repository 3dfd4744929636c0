"""The faintest signal that each rule finds, against the number of nodes.

    python -m benchmarks.fusion_rules [--plot docs/images/sensitivity.png]

Simulated dongles, each with its own flaws and the default detector, all hear twelve transmitters equally well. Those
are 20 bins wide and on half of the time. Sensitivity is the SNR at which a rule finds nine transmissions in ten.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bandwatch import Decision, Detector, Grid
from bandwatch.simulate import Receiver, Scene, Transmitter
from bandwatch.wire import as_reported
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.zone import Zone

GRID = Grid.regular(470e6, 10e3, 2048, hop_bins=128)
RULES = ("auto", "or", "2-of-n", "majority", "and")
NODES = (1, 2, 3, 5, 9, 15)
LEVELS_DB = np.arange(-15.0, -3.0)
SWEEPS, WARM_UP_SWEEPS = 60, 30
FOUND = 0.9
GUARD_BINS = 5  # beside a transmission, a bin called occupied is no false alarm


def scene_at(snr_db: float) -> Scene:
    starts = 40 + 165 * np.arange(12) + np.random.default_rng(0).integers(0, 80, 12)
    return Scene([Transmitter(GRID.low_hz[at], GRID.low_hz[at + 20], snr_db, duty=0.5) for at in starts], seed=1)


def score(scene: Scene, decisions: list[Decision]) -> tuple[float, float]:
    """The share of transmissions with half of their bins occupied, and the share of clear bins that are."""
    found, false = [], []
    for decision in decisions[WARM_UP_SWEEPS:]:
        truth = scene.truth(GRID, decision.time_s)
        found += [decision.occupied[start:stop].mean() >= 0.5 for start, stop in zip(*GRID.runs(truth), strict=True)]
        false.append(decision.occupied[np.convolve(truth, np.ones(2 * GUARD_BINS + 1), "same") == 0].mean())
    return float(np.mean(found)), float(np.mean(false))


def scores_at(snr_db: float) -> list[list[tuple[float, float]]]:
    """For each rule and each number of nodes."""
    scene = scene_at(snr_db)
    receivers = [Receiver(scene, GRID, f"n{node}") for node in range(max(NODES))]
    heard = [(one.name, list(map(as_reported, map(Detector().detect, one.sweeps(SWEEPS))))) for one in receivers]
    return [
        [score(scene, [one.decision for one in fuse_decisions(dict(heard[:nodes]), Zone(rule))]) for nodes in NODES]
        for rule in RULES
    ]


def sensitivity_db(found: np.ndarray) -> float:
    """From which level up enough is found, between the two levels around it. NaN outside the levels tried."""
    last = max(np.flatnonzero(found < FOUND), default=len(found) - 1)
    return np.interp(FOUND, found[last : last + 2], LEVELS_DB[last : last + 2]) if last < len(found) - 1 else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save the plot")
    options = parser.parse_args()
    found, false = np.array([scores_at(snr_db) for snr_db in LEVELS_DB]).transpose(3, 1, 2, 0)
    levels_db = np.apply_along_axis(sensitivity_db, 2, found)
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    print(
        f"SNR in dB for {FOUND:.0%} found\n{'nodes':9}",
        *(f"{nodes:6}" for nodes in NODES),
        " false, at worst (goal 0.2%)",
    )
    for rule, by_nodes_db, rule_false in zip(RULES, levels_db, false.mean(axis=2), strict=True):
        print(f"{rule:9}", *(f"{level_db:6.1f}" for level_db in by_nodes_db), f" {rule_false.max():.3%}")
        axes.plot(NODES, by_nodes_db, marker="o", label=f"{rule} (false: up to {rule_false.max():.2%} of bins)")
    axes.set(xscale="log", xlabel="Nodes", ylabel=f"SNR for {FOUND:.0%} found, in dB (lower is better)")
    axes.set_title("Sensitivity to a signal of 20 bins that all nodes hear")
    axes.set_xticks(NODES, map(str, NODES))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    if options.plot:
        figure.savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
