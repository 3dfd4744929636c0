"""One zone as it is now: its combiner, its latest verdict and its last minutes."""

import logging
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bandwatch.answers.usage import Usage
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Band, Decision, Grid, Status, Sweep
from bandwatch.wire import pack_decision
from bandwatch_fusion.combine.round import Trust, Verdict
from bandwatch_fusion.history.slices import merged
from bandwatch_fusion.live.recent import RecentSweeps
from bandwatch_fusion.zone_plan import ZonePlan

log = logging.getLogger(__name__)

LATELY_S = 300.0  # "the last minutes" are between one and two of these
TICK_SLACK_S = 1.0  # an expired verdict is replaced within this time, unless the fusion thread is stuck
REMEMBERED_BANDS = 300  # that are off again
MAX_GRIDS = 4  # the zone's grid changes as nodes with other ranges come and go


def unknown_decision(grid: Grid, time_s: float, reason: Status, method: str) -> Decision:
    nothing = np.full(grid.bins, np.nan, np.float32)
    return Decision(Sweep(time_s, grid, nothing), np.full(grid.bins, reason, np.uint8), (), nothing, 1.0, method)


class LiveZone:
    """The fusion thread writes it, and any thread may read."""

    def __init__(self, plan: ZonePlan, on_verdict: Callable[["LiveZone", Verdict, float], None]) -> None:
        self.name, self.plan = plan.name, plan
        self.combiner = plan.new_combiner()
        self.latest: Verdict | None = None
        self.recent = RecentSweeps()
        self.rounds = 0
        self.failure = ""  # of the rule, if it has raised since its last verdict
        self.observed: Decision | None = None  # the last verdict on new sweeps, however old
        self.late_s = -math.inf  # when a late report last came, on the monotonic clock
        self._on_verdict = on_verdict
        self._fresh_until_s = self._lately_from_s = -math.inf  # on the monotonic clock
        self._lock = threading.Lock()
        self._earlier: dict[Grid, Usage] = {}
        self._lately: dict[Grid, Usage] = {}
        self._best_heard: OrderedDict[float, tuple[Band, float]] = OrderedDict()  # and when; by start, latest last

    @property
    def trust(self) -> Mapping[str, Trust]:
        return self.combiner.trust

    def replan(self, plan: ZonePlan) -> None:
        before, self.plan = self.plan, plan
        if (before.grid, before.settings.rule, before.settings.k) != (plan.grid, plan.settings.rule, plan.settings.k):
            self._start_afresh()

    def add(self, node: str, decision: Decision, now_s: float) -> tuple[Band, ...] | None:
        """The report's alarms, or None if it took no part in the live verdict."""
        try:
            outcome = self.combiner.add(node, decision, now_s)
        except BandwatchError:
            raise
        except Exception as error:
            self._fail(error)
            return None
        self._take(outcome.verdicts, now_s, due_s=now_s)
        return None if outcome.is_late else outcome.alarms

    def tick(self, now_s: float) -> None:
        self._step(lambda: self.combiner.tick(now_s), now_s, min(self.combiner.next_tick_s, now_s))

    def flush(self, now_s: float) -> None:
        self._step(self.combiner.flush, now_s, now_s)

    def remove(self, node: str, now_s: float) -> None:
        self._step(lambda: self.combiner.remove(node, now_s), now_s, now_s)

    def _step(self, step: Callable[[], list[Verdict]], now_s: float, due_s: float) -> None:
        try:
            verdicts = step()
        except Exception as error:
            self._fail(error)
        else:
            self._take(verdicts, now_s, due_s)

    def _fail(self, error: Exception) -> None:
        """A researcher's own rule may raise anything. That must cost neither reports nor other zones."""
        if not self.failure:
            log.exception("The rule of zone %r has failed, so the zone is unknown.", self.name)
        self.failure = repr(error)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.combiner, self.latest = self.plan.new_combiner(), None

    def _take(self, verdicts: list[Verdict], now_s: float, due_s: float) -> None:
        for verdict in verdicts:
            self._fresh_until_s = time.monotonic() + verdict.expires_s - now_s + TICK_SLACK_S
            self.latest, self.failure = verdict, ""
            self._on_verdict(self, verdict, due_s)

    def remember(self, verdict: Decision) -> Decision:
        """Count a round with new sweeps. Returns it as summaries take it: what was stale then was not observed."""
        self.rounds += 1
        self.observed = verdict
        self.recent.add(verdict.time_s, pack_decision(verdict))
        if (is_stale := verdict.status == Status.STALE.value).any():
            verdict = replace(verdict, status=np.where(is_stale, np.uint8(Status.UNOBSERVED), verdict.status))
        with self._lock:
            self._age()
            if verdict.grid not in self._lately:
                self._lately = dict(list(self._lately.items())[1 - MAX_GRIDS :]) | {verdict.grid: Usage(verdict.grid)}
            self._lately[verdict.grid].add(verdict)
            self._remember_bands(verdict.bands)
        return verdict

    def _remember_bands(self, bands: tuple[Band, ...]) -> None:
        now_s = time.monotonic()
        for band in bands:
            best, best_s = self._best_heard.pop(band.start_hz, (band, now_s))
            is_better = band.snr_db >= best.snr_db or now_s - best_s > LATELY_S
            self._best_heard[band.start_hz] = (band, now_s) if is_better else (best, best_s)
        while len(self._best_heard) > len(bands) + REMEMBERED_BANDS:
            self._best_heard.popitem(last=False)

    def _age(self) -> None:
        if (age_s := time.monotonic() - self._lately_from_s) > LATELY_S:
            self._earlier, self._lately = self._lately if age_s < 2 * LATELY_S else {}, {}
            self._lately_from_s = time.monotonic()

    def current(self) -> Decision | None:
        """The verdict, unless it is stale."""
        latest = self.latest
        return latest.decision if latest and latest.round.nodes and time.monotonic() < self._fresh_until_s else None

    def complete_since_s(self, now_s: float) -> float:
        """From when on `usages` holds all that history does. Late reports go to history alone."""
        if time.monotonic() - self.late_s < 2 * LATELY_S:
            return now_s
        with self._lock:
            self._age()
            return min([now_s, *(usage.first_s for usage in [*self._earlier.values(), *self._lately.values()])])

    def hearers(self, start_hz: float, stop_hz: float) -> Mapping[str, float]:
        """Who heard the signal in a range when it was strongest lately, and how strongly."""
        since_s = time.monotonic() - 2 * LATELY_S
        with self._lock:
            lately = [band for band, heard_s in self._best_heard.values() if heard_s > since_s]
        within = [band for band in lately if start_hz <= band.centre_hz < stop_hz]
        return max(within, key=lambda band: band.snr_db).heard_by if within else {}

    def usages(self) -> list[Usage]:
        """Copies of the last minutes' use. Only the one on the grid of a fresh verdict is current."""
        with self._lock:
            self._age()
            usages = merged([*self._earlier.values(), *self._lately.values()])
        current = self.current()
        for usage in usages:
            usage.is_current = current is not None and usage.grid == current.grid
            if current and usage.is_current:
                usage.latest = current.status
        return usages
