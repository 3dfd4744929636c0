"""One zone's fusion, as the center and `bandwatch fuse` both run it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Band, Decision, Grid
from bandwatch_fusion.combine.absences import Absences
from bandwatch_fusion.combine.alarms import Lookout
from bandwatch_fusion.combine.align import Aligner
from bandwatch_fusion.combine.round import Round, Trust, Verdict
from bandwatch_fusion.combine.rules import Ruling, make_rule
from bandwatch_fusion.combine.schedule import CLOCK_SLACK_S, Cut, Schedule
from bandwatch_fusion.combine.trust import UNPROVEN, Ledger
from bandwatch_fusion.combine.tuning import Tuning
from bandwatch_fusion.combine.verdict import fused_decision

HEED_ONE_NODE = ("auto", "or")  # under the other rules one node's word is not enough, so there are no alarms


class Outcome(NamedTuple):
    """What one report brought about."""

    verdicts: list[Verdict]  # of the rounds that closed
    alarms: tuple[Band, ...]  # clear news of a signal, which should not wait for its round
    is_late: bool  # too old for the live verdict


class Zone:
    """Takes the decisions of nodes that share a radio environment, and gives a verdict for each round.

    `now_s` and the decisions' stamps are on one clock. `k` is for the rule `k-of-n`. Whatever part of `grid` no node
    covers shows as unobserved.
    """

    def __init__(self, rule: str = "auto", *, k: int = 2, grid: Grid | None = None) -> None:
        self.latest: Verdict | None = None
        self.next_tick_s = math.inf
        self._rule = make_rule(rule, k)
        self._rule_name = rule if ":" in rule else rule.strip().lower().replace("k-of", f"{k}-of")
        self._schedule = Schedule()
        self._aligner = Aligner(grid)
        self._ledger = Ledger()
        self._tuning = Tuning()
        self._absences = Absences()
        self._lookout: Lookout | None = None
        self._now_s = -math.inf

    @property
    def trust(self) -> Mapping[str, Trust]:
        return self._ledger.trust

    def is_live(self, node: str, now_s: float) -> bool:
        return self._schedule.is_live(node, now_s)

    def expect(self, node: str, now_s: float) -> None:
        """Let the next rounds wait for a node that has begun a run."""
        self._schedule.expect(node, now_s)

    def recall(self, node: str, decision: Decision) -> None:
        """Take a node's last word from before a restart. What it alone heard is not free until it looks again."""
        self._absences.recall(node, decision)

    def add(self, node: str, decision: Decision, now_s: float) -> Outcome:
        """Take a node's next decision."""
        self._aligner.check(node, decision.grid)
        verdicts = self._follow_clock(now_s)
        is_live = self._schedule.add(node, decision, now_s)
        verdicts += self._close_rounds(now_s)
        return Outcome(verdicts, self._alarms(node, decision) if is_live else (), not is_live)

    def tick(self, now_s: float) -> list[Verdict]:
        """Close the rounds that are overdue, and stop counting nodes that have fallen silent."""
        verdicts = self._follow_clock(now_s) + self._close_rounds(now_s)
        if self.latest and self.latest.expires_s <= now_s:
            verdicts += [*self.flush(), self._fuse(self._schedule.hold(now_s))]
            self._plan_tick()
        return verdicts

    def flush(self) -> list[Verdict]:
        """Close every round, complete or not."""
        return self._close_rounds(self._now_s, force=True)

    def remove(self, node: str, now_s: float) -> list[Verdict]:
        """Stop counting a node at once, and forget it."""
        self._schedule.remove(node)
        for memory in self._aligner, self._ledger, self._tuning, self._absences:
            memory.forget(node)
        verdicts = self._close_rounds(now_s)
        if self.latest and node in self.latest.round.nodes:
            verdicts.append(self._fuse(self._schedule.hold(now_s)))
            self._plan_tick()
        return verdicts

    def _alarms(self, node: str, decision: Decision) -> tuple[Band, ...]:
        """None if the report's round has closed already, as its verdict says it all."""
        if not (self._lookout and self._schedule.is_waiting(node)):
            return ()
        if self._rule_name == "auto" and self.trust.get(node, UNPROVEN).state == "phantom":
            return ()
        return self._lookout.alarms(node, decision, self._tuning.offsets_ppm.get(node, 0.0))

    def _follow_clock(self, now_s: float) -> list[Verdict]:
        """After a step back, the age of every word is unknown, so none counts."""
        verdicts = []
        if now_s < self._now_s - CLOCK_SLACK_S:
            verdicts = self.flush()
            self._schedule = Schedule()
            self.latest = self.latest and self.latest._replace(expires_s=now_s)
        self._now_s = now_s
        return verdicts

    def _close_rounds(self, now_s: float, *, force: bool = False) -> list[Verdict]:
        verdicts = []
        while cut := self._schedule.close(now_s, force=force):
            verdicts.append(self._fuse(cut))
        self._plan_tick()
        return verdicts

    def _plan_tick(self) -> None:
        self.next_tick_s = min(self._schedule.deadline_s, self.latest.expires_s if self.latest else math.inf)

    def _fuse(self, cut: Cut) -> Verdict:
        round = self._aligner.align(cut, self._tuning.offsets_ppm)
        if cut.new:
            self._tuning.update(round)
            self._ledger.update(round)
        is_stale = self._aligner.coverage(self.trust.keys() - cut.words.keys())
        decision = fused_decision(round, self._ruling(round), is_stale, self._absences.unseen(round), self._rule_name)
        expires_s = min((word.expires_s for word in cut.words.values()), default=math.inf)
        self._lookout = Lookout(decision) if self._rule_name in HEED_ONE_NODE else None
        self.latest = Verdict(decision, round, self.trust, expires_s)
        self._absences.note(self.latest)
        return self.latest

    def _ruling(self, round: Round) -> Ruling:
        if not round.nodes:
            return Ruling(np.zeros(round.grid.bins))
        answer = self._rule.combine(round, self.trust)
        ruling = answer if isinstance(answer, Ruling) else Ruling(answer)
        if np.shape(ruling.probability) != (round.grid.bins,):
            raise BandwatchError(
                f"the rule {self._rule_name} must give one probability for each of {round.grid.bins:,} bins, "
                f"not an array of shape {np.shape(ruling.probability)}"
            )
        return ruling._replace(probability=np.asarray(ruling.probability, np.float32).clip(0, 1))
