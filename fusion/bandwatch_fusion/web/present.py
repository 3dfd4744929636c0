"""Routes about the spectrum as it is now."""

import time
from base64 import b64encode
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Query

from bandwatch.answers.advice import advise
from bandwatch.answers.free import MAX_COUNT, Wish, pick_channels
from bandwatch.answers.signals import find_signals
from bandwatch.answers.usage import Usage
from bandwatch.answers.window import band_range
from bandwatch.spectrum import Decision, Status
from bandwatch.units import format_time
from bandwatch_fusion.center import Center
from bandwatch_fusion.history.database import reading
from bandwatch_fusion.history.questions import past_use
from bandwatch_fusion.live.recent import RecentSweeps
from bandwatch_fusion.live.zone import LiveZone, unknown_decision
from bandwatch_fusion.web import shapes
from bandwatch_fusion.web.asking import (
    Columns,
    Hz,
    Limit,
    Offset,
    OptionalHz,
    Rows,
    Text,
    TheCenter,
    TheZone,
    find_node,
    find_zone,
    page_of,
)
from bandwatch_fusion.web.columns import Canvas, as_levels, as_numbers, as_text

router = APIRouter()


class View(NamedTuple):
    """A zone's fused verdict, or one node's own."""

    zone: LiveZone
    node: str | None
    last: Decision | None  # however old
    is_stale: bool
    recent: RecentSweeps

    @property
    def age_s(self) -> float | None:
        return round(time.time() - self.last.time_s, 3) if self.last else None

    @property
    def verdict(self) -> Decision:
        """All unknown, unless the last one is fresh."""
        if not self.last:
            return unknown_decision(self.zone.plan.grid, time.time(), Status.UNOBSERVED, self.zone.plan.settings.rule)
        if self.is_stale:
            return unknown_decision(self.last.grid, self.last.time_s, Status.STALE, self.last.method)
        return self.last


async def _view(center: TheCenter, zone: Text = None, node: Text = None) -> View:
    if node is None:
        fused = find_zone(center, zone)
        current = fused.current()
        return View(fused, None, current or fused.observed, current is None, fused.recent)
    one = find_node(center, node)
    its_zone = find_zone(center, one.zone)
    is_fresh = its_zone.combiner.is_live(node, time.time())
    return View(its_zone, node, one.decision, not (is_fresh and one.decision), one.recent)


TheView = Annotated[View, Depends(_view)]


@router.get("/occupancy")
def occupancy(view: TheView) -> shapes.Occupancy:
    """The latest verdict. When it is stale, everything is unknown."""
    verdict = view.verdict
    answer = verdict.to_dict()
    for band, described in zip(verdict.bands, answer["bands"], strict=True):
        described["name"] = view.zone.plan.name_at(band.start_hz, band.stop_hz) or None
        described.setdefault("heard_by", {view.node: described["snr_db"]} if view.node else {})
    return shapes.Occupancy(**answer, zone=view.zone.name, stale=view.is_stale, age_s=view.age_s)


@router.get("/spectrum")
def spectrum(
    view: TheView, start_hz: OptionalHz = None, stop_hz: OptionalHz = None, columns: Columns = 1024
) -> shapes.Spectrum:
    """The latest sweep in equal columns. A stale one keeps its levels, and its status is unknown."""
    verdict = view.verdict
    canvas, levels = Canvas(verdict.grid, start_hz, stop_hz, columns), view.last or verdict
    return shapes.Spectrum(
        **canvas.frame,
        zone=view.zone.name,
        node=view.node,
        time=format_time(view.last.time_s) if view.last else None,
        age_s=view.age_s,
        stale=view.is_stale,
        power_db=as_numbers(canvas.highest(levels.grid, levels.sweep.power_db)),
        floor_db=as_numbers(canvas.highest(levels.grid, levels.floor_db)),
        status="".join(map(str, canvas.status(verdict).tolist())),
    )


@router.get("/waterfall")
def waterfall(
    view: TheView,
    start_hz: OptionalHz = None,
    stop_hz: OptionalHz = None,
    columns: Columns = 1024,
    rows: Rows = 200,
    after: Annotated[float | None, Query(description="Only sweeps newer than this one of `times_s`.")] = None,
) -> shapes.Waterfall:
    """The last sweeps, oldest first."""
    canvas = Canvas(view.verdict.grid, start_hz, stop_hz, columns)
    times_s, levels_db, status = [], [], []
    for decision in view.recent.last(rows, after):
        times_s.append(decision.time_s)
        levels_db.append(canvas.highest(decision.grid, decision.sweep.power_db))
        status.append(canvas.status(decision))
    return shapes.Waterfall(
        **canvas.frame,
        **as_levels(levels_db),
        zone=view.zone.name,
        node=view.node,
        times_s=times_s,
        status=as_text(status),
    )


@router.get("/signals")
def signals(zone: TheZone, limit: Limit = 100, offset: Offset = 0) -> shapes.Signals:
    """The signals of the last five to ten minutes, by frequency, without the faint ones that are off again."""
    verdict = zone.current()
    found = [(signal, _is_on(verdict, *signal[:2])) for signal in find_signals(zone.usages())]
    page, cursor = page_of([(signal, is_on) for signal, is_on in found if is_on or not signal.is_faint], limit, offset)
    described = [
        (signal._replace(name=zone.plan.name_at(*signal[:2]), heard_by=zone.hearers(*signal[:2])), is_on)
        for signal, is_on in page
    ]
    return shapes.Signals(
        signals=[shapes.Signal(**one.to_dict(), active=is_on) for one, is_on in described], next=cursor
    )


def _is_on(verdict: Decision | None, start_hz: float, stop_hz: float) -> bool:
    return verdict is not None and Status.OCCUPIED.value in verdict.status[verdict.grid.touching(start_hz, stop_hz)]


def _present_and_past(center: Center, zone: LiveZone) -> list[Usage]:
    now_s = time.time()
    with reading(center.folder.history_path) as db:
        past = past_use(db, zone.name, now_s, zone.complete_since_s(now_s))
    return zone.usages() + past  # the present last, so that it is as fresh as can be


@router.get("/free")
def free(
    center: TheCenter,
    zone: TheZone,
    width_hz: Hz,
    count: Annotated[int | None, Query(ge=1, le=MAX_COUNT, description="A set that works together.")] = None,
    spacing_hz: Hz = 0,
    exclude: Annotated[list[str] | None, Query(max_length=1000, description="A range such as 88M:90M.")] = None,
    band: Text = None,
) -> shapes.Free:
    """The best free channels first, by the present and by the past week. Nothing unknown is offered."""
    plan = zone.plan.bandplan
    within = [band_range(band, plan)] if band else []
    wish = Wish(width_hz, count, spacing_hz, [band_range(text, plan) for text in exclude or ()], within)
    usages = _present_and_past(center, zone)
    channels = pick_channels(usages, wish, plan)
    notes = list(advise(channels, usages, wish, plan))
    return shapes.Free(zone=zone.name, channels=[shapes.Channel(**one.to_dict()) for one in channels], notes=notes)


@router.get("/usage")
def usage(center: TheCenter, zone: TheZone) -> shapes.Summaries:
    """What `free` is worked out from, for `bandwatch free`."""
    usages = [b64encode(usage.to_bytes()).decode() for usage in _present_and_past(center, zone)]
    return shapes.Summaries(zone=zone.name, plan=zone.plan.bandplan, usages=usages)
