"""The fusion thread: one loop that takes reports, closes rounds and hands on verdicts. It never waits for a disk."""

import logging
import math
import pkgutil
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import zmq
from prometheus_client import Histogram

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Band, Decision
from bandwatch.units import format_seconds
from bandwatch.wire import UNTRAINED, ModelUpdate, Plan, unpack_decision
from bandwatch_fusion.combine.round import Trust, Verdict
from bandwatch_fusion.config import DEFAULT_ZONE, CenterConfig, ConfigFile
from bandwatch_fusion.extension import EXTENSIONS, Extension
from bandwatch_fusion.feed.publisher import FeedPublisher
from bandwatch_fusion.folder import DataFolder
from bandwatch_fusion.history.database import reading
from bandwatch_fusion.history.events import Happening
from bandwatch_fusion.history.recorder import Recorder
from bandwatch_fusion.history.reports import last_heard, last_reports
from bandwatch_fusion.ingest.gate import Gate, send
from bandwatch_fusion.ingest.intake import Intake, Waiting
from bandwatch_fusion.ingest.losses import Rejections
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.live import recent
from bandwatch_fusion.live.zone import LiveZone
from bandwatch_fusion.priority import Priority
from bandwatch_fusion.roster import Member, Roster

if TYPE_CHECKING:
    from bandwatch.detect.model import Model

log = logging.getLogger(__name__)

POLL_S = 0.05  # the longest that a receipt, a revocation or a stop waits
FLOOD_REST_S = 0.002
CLOCK_JUMP_S = 2.0
LATENCY_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Center:
    """Other threads may read its attributes: the mappings are replaced, never changed."""

    def __init__(self, folder: DataFolder, config_file: ConfigFile, cleanup: ExitStack) -> None:
        self.folder, self.started_s = folder, time.time()
        self.jumped_s = -math.inf  # when the clock last did, on the monotonic one
        self.config_problem = ""
        self.zones: Mapping[str, LiveZone] = {}
        self.nodes: Mapping[str, Node] = {}  # by key
        self.models: dict[str, ModelUpdate] = {}  # by zone
        self.model_versions = {UNTRAINED}  # all that were ever handed out
        self.rejections, self.priority = Rejections(), Priority()
        self.latency = Histogram(
            "bandwatch_verdict_latency_seconds",
            "From a round's close to its verdict.",
            buckets=LATENCY_BUCKETS_S,
            registry=None,
        )
        self._config_file = config_file
        self.config = config_file.read()
        self._addresses = self.config.addresses
        self._roster = Roster(folder)
        self._members: Mapping[str, Member] = {}
        self._errands: deque[Callable[[], None]] = deque()
        self._failed_hooks: set[tuple[Extension, str]] = set()
        self._reviewed_s, self._idle_s = time.monotonic(), 0.0
        self._clock_offset_s = time.time() - time.monotonic()
        self.extensions: list[Extension] = []

        self._own_key = (keys := folder.keys()).public
        self.gate = Gate(keys, self._admits)
        cleanup.callback(self.gate.close)
        uplink, self.uplink_address = self.gate.bind(self.config.listen)
        feed, self.feed_address = self.gate.bind(self.config.feed_address)
        self.intake, self.feed = Intake(self, uplink), FeedPublisher(feed, self._may_listen, self._zone_of)
        self.recorder = Recorder(folder.history_path, self.config.history, self.rejections.count, self.priority)
        cleanup.callback(self.recorder.close)
        self._arrange(self.config, self._roster.by_key())
        self._recall()
        for name in EXTENSIONS:
            self.extensions.append(pkgutil.resolve_name(name)(self))
            cleanup.callback(self.extensions[-1].close)

    def _recall(self) -> None:
        """A signal that only one node heard must not turn free because the others are back first."""
        members = {(node.zone, node.name) for node in self.nodes.values()}
        with reading(self.folder.history_path) as db:
            for key, heard_s in last_heard(db).items():
                if node := self.nodes.get(key):
                    node.last_seen_s = heard_s
            for report in last_reports(db):
                if (report.zone, report.node) in members:
                    with suppress(BandwatchError):  # it was counted as malformed when it came
                        self.zones[report.zone].combiner.recall(
                            report.node, unpack_decision(report.packed, report.time_s)
                        )

    # For any thread

    @property
    def state(self) -> str:
        return "storage_failing" if self.recorder.failure else "overloaded" if self.intake.pacer.is_slowing else "ok"

    def trust(self, zone: str) -> Mapping[str, Trust]:
        return self.zones[zone].trust if zone in self.zones else {}

    def node_models(self) -> dict[str, tuple[str, str]]:
        """Each node's zone, and the model that it last said it runs."""
        return {node.name: (node.zone, node.health.model) for node in self.nodes.values() if node.health}

    def set_model(self, zone: str, model: "Model | None") -> None:
        """Send a model to a zone's nodes, now and whenever one lacks it."""
        update = ModelUpdate(version=model.version if model else UNTRAINED, data=model.to_bytes() if model else b"")
        self.model_versions.add(update.version)
        self.models[zone] = update
        self._errands.append(lambda: self._tell_zone(zone, update))

    def log_event(self, kind: str, zone: str, detail: str, node: str | None = None) -> None:
        log.info("%s: %s", node or f"Zone {zone}", detail)
        self.recorder.add_event(Happening(kind, zone, time.time(), node, detail))

    def _admits(self, key: str) -> bool:
        return key == self._own_key or key in self._roster.by_key()

    def _may_listen(self, key: str) -> bool:
        return key == self._own_key or key in self._members

    def _zone_of(self, key: str) -> str | None:
        return self._members[key].zone if key in self._members else None

    # The fusion thread

    def run(self, stop: threading.Event) -> None:
        poller = zmq.Poller()
        poller.register(self.intake.socket, zmq.POLLIN)
        poller.register(self.feed.socket, zmq.POLLIN)
        waiting = Waiting.NOTHING
        while not stop.is_set():
            paused_s = time.monotonic()
            if waiting is Waiting.FLOOD:
                time.sleep(FLOOD_REST_S)  # then TCP holds the sender up, and we need not decrypt all that it can send
            due_s = min(zone.combiner.next_tick_s for zone in self.zones.values())
            wait_s = 0 if waiting is Waiting.WORK else min(max(due_s - time.time(), 0), POLL_S)
            ready = dict(poller.poll(math.ceil(1000 * wait_s)))
            if waiting is not Waiting.WORK:
                self._idle_s += time.monotonic() - paused_s
            with self.priority.fusing():
                self._follow_clock()
                if (members := self._roster.by_key()) is not self._members:
                    self._arrange(self.config, members)
                if self.feed.socket in ready:
                    self.feed.serve(time.time())
                waiting = self.intake.read() if self.intake.socket in ready else Waiting.NOTHING
                self._do_what_is_due(time.time())
        for zone in self.zones.values():
            zone.flush(time.time())

    def _do_what_is_due(self, now_s: float) -> None:
        for zone in self.zones.values():
            if zone.combiner.next_tick_s <= now_s:
                zone.tick(now_s)
        self.intake.acknowledge_stored()
        while self._errands:
            self._errands.popleft()()
        if (elapsed_s := time.monotonic() - self._reviewed_s) >= 1:
            if not self.recorder.is_alive:
                raise BandwatchError("history can no longer be written, so the center stops")
            self._review_load(elapsed_s)
            self._follow_config()
            for node in self.nodes.values():
                self.review(node)
            self._notify("on_tick", now_s)

    def on_report(self, node: Node, decision: Decision, alarms: tuple[Band, ...]) -> None:
        if alarms:
            self.feed.publish_alarm(node.zone, alarms, time.time())
        self._notify("on_report", node.zone, node.name, decision)

    def _on_verdict(self, zone: LiveZone, verdict: Verdict, due_s: float) -> None:
        self.feed.publish_verdict(zone.name, verdict, now_s := time.time())
        if verdict.round.is_new.any():
            self.latency.observe(max(now_s - due_s, 0))
            observed = zone.remember(verdict.decision)
            if observed.known.any():
                self.recorder.add_verdict(zone.name, observed, verdict.expires_s - observed.time_s)
            self._notify("on_verdict", zone.name, verdict.decision)

    def _notify(self, hook: str, *arguments: object) -> None:
        for extension in self.extensions:
            try:
                getattr(extension, hook)(*arguments)
            except Exception:
                if (extension, hook) not in self._failed_hooks:
                    self._failed_hooks.add((extension, hook))
                    log.exception("%s has failed. Fusion goes on.", type(extension).__name__)

    def review(self, node: Node) -> None:
        """Log what has changed about a node."""
        was_up, had_twin = node.is_up, node.has_twin
        node.review(time.monotonic())
        if node.is_up and not was_up:
            self.log_event("node_back", node.zone, "The node is connected.", node.name)
        if was_up and not node.is_up:
            self.log_event("node_lost", node.zone, "The node has fallen silent.", node.name)
        if node.has_twin and not had_twin:
            self.log_event("duplicate_key", node.zone, "Two nodes use this key. Only one of them counts.", node.name)

    def _review_load(self, elapsed_s: float) -> None:
        pacer, was_slowing = self.intake.pacer, self.intake.pacer.is_slowing
        pacer.review(elapsed_s, elapsed_s - self._idle_s, self.recorder.lag_s)
        self._reviewed_s, self._idle_s = time.monotonic(), 0.0
        if pacer.is_slowing and not was_slowing:
            log.warning("The center is past its capacity. It slows its busiest nodes, which spool their reports.")

    def _follow_clock(self) -> None:
        before_s, self._clock_offset_s = self._clock_offset_s, time.time() - time.monotonic()
        if abs(jump_s := self._clock_offset_s - before_s) > CLOCK_JUMP_S:
            self.started_s, self.jumped_s = self.started_s + jump_s, time.monotonic()
            detail = f"The center's clock jumped {'ahead' if jump_s > 0 else 'back'} by {format_seconds(abs(jump_s))}."
            for zone in self.zones.values():
                zone.tick(time.time())
                self.log_event("clock_jump", zone.name, detail)

    def _follow_config(self) -> None:
        if not self._config_file.has_changed():
            return
        try:
            self._arrange(self._config_file.read(), self._members)
        except BandwatchError as error:
            self.config_problem = f"The settings stay as they were: {error}"
            log.error("%s", self.config_problem)
        else:
            is_moved = self.config.addresses != self._addresses
            self.config_problem = "The new addresses take effect when the center is restarted." if is_moved else ""
            log.info("Read the changed settings. %s", self.config_problem)

    def _arrange(self, config: CenterConfig, members: Mapping[str, Member]) -> None:
        """Bring zones and nodes in line with the settings and the roster. Bad settings change nothing."""
        reporters = [member for member in members.values() if not member.is_listener]
        names = sorted({*config.zones, *(member.zone for member in reporters)} or {DEFAULT_ZONE})
        changed = [name for name in names if config is not self.config or name not in self.zones]
        plans = [self._config_file.zone_plan(config, name) for name in changed]
        self.config, self._members, self.recorder.settings = config, members, config.history

        nodes = {member.key: self.nodes.get(member.key) or Node(member) for member in reporters}
        for key in self.nodes.keys() - nodes.keys():
            self.zones[self.nodes[key].zone].remove(self.nodes[key].name, time.time())
        zones = dict(self.zones)
        for plan in plans:
            (zones.get(plan.name) or zones.setdefault(plan.name, LiveZone(plan, self._on_verdict))).replan(plan)
        self.zones, self.nodes = {name: zones[name] for name in names}, nodes
        for plan in plans:
            self._tell_zone(plan.name, plan.message)
        for sweeps in [node.recent for node in nodes.values()] + [zone.recent for zone in self.zones.values()]:
            sweeps.max_bytes = recent.TOTAL_BYTES // (len(nodes) + len(names))

    def _tell_zone(self, zone: str, message: Plan | ModelUpdate) -> None:
        for node in self.nodes.values():
            if node.zone == zone:
                for run in node.runs.values():
                    send(self.intake.socket, run.route, message)
