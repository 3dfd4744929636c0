"""A survey as one HTML page that needs nothing from anywhere else, and runs no script."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from bandwatch.answers import times, wording
from bandwatch.answers.occupancy import ChannelUse
from bandwatch.answers.plot import save_plot
from bandwatch.answers.ranges import Range, coverage, intersection
from bandwatch.answers.signals import find_signals, strongest
from bandwatch.answers.summary import find_doubts
from bandwatch.answers.survey import Hour, Survey
from bandwatch.answers.usage import Usage
from bandwatch.errors import BandwatchError
from bandwatch.units import DAY_S, HOUR_S, format_seconds

MAX_SIGNALS = 300
MAX_GAPS = 300
MAX_DAYS = 400  # in the calendar; the hours of the day are averaged over all


class BandUse(NamedTuple):
    name: str
    range_hz: Range
    fbo: float | None  # None if nothing of it was known
    known_ratio: float
    floor_db: float | None
    channels: list[ChannelUse]

    @property
    def mean_fco(self) -> float | None:
        return float(np.mean([use.fco for use in self.channels])) if self.channels else None


def measure_band(usages: Sequence[Usage], name: str, range_hz: Range, channels: list[ChannelUse]) -> BandUse:
    """Bins count by their width, so that grids of different resolution add up."""
    totals = np.zeros(4)
    for usage in usages:
        bins = usage.grid.touching(*range_hz)
        width_hz = usage.grid.high_hz[bins] - usage.grid.low_hz[bins]
        columns = (usage.occupied, usage.known, usage.unknown, usage.floor_sum_db)
        totals += [per_bin[bins] @ width_hz for per_bin in columns]
    occupied, known, unknown, floor_db = totals.tolist()
    if not known:
        return BandUse(name, range_hz, None, 0.0, None, channels)
    return BandUse(name, range_hz, occupied / known, known / (known + unknown), floor_db / known, channels)


def band_uses(survey: Survey) -> list[BandUse]:
    """All that was surveyed, and then each of the plan's bands, as far as it was."""
    heard = coverage(usage.grid for usage in survey.usages)
    channels = defaultdict(list)
    for use in sorted(survey.channels, key=lambda use: use.channel.centre_hz):
        if use.observed:
            channels[use.channel.band].append(use)
    bands = survey.plan.bands if survey.plan else ()
    named = [("", heard), *((band.name, intersection(heard, [band.range])) for band in bands)]
    return [
        measure_band(survey.usages, name, (parts[0][0], parts[-1][1]), channels[name]) for name, parts in named if parts
    ]


def hours_of_day(hours: Sequence[Hour]) -> list[float | None]:
    """The occupancy in each of the 24 hours, over all days; None for an hour that was never observed."""
    occupied, sweeps = [0.0] * 24, [0] * 24
    for hour in hours:
        at = int(hour.start_s % DAY_S // HOUR_S)
        occupied[at] += hour.occupancy * hour.sweeps
        sweeps[at] += hour.sweeps
    return [total / count if count else None for total, count in zip(occupied, sweeps, strict=True)]


def calendar(hours: Sequence[Hour]) -> dict[str, list[float | None]]:
    """The latest days that were observed, each with its hours."""
    days = defaultdict(list)
    for hour in hours:
        days[hour.start_s // DAY_S].append(hour)
    return {times.day_name(day * DAY_S): hours_of_day(days[day]) for day in sorted(days)[-MAX_DAYS:]}


def render_report(survey: Survey) -> str:
    """The page's text."""
    usages = [usage for usage in survey.usages if usage.sweeps]
    if not usages:
        raise BandwatchError("no sweep lies in that time and band")
    signals = find_signals(usages, survey.plan) if survey.signals is None else survey.signals
    signals = [signal for signal in signals if not signal.is_faint]
    picture = BytesIO()
    save_plot(picture, usages, signals, survey.waterfall, title=None)
    first_s, _ = wording.time_span(usages)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.format_percent,
        width=wording.format_width,
        seconds=format_seconds,
        time=times.full_time,
        duration=times.full_duration,
    )
    return environment.get_template("report.html").render(
        survey=survey,
        frequencies=wording.describe_frequencies(usages),
        period=wording.describe_time(usages),
        format_range=wording.format_range,
        is_stamped=times.is_stamp(first_s),
        picture=b64encode(picture.getvalue()).decode(),
        signal_count=len(signals),
        signals=strongest(signals, MAX_SIGNALS),
        bands=band_uses(survey),
        hours=hours_of_day(survey.hours),
        days=calendar(survey.hours),
        busiest=max((hour.occupancy for hour in survey.hours), default=0) or 1,
        events=sorted(survey.events),
        has_short_events=any(event.duration_s < 1 for event in survey.events),
        gaps=sorted(sorted(survey.gaps, key=lambda gap: gap.start_s - gap.stop_s)[:MAX_GAPS]),
        gap_s=sum(gap.stop_s - gap.start_s for gap in survey.gaps),
        doubts=find_doubts(usages),
    )
