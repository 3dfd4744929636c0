"""Events for the log and for the center's history, neither of which a lasting fault may flood."""

import logging
from collections import deque
from dataclasses import dataclass

from bandwatch.wire import Event
from bandwatch.wire.framing import MAX_TEXT
from bandwatch.wire.messages import MAX_EVENTS, EventKind
from bandwatch_node.clock import monotonic

BURST = 5  # of one kind, and after that one in each period
PERIOD_S = 600.0

log = logging.getLogger(__name__)


@dataclass
class _Allowance:
    turns: float = BURST
    updated_s: float = 0.0
    refused: int = 0


class Limiter:
    """Lets the first few of each kind through, and then one now and again."""

    def __init__(self) -> None:
        self._kinds: dict[object, _Allowance] = {}

    def admit(self, kind: object, text: str, now_s: float) -> str | None:
        """The text as one printable line, with the count of those left out before it; or None."""
        allowance = self._kinds.setdefault(kind, _Allowance())
        allowance.turns = min(allowance.turns + (now_s - allowance.updated_s) / PERIOD_S, BURST)
        allowance.updated_s = now_s
        if allowance.turns < 1:
            allowance.refused += 1
            return None
        allowance.turns -= 1
        refused, allowance.refused = allowance.refused, 0
        return one_line(text) + (f" (and {refused:,} more like it)" if refused else "")


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


class FloodFilter(logging.Filter):
    """Limits each logging statement by itself."""

    def __init__(self) -> None:
        super().__init__()
        self._limiter = Limiter()

    def filter(self, record: logging.LogRecord) -> bool:
        kind = getattr(record, "kind", record.msg)
        record.msg, record.args = self._limiter.admit(kind, record.getMessage(), monotonic()), None
        return record.msg is not None


class Journal:
    """Holds events until a report takes them along."""

    def __init__(self) -> None:
        self._limiter = Limiter()
        self._events: deque[tuple[EventKind, str, float]] = deque(maxlen=MAX_EVENTS)

    def note(self, kind: EventKind, text: str) -> None:
        log.warning("%s", text, extra={"kind": kind})
        if line := self._limiter.admit(kind, text, now_s := monotonic()):
            self._events.append((kind, line[:MAX_TEXT], now_s))

    def take(self, report_monotonic_s: float) -> tuple[Event, ...]:
        events = tuple(Event(kind, text, report_monotonic_s - at_s) for kind, text, at_s in self._events)
        self._events.clear()
        return events
