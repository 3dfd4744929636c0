"""What the center knows of one node."""

from dataclasses import dataclass

from bandwatch.spectrum import Decision
from bandwatch.units import format_seconds
from bandwatch.wire import Health
from bandwatch_fusion.live.recent import RecentSweeps
from bandwatch_fusion.roster import Member

MISSED_BEATS = 2  # so one lost heartbeat is no alarm
GRACE_S = 2.0  # for what is still on its way, also from a process that has just been replaced
MAX_SILENCE_S = 86400.0
MAX_RUNS = 8
NOTABLE_SKEW_S = 5.0


@dataclass
class Run:
    """One process that speaks with the node's key. Times are on the center's monotonic clock."""

    began_s: float
    heard_s: float = 0.0
    silent_from_s: float = 0.0
    route: bytes = b""
    health: Health | None = None
    last_number: int = -1  # of its live reports


class Node:
    """The fusion thread writes it. Other threads read single attributes."""

    def __init__(self, member: Member) -> None:
        self.key, self.name, self.zone = member.key, member.name, member.zone
        self.runs: dict[int, Run] = {}  # oldest first
        self.is_up = False
        self.has_twin = False  # another node uses the same key
        self.last_seen_s: float | None = None
        self.address: str | None = None
        self.health: Health | None = None
        self.decision: Decision | None = None  # its last live one
        self.recent = RecentSweeps()
        self.report_bytes = 0
        self.reports = self.late = self.duplicates = self.overloads = self.dropped = 0

    def hear(self, run_id: int, route: bytes, health: Health, monotonic_s: float) -> Run | None:
        """Note a heartbeat or a live report. Only the newest run speaks for the node: any other gives None."""
        if run_id not in self.runs:
            self.runs = dict(list(self.runs.items())[1 - MAX_RUNS :]) | {run_id: Run(monotonic_s)}
        run = self.runs[run_id]
        before, run.health = run.health, health
        run.route, run.heard_s = route, monotonic_s
        run.silent_from_s = monotonic_s + min(MISSED_BEATS * health.interval_s + GRACE_S, MAX_SILENCE_S)
        if run_id != next(reversed(self.runs)):
            return None
        self.health = health
        # The node's own counts start again with each run, and ours must only grow.
        self.overloads += max(0, health.overloads - (before.overloads if before else 0))
        self.dropped += max(0, health.dropped_reports - (before.dropped_reports if before else 0))
        return run

    def review(self, monotonic_s: float) -> None:
        """Forget the runs that have fallen silent."""
        self.runs = {run_id: run for run_id, run in self.runs.items() if monotonic_s < run.silent_from_s}
        runs = list(self.runs.values())
        self.is_up = bool(runs)
        self.has_twin = any(older.heard_s > runs[-1].began_s + GRACE_S for older in runs[:-1])

    @property
    def fault(self) -> str:
        return self.health.fault if self.health and self.is_up else ""

    @property
    def state(self) -> str:
        if self.is_up:
            return "fault" if self.fault else "up"
        return "never seen" if self.last_seen_s is None else "down"

    @property
    def problems(self) -> list[str]:
        if not (self.is_up and (health := self.health)):
            return []
        skew = f"{format_seconds(abs(health.skew_s))} {'ahead of' if health.skew_s > 0 else 'behind'}"
        candidates = {
            f"Its receiver is down: {health.fault}": health.fault,
            "Two nodes use this key, and only one of them counts. Enrol each under its own name.": self.has_twin,
            f"Its clock is {skew} the center's. Its reports are corrected.": abs(health.skew_s) > NOTABLE_SKEW_S,
            f"Its spool was full, and {health.dropped_reports:,} reports were lost.": health.dropped_reports,
        }
        return [sentence for sentence, holds in candidates.items() if holds]
