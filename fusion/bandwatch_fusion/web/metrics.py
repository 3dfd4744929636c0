"""The metrics, worked out at each scrape from the center's state. So what has gone from there has no series left.

Every label's values come from the operator's own files or from a fixed set, whatever the nodes send.
"""

import math
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import Metric
from prometheus_client.registry import Collector

from bandwatch.answers.occupancy import RangeMeter
from bandwatch_fusion.center import Center
from bandwatch_fusion.history.coverage import earliest_s
from bandwatch_fusion.history.database import reading, size_bytes
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.live.zone import LiveZone

HELP = {
    "node_up": "1 while the node is heard from.",
    "node_info": "The node's zone.",
    "node_model_info": "The model that the node runs: untrained, a version from this center, or other.",
    "node_last_report_age_seconds": "How long ago the node was last heard from.",
    "node_trust_ratio": "The node's weight in fusion.",
    "node_trust_info": "Why the node has that weight.",
    "node_clock_skew_seconds": "The node's clock minus the center's.",
    "node_receiver_fault": "1 while the node's receiver is down.",
    "node_duplicate_key": "1 while two nodes use this node's key.",
    "node_floor_db": "The node's noise floor, on its receiver's own scale.",
    "node_gain_db": "The receiver's gain.",
    "node_sweep_duration_seconds": "How long a sweep takes.",
    "node_observed_ratio": "The share of time for which each bin is listened to.",
    "node_spool_reports": "Reports that wait in the node's spool.",
    "node_cpu_temperature_celsius": "The node's CPU temperature.",
    "node_overloads_total": "Sweeps in which the receiver clipped.",
    "node_dropped_reports_total": "Reports lost because the node's spool or disk was full.",
    "reports_total": "Reports stored.",
    "late_reports_total": "Stored reports that took no part in a live verdict.",
    "duplicate_reports_total": "Reports that came again, and were not stored again.",
    "zone_nodes_up": "The zone's nodes that are heard from.",
    "rounds_total": "Rounds fused.",
    "zone_floor_db": "The mean noise floor of the zone's nodes.",
    "band_occupancy_ratio": "The occupied share of what is known of the band. Absent when none of it is known.",
    "band_unknown_ratio": "The share of the band that is unknown.",
    "band_floor_db": "The mean noise floor in the band.",
    "channel_occupied": "1 if any of the channel is occupied, 0 if all of it is free. Absent otherwise.",
    "rejected_messages_total": "Messages dropped. Nodes send those that were throttled or met failing storage again.",
    "refused_connections_total": "Connections with a key that is not enrolled.",
    "center_overloaded": "1 while the center slows its nodes.",
    "storage_failing": "1 while history cannot be written.",
    "storage_errors_total": "Failed attempts to write history.",
    "history_size_bytes": "The size of history.",
    "history_start_timestamp_seconds": "How far back history reaches.",
    "feed_subscribers": "Readers of the feed.",
    "feed_dropped_messages_total": "Messages that a slow reader of the feed missed.",
}

Sample = tuple[str, dict[str, str], float | None]  # no value, no series


class CenterCollector(Collector):
    def __init__(self, center: Center) -> None:
        self._center = center

    def collect(self) -> Iterator[Metric]:
        families = {
            name: Metric(f"bandwatch_{name}".removesuffix("_total"), text, "counter" if "_total" in name else "gauge")
            for name, text in HELP.items()
        }
        giving_way = self._center.priority.giving_way
        for name, labels, value in giving_way(self._samples()):
            if value is not None and math.isfinite(value):
                families[name].add_sample(f"bandwatch_{name}", labels, float(value))
        for family in families.values():
            family.samples = giving_way(family.samples)  # type: ignore[assignment]  # printing them takes longest
            yield family
        for histogram in self._center.latency.collect():
            histogram.samples = [sample for sample in histogram.samples if not sample.name.endswith("_created")]
            yield histogram
        for extension in self._center.extensions:
            yield from extension.metrics()

    def _samples(self) -> Iterator[Sample]:
        center = self._center
        nodes = center.nodes.values()
        for node in nodes:
            yield from self._node_samples(node)
        up = Counter(node.zone for node in nodes if node.is_up)
        for name, zone in center.zones.items():
            yield "zone_nodes_up", {"zone": name}, up[name]
            yield from _zone_samples(zone)
        for reason, count in center.rejections.counts.items():
            yield "rejected_messages_total", {"reason": reason}, count
        yield "refused_connections_total", {}, center.gate.refused
        yield "center_overloaded", {}, center.intake.pacer.is_slowing
        yield "storage_failing", {}, bool(center.recorder.failure)
        yield "storage_errors_total", {}, center.recorder.errors
        yield "feed_subscribers", {}, center.feed.subscribers
        yield "feed_dropped_messages_total", {}, center.feed.dropped
        # A broken disk is when the other metrics matter most.
        with suppress(sqlite3.Error), reading(center.folder.history_path) as db:
            yield "history_size_bytes", {}, size_bytes(db)
            yield "history_start_timestamp_seconds", {}, earliest_s(db)

    def _node_samples(self, node: Node) -> Iterator[Sample]:
        label, health = {"node": node.name}, node.health
        yield "node_up", label, node.is_up
        yield "node_info", label | {"zone": node.zone}, 1
        yield "reports_total", label, node.reports
        yield "late_reports_total", label, node.late
        yield "duplicate_reports_total", label, node.duplicates
        yield "node_overloads_total", label, node.overloads
        yield "node_dropped_reports_total", label, node.dropped
        yield "node_last_report_age_seconds", label, node.last_seen_s and max(0, time.time() - node.last_seen_s)
        if health:
            version = health.model if health.model in self._center.model_versions else "other"
            yield "node_model_info", label | {"version": version}, 1
        if not (health and node.is_up):
            return
        yield "node_clock_skew_seconds", label, health.skew_s
        yield "node_receiver_fault", label, bool(health.fault)
        yield "node_duplicate_key", label, node.has_twin
        yield "node_floor_db", label, health.floor_db
        yield "node_gain_db", label, health.gain_db
        yield "node_sweep_duration_seconds", label, health.sweep_s
        yield "node_observed_ratio", label, health.observed_ratio
        yield "node_spool_reports", label, health.spool_reports
        yield "node_cpu_temperature_celsius", label, health.cpu_celsius
        if trust := self._center.trust(node.zone).get(node.name):
            yield "node_trust_ratio", label, trust.weight
            yield "node_trust_info", label | {"reason": trust.state}, 1


def _zone_samples(zone: LiveZone) -> Iterator[Sample]:
    label, plan, verdict = {"zone": zone.name}, zone.plan.bandplan, zone.current()
    yield "rounds_total", label, zone.rounds
    if verdict is None:
        yield from (("band_unknown_ratio", label | {"band": band.name}, 1) for band in plan.bands)
        return
    yield "zone_floor_db", label, verdict.mean_floor_db()
    shares = RangeMeter(band.range for band in plan.bands).measure(verdict)
    for band, occupied, known in zip(plan.bands, *shares, strict=True):
        of_band = label | {"band": band.name}
        yield "band_occupancy_ratio", of_band, occupied / known if known else None
        yield "band_unknown_ratio", of_band, 1 - known
        yield "band_floor_db", of_band, verdict.mean_floor_db(band.range)
    shares = RangeMeter((channel.start_hz, channel.stop_hz) for channel in plan.channels).measure(verdict)
    for channel, occupied, known in zip(plan.channels, *(share.tolist() for share in shares), strict=True):
        if occupied or known == 1:
            yield "channel_occupied", label | {"band": channel.band, "channel": channel.name}, occupied > 0
