"""Running the alert rules beside fusion."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from bandwatch.spectrum import Decision
from bandwatch.units import format_time
from bandwatch.wire import HEARTBEAT_S
from bandwatch_fusion.alerts.rule import MAX_KNOWN_SIGNALS, Alert, Rule
from bandwatch_fusion.alerts.webhook import Webhook
from bandwatch_fusion.config import AlertSettings
from bandwatch_fusion.extension import Extension
from bandwatch_fusion.history.database import reading
from bandwatch_fusion.history.events import Window, strongest_signals
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.live.floor import FloorWatch

if TYPE_CHECKING:
    from bandwatch_fusion.center import Center

RECONNECT_S = 4 * HEARTBEAT_S  # after the center's start, no node counts as lost for so long
LOGGED_RISE_DB, LOGGED_RISE_S = 3.0, 2.0  # such a rise goes into history, with or without a webhook


class Alerts(Extension):
    def __init__(self, center: "Center") -> None:
        super().__init__(center)
        self._started_s = time.monotonic()
        self._outcomes = Counter(dict.fromkeys(["sent", "failed", "dropped"], 0))
        self._webhooks: dict[str, Webhook] = {}
        self._rules: dict[str, dict[AlertSettings, Rule]] = {}  # by zone
        self._floors: dict[Node, FloorWatch] = {}
        self._follow_config()
        self._recall_signals()

    def _recall_signals(self) -> None:
        """What was on the air before a restart is no news after it."""
        now_s = time.time()
        with reading(self.center.folder.history_path) as db:
            for zone, rules in self._rules.items():
                for settings, rule in rules.items():
                    lately = Window(zone, now_s - settings.new_after, now_s)
                    for event in sorted(strongest_signals(db, lately, MAX_KNOWN_SIGNALS)[0], key=attrgetter("stop_s")):
                        rule.remember(event, self._started_s - (now_s - event.stop_s))

    def _follow_config(self) -> None:
        """Rules and webhooks that have not changed keep their state."""
        urls = {str(alert.url) for alert in self.center.config.alerts}
        for url in self._webhooks.keys() - urls:
            self._webhooks.pop(url).close()
        for url in urls - self._webhooks.keys():
            self._webhooks[url] = Webhook(url, self._outcomes)
        before, self._rules = self._rules, {}
        for name, zone in self.center.zones.items():
            kept = {
                alert: rule for alert, rule in before.get(name, {}).items() if rule.plan.settings == zone.plan.settings
            }
            wanted = [alert for alert in self.center.config.alerts if alert.applies_to(zone.plan)]
            self._rules[name] = {alert: kept.get(alert) or Rule(alert, zone.plan) for alert in wanted}

    def on_verdict(self, zone: str, verdict: Decision) -> None:
        for settings, rule in self._rules.get(zone, {}).items():
            if "signal" in settings.on:
                self._post(rule, rule.new_signals(verdict, time.monotonic()))

    def on_tick(self, now_s: float) -> None:
        self._follow_config()
        monotonic_s = time.monotonic()
        self._log_floors(monotonic_s)
        by_zone = defaultdict(list)
        for node in self.center.nodes.values():
            by_zone[node.zone].append(node)
        is_settled = monotonic_s - self._started_s > RECONNECT_S
        for zone, rules in self._rules.items():
            for settings, rule in rules.items():
                if "floor_rise" in settings.on:
                    self._post(rule, rule.risen_floors(by_zone[zone], monotonic_s))
                if "node_lost" in settings.on:
                    expected = [node for node in by_zone[zone] if node.health or is_settled]
                    self._post(rule, rule.lost_nodes(expected, monotonic_s))

    def _log_floors(self, monotonic_s: float) -> None:
        nodes = self.center.nodes.values()
        self._floors = {node: self._floors.get(node) or FloorWatch(LOGGED_RISE_DB, LOGGED_RISE_S) for node in nodes}
        for node, watch in self._floors.items():
            if node.is_up and node.decision and (health := node.health) and health.floor_db is not None:
                rise_db = watch.rise_db(health.floor_db, (node.decision.grid, health.gain_db), monotonic_s)
                if rise_db:
                    detail = f"The noise floor has risen by {rise_db:.1f} dB."
                    self.center.log_event("floor_rise", node.zone, detail, node.name)

    def _post(self, rule: Rule, alerts: Iterator[Alert]) -> None:
        for alert in alerts:
            where = {"zone": rule.plan.name, "band": rule.settings.band, "time": format_time(time.time())}
            self._webhooks[str(rule.settings.url)].post(alert | where)

    def metrics(self) -> Iterable[Metric]:
        family = CounterMetricFamily("bandwatch_alerts", "Alerts, by what became of them.", labels=["outcome"])
        for outcome, count in self._outcomes.items():
            family.add_metric([outcome], count)
        return [family]

    def close(self) -> None:
        for webhook in self._webhooks.values():
            webhook.close()
