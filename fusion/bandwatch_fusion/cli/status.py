"""`bandwatch status`."""

import json
from datetime import datetime

from rich.console import Group, RenderableType
from rich.table import Table

from bandwatch.units import format_hz, format_seconds
from bandwatch_fusion.cli.display import Format, FormatOption, Json, plain, table, table_console
from bandwatch_fusion.cli.options import CenterOption, DataOption, TokenOption
from bandwatch_fusion.client import CenterClient

STATE_STYLES = {"up": "green", "down": "red", "fault": "red"}


def status(
    format: FormatOption = Format.TABLE,
    center: CenterOption = None,
    token: TokenOption = None,
    data: DataOption = None,
) -> None:
    """Show a running center's zones and nodes, with each node's trust and why, and how far history reaches."""
    client = CenterClient(center, token, data)
    answer = client.get("status") | {"nodes": client.get_all("nodes")}
    if format is Format.JSON:
        print(json.dumps(answer))
    else:
        table_console().print(_summary(client.url, answer))


def _age(time: str, answer: Json) -> str:
    return format_seconds(
        max(0, (datetime.fromisoformat(answer["time"]) - datetime.fromisoformat(time)).total_seconds())
    )


def _summary(url: str, answer: Json) -> RenderableType:
    history = answer["history"]
    size = f"{history['size_bytes'] / 1e6:,.1f} of {history['max_bytes'] / 1e6:,.0f} MB"
    since = history["since"]
    reach = f"reaches back {_age(since, answer)}, to {since[:19].replace('T', ' ')} UTC" if since else "is empty"
    problems = answer["problems"] + [f"{node['name']}: {text}" for node in answer["nodes"] for text in node["problems"]]
    return Group(
        plain(f"The center at {url} has run for {_age(answer['started'], answer)}."),
        plain(f"{answer['nodes_up']} of {answer['nodes_enrolled']} nodes are up. History {reach} ({size})."),
        "",
        _zones(answer),
        "",
        _nodes(answer) if answer["nodes"] else "No node is enrolled yet. Run: bandwatch enroll NAME",
        *(plain(problem, "yellow") for problem in (["", *problems] if problems else [])),
    )


def _zones(answer: Json) -> Table:
    zones = table("Zone", "Ranges", "Rule", "Nodes up", "Signals", "Occupied", "Last verdict")
    for zone in answer["zones"]:
        ranges = ", ".join(f"{format_hz(span['start_hz'])} to {format_hz(span['stop_hz'])}" for span in zone["ranges"])
        is_known = zone["occupancy_ratio"] is not None
        found = (zone["signals"], f"{zone['occupancy_ratio']:.1%}") if is_known else ("unknown", "unknown")
        last = f"{_age(zone['last_verdict'], answer)} ago" if zone["last_verdict"] else "never"
        cells = (zone["name"], ranges, zone["rule"], f"{zone['nodes_up']} of {zone['nodes_enrolled']}", *found, last)
        zones.add_row(*map(plain, cells))
    return zones


def _nodes(answer: Json) -> Table:
    nodes = table("Node", "Zone", "State", "Last seen", "Reports", "Spool", "Model", "Trust", "Why")
    for node in answer["nodes"]:
        cells = (
            f"{_age(node['last_seen'], answer)} ago" if node["last_seen"] else "",
            f"{node['reports']:,}",
            f"{node['health']['spool_reports']:,}" if node["up"] else "",
            node["model"] or "",
            "" if node["trust"] is None else f"{node['trust']:.0%}",
            node["trust_reason"],
        )
        state = plain(node["state"], STATE_STYLES.get(node["state"], "dim"))
        nodes.add_row(plain(node["name"]), plain(node["zone"]), state, *map(plain, cells))
    return nodes
