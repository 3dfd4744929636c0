"""The parameters that routes share."""

import re
import time
from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypeVar

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BeforeValidator

from bandwatch.answers.window import band_range, parse_moment
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_HZ
from bandwatch.units import parse_hz
from bandwatch.wire.framing import MAX_SECONDS
from bandwatch_fusion.center import Center
from bandwatch_fusion.history.events import Window
from bandwatch_fusion.ingest.node import Node
from bandwatch_fusion.live.zone import LiveZone

Item = TypeVar("Item")

MAX_PAGE = 1000
MAX_TEXT = 200


def parse_time_s(text: str) -> float:
    """Read Unix seconds, ISO 8601 (UTC if it names no zone), or an age such as `24h`."""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
        time_s = float(text)
    else:
        # In a URL that was typed by hand, the + of an offset has become a space.
        time_s, is_offset = parse_moment(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text), time.time())
        if is_offset:
            raise BandwatchError("an offset needs a recording: give a date, or an age such as 24h")
    return min(max(time_s, 0.0), MAX_SECONDS)


Text = Annotated[str | None, Query(max_length=MAX_TEXT)]
Hz = Annotated[float, BeforeValidator(parse_hz), Query(le=MAX_HZ, description="Such as 200000 or 200k.")]
OptionalHz = Annotated[float | None, BeforeValidator(parse_hz), Query(description="Such as 88000000 or 88M.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Query(alias="cursor", ge=0, le=10**9, description="The `next` of the page before.")]
Columns = Annotated[int, Query(ge=1, le=4096)]
Rows = Annotated[int, Query(ge=1, le=1000)]
_MOMENT = "ISO 8601, Unix seconds, or an age such as 24h."


async def _center(request: Request) -> Center:
    center: Center = request.app.state.center
    return center


TheCenter = Annotated[Center, Depends(_center)]


def find_node(center: Center, name: str) -> Node:
    for node in center.nodes.values():
        if node.name == name:
            return node
    raise HTTPException(404, f"no node is called {name!r}")


def find_zone(center: Center, name: str | None) -> LiveZone:
    """Without a name: the only zone, or the only one with nodes."""
    zones = center.zones
    choices = ", ".join(map(repr, list(zones)[:20]))
    if name is None:
        names = {node.zone for node in center.nodes.values()} or set(zones)
        if len(names) > 1:
            raise BandwatchError(f"say which zone: {choices}")
        name = names.pop()
    if name not in zones:
        raise HTTPException(404, f"no zone is called {name!r}: there is {choices}")
    return zones[name]


async def _zone(center: TheCenter, zone: Text = None) -> LiveZone:
    return find_zone(center, zone)


TheZone = Annotated[LiveZone, Depends(_zone)]


class Period(NamedTuple):
    from_s: float | None
    to_s: float | None

    def window(self, zone: LiveZone, band: str | None = None, usual_s: float = MAX_SECONDS) -> Window:
        """It ends now and lasts `usual_s`, unless the request says otherwise."""
        to_s = time.time() if self.to_s is None else self.to_s
        from_s = max(0.0, to_s - usual_s) if self.from_s is None else self.from_s
        if from_s >= to_s:
            raise BandwatchError("`from` must be before `to`, which is now by default")
        return Window(zone.name, from_s, to_s, *(band_range(band, zone.plan.bandplan) if band else ()))


async def _period(
    start: Annotated[str | None, Query(alias="from", max_length=MAX_TEXT, description=_MOMENT)] = None,
    to: Annotated[str | None, Query(max_length=MAX_TEXT, description=_MOMENT)] = None,
) -> Period:
    return Period(parse_time_s(start) if start else None, parse_time_s(to) if to else None)


ThePeriod = Annotated[Period, Depends(_period)]


def page_of(items: Sequence[Item], limit: int, offset: int) -> tuple[Sequence[Item], str | None]:
    """One page, and the cursor of the next."""
    return items[offset : offset + limit], str(offset + limit) if offset + limit < len(items) else None
