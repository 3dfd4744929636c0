"""Trust, learned without labels: a node is judged by whether it hears the signals that the others hear in common.

What a node hears alone never counts against it by itself, as it may sit beside a transmitter.
"""

import math
from collections.abc import Mapping
from itertools import compress

import numpy as np

from bandwatch_fusion.combine.agreement import MIN_WITNESSES, Agreement, Record, add_round
from bandwatch_fusion.combine.round import Round, Trust

MIN_SIGNALS = 3  # a wall or a hill may well hide one or two from a sound node
SILENT_BANDS = 0.25  # in a sweep: a node that reports next to nothing is judged on one signal fewer
MIN_HEARD = 0.12  # twice what the noise of a node without an antenna seems to hear
CHANCE_SPREADS = 3.0  # how far a node must beat the overlaps that its own bands would have by luck
COUNTED_SIGNALS = 12  # more would flatter the test, as pieces of one faint signal count apart
ENOUGH_HEARD = 0.4  # suffices however much else the node reports
REGAIN_FACTOR = 1.5  # regaining trust takes more than keeping it, so that a node on the line does not flicker
SEVERAL_BANDS = 1.25  # in a sweep: more than one transmitter next door would give
MOSTLY = 0.5
PATIENCE_SWEEPS = 5  # a failing node loses its weight step by step, as bad luck seldom lasts this long
# Judging takes a quarter of a round's time, so while all nodes hear most of what there is, most sweeps pass unjudged.
SETTLED_WAIT_SWEEPS = 2
SETTLED_HEARD = 0.7  # a node that fails is under this after two judged sweeps
YOUNG_SWEEPS = 20

UNPROVEN = Trust(1.0, "unproven", "too few common signals to judge it by")


def _unwitnessed(reported: float, before: Trust) -> Trust:
    """A node without weight is not mended by the others' falling silent. Only a change in what it reports tells."""
    if before.state == "deaf":
        return UNPROVEN if reported >= SEVERAL_BANDS * REGAIN_FACTOR else before
    if reported >= SEVERAL_BANDS / REGAIN_FACTOR:
        return before
    return Trust(0.0, "deaf", "no longer reports a spectrum of its own, and has yet to hear a common signal")


def judge(agreement: Agreement, before: Trust) -> Trust:
    """A node's trust, from its record."""
    reported, signals, heard, chance, bands, unshared = agreement
    if signals < (1 if before.weight < 1 else MIN_SIGNALS - (reported < SILENT_BANDS)):
        return UNPROVEN if before.weight else _unwitnessed(reported, before)
    margin = 1 if before.weight == 1 else REGAIN_FACTOR
    luck = math.sqrt(chance * (1 - chance) / min(signals, COUNTED_SIGNALS))
    needed = min(max(CHANCE_SPREADS * luck, MIN_HEARD), ENOUGH_HEARD) * margin
    reason = f"hears {min(max(heard, 0), 1):.0%} of the {signals} signals that the others hear in common"
    if heard >= needed:
        return Trust(1.0, "trusted", reason)
    if unshared < MOSTLY / margin and bands * (1 - unshared) >= SEVERAL_BANDS * margin:
        return Trust(1.0, "trusted", f"{reason}, but some other nodes hear what it does")
    if before.weight > 1.5 / PATIENCE_SWEEPS:
        return Trust(round(before.weight - 1 / PATIENCE_SWEEPS, 2), before.state, reason)
    if (lone_bands := bands * unshared) >= SEVERAL_BANDS / (REGAIN_FACTOR if before.state == "phantom" else 1):
        return Trust(0.0, "phantom", f"{reason}, yet reports {lone_bands:.1f} bands a sweep that nobody else hears")
    return Trust(0.0, "deaf", reason)


class Ledger:
    """Each node's trust. A node without weight is still judged in each sweep, so it returns when it is mended."""

    def __init__(self) -> None:
        self.trust: Mapping[str, Trust] = {}
        self._records: dict[str, Record] = {}
        self._waits: dict[str, int] = {}  # how many of its sweeps may yet pass unjudged

    def forget(self, node: str) -> None:
        self.trust = {name: trust for name, trust in self.trust.items() if name != node}
        self._records.pop(node, None)
        self._waits.pop(node, None)

    def update(self, round: Round) -> None:
        new = list(compress(round.nodes, round.is_new))
        if all(self._waits.get(node) for node in new):
            self._waits |= {node: self._waits[node] - 1 for node in new}
            return
        is_witness = np.array([self.trust.get(node, UNPROVEN).state != "phantom" for node in round.nodes])
        # Phantoms that overlap by chance would pass for common signals. But a few nodes cannot spare a witness.
        add_round(round, self._records, is_witness | (is_witness.sum() <= MIN_WITNESSES))
        self.trust = {**self.trust, **{node: self._judge(node) for node in new}}

    def _judge(self, node: str) -> Trust:
        record = self._records[node]
        agreement = record.agreement()
        trust = judge(agreement, self.trust.get(node, UNPROVEN))
        is_settled = trust.weight == 1 and (agreement.heard >= SETTLED_HEARD or not agreement.signals)
        self._waits[node] = SETTLED_WAIT_SWEEPS * (is_settled and record.sweeps > YOUNG_SWEEPS)
        return trust
