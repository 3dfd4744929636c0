"""What passes between the center and its training process."""

from typing import Literal

import msgspec

from bandwatch_fusion.learning.sample import PackedSample

Outcome = Literal["promoted", "rejected", "failed"]


class Job(msgspec.Struct, frozen=True):
    method: str
    version: str  # for the candidate
    sample: PackedSample
    incumbent: bytes | None = None  # the model in use
    proposal: bytes | None = None  # a model to gate, in place of training one


class Scores(msgspec.Struct, frozen=True):
    """One node's errors on the gate's rounds, by the zone's labels, as shares of bins."""

    missed: float
    false: float
    wrong: float  # both kinds, of all labelled bins
    missed_new: float  # of signals injected at unused frequencies


class Result(msgspec.Struct, frozen=True):
    outcome: Outcome
    reason: str
    scores: dict[str, Scores] = {}  # of `candidate`, `incumbent` and `untrained`
    model: bytes = b""
    withdraws: bool = False  # the incumbent has turned harmful, and nothing replaces it
