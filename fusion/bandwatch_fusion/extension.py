"""How work that runs beside fusion, such as alerts and learning, is attached to the center."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bandwatch.spectrum import Decision

if TYPE_CHECKING:
    from fastapi import APIRouter
    from prometheus_client import Metric

    from bandwatch_fusion.center import Center

EXTENSIONS = [
    "bandwatch_fusion.alerts.extension:Alerts",
    "bandwatch_fusion.learning.extension:Learning",
]


class Extension:
    """The `on_` hooks run on the fusion thread and must be quick. An exception in one is logged, and is not fatal."""

    def __init__(self, center: "Center") -> None:
        self.center = center

    def on_report(self, zone: str, node: str, decision: Decision) -> None:
        """A live report has come."""

    def on_verdict(self, zone: str, verdict: Decision) -> None:
        """A round with new sweeps has closed. `center.zones[zone].latest` holds its evidence and the nodes' trust."""

    def on_tick(self, now_s: float) -> None:
        """About a second has passed."""

    def routes(self) -> "APIRouter | None":
        """Routes to serve under /api/v1. Their handlers run on other threads."""
        return None

    def metrics(self) -> "Iterable[Metric]":
        """Called on another thread, for each scrape."""
        return ()

    def close(self) -> None:
        """The center is stopping."""
