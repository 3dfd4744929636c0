"""Cutting the nodes' sweeps into rounds.

Stamps decide which sweeps share a round, and the time of arrival only how long a round waits. So reports that arrive
in time, in any order, give the rounds that their recordings give.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median_low
from typing import NamedTuple

from bandwatch.spectrum import Decision
from bandwatch_fusion.combine.merge import merge

DEFAULT_PERIOD_S = 1.0  # until a node has shown its own
REMEMBERED_INTERVALS = 5  # their median shrugs off two outages
USUAL_INTERVALS = 3
EARLIEST = 0.9  # share of its period after which a node's next sweep may come, given jitter
FRESH_PERIODS = 3  # a node may lose two reports and still count
MIN_FRESH_S = 5.0  # a retune, a busy Pi or a TCP retransmission is no silence
MAX_FRESH_S = 3600.0  # however rarely a node reports, older news is history
MIN_GRACE_S, MAX_GRACE_S = 0.25, 2.0  # a round waits one more period for the network, within these bounds
CLOCK_SLACK_S = 2.0  # clocks that differ by less are taken to agree


def end_stamp_s(decision: Decision) -> float:
    """When the sweep ended, which is when its news can first be had."""
    return decision.time_s + (decision.sweep.duration_s or 0.0)


def _patience_s(period_s: float) -> float:
    return min(max(FRESH_PERIODS * period_s, MIN_FRESH_S), MAX_FRESH_S)


class Word(NamedTuple):
    """What a node said."""

    decision: Decision
    stamp_s: float  # places it in a round
    arrival_s: float
    expires_s: float


class Cut(NamedTuple):
    """The nodes' fresh words at the close of one round."""

    time_s: float
    words: dict[str, Word]  # in order of name
    new: frozenset[str]


@dataclass
class _Sender:
    """One node's rhythm, and its sweeps that wait for a round."""

    awaited_until_s: float = -math.inf
    fresh_until_s: float = -math.inf
    stamp_s: float = -math.inf
    arrival_s: float = -math.inf
    period_s: float = 0.0  # 0 until known
    is_lagging: bool = False  # it has missed a deadline, so no round waits for it until it is on time again
    intervals_s: deque[float] = field(default_factory=lambda: deque(maxlen=REMEMBERED_INTERVALS))
    waiting: deque[Word] = field(default_factory=deque)
    word: Word | None = None

    def fresh_s(self, duration_s: float) -> float:
        """For how long a sweep counts. A gap that is longer than the sweep is an outage, until it has become usual."""
        latest_s = [interval_s for interval_s in self.intervals_s if interval_s > 0][-USUAL_INTERVALS:]
        is_usual = len(latest_s) >= (USUAL_INTERVALS if duration_s else 1)
        return _patience_s(max(min(latest_s) if is_usual else 0, duration_s))

    @property
    def due_s(self) -> float:
        """The earliest stamp that the next sweep is likely to have. Whole-second stamps may repeat."""
        return self.stamp_s + EARLIEST * min(self.intervals_s, default=self.period_s or DEFAULT_PERIOD_S)

    def learn_rhythm(self, stamp_s: float, duration_s: float, now_s: float) -> None:
        interval_s = stamp_s - self.stamp_s
        is_backlog = now_s - stamp_s > MIN_FRESH_S and now_s - self.arrival_s < interval_s / 2
        if math.isfinite(interval_s) and not is_backlog:
            self.intervals_s.append(interval_s)
        usual_s = median_low([interval_s for interval_s in self.intervals_s if interval_s > 0] or [self.period_s])
        self.period_s = max(usual_s, duration_s)
        self.stamp_s, self.arrival_s = stamp_s, now_s


@dataclass
class _OpenRound:
    start_s: float
    period_s: float
    opened_s: float  # on the clock of arrivals
    awaited: set[str] = field(default_factory=set)

    @property
    def stop_s(self) -> float:
        return self.start_s + EARLIEST * self.period_s

    @property
    def patience_s(self) -> float:
        return EARLIEST * self.period_s + min(max(self.period_s, MIN_GRACE_S), MAX_GRACE_S)


class Schedule:
    """A round opens with the earliest waiting sweep, and spans a little less than the median node's period.

    It closes when every live node that is due in that span has reported, or at a deadline.
    """

    def __init__(self) -> None:
        self._senders: dict[str, _Sender] = {}
        self._open: _OpenRound | None = None
        self._closed = _OpenRound(-math.inf, DEFAULT_PERIOD_S, -math.inf)
        self._time_s = -math.inf

    @property
    def deadline_s(self) -> float:
        return self._open.opened_s + self._open.patience_s if self._open else math.inf

    def is_live(self, node: str, now_s: float) -> bool:
        sender = self._senders.get(node)
        return sender is not None and now_s < sender.fresh_until_s

    def is_waiting(self, node: str) -> bool:
        """Whether the node has said something that no closed round holds."""
        return node in self._senders and bool(self._senders[node].waiting)

    def expect(self, node: str, now_s: float) -> None:
        """Let rounds wait for a node that has not reported yet. One that has may come back at another pace."""
        self._senders.setdefault(node, _Sender(awaited_until_s=now_s + MIN_FRESH_S)).intervals_s.clear()

    def remove(self, node: str) -> None:
        self._senders.pop(node, None)
        self._open_round()

    def add(self, node: str, decision: Decision, now_s: float) -> bool:
        """Queue a sweep for its round. False if it is stale, or older than what the node has said since."""
        sender = self._senders.get(node) or self._senders.setdefault(node, _Sender())
        stamp_s = min(end_stamp_s(decision), now_s + CLOCK_SLACK_S)
        if stamp_s < sender.stamp_s:
            return False
        duration_s = decision.sweep.duration_s or 0.0
        sender.learn_rhythm(stamp_s, duration_s, now_s)
        if now_s >= (fresh_until_s := stamp_s + sender.fresh_s(duration_s)):
            return False
        sender.fresh_until_s = fresh_until_s
        # Until it has shown its pace, a node may be as slow as any.
        sender.awaited_until_s = stamp_s + _patience_s(sender.period_s if sender.intervals_s else math.inf)
        sender.is_lagging = stamp_s + self._closed.patience_s < self._closed.start_s + self._closed.period_s
        if stamp_s < self._closed.start_s:  # its round has gone, and it is still fresh: it joins the next
            stamp_s = max(min(self._closed.start_s + self._closed.period_s, now_s), self._closed.start_s)
        sender.waiting.append(Word(decision, stamp_s, now_s, fresh_until_s))
        if self._open is None or stamp_s < self._open.start_s:
            self._open_round()
        elif not self._gather(sender, self._open):
            self._open.awaited.discard(node)
        return True

    def close(self, now_s: float, *, force: bool = False) -> Cut | None:
        """The next round, if it is complete or overdue."""
        closing = self._open
        if closing is None or (closing.awaited and now_s < self.deadline_s and not force):
            return None
        new = {}
        for node, sender in self._senders.items():
            if sender.waiting and sender.waiting[0].stamp_s <= closing.stop_s:
                sender.word = new[node] = sender.waiting.popleft()
            elif node in closing.awaited and now_s >= sender.due_s + closing.patience_s:
                sender.is_lagging = True
        self._closed = closing
        self._open_round()
        self._time_s = max(self._time_s, *(word.decision.time_s for word in new.values()))
        return Cut(self._time_s, dict(sorted((self._fresh_words(closing.start_s) | new).items())), frozenset(new))

    def hold(self, now_s: float) -> Cut:
        """The words that are still fresh, with nothing new."""
        return Cut(now_s, dict(sorted(self._fresh_words(now_s).items())), frozenset())

    def _fresh_words(self, time_s: float) -> dict[str, Word]:
        for sender in self._senders.values():
            if sender.word and sender.word.expires_s <= time_s:
                sender.word = None
        return {node: sender.word for node, sender in self._senders.items() if sender.word}

    def _open_round(self) -> None:
        heads = [sender.waiting[0] for sender in self._senders.values() if sender.waiting]
        if not heads:
            self._open = None
            return
        _, start_s, opened_s, _ = min(heads, key=lambda word: word.stamp_s)
        live = {node: sender for node, sender in self._senders.items() if sender.awaited_until_s > start_s}
        period_s = median_low([sender.period_s for sender in live.values() if sender.period_s] or [DEFAULT_PERIOD_S])
        self._open = _OpenRound(start_s, period_s, opened_s)
        self._open.awaited = {node for node, sender in live.items() if self._gather(sender, self._open)}

    @staticmethod
    def _gather(sender: _Sender, into: _OpenRound) -> bool:
        """Fold a fast node's sweeps in this round into one. True if the round should wait for more from the node."""
        waiting = sender.waiting
        is_fast = 0 < sender.period_s <= into.period_s / 2
        while is_fast and len(waiting) > 1 and waiting[1].stamp_s <= into.stop_s:
            if waiting[0].decision.grid != waiting[1].decision.grid:
                return False
            earlier = waiting.popleft()
            merged = merge(earlier.decision, waiting[0].decision)
            waiting[0] = earlier._replace(decision=merged, expires_s=waiting[0].expires_s)
        if waiting and not is_fast:
            return False
        return not sender.is_lagging and sender.due_s < into.stop_s
