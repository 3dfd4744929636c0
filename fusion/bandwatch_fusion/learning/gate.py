"""The gate: a candidate must do better on rounds that came after its training, and still hear what is new."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from bandwatch.detect.chain import occupancy
from bandwatch.detect.channels import Channels, ChannelWatch
from bandwatch.detect.method import Estimate
from bandwatch.detect.paper.methods import Neural
from bandwatch.detect.paper.network import Network
from bandwatch.spectrum import Floats, Mask, Sweep
from bandwatch_fusion.learning.injection import injected_heights
from bandwatch_fusion.learning.labels import Labels
from bandwatch_fusion.learning.results import Scores

Learned = Channels | Network | None

INJECT_EVERY_ROUNDS = 3
MOST_ADDED_FALSE = 0.002  # for `auto`, which aims lower: 15 rounds measure this only to about a third
MOST_NETWORK_FALSE = 0.01  # the paper's methods promise 99%
MOST_ADDED_DEAFNESS = 0.02
MOST_NETWORK_DEAFNESS = 0.1  # the one-frame network is no measure: on a real floor it may mark everything
TOLERANCE = 1.03  # newer channels that do as well replace older ones, or none would ever fade


class _Trial:
    """One model on one node, which counts its errors. The node's floor is in the evidence, and is not found again."""

    def __init__(self, method: str, learned: Learned, counts: Counter[str]) -> None:
        self._stage = ChannelWatch() if method == "auto" else Neural()
        self._learned, self._counts = learned, counts

    def count(self, sweep: Sweep, untrained: Estimate, marked_in: Mapping[str, Mask]) -> None:
        is_plain = self._learned is None and isinstance(self._stage, ChannelWatch)
        estimate = untrained if is_plain else self._stage.refine(sweep, untrained, self._learned)  # type: ignore[arg-type]
        for name, bins in marked_in.items():
            self._counts.update(
                {name: int(bins.sum()), f"marked {name}": int((estimate.probability[bins] > 0.5).sum())}
            )


def score_models(method: str, labels: Labels, rounds: range, models: Mapping[str, Learned]) -> dict[str, Scores]:
    sample, rng = labels.sample, np.random.default_rng(0)
    counts: dict[str, Counter[str]] = {name: Counter() for name in models}
    nodes = range(sample.evidence.shape[1])
    trials = [[_Trial(method, learned, counts[name]) for name, learned in models.items()] for _ in nodes]

    def show(at: int, node: int, evidence: Floats, **marked_in: Mask) -> None:
        spread_db = float(sample.spread_db[at, node])
        sweep = Sweep(at, sample.grid, sample.floor_db[node] + evidence * spread_db)
        probability = occupancy(evidence * spread_db, spread_db) if method == "auto" else np.zeros(len(evidence))
        untrained = Estimate(probability, sample.floor_db[node], spread_db)
        for trial in trials[node]:
            trial.count(sweep, untrained, marked_in)

    for at in rounds:
        is_signal, is_noise, is_clear = labels.of_bins(at)
        for node in np.flatnonzero(np.isfinite(sample.spread_db[at])).tolist():
            evidence = sample.evidence[at, node]
            show(at, node, evidence, signal=is_signal[node], noise=is_noise[node], clear=is_clear[node])
            if at % INJECT_EVERY_ROUNDS == 0:
                heights = injected_heights(labels.is_unused & is_clear[node], rng)
                show(at, node, evidence + heights, new=heights > 0)
    return {name: _shares(count) for name, count in counts.items()}


def _shares(counts: Counter[str]) -> Scores:
    missed = counts["signal"] - counts["marked signal"]
    return Scores(
        missed=missed / max(counts["signal"], 1),
        false=counts["marked clear"] / max(counts["clear"], 1),
        wrong=(missed + counts["marked noise"]) / max(counts["signal"] + counts["noise"], 1),
        missed_new=(counts["new"] - counts["marked new"]) / max(counts["new"], 1),
    )


def objection(method: str, scores: Mapping[str, Scores]) -> str | None:
    """Why the candidate must not be promoted, if there is a reason."""
    candidate, untrained, incumbent = scores["candidate"], scores["untrained"], scores.get("incumbent")
    most_deafness, most_false = MOST_NETWORK_DEAFNESS, MOST_NETWORK_FALSE
    if method == "auto":
        most_deafness, most_false = untrained.missed_new + MOST_ADDED_DEAFNESS, untrained.false + MOST_ADDED_FALSE
    if candidate.missed_new > most_deafness:
        return f"deaf: it misses {candidate.missed_new:.0%} of new signals"
    if candidate.false > most_false:
        return f"too many false alarms: {candidate.false:.2%} of empty bins"
    if not incumbent:
        return None if candidate.wrong < untrained.wrong else "no better than the untrained detector"
    allowed = max(incumbent.wrong, min(incumbent.wrong * TOLERANCE, untrained.wrong))
    return None if candidate.wrong <= allowed else "worse than the model in use"


def has_turned_harmful(scores: Mapping[str, Scores]) -> bool:
    """Whether the zone has changed so much that its nodes would now do better with no model than with theirs."""
    return "incumbent" in scores and scores["incumbent"].wrong > scores["untrained"].wrong + MOST_ADDED_FALSE
