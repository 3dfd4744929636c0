"""How `bandwatch free` and `bandwatch report` answer from a running center."""

from base64 import b64decode
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from bandwatch.answers.events import Event
from bandwatch.answers.survey import Survey
from bandwatch.answers.usage import Usage
from bandwatch.answers.waterfall import MAX_COLUMNS, MAX_ROWS, Waterfall
from bandwatch.bandplan import BandPlan
from bandwatch.spectrum import Decision, Grid, Status, Sweep
from bandwatch_fusion.client import CenterClient
from bandwatch_fusion.web import shapes


def center_free(
    *, center: str | None, zone: str | None, token: str | None = None, data: Path | None = None
) -> tuple[list[Usage], BandPlan]:
    """The zone's present and past use, and its plan."""
    answer = shapes.Summaries(**CenterClient(center, token, data).get("usage", zone=zone))
    return _usages(answer), answer.plan


def center_survey(
    *,
    center: str | None,
    zone: str | None,
    from_s: float | None,
    to_s: float | None,
    band: str | None,
    token: str | None = None,
    data: Path | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> Survey:
    """The survey holds the strongest events. `on_event` gets them all, oldest first."""
    client = CenterClient(center, token, data)
    period = {name: f"{max(time_s, 0):f}" for name, time_s in [("from", from_s), ("to", to_s)] if time_s is not None}
    answer = shapes.Survey(**client.get("history/survey", zone=zone, band=band, **period))
    if on_event:
        for logged in reversed(client.get_all("events", zone=zone, band=band, kind="signal", **period)):
            on_event(_event(logged))
    usages = _usages(answer)
    picture = client.get(
        "history/waterfall",
        zone=zone,
        start_hz=max(0, min(usage.grid.start_hz for usage in usages)),
        stop_hz=max(usage.grid.stop_hz for usage in usages),
        rows=MAX_ROWS - 1,
        columns=MAX_COLUMNS,
        **{"from": f"{answer.from_s:f}", "to": f"{answer.to_s:f}"},
    )
    waterfall = _waterfall(shapes.PastWaterfall(**picture))
    events = (answer.events, answer.event_count)
    title = f"Zone {answer.zone}"
    return Survey(
        title, usages, answer.hours, answer.channels, *events, answer.gaps, answer.plan, answer.notes, waterfall
    )


def _event(logged: dict[str, Any]) -> Event:
    times_s = (datetime.fromisoformat(logged[name]).timestamp() for name in ("start", "stop"))
    return Event(*times_s, *(logged[name] for name in Event._fields[2:]))


def _usages(answer: shapes.Summaries) -> list[Usage]:
    return [Usage.from_bytes(b64decode(text)) for text in answer.usages]


def _waterfall(picture: shapes.PastWaterfall) -> Waterfall:
    """Each row of history stands in for one sweep."""
    levels, percent = (
        np.frombuffer(b64decode(text), np.uint8).reshape(-1, picture.columns)
        for text in (picture.levels, picture.occupancy)
    )
    peak_db = np.where(levels, picture.min_db + picture.step_db * (levels - 1.0), np.nan)
    status = np.where(percent == shapes.GAP_PERCENT, Status.UNOBSERVED, percent > 0).astype(np.uint8)
    grid = Grid.regular(picture.start_hz, (picture.stop_hz - picture.start_hz) / picture.columns, picture.columns)
    waterfall = Waterfall()
    for time_s, row_db, row_status in zip(picture.times_s, peak_db, status, strict=True):
        waterfall.add(Decision(Sweep(time_s, grid, row_db), row_status, (), row_db, 1.0, ""))
    return waterfall
