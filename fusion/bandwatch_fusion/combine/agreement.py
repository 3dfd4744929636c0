"""Measuring how far each node agrees with the others, over its last few sweeps."""

from typing import NamedTuple

import numpy as np

from bandwatch.spectrum import Floats, Grid, Mask
from bandwatch_fusion.combine.round import Round

MEMORY_SWEEPS = 6  # agreement falls from 1 to a tenth in 13 sweeps
SIGNAL_MEMORY_SWEEPS = 14  # a signal that switches on and off is still one of the common signals
SURE_SPREADS = 3.0  # a window at this height is heard as surely as a band of the node's own
MIN_WITNESSES = 2  # one against one settles nothing
UNTELLING_SHARE = 0.05  # if the others leave no more of the bins unmarked, meeting their bands proves nothing
ROUNDING = 1e-3
FLUSH_SWEEPS = 256  # before a faded memory becomes subnormal, which many processors are slow at
MIN_SIGHTINGS = 1.5  # two within the memory: noise seldom strikes one frequency twice
EDGE_SIGHTINGS = 0.3  # a signal reaches as far as it was sighted once, so that a faint one stays in one piece


class Agreement(NamedTuple):
    """One node's recent record."""

    reported: float  # how many bands it reports in a sweep
    signals: int = 0  # how many different signals the others heard in common, where it listened
    heard: float = 0.0  # the share of them that it heard too, beyond chance: 0 for a node that is deaf to them
    chance: float = 0.0  # the share of the other bins that it calls occupied
    bands: float = 0.0  # how many bands it reports in a sweep, where it has witnesses
    unshared: float = 0.0  # the share of them that no other node reports: 1 if they meet the others' only by chance


class _Totals(NamedTuple):
    """Fading counts of a node's sweeps, and of the bins in which it had witnesses."""

    sweeps: float
    reported: float
    witnessed: float
    lone: float  # no other node calls them occupied
    lone_lately: float  # nor has done in its last sweeps
    bands: float
    occupied: float
    occupied_lone: float
    occupied_lone_lately: float
    occupied_elsewhere: float
    elsewhere: float  # outside the common signals
    heard_elsewhere: float

    @property
    def unshared(self) -> float:
        """How many of the node's occupied bins it has to itself, over how many it would by chance."""
        padding = UNTELLING_SHARE * self.occupied + ROUNDING
        return min(
            (occupied_lone + padding) / (self.occupied * lone / max(self.witnessed, 1) + padding)
            for occupied_lone, lone in ((self.occupied_lone, self.lone), (self.occupied_lone_lately, self.lone_lately))
        )


def hearing(round: Round) -> Floats:
    """How surely each node hears something in each bin: 1 in its own bands, and 0 on average in noise."""
    heard = round.windows * round.known / (SURE_SPREADS * np.sqrt(round.roughness))[:, None]
    np.copyto(heard, 1, where=round.occupied)
    return heard.clip(-1, 1, out=heard)


def common_to_others(heard: Floats, known: Mask, is_witness: Mask) -> tuple[Mask, Mask]:
    """For each node, the bins where it has two witnesses, and those among them where the witnesses hear a signal.

    They do if a third of them hear it, and if their sum is three spreads of its noise even without one who is sure.
    """
    witnessed, common = np.zeros((2, *known.shape), bool)
    count, total = known[is_witness].sum(axis=0, dtype=np.float32), heard[is_witness].sum(axis=0)
    for rows, own in (is_witness, 1), (~is_witness, 0):
        others = count - own
        needed = np.maximum(1 + np.sqrt(np.maximum(others - 1, 1)), others / 3) - ROUNDING
        witnessed[rows] = known[rows] & (others >= MIN_WITNESSES)
        common[rows] = own * heard[rows] <= total - needed
    return witnessed, witnessed & common


class Record:
    """A node's fading memory of the common signals, kept for each bin so that each signal counts once."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.sweeps = 0
        self._sightings = np.zeros(grid.bins, np.float32)
        self._recent = np.zeros((2, grid.bins), np.float32)  # the latest sightings, and how surely the node heard them
        self._totals = np.zeros(len(_Totals._fields))
        self._occupied_bits = np.zeros(grid.bins, np.uint16)  # a bit for each of the last sweeps
        self._has_witnesses = False

    @property
    def occupied_lately(self) -> Mask:
        return self._occupied_bits > 0

    def add(self, occupied: Mask, common: Mask, heard: Floats, totals: Floats) -> None:
        self.sweeps += 1
        self._occupied_bits <<= 1
        self._occupied_bits |= occupied
        self._sightings *= 1 - 1 / SIGNAL_MEMORY_SWEEPS
        self._sightings += common
        for memory, news in (self._recent[0], common), (self._recent[1], heard), (self._totals, totals):
            memory *= 1 - 1 / MEMORY_SWEEPS
            memory += news
        self._has_witnesses = _Totals(*totals).witnessed > 0
        if self.sweeps % FLUSH_SWEEPS == 0:
            for memory in self._sightings, self._recent:
                memory[abs(memory) < 1e-9] = 0

    def agreement(self) -> Agreement:
        totals = _Totals(*self._totals.tolist())
        reported = totals.reported / totals.sweeps
        is_sighted = self._sightings >= EDGE_SIGHTINGS
        starts, stops = self.grid.runs(is_sighted)
        is_signal = np.maximum.reduceat(self._sightings, starts) >= MIN_SIGHTINGS
        if not (self._has_witnesses and is_signal.any()):
            return Agreement(reported)
        # Each sighting of a signal counts once, however wide it is.
        sightings, hearings = np.add.reduceat(self._recent * is_sighted, starts, axis=1) @ (
            is_signal / (stops - starts)
        )
        by_chance = min(totals.heard_elsewhere / max(totals.elsewhere, 1), 0.9)
        heard = (float(hearings / sightings) - by_chance) / (1 - by_chance)
        chance = min(totals.occupied_elsewhere / max(totals.elsewhere, 1), 1)
        return Agreement(
            reported, int(is_signal.sum()), heard, chance, totals.bands / totals.sweeps, min(totals.unshared, 1)
        )


def _unseconded(occupied: Mask) -> Mask:
    """For each node, the bins that no other has marked."""
    return occupied.sum(axis=0, dtype=np.int32) == occupied


def add_round(round: Round, records: dict[str, Record], is_witness: Mask) -> None:
    """Add the round's new sweeps to their nodes' records."""
    for node in round.nodes:
        if node not in records or records[node].grid != round.grid:
            records[node] = Record(round.grid)
    heard = hearing(round)
    witnessed, common = common_to_others(heard, round.known, is_witness)
    elsewhere, occupied = witnessed & ~common, witnessed & round.occupied
    # Hopping receivers catch different bursts of one transmitter, so what the others heard lately counts as well.
    lately = np.array([records[node].occupied_lately for node in round.nodes]) & is_witness[:, None]
    is_lone, is_lone_lately = _unseconded(round.occupied), _unseconded(lately | round.occupied)
    masks = [witnessed, witnessed & is_lone, witnessed & is_lone_lately, np.diff(occupied, prepend=False) & occupied]
    masks += [occupied, occupied & is_lone, occupied & is_lone_lately, occupied & elsewhere, elsewhere]
    counts = np.bitwise_count(np.packbits(masks, axis=2)).sum(axis=2, dtype=np.int32)
    reported = [len(decision.bands) for decision in round.decisions]
    totals = np.column_stack([np.ones(len(heard)), reported, *counts, (heard * elsewhere).sum(axis=1)])
    heard *= common
    for row in np.flatnonzero(round.is_new):
        records[round.nodes[row]].add(round.occupied[row], common[row], heard[row], totals[row])
