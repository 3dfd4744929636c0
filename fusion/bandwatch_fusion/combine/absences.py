"""Remembering the signals whose only hearers have stopped looking. That the others hear nothing there is no news."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from bandwatch.spectrum import Decision, Grid, Mask, Status
from bandwatch_fusion.combine.align import overlapping
from bandwatch_fusion.combine.round import Round, Verdict

REMEMBERED_S = 3600.0  # by then the node has left the zone, and the zone is what the others hear
LONGEST_STEP_S = 60.0  # more between two rounds may be a jump of the clock, or time in which nobody watched


class _Claim(NamedTuple):
    """Occupied bins, with a row for each node that heard some."""

    watched_s: float  # for how long the zone had been watched when it was made
    grid: Grid
    nodes: tuple[str, ...]
    heard: Mask


def _unsettled(claim: _Claim, round: Round) -> _Claim:
    """The part of a claim that none of its hearers has looked at again."""
    heard = overlapping(claim.heard, claim.grid, round.grid)
    looks = round.known | (round.status == Status.SPUR.value)
    if claim.nodes == round.nodes:
        is_settled = (heard & looks).any(axis=0)
    else:
        rows = {node: row for row, node in enumerate(round.nodes)}
        is_here = np.array([node in rows for node in claim.nodes], bool)
        is_settled = (heard[is_here] & looks[[rows[node] for node in claim.nodes if node in rows]]).any(axis=0)
    heard = heard & ~is_settled
    is_left = heard.any(axis=1)
    return _Claim(claim.watched_s, round.grid, tuple(compress(claim.nodes, is_left)), heard[is_left])


class Absences:
    def __init__(self) -> None:
        self._claims: list[_Claim] = []
        self._recalled: dict[str, Decision] = {}
        self._time_s = self._watched_s = 0.0

    def recall(self, node: str, decision: Decision) -> None:
        """Take what a node heard before the first round."""
        self._recalled[node] = decision

    def note(self, verdict: Verdict) -> None:
        """Take the bins that the verdict calls occupied on the word of particular nodes."""
        decision, round, trust, _ = verdict
        heard = round.occupied & decision.occupied
        heard[[trust[node].state == "phantom" for node in round.nodes]] = False
        self._claims.append(_Claim(self._watched_s, round.grid, round.nodes, heard))

    def forget(self, node: str) -> None:
        self._recalled.pop(node, None)
        for claim in self._claims:
            claim.heard[[name == node for name in claim.nodes]] = False

    def unseen(self, round: Round) -> Mask:
        """The bins that were occupied when their hearers last looked, and that none of them sees in this round."""
        self._watched_s += min(abs(round.time_s - self._time_s), LONGEST_STEP_S)
        self._time_s = round.time_s
        if recalled := self._recalled:
            heard = np.array([overlapping(last.occupied, last.grid, round.grid) for last in recalled.values()])
            self._claims.append(_Claim(self._watched_s, round.grid, tuple(recalled), heard))
        self._recalled = {}
        claims = (
            _unsettled(claim, round) for claim in self._claims if self._watched_s - claim.watched_s < REMEMBERED_S
        )
        self._claims = [claim for claim in claims if claim.nodes]
        is_unseen = np.zeros(round.grid.bins, bool)
        for claim in self._claims:
            is_unseen |= claim.heard.any(axis=0)
        return is_unseen
