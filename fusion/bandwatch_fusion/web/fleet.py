"""Routes about the center and its nodes."""

import time
from collections import Counter
from importlib.metadata import version

import msgspec
from fastapi import APIRouter

from bandwatch.units import format_time
from bandwatch.wire import Health
from bandwatch_fusion.center import Center
from bandwatch_fusion.history.coverage import earliest_s
from bandwatch_fusion.history.database import reading, size_bytes
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.live.zone import LiveZone
from bandwatch_fusion.web import shapes
from bandwatch_fusion.web.asking import Limit, Offset, Text, TheCenter, find_zone, page_of

router = APIRouter()

VERSION = version("bandwatch")
NO_HEALTH = dict.fromkeys(Health.__struct_fields__)


def optional_time(time_s: float | None) -> str | None:
    return None if time_s is None else format_time(time_s)


@router.get("/status")
def status(center: TheCenter) -> shapes.Status:
    """The center, its history and its zones."""
    nodes = center.nodes.values()
    enrolled, up = Counter(node.zone for node in nodes), Counter(node.zone for node in nodes if node.is_up)
    with reading(center.folder.history_path) as db:
        history = shapes.HistoryStatus(
            since=optional_time(earliest_s(db)),
            size_bytes=size_bytes(db),
            max_bytes=round(center.config.history.max_size_mb * 1e6),
        )
    return shapes.Status(
        version=VERSION,
        time=format_time(time.time()),
        started=format_time(center.started_s),
        state=center.state,
        problems=_problems(center),
        uplink_port=center.uplink_address.port,
        feed_port=center.feed_address.port,
        nodes_enrolled=enrolled.total(),
        nodes_up=up.total(),
        history=history,
        zones=[_zone_status(zone, enrolled[name], up[name]) for name, zone in center.zones.items()],
    )


def _problems(center: Center) -> list[str]:
    failure = center.recorder.failure
    problems = [
        failure and f"History cannot be written ({failure}). Nodes keep their reports until it can.",
        "The center is past its capacity, and slows its busiest nodes." if center.intake.pacer.is_slowing else "",
        center.config_problem,
        *(zone.failure and f"The rule of zone {name} fails: {zone.failure}" for name, zone in center.zones.items()),
    ]
    return [problem for problem in problems if problem]


def _zone_status(zone: LiveZone, enrolled: int, up: int) -> shapes.ZoneStatus:
    verdict = zone.current()
    known = verdict.known.sum() if verdict else 0
    return shapes.ZoneStatus(
        name=zone.name,
        rule=verdict.method if verdict else zone.plan.settings.rule,
        ranges=[shapes.Range(start_hz=start_hz, stop_hz=stop_hz) for start_hz, stop_hz in zone.plan.ranges],
        bin_hz=zone.plan.settings.bin_width,
        bands=[
            shapes.NamedRange(name=band.name, start_hz=band.start_hz, stop_hz=band.stop_hz)
            for band in zone.plan.bandplan.bands
        ],
        nodes_enrolled=enrolled,
        nodes_up=up,
        last_verdict=format_time(zone.observed.time_s) if zone.observed else None,
        stale=verdict is None,
        signals=len(verdict.bands) if verdict else 0,
        occupancy_ratio=round(verdict.occupied.sum() / known, 4) if verdict and known else None,
    )


@router.get("/nodes")
def nodes(center: TheCenter, zone: Text = None, limit: Limit = 100, offset: Offset = 0) -> shapes.Nodes:
    """The enrolled nodes of one zone, or of all, with their health, trust and model."""
    if zone is not None:
        find_zone(center, zone)
    chosen = [node for node in center.nodes.values() if zone in (None, node.zone)]
    page, cursor = page_of(sorted(chosen, key=lambda node: (node.zone, node.name)), limit, offset)
    return shapes.Nodes(nodes=[_node_status(center, node) for node in page], next=cursor)


def _node_status(center: Center, node: Node) -> shapes.NodeStatus:
    trust, health, decision = center.trust(node.zone).get(node.name), node.health, node.decision
    return shapes.NodeStatus(
        name=node.name,
        zone=node.zone,
        up=node.is_up,
        state=node.state,
        last_seen=optional_time(node.last_seen_s),
        address=node.address,
        reports=node.reports,
        trust=round(trust.weight, 3) if trust else None,
        trust_state=trust.state if trust else None,
        trust_reason=trust.reason if trust else "",
        method=decision.method if decision else None,
        model=health.model if health else None,
        clock_skew_s=round(health.skew_s, 3) if health else None,
        problems=node.problems,
        health=msgspec.structs.asdict(health) if health else NO_HEALTH,
    )
