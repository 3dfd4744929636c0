"""A bounded sample of a zone's recent evidence. It holds no verdicts, so a model never teaches itself."""

from collections import Counter, deque
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from bandwatch.detect.model import KINDS
from bandwatch.detect.robust import quantile
from bandwatch.spectrum import Floats, Grid, Mask, Span
from bandwatch.wire.evidence import compand, expand
from bandwatch_fusion.combine.round import Round, Trust, Verdict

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
    floors: dict[str, bytes]  # in the latest round, as float16


def witnesses(verdict: Verdict, method: str, has_model: bool) -> Round:
    """The new sweeps of trusted nodes or, until a zone has its first network, of all.

    Trust follows a node's verdicts. A one-frame network makes those poor on a real receiver, though its evidence is
    sound, and a network learns nothing from signals that faulty nodes make up.
    """
    return verdict.trusted() if method == "auto" or has_model else verdict.round.only(verdict.round.is_new)


def still_believed(trust: Mapping[str, Trust], method: str) -> set[str]:
    """A node that has been revoked or has lost its trust casts doubt on its older reports too."""
    return {node for node, its in trust.items() if its.weight or method != "auto"}


class Sampler:
    """Takes every round until it has `MOST_ROUNDS`, and from then on one in each `spacing_s`."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.fresh = 0  # rounds taken since the last training
        self._rounds: deque[KeptRound] = deque()
        self._floors: dict[str, bytes] = {}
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
        """Keep the evidence of a round of witnesses. In a large zone, it is the same few nodes' each time."""
        by_name = sorted(range(len(round.nodes)), key=round.nodes.__getitem__)
        rows = list(islice((row for row in by_name if _shows_noise(round, row)), self.room_for_nodes(max_bytes)))
        if len(rows) < FEWEST_NODES:
            return
        codes, scale = compand(np.where(round.known[rows], round.evidence[rows], np.nan).ravel())
        nodes = tuple(round.nodes[row] for row in rows)
        self._rounds.append(KeptRound(nodes, tuple(round.spread_db[rows].tolist()), codes.tobytes(), scale))
        self._floors = dict(zip(nodes, map(np.ndarray.tobytes, round.floor_db[rows].astype(np.float16)), strict=True))
        self.fresh, self._bytes, self._last_s = self.fresh + 1, self._bytes + codes.size, round.time_s
        while len(self._rounds) > MOST_ROUNDS or self._bytes > max_bytes:
            self._bytes -= len(self._rounds.popleft().codes)
            self._is_full = True

    def pack(self, nodes: Set[str]) -> PackedSample:
        """What the sample holds of these nodes."""
        rounds = (_only(kept, nodes) for kept in self._rounds)
        witnessed = tuple(kept for kept in rounds if len(kept.nodes) >= FEWEST_NODES)
        return PackedSample(self.grid.spans, witnessed, self._floors)


def _shows_noise(round: Round, row: int) -> bool:
    """Not so for a node that holds its peaks, nor for a method that assumes a flat floor."""
    return round.decisions[row].method in KINDS and bool(round.evidence[row].min() < 0)


def _only(kept: KeptRound, nodes: Set[str]) -> KeptRound:
    if nodes >= set(kept.nodes):
        return kept
    rows = [row for row, node in enumerate(kept.nodes) if node in nodes]
    codes = np.frombuffer(kept.codes, np.int8).reshape(len(kept.nodes), -1)[rows].tobytes()
    return KeptRound(tuple(kept.nodes[at] for at in rows), tuple(kept.spread_db[at] for at in rows), codes, kept.scale)


@dataclass(frozen=True, eq=False)
class Sample:
    grid: Grid
    evidence: Floats  # round x node x bin; NaN where the node did not know the bin, or was not there
    spread_db: Floats  # round x node
    floor_db: Floats  # node x bin, about its median: the shape that a method which assumes a flat floor is misled by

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
        floor_db = np.zeros(evidence.shape[1:])
        for node in columns.keys() & packed.floors.keys():
            level_db = np.frombuffer(packed.floors[node], np.float16).astype(float)
            floor_db[columns[node]] = np.nan_to_num(level_db - quantile(level_db))
        return cls(grid, evidence, spread_db, floor_db)

    def __len__(self) -> int:
        return len(self.evidence)

    def __getitem__(self, rounds: slice) -> "Sample":
        return replace(self, evidence=self.evidence[rounds], spread_db=self.spread_db[rounds])

    def without(self, sweeps: Mask) -> "Sample":
        """As if these sweeps, round x node, had not come. Rounds that are then left with one node go too."""
        spread_db = np.where(sweeps, np.nan, self.spread_db)
        rounds = np.isfinite(spread_db).sum(axis=1) >= FEWEST_NODES
        evidence = np.where(sweeps[rounds, :, None], np.nan, self.evidence[rounds])
        return replace(self, evidence=evidence, spread_db=spread_db[rounds])

    def only(self, nodes: Mask) -> "Sample":
        return Sample(self.grid, self.evidence[:, nodes], self.spread_db[:, nodes], self.floor_db[nodes])
