"""The training process: a job comes in on stdin, and its result leaves on stdout."""

import sys

import msgspec

from bandwatch.detect.channels import Channels
from bandwatch.detect.model import Model
from bandwatch.errors import BandwatchError
from bandwatch_fusion.learning.channels import train_channels
from bandwatch_fusion.learning.gate import Learned, has_turned_harmful, objection, score_models
from bandwatch_fusion.learning.labels import Labels
from bandwatch_fusion.learning.network import train_network
from bandwatch_fusion.learning.results import Job, Result
from bandwatch_fusion.learning.sample import FEWEST_ROUNDS, Sample

GATE_SHARE = 1 / 3


def train(job: Job) -> Result:
    """Train on a sample's earlier rounds, and gate on the rest."""
    if (rounds := len(job.sample.rounds)) < FEWEST_ROUNDS:
        return Result("rejected", f"only {rounds} rounds come from nodes that are still trusted")
    labels = Labels.of(Sample.unpack(job.sample))
    if 0 < labels.is_outsider.mean() < 0.5:
        labels = Labels.of(labels.sample.only(~labels.is_outsider))
    split = rounds - round(rounds * GATE_SHARE)
    models: dict[str, Learned] = {"untrained": None}
    if job.incumbent:
        models["incumbent"] = Model.from_bytes(job.incumbent).learned
    try:
        learned = _candidate(job, labels.sample[:split], models.get("incumbent"))
    except BandwatchError as error:
        return Result("rejected", str(error))
    candidate = Model(job.method, job.version, vars(learned))
    scores = score_models(job.method, labels, range(split, rounds), models | {"candidate": learned})
    if reason := objection(job.method, scores):
        withdraws = has_turned_harmful(scores)
        remark = "; the model in use now does harm, and is withdrawn" if withdraws else ""
        return Result("rejected", reason + remark, scores, withdraws=withdraws)
    what = f"{len(learned.start_hz)} channels" if isinstance(learned, Channels) else "a network"
    origin = "proposed" if job.proposal else f"from {split} rounds"
    return Result("promoted", f"{what}, {origin}", scores, candidate.to_bytes())


def _candidate(job: Job, sample: Sample, incumbent: Learned) -> Learned:
    if job.proposal:
        return Model.from_bytes(job.proposal).learned
    if job.method == "auto":
        return train_channels(Labels.of(sample), incumbent if isinstance(incumbent, Channels) else None)
    return train_network(Labels.of(sample))


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.msgpack.encode(train(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job))))
