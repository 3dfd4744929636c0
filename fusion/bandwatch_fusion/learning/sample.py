"""A bounded sample of a zone's recent evidence. It holds no verdicts, so a model never teaches itself."""

from collections import Counter, deque
from collections.abc import Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from bandwatch.detect.model import KINDS
from bandwatch.spectrum import Floats, Grid, Span
from bandwatch.wire.evidence import compand, expand
from bandwatch_fusion.combine.round import Round

FEWEST_ROUNDS = 45  # 30 to train on and 15 for the gate
MOST_ROUNDS = 180  # more no longer sharpen the channels' edges
FEWEST_NODES = 2  # a node's labels come from the others
MOST_NODES = 9  # more make the labels little surer


class KeptRound(msgspec.Struct, frozen=True, array_like=True):
    nodes: tuple[str, ...]
    spread_db: tuple[float, ...]
    codes: bytes  # the evidence bytes, node by node
    scale: int


class PackedSample(NamedTuple):
    """A sample as it goes to the training process."""

    spans: tuple[Span, ...]
    rounds: tuple[KeptRound, ...]


class Sampler:
    """Takes every round until it has `MOST_ROUNDS`, and from then on one in each `spacing_s`."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.fresh = 0  # rounds taken since the last training
        self._rounds: deque[KeptRound] = deque()
        self._bytes = 0
        self._is_full = False
        self._last_s = 0.0

    def __len__(self) -> int:
        return len(self._rounds)

    def room_for_nodes(self, max_bytes: int) -> int:
        return min(MOST_NODES, max_bytes // (FEWEST_ROUNDS * self.grid.bins))

    def is_due(self, time_s: float, spacing_s: float) -> bool:
        return not self._is_full or abs(time_s - self._last_s) >= spacing_s

    def add(self, round: Round, max_bytes: int) -> None:
        """Keep the evidence of a round of trusted nodes. In a large zone, it is the same few nodes' each time."""
        by_name = sorted(range(len(round.nodes)), key=round.nodes.__getitem__)
        rows = list(islice((row for row in by_name if _shows_noise(round, row)), self.room_for_nodes(max_bytes)))
        if len(rows) < FEWEST_NODES:
            return
        codes, scale = compand(np.where(round.known[rows], round.evidence[rows], np.nan).ravel())
        nodes = tuple(round.nodes[row] for row in rows)
        self._rounds.append(KeptRound(nodes, tuple(round.spread_db[rows].tolist()), codes.tobytes(), scale))
        self.fresh, self._bytes, self._last_s = self.fresh + 1, self._bytes + codes.size, round.time_s
        while len(self._rounds) > MOST_ROUNDS or self._bytes > max_bytes:
            self._bytes -= len(self._rounds.popleft().codes)
            self._is_full = True

    def pack(self, distrusted: Set[str]) -> PackedSample:
        """The sample without the nodes that have lost their trust since, as their older reports are in doubt too."""
        rounds = (_without(kept, distrusted) for kept in self._rounds)
        return PackedSample(self.grid.spans, tuple(kept for kept in rounds if len(kept.nodes) >= FEWEST_NODES))


def _shows_noise(round: Round, row: int) -> bool:
    """Not so for a node that holds its peaks, nor for a method that assumes a flat floor."""
    return round.decisions[row].method in KINDS and bool(round.evidence[row].min() < 0)


def _without(kept: KeptRound, nodes: Set[str]) -> KeptRound:
    if nodes.isdisjoint(kept.nodes):
        return kept
    rows = [row for row, node in enumerate(kept.nodes) if node not in nodes]
    codes = np.frombuffer(kept.codes, np.int8).reshape(len(kept.nodes), -1)[rows].tobytes()
    return KeptRound(tuple(kept.nodes[at] for at in rows), tuple(kept.spread_db[at] for at in rows), codes, kept.scale)


@dataclass(frozen=True, eq=False)
class Sample:
    grid: Grid
    evidence: Floats  # round x node x bin; NaN where the node did not know the bin, or was not there
    spread_db: Floats  # round x node

    @classmethod
    def unpack(cls, packed: PackedSample) -> "Sample":
        """With the nodes that are in most rounds."""
        grid = Grid(packed.spans)
        counts = Counter(node for kept in packed.rounds for node in kept.nodes)
        columns = {node: column for column, (node, _) in enumerate(counts.most_common(MOST_NODES))}
        evidence = np.full((len(packed.rounds), len(columns), grid.bins), np.nan, np.float32)
        spread_db = np.full(evidence.shape[:2], np.nan)
        for at, kept in enumerate(packed.rounds):
            rows = expand(np.frombuffer(kept.codes, np.int8), kept.scale).reshape(-1, grid.bins)
            for node, row, spread in zip(kept.nodes, rows, kept.spread_db, strict=True):
                if node in columns:
                    evidence[at, columns[node]], spread_db[at, columns[node]] = row, spread
        return cls(grid, evidence, spread_db)

    def __getitem__(self, rounds: slice) -> "Sample":
        return replace(self, evidence=self.evidence[rounds], spread_db=self.spread_db[rounds])
