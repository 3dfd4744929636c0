"""The values of fusion: a round goes into a rule, and a verdict comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.spectrum import Decision, Floats, Grid, Mask, Status

WINDOW_BINS = 16  # a power of two, about as wide as the signals that are too faint for one node

TrustState = Literal["unproven", "trusted", "deaf", "phantom"]


class Trust(NamedTuple):
    """How far a node is believed, and why."""

    weight: float  # 1 until there is evidence against the node
    state: TrustState
    reason: str


@dataclass(frozen=True, eq=False)
class Round:
    """The latest word of each live node, on one grid. Matrices have a row for each node and a column for each bin."""

    time_s: float
    grid: Grid
    nodes: tuple[str, ...]
    decisions: tuple[Decision, ...]  # each on its node's own grid
    is_new: Mask  # for each node: False where its word is held over from an earlier round
    spread_db: Floats  # for each node
    status: NDArray[np.uint8]
    confidence: Floats  # of the node's own band over the bin, else 0
    evidence: Floats  # height above the node's floor in its own noise spreads; 0 where it does not know the bin
    excess_db: Floats  # the same height in dB; NaN where the node has no level
    floor_db: Floats  # NaN where the node has none

    @cached_property
    def known(self) -> Mask:
        return self.status <= Status.OCCUPIED.value

    @cached_property
    def occupied(self) -> Mask:
        return self.status == Status.OCCUPIED.value

    @cached_property
    def windows(self) -> Floats:
        """The evidence outside each node's own bands, summed over WINDOW_BINS around each bin: variance 1 if white."""
        nodes, bins = self.evidence.shape
        sums = np.zeros((nodes, bins + WINDOW_BINS - 1), np.float32)
        np.multiply(self.evidence, ~self.occupied, out=sums[:, WINDOW_BINS // 2 : WINDOW_BINS // 2 + bins])
        for step in 2 ** np.arange(WINDOW_BINS.bit_length() - 1):
            sums = sums[:, step:] + sums[:, :-step]
        return sums * WINDOW_BINS**-0.5

    @cached_property
    def roughness(self) -> Floats:
        """For each node, the true variance of its windows in noise. Signals only add power, so the dips show it."""
        dips = np.minimum(self.windows, 0)
        return np.maximum(np.einsum("nb,nb->n", dips, dips) / (dips < 0).sum(axis=1, dtype=np.float32).clip(1), 1)

    def only(self, rows: Mask) -> "Round":
        """The same round with some of its nodes."""
        if rows.all():
            return self
        nodes, decisions = tuple(compress(self.nodes, rows)), tuple(compress(self.decisions, rows))
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, nodes=nodes, decisions=decisions, **arrays)


class Verdict(NamedTuple):
    """A zone's answer, with what it was made from."""

    decision: Decision
    round: Round
    trust: Mapping[str, Trust]
    expires_s: float  # from then on part of it is stale

    def trusted(self) -> Round:
        """The trusted nodes' new sweeps: evidence that no earlier round has held."""
        is_trusted = np.array([self.trust[node].weight == 1 for node in self.round.nodes], bool)
        return self.round.only(self.round.is_new & is_trusted)
