"""One receiver's or zone's decisions, summed up as they come."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from bandwatch.answers.cadence import Cadence
from bandwatch.answers.ranges import Range, coverage, runs_hz, union
from bandwatch.answers.sightings import Sightings
from bandwatch.answers.signals import Signal, find_signals
from bandwatch.answers.tally import UsageTally
from bandwatch.answers.usage import Usage
from bandwatch.answers.wording import format_percent, format_range
from bandwatch.spectrum import Decision, Grid, Status
from bandwatch.units import format_seconds

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan

REASONS = {
    Status.UNOBSERVED: "not scanned",
    Status.MISSING: "no level was given",
    Status.SPUR: "probably made in the receiver",
    Status.IGNORED: "left out on request",
    Status.OVERLOAD: "clipping, or perhaps a ghost of a strong signal; try less gain",
    Status.STALE: "no recent word",
    Status.NO_FLOOR: "nothing to tell noise from signal by",
    Status.DISPUTED: "the receivers disagree",
}
UNBROKEN = 0.99  # a receiver that listens for this share of the time skips nothing but rounding


class Doubt(NamedTuple):
    """All that was unknown for one reason."""

    reason: Status
    ranges: list[Range]
    ratio: float  # the largest share of sweeps, of any of its bins

    def describe(self, most_ranges: int = 4) -> str:
        widest = sorted(sorted(self.ranges, key=lambda hz: hz[0] - hz[1])[:most_ranges])
        more = f" and {len(self.ranges) - most_ranges:,} more" if len(self.ranges) > most_ranges else ""
        when = "" if self.ratio == 1 else f", in up to {format_percent(self.ratio)} of sweeps"
        where = ", ".join(format_range(*hz) for hz in widest)
        return f"{self.reason.name.lower().replace('_', ' ')} ({REASONS[self.reason]}): {where}{more}{when}"


def find_doubts(usages: Sequence[Usage]) -> list[Doubt]:
    """What was unknown, and why."""
    heard = coverage(usage.grid for usage in usages)
    found = defaultdict(list, {Status.UNOBSERVED: [((low[1], high[0]), 1.0) for low, high in pairwise(heard)]})
    for usage in usages:
        others = usage.unknown - usage.overloaded
        for reason in REASONS:
            sweeps = usage.overloaded if reason is Status.OVERLOAD else others * (usage.reason == reason.value)
            found[reason] += [(hz, sweeps.max() / usage.sweeps) for hz in runs_hz(usage.grid, sweeps > 0)]
    return [
        Doubt(reason, union(hz for hz, _ in parts), float(max(ratio for _, ratio in parts)))
        for reason, parts in found.items()
        if parts
    ]


class Summary:
    """Takes any number of decisions, in bounded memory, and says what they add up to.

    If free channels will be picked from it, give their width as `channel_hz`, so that their use is counted exactly.
    """

    def __init__(
        self, decisions: Iterable[Decision] = (), plan: "BandPlan | None" = None, *, channel_hz: float = 0.0
    ) -> None:
        self.plan = plan
        self.floor_jumps = 0
        self.largest_jump = (0.0, 0.0)  # its time, and its size in dB
        self._tally, self._sightings = UsageTally(channel_hz), Sightings()
        self._cadences: dict[Grid, Cadence] = defaultdict(Cadence)
        self._methods: set[tuple[str, str]] = set()
        self._blind_s = self._dwell_s = self._period_s = self._longest_gap_s = 0.0
        for decision in decisions:
            self.add(decision)

    def add(self, decision: Decision) -> None:
        self._tally.add(decision)
        self._sightings.add(decision)
        self._methods.add((decision.method, decision.model))
        cadence = self._cadences[decision.grid]
        if gap := cadence.add(decision.sweep):
            self._longest_gap_s = max(self._longest_gap_s, gap.stop_s - gap.start_s)
        self._period_s = max(self._period_s, cadence.period_s)
        self._blind_s = max(self._blind_s, cadence.period_s - self._dwell_s)
        self._dwell_s = decision.sweep.dwell_s or 0.0  # what was skipped after this sweep shows at the next
        if decision.floor_jump_db:
            self.floor_jumps += 1
            if abs(decision.floor_jump_db) > abs(self.largest_jump[1]):
                self.largest_jump = (decision.time_s, decision.floor_jump_db)

    @property
    def sweeps(self) -> int:
        return self._tally.sweeps

    @property
    def usages(self) -> list[Usage]:
        """The counts for each bin, one Usage for each grid."""
        return self._tally.usages

    def signals(self) -> list[Signal]:
        """One for each transmitter, ascending, the faint ones too."""
        return find_signals(self.usages, self.plan, self._sightings)

    def doubts(self) -> list[Doubt]:
        return find_doubts(self.usages)

    @property
    def decided_by(self) -> str:
        names = (method if model == "untrained" else f"{method} (model {model})" for method, model in self._methods)
        return ", ".join(sorted(names))

    @property
    def blind_note(self) -> str:
        """How short a burst could have been missed."""
        if not self._period_s:
            return "This is one moment: whatever was off just then is not in it."
        if self._blind_s > (1 - UNBROKEN) * self._period_s:
            note = f"A burst shorter than {format_seconds(self._blind_s)} could have been missed between sweeps."
        else:
            note = f"No time was skipped, but a burst shorter than {format_seconds(self._period_s)} reads weaker."
        return note + (f" The longest gap was {format_seconds(self._longest_gap_s)}." if self._longest_gap_s else "")
