"""Learning inside the center: sampling rounds, starting trainings one at a time, and handing out the models."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, get_args

from fastapi import APIRouter
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from bandwatch.detect.model import KINDS, UNTRAINED, Model
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch_fusion.extension import Extension
from bandwatch_fusion.learning.library import Library
from bandwatch_fusion.learning.process import TrainingProcess
from bandwatch_fusion.learning.results import Job, Outcome, Result
from bandwatch_fusion.learning.routes import models_router
from bandwatch_fusion.learning.sample import (
    FEWEST_NODES,
    FEWEST_ROUNDS,
    MOST_ROUNDS,
    Sampler,
    still_believed,
    witnesses,
)

if TYPE_CHECKING:
    from bandwatch_fusion.center import Center

log = logging.getLogger(__name__)

ALL_SAMPLES_BYTES = 100 << 20
ONE_SAMPLE_BYTES = 32 << 20  # training needs about twenty times as much
REST_RATIO = 9  # scheduled trainings take at most a tenth of one core, however many zones there are
FRESH_ROUNDS = FEWEST_ROUNDS // 3  # a zone that has fallen silent is not trained again and again


class Request(NamedTuple):
    version: str
    proposal: Model | None = None


class Learning(Extension):
    def __init__(self, center: "Center") -> None:
        super().__init__(center)
        self.library = Library(center.folder.models_path)
        self.requests: dict[str, Request] = {}  # by zone, until their training has ended
        self._samplers: dict[str, Sampler] = {}
        self._trained_s: dict[str, float] = {}  # on the monotonic clock, as is the next
        self._rest_until_s = -math.inf
        self._clocks_s = time.monotonic(), time.process_time()  # at the last tick
        self._process: TrainingProcess | None = None
        self._handed_out: dict[str, str] = {}
        self._outcomes: Counter[tuple[str, Outcome]] = Counter()
        self._hand_out()

    # For any thread

    def version(self, zone: str) -> str:
        model = self._model(zone)
        return model.version if model else UNTRAINED

    def obstacle(self, zone: str) -> str | None:
        """Why the zone cannot be trained now."""
        sampler = self._samplers.get(zone)
        if not self.center.config.learning.enabled:
            return "learning is switched off"
        if self._method(zone) not in KINDS:
            return f"the method {self._method(zone)} takes no model"
        if self.library.shelf(zone).pinned:
            return "pinned until `bandwatch models unpin`"
        if sampler is not None and sampler.room_for_nodes(self._sample_bytes()) < FEWEST_NODES:
            return "it has too many bins to sample"
        if (rounds := len(sampler or ())) < FEWEST_ROUNDS:
            return f"it has {rounds} of the {FEWEST_ROUNDS} rounds that it needs from {FEWEST_NODES} trusted nodes"
        return None

    def request(self, zone: str, proposal: Model | None = None) -> str:
        """Have the zone trained, or a model gated, as soon as no other training runs. Gives the version to come."""
        if obstacle := self.obstacle(zone):
            raise BandwatchError(f"the zone {zone!r} cannot be trained: {obstacle}")
        if proposal and proposal.method != self._method(zone):
            raise BandwatchError(f"the model is for {proposal.method}, and the zone runs {self._method(zone)}")
        request = self.requests.setdefault(zone, Request(self.library.new_version(), proposal))
        if request.proposal is not proposal:
            raise BandwatchError(f"the zone {zone!r} is being trained: try again in a moment")
        return request.version

    def routes(self) -> APIRouter:
        return models_router(self)

    def metrics(self) -> Iterator[Metric]:
        trainings = CounterMetricFamily("bandwatch_trainings", "Trainings by outcome.", labels=["zone", "outcome"])
        models = GaugeMetricFamily("bandwatch_zone_model_info", "The model of a zone.", labels=["zone", "version"])
        for zone in self.center.zones:
            models.add_metric([zone, self.version(zone)], 1)
            for outcome in get_args(Outcome):
                trainings.add_metric([zone, outcome], self._outcomes[zone, outcome])
        yield from (trainings, models)

    def _method(self, zone: str) -> str:
        live = self.center.zones.get(zone)
        return live.plan.settings.method if live else ""

    def _model(self, zone: str) -> Model | None:
        model = self.library.in_use.get(zone)
        return model if model and model.method == self._method(zone) else None

    def _sample_bytes(self) -> int:
        return min(ALL_SAMPLES_BYTES // max(len(self._samplers), 1), ONE_SAMPLE_BYTES)

    # The fusion thread

    def on_verdict(self, zone: str, verdict: Decision) -> None:
        settings, latest = self.center.config.learning, self.center.zones[zone].latest
        if not (
            settings.enabled and self._method(zone) in KINDS and latest and len(latest.round.nodes) >= FEWEST_NODES
        ):
            return
        if (sampler := self._samplers.get(zone)) is None or sampler.grid != latest.round.grid:
            sampler = self._samplers[zone] = Sampler(latest.round.grid)
        has_room = sampler.room_for_nodes(self._sample_bytes()) >= FEWEST_NODES
        if has_room and sampler.is_due(verdict.time_s, settings.every / MOST_ROUNDS):
            sampler.add(witnesses(latest, self._method(zone), bool(self._model(zone))), self._sample_bytes())

    def on_tick(self, now_s: float) -> None:
        for zone in self._samplers.keys() - self.center.zones.keys():
            del self._samplers[zone]
        self._hand_out()
        load = self._load_since_last_tick()
        if self._process and self._process.is_alive():
            return
        self._process = None
        if not self.requests and time.monotonic() > self._rest_until_s:
            self._request_most_overdue()
        if self.requests:
            self._start(*next(iter(self.requests.copy().items())), load)

    def close(self) -> None:
        if self._process:
            self._process.cancel()

    def _load_since_last_tick(self) -> float:
        """The cores that the center has used."""
        (wall_s, cpu_s), self._clocks_s = self._clocks_s, (time.monotonic(), time.process_time())
        return (self._clocks_s[1] - cpu_s) / max(self._clocks_s[0] - wall_s, 1e-3)

    def _hand_out(self) -> None:
        for zone in self.center.zones:
            before, model = self._handed_out.get(zone), self._model(zone)
            self._handed_out[zone] = model.version if model else UNTRAINED
            if before != self._handed_out[zone]:
                self.center.set_model(zone, model)
                if before:
                    self.center.log_event(
                        "model", zone, f"The model changed from {before} to {self._handed_out[zone]}."
                    )

    def _request_most_overdue(self) -> None:
        due_before_s = time.monotonic() - self.center.config.learning.every
        ready = [zone for zone, sampler in self._samplers.items() if sampler.fresh >= FRESH_ROUNDS]
        for trained_s, zone in sorted((self._trained_s.get(zone, -math.inf), zone) for zone in ready):
            if trained_s <= due_before_s and not self.obstacle(zone):
                self.requests.setdefault(zone, Request(self.library.new_version()))
                return

    def _start(self, zone: str, request: Request, load: float) -> None:
        if zone not in self._samplers:
            del self.requests[zone]
            return
        sample = self._samplers[zone].pack(still_believed(self.center.trust(zone), self._method(zone)))
        incumbent, proposal = (model.to_bytes() if model else None for model in (self._model(zone), request.proposal))
        job = Job(self._method(zone), request.version, sample, incumbent, proposal)
        self._samplers[zone].fresh, self._trained_s[zone] = 0, time.monotonic()
        self._process = TrainingProcess(job, partial(self._finish, zone, job), load)
        self._process.start()

    # The training's thread

    def _finish(self, zone: str, job: Job, result: Result) -> None:
        self._rest_until_s = time.monotonic() + REST_RATIO * (time.monotonic() - self._trained_s[zone])
        try:
            outcome = self.library.record(zone, job.method, job.version, result)
        except BandwatchError as error:
            outcome, result = "failed", Result("failed", str(error))
        finally:
            del self.requests[zone]
        self._outcomes[zone, outcome] += 1
        if outcome == "failed":
            log.warning("Zone %s keeps its model: %s", zone, result.reason)
