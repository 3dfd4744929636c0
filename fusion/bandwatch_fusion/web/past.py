"""Routes about history. A time that nobody observed is a gap, and never quiet."""

import math
from base64 import b64encode
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query

from bandwatch.answers.usage import ratio
from bandwatch.units import DAY_S, format_hz, format_time, parse_seconds
from bandwatch.wire.framing import MAX_SECONDS
from bandwatch_fusion.history import questions
from bandwatch_fusion.history.database import reading
from bandwatch_fusion.history.events import SIGNAL, LoggedEvent, Window, find_events
from bandwatch_fusion.history.health import find_health
from bandwatch_fusion.history.questions import Steps
from bandwatch_fusion.history.slices import STEPS_S, find_slices, read_profile
from bandwatch_fusion.live.zone import LiveZone
from bandwatch_fusion.web import shapes
from bandwatch_fusion.web.asking import (
    MAX_PAGE,
    MAX_TEXT,
    Columns,
    Limit,
    Offset,
    OptionalHz,
    Rows,
    Text,
    TheCenter,
    ThePeriod,
    TheZone,
    find_node,
    find_zone,
)
from bandwatch_fusion.web.columns import Canvas, as_levels, as_text

router = APIRouter()


def _steps(window: Window, least_s: float, most: int) -> Steps:
    """Steps of a length that history keeps, at least `least_s` long, and no more than about `most`."""
    least_s = min(max(least_s, (window.to_s - window.from_s) / most), MAX_SECONDS)
    return Steps.over(
        window, next((step_s for step_s in STEPS_S if step_s >= least_s), math.ceil(least_s / DAY_S) * DAY_S)
    )


@router.get("/history/occupancy")
def occupancy(
    center: TheCenter, zone: TheZone, period: ThePeriod, band: Text = None, step: Text = "1h"
) -> shapes.PastOccupancy:
    """The share of a band that was occupied, step by step; by default over the last day."""
    window = period.window(zone, band, DAY_S)
    steps = _steps(window, parse_seconds(step or "1h"), MAX_PAGE)
    sums = np.zeros((steps.size, 5))
    with reading(center.folder.history_path) as db:
        observed = steps.observed_ratios(db, zone.name)
        for use in questions.slice_uses(db, window._replace(from_s=steps.start_s, to_s=steps.stop_s), steps.step_s):
            sums[steps.of(use.of)] += (use.of.sweeps, *use[1:])
    sweeps, heard_sweeps, looks, occupied_looks, floor_sum_db = sums.T * (observed > 0)
    means = ratio(occupied_looks, looks).round(5), ratio(floor_sum_db, looks).round(2)
    columns = (steps.starts_s, looks, *means, observed * ratio(heard_sweeps, sweeps))
    points = [
        shapes.OccupancyPoint(
            time=format_time(start_s),
            occupancy_ratio=occupied if is_known else None,
            floor_db=floor_db if is_known else None,
            observed_ratio=float(f"{share:.3g}") if is_known else 0,
        )
        for start_s, is_known, occupied, floor_db, share in zip(*columns, strict=True)
    ]
    return shapes.PastOccupancy(zone=zone.name, step_s=steps.step_s, points=points)


@router.get("/history/waterfall")
def waterfall(
    center: TheCenter,
    zone: TheZone,
    period: ThePeriod,
    start_hz: OptionalHz = None,
    stop_hz: OptionalHz = None,
    columns: Columns = 1024,
    rows: Rows = 200,
) -> shapes.PastWaterfall:
    """Peak levels and occupancy in equal steps of time, oldest first; by default over the last day."""
    steps = _steps(period.window(zone, usual_s=DAY_S), 0, rows)
    with reading(center.folder.history_path) as db:
        slices = find_slices(db, zone.name, steps.start_s, steps.stop_s, steps.step_s)
        canvas = Canvas(read_profile(db, slices[-1]).grid if slices else zone.plan.grid, start_hz, stop_hz, columns)
        peak_db = np.full((steps.size, canvas.columns), np.nan, np.float32)
        occupied, sweeps = np.zeros((2, *peak_db.shape), np.float32)
        for one in slices:
            profile, within = read_profile(db, one), steps.of(one)
            peak_db[within] = np.fmax(peak_db[within], canvas.highest(profile.grid, profile.peak_db))
            share = canvas.highest(profile.grid, profile.occupancy)
            known = one.sweeps * np.fmax(canvas.highest(profile.grid, profile.known), 0)
            occupied[within] += known * np.fmax(share, 0)
            sweeps[within] += known
        is_gap = steps.observed_ratios(db, zone.name) == 0
    peak_db[is_gap], sweeps[is_gap] = np.nan, 0
    # Rounded up, so that 0 means never. The allowance is for the stored shares, which have three digits.
    percent = np.nan_to_num(np.ceil(99.9 * ratio(occupied, sweeps)), nan=shapes.GAP_PERCENT)
    return shapes.PastWaterfall(
        **canvas.frame,
        **as_levels(peak_db),
        zone=zone.name,
        times_s=steps.starts_s,
        step_s=steps.step_s,
        occupancy=as_text(percent),
    )


@router.get("/events")
def events(
    center: TheCenter,
    zone: TheZone,
    period: ThePeriod,
    band: Text = None,
    kind: Annotated[list[str] | None, Query(max_length=50)] = None,
    node: Text = None,
    min_duration_s: Annotated[float, Query(ge=0, description="Leave out shorter signals.")] = 0,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,12}(\.[0-9]{1,30})?(e-[0-9]{1,3})?_[0-9]{1,18}$")] = None,
) -> shapes.Events:
    """Signals, and what happened to nodes, newest first. `band` selects signals, and `node` that node's own events."""
    start, _, last_id = (cursor or "inf_0").partition("_")
    with reading(center.folder.history_path) as db:
        found = find_events(
            db, period.window(zone, band), kind or (), node, (float(start), int(last_id)), limit + 1, min_duration_s
        )
    last = found[limit - 1] if len(found) > limit else None
    return shapes.Events(
        events=[_event(event, zone) for event in found[:limit]], next=f"{last.start_s!r}_{last.id}" if last else None
    )


def _event(event: LoggedEvent, zone: LiveZone) -> shapes.LoggedEvent:
    fields: dict[str, Any] = {key: round(v, 1) if isinstance(v, float) else v for key, v in event._asdict().items()}
    del fields["start_s"], fields["stop_s"]
    if event.kind == SIGNAL and event.start_hz is not None and event.stop_hz is not None:
        centre, width = format_hz((event.start_hz + event.stop_hz) / 2), format_hz(event.stop_hz - event.start_hz)
        name = zone.plan.name_at(event.start_hz, event.stop_hz)
        fields["detail"] = f"{centre}, {width} wide" + (f" ({name})" if name else "")
    return shapes.LoggedEvent(**fields, start=format_time(event.start_s), stop=format_time(event.stop_s))


@router.get("/history/nodes/{name:path}")
def node_health(
    center: TheCenter, name: str, period: ThePeriod, limit: Limit = 100, offset: Offset = 0
) -> shapes.PastHealth:
    """A node's stored reports and its health, oldest first; by default over the last day."""
    window = period.window(find_zone(center, find_node(center, name[:MAX_TEXT]).zone), usual_s=DAY_S)
    with reading(center.folder.history_path) as db:
        found = find_health(db, window.zone, name, window.from_s, window.to_s, limit + 1, offset)
    points = [
        shapes.HealthPoint(
            time=format_time(point.start_s),
            step_s=point.step_s,
            reports=point.reports,
            floor_db=point.floor_db,
            gain_db=point.gain_db,
            trust=point.trust,
            cpu_temperature_c=point.cpu_celsius,
        )
        for point in found[:limit]
    ]
    return shapes.PastHealth(points=points, next=str(offset + limit) if len(found) > limit else None)


@router.get("/history/survey")
def survey(center: TheCenter, zone: TheZone, period: ThePeriod, band: Text = None) -> shapes.Survey:
    """What `bandwatch report` is made from; by default of all history."""
    window = period.window(zone, band)
    with reading(center.folder.history_path) as db:
        found = questions.survey(db, window, zone.plan.bandplan)
    fields = {name: value for name, value in vars(found).items() if name in shapes.Survey.model_fields}
    fields["usages"] = [b64encode(usage.to_bytes()).decode() for usage in found.usages]
    from_s = window.from_s or min(usage.first_s for usage in found.usages)
    return shapes.Survey(**fields, zone=zone.name, from_s=from_s, to_s=window.to_s)
