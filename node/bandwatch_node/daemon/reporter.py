"""Turning decisions into numbered reports: one for each, or on a metered link one for each interval."""

import secrets
from collections.abc import Callable

from bandwatch.spectrum import Decision
from bandwatch.wire import HEARTBEAT_S, Health, Report, pack_decision
from bandwatch_node.daemon.journal import Journal
from bandwatch_node.daemon.peaks import PeakHold
from bandwatch_node.uplink.budget import Budget, cost_bytes

# Shares of a daily cap. What is left over lets a backlog drain.
REPORT_SHARE = 0.75
HEARTBEAT_SHARE = 0.1
ENVELOPE_BYTES = 150  # a heartbeat, or a report without its decision
ACK_BYTES = 50


def _exchange_bytes(packed_bytes: int) -> int:
    return cost_bytes(packed_bytes + ENVELOPE_BYTES) + cost_bytes(ACK_BYTES)


class Reporter:
    def __init__(
        self,
        interval_s: float,
        budget: Budget,
        journal: Journal,
        health: Callable[[], Health],
        submit: Callable[[Report], None],
    ) -> None:
        self.run = 1 + secrets.randbelow(2**63 - 1)
        self._asked_interval_s = self._interval_s = interval_s
        self._budget, self._journal, self._health, self._submit = budget, journal, health, submit
        self._number = 0
        self._held: PeakHold | None = None
        self._began_s = self._began_wall_s = self._ended_s = self._due_s = 0.0

    @property
    def heartbeat_interval_s(self) -> float:
        affordable_s = self._budget.seconds_to_earn(_exchange_bytes(0) / HEARTBEAT_SHARE)
        return max(HEARTBEAT_S, self._interval_s, affordable_s)

    def add(self, decision: Decision, began_s: float, began_wall_s: float, now_s: float) -> None:
        """Take the decision on a sweep that began at this moment, by the monotonic and by the wall clock."""
        if self._held and self._held.grid != decision.grid:
            self.flush(now_s)
        self._ended_s = now_s
        if self._held:
            self._held.add(decision)
        else:
            self._began_s, self._began_wall_s = began_s, began_wall_s
            if now_s >= self._due_s:
                return self._report(decision, now_s, peak_held=False)
            self._held = PeakHold(decision)
        if now_s >= self._due_s:
            self.flush(now_s)

    def flush(self, now_s: float) -> None:
        """Report what is held, without waiting for the interval's end."""
        if held := self._held:
            self._held = None
            self._report(held.merged(max(self._ended_s - self._began_s, 0.0)), now_s, peak_held=held.count > 1)

    def _report(self, decision: Decision, now_s: float, *, peak_held: bool) -> None:
        report = Report(
            run=self.run,
            number=self._number,
            time_s=decision.time_s,
            wall_s=self._began_wall_s,
            monotonic_s=self._began_s,
            packed=pack_decision(decision),
            health=self._health(),
            events=self._journal.take(self._began_s),
            peak_held=peak_held,
        )
        self._submit(report)
        self._number += 1
        affordable_s = self._budget.seconds_to_earn(_exchange_bytes(len(report.packed)) / REPORT_SHARE)
        self._interval_s = max(self._asked_interval_s, affordable_s)
        self._due_s = now_s + self._interval_s
