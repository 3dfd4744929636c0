"""The training process: a job comes in on stdin, and its result leaves on stdout."""

import sys

import msgspec

from bandwatch.detect.channels import Channels
from bandwatch.detect.model import Model
from bandwatch.errors import BandwatchError
from bandwatch_fusion.learning.channels import train_channels
from bandwatch_fusion.learning.copies import find_copies
from bandwatch_fusion.learning.gate import Learned, has_turned_harmful, objection, score_models
from bandwatch_fusion.learning.labels import Labels
from bandwatch_fusion.learning.network import train_network
from bandwatch_fusion.learning.results import Job, Result
from bandwatch_fusion.learning.sample import FEWEST_ROUNDS, PackedSample, Sample

GATE_SHARE = 1 / 3
ENOUGH_ROUNDS = FEWEST_ROUNDS * 2 // 3  # for a sample that has lost some of its nodes or sweeps


def train(job: Job) -> Result:
    """Train on a sample's earlier rounds, and gate on the rest."""
    models: dict[str, Learned] = {"untrained": None}
    if job.incumbent:
        models["incumbent"] = Model.from_bytes(job.incumbent).learned
    try:
        labels = _label(job.sample)
        rounds = len(labels.sample)
        split = rounds - round(rounds * GATE_SHARE)
        learned = _candidate(job, labels.sample[:split], models.get("incumbent"))
    except BandwatchError as error:
        return Result("rejected", str(error))
    scores = score_models(job.method, labels, range(split, rounds), models | {"candidate": learned})
    if reason := objection(job.method, scores):
        withdraws = has_turned_harmful(scores)
        remark = "; the model in use now does harm, and is withdrawn" if withdraws else ""
        return Result("rejected", reason + remark, scores, withdraws=withdraws)
    what = f"{len(learned.start_hz)} channels" if isinstance(learned, Channels) else "a network"
    origin = "proposed" if job.proposal else f"from {split} rounds"
    return Result("promoted", f"{what}, {origin}", scores, Model(job.method, job.version, vars(learned)).to_bytes())


def _label(packed: PackedSample) -> Labels:
    """Without the sweeps and the nodes that would mislead."""
    if len(packed.rounds) < ENOUGH_ROUNDS:
        raise BandwatchError(f"only {len(packed.rounds)} rounds come from nodes that are still trusted")
    sample = Sample.unpack(packed)
    sample = sample.without(find_copies(sample.evidence))
    if len(sample) < ENOUGH_ROUNDS:
        raise BandwatchError("the nodes repeat the same sweeps, so none can confirm another")
    labels = Labels.of(sample)
    return Labels.of(sample.only(~labels.is_outsider)) if 0 < labels.is_outsider.mean() < 0.5 else labels


def _candidate(job: Job, sample: Sample, incumbent: Learned) -> Learned:
    if job.proposal:
        return Model.from_bytes(job.proposal).learned
    if job.method == "auto":
        return train_channels(Labels.of(sample), incumbent if isinstance(incumbent, Channels) else None)
    return train_network(Labels.of(sample))


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.msgpack.encode(train(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job))))
