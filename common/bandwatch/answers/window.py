"""Keeping to a stretch of time and a band, as `--from`, `--to` and `--band` ask."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from bandwatch.answers.ranges import ROUNDING_HZ, Range, crop_grid
from bandwatch.bandplan import BandPlan, Channel
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_HZ, Decision
from bandwatch.units import parse_hz, parse_range_hz, parse_seconds, parse_typed_hz

AROUND_HZ = 100e3  # what one frequency means on either side, where no plan has a channel
ROUNDING_S = 1e-6  # a sum of sweep times must not fall just short of the offset that was typed


class Moment(NamedTuple):
    seconds: float
    is_offset: bool = False  # from a recording's first sweep; else it is Unix time

    def time_s(self, first_s: float) -> float:
        return self.seconds + first_s * self.is_offset


EARLIEST, LATEST = Moment(-math.inf), Moment(math.inf)


def parse_moment(text: str, now_s: float, zone: tzinfo | None = UTC) -> Moment:
    """Read an age `24h`, an offset `+10min`, or `2026-03-02 18:00`, which is in `zone` (None: the local one)."""
    text = text.strip()
    with suppress(ValueError, OverflowError):
        if text.startswith("+"):
            return Moment(parse_seconds(text[1:]), is_offset=True)
        if text[-1:].isalpha() and "-" not in text:
            return Moment(now_s - parse_seconds(text))
        moment = datetime.fromisoformat(re.sub(" UTC$", "Z", text.upper()))
        return Moment(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    raise BandwatchError(f"{text!r} is not a time such as '2026-03-02 18:00', an age such as 24h, or +10min")


def band_range(text: str, plan: BandPlan | None) -> Range:
    """Read a range, the name of one of the plan's bands or channels, such as `FM` or `TV 21`, or one frequency."""
    bands, channels = (plan.bands, plan.channels) if plan else ((), ())
    named = {f"{channel.band} {channel.name}".casefold(): (channel.start_hz, channel.stop_hz) for channel in channels}
    named |= {band.name.casefold(): band.range for band in bands}
    try:
        return named.get(text.strip().casefold()) or _around(text, channels) or parse_range_hz(text)
    except BandwatchError as error:
        if not bands:
            raise
        raise BandwatchError(f"{error}, nor one of the plan's names, such as {bands[0].name!r}") from error


def _around(text: str, channels: Sequence[Channel]) -> Range | None:
    """For one frequency, the channels that hold it, or else its neighbourhood."""
    try:
        parse_hz(text)
    except BandwatchError:
        return None
    if not 0 < (hz := parse_typed_hz(text)) < MAX_HZ:
        return None
    if holding := [channel for channel in channels if channel.start_hz <= hz < channel.stop_hz]:
        return min(channel.start_hz for channel in holding), max(channel.stop_hz for channel in holding)
    return max(hz - AROUND_HZ, 0), hz + AROUND_HZ


def crop(decision: Decision, start_hz: float, stop_hz: float) -> Decision | None:
    """The decision on the bins that touch a range, if any do. A band that is cut keeps the levels of the whole."""
    bins = decision.grid.touching(start_hz, stop_hz)
    if bins.start >= bins.stop:
        return None
    grid = crop_grid(decision.grid, bins.start, bins.stop)
    sweep = replace(decision.sweep, grid=grid, power_db=decision.sweep.power_db[bins], flags=None)
    bands = tuple(
        band._replace(start_hz=max(band.start_hz, grid.start_hz), stop_hz=min(band.stop_hz, grid.stop_hz))
        for band in decision.bands
        if min(band.stop_hz, grid.stop_hz) - max(band.start_hz, grid.start_hz) > ROUNDING_HZ
    )
    return replace(decision, sweep=sweep, status=decision.status[bins], bands=bands, floor_db=decision.floor_db[bins])


def select(
    decisions: Iterable[Decision], start: Moment = EARLIEST, stop: Moment = LATEST, band: Range | None = None
) -> Iterator[Decision]:
    """The part of one recording's decisions that lies in a time and a band."""
    first_s = None
    for decision in decisions:
        first_s = decision.time_s if first_s is None else first_s
        is_in_time = start.time_s(first_s) <= decision.time_s + ROUNDING_S < stop.time_s(first_s)
        if is_in_time and (part := crop(decision, *band) if band else decision):
            yield part
