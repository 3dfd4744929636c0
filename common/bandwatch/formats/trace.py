"""Two-column traces from spectrum analysers, perhaps under a block of settings."""

import math
import re
from array import array
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.formats.fields import parse_number, to_decibels
from bandwatch.formats.hops import is_plausible, shared_grid
from bandwatch.formats.options import UNITS_HZ, ReadOptions
from bandwatch.formats.points import (
    MAX_LEVEL_DB,
    MAX_LINE_CHARACTERS,
    SNIFFED_LINES,
    Columns,
    Stretch,
    numbered_lines,
    sniff_columns,
    stretches,
)
from bandwatch.formats.source import Pause, Source
from bandwatch.formats.table import is_remark, plain_number, split_cells
from bandwatch.spectrum import MAX_BINS, Floats, Span, Sweep, looks_linear

MIN_POINTS = 3
MAX_SPANS = 1000  # a logarithmic sweep needs about a hundred
# With no unit given, a trace that ends in one of these ranges has only one likely reading. Any other is asked about.
LIKELY_ENDS = {"mhz": (20.0, 7250.0), "hz": (2e7, math.inf)}
_UNIT = re.compile(r"(?<![a-z/])((?:[kmg][ _]?)?hz)(?![a-z])", re.IGNORECASE)
_QUANTITY = re.compile(r"(\d[\d.,]*(?:e[-+]?\d+)?)[\s,;]*([kmg]?hz)", re.IGNORECASE)
_NO_FREQUENCY = r"\W*(?:nan|inf(?:inity)?|n/a|#[\w/]+[!?])(?!\w)"
_SETTING = re.compile(rf"(?!{_NO_FREQUENCY})\W*[a-z]{{2}}", re.IGNORECASE)
_DAMAGED_POINT = re.compile(rf"{_NO_FREQUENCY}.*|(?!{_SETTING.pattern})[^:/]*\d\W*", re.IGNORECASE)


class Heading(NamedTuple):
    columns: Columns
    lines: int  # above the points
    unit: str | None


def sniff(head: bytes) -> Heading | None:
    """Where the points begin, if the text has any."""
    lines = [line.decode(errors="replace")[:MAX_LINE_CHARACTERS] for line in head.splitlines()[:SNIFFED_LINES]]
    columns = sniff_columns(lines)
    filled = [(index, columns.point(line)) for index, line in enumerate(lines) if any(columns.all_cells(line))]
    for at in range(len(filled)):
        frequencies = [point[0] for _, point in filled[at : at + MIN_POINTS] if point]
        if len(set(frequencies)) == MIN_POINTS:
            while at and _DAMAGED_POINT.fullmatch(lines[filled[at - 1][0]]):
                at -= 1
            first = filled[at][0]
            return Heading(columns, first, _stated_unit(lines[: first + 1], columns, frequencies[0]))
    return None


def _stated_unit(lines: list[str], columns: Columns, first_frequency: float) -> str | None:
    """The unit beside the first point, or in a label above it, or of a setting that equals its frequency."""
    if unit := _UNIT.search(lines[-1]):
        return re.sub("[ _]", "", unit[1])
    for line in reversed(lines[:-1]):
        cells = split_cells(line, columns.delimiter)
        has_value = _QUANTITY.search(line) or any(re.fullmatch(r"[-+\d.,e]*\d", cell, re.I) for cell in cells)
        if not has_value and (unit := _UNIT.search(line)):
            return re.sub("[ _]", "", unit[1])
    for number, name in _QUANTITY.findall("\n".join(lines)):
        if first_frequency and parse_number(plain_number(number.strip(",")).encode()) == first_frequency:
            return name
    return None


def read_trace(source: Source, heading: Heading, options: ReadOptions) -> Iterator[Sweep]:
    """A sweep for each trace. They have no stamps, so they are numbered as if one second apart."""
    unit = options.unit or heading.unit
    for index, points in enumerate(_traces(source, heading)):
        unit = unit or _likely_unit(points[:, 0].min(), points[:, 0].max())
        yield _sweep(float(index), points[:, 0] * UNITS_HZ[unit.lower()], points[:, 1])


def _traces(source: Source, heading: Heading) -> Iterator[Floats]:
    """Points by (frequency, level). A trace ends when its first frequency comes again."""
    numbers, has_moved = array("d"), False
    for number, line in (line for line in numbered_lines(source, heading.columns) if not isinstance(line, Pause)):
        if number <= heading.lines:
            continue
        point = heading.columns.point(line)
        if point is None:
            is_text = is_remark(line.encode()) or _SETTING.match(line)  # more settings may follow
            if not is_text or re.match(_NO_FREQUENCY, line, re.IGNORECASE):
                source.damage.skip_line(number, "garbled")
            continue
        if has_moved and point[0] == numbers[0]:
            yield np.frombuffer(numbers).reshape(-1, 2)
            numbers, has_moved = array("d"), False
        numbers.extend(point)
        has_moved |= point[0] != numbers[0]
        if len(numbers) > 2 * MAX_BINS:
            raise BandwatchError(f"a trace has more than the limit of {MAX_BINS:,} points")
    if has_moved:
        yield np.frombuffer(numbers).reshape(-1, 2)
    elif numbers:
        source.damage.add("the end", "a trace of one point")


def _likely_unit(lowest: float, highest: float) -> str:
    for unit, (least, most) in LIKELY_ENDS.items():
        if least <= highest <= most:
            return unit
    raise BandwatchError(
        f"its frequencies, {lowest:.12g} to {highest:.12g}, have no unit: give --unit Hz, kHz, MHz or GHz"
    )


def _sweep(time_s: float, frequencies_hz: Floats, levels: Floats) -> Sweep:
    known = levels[np.isfinite(levels)]
    if known.size and abs(np.median(known)) > MAX_LEVEL_DB:
        raise BandwatchError("its second column does not hold levels in dB")
    if looks_linear(levels):
        levels = to_decibels(levels)
    distinct_hz, point = np.unique(frequencies_hz, return_inverse=True)
    if len(distinct_hz) < max(len(levels) / 2, 2):
        raise BandwatchError("most of its frequencies are repeats, as if they had been rounded")
    parts = stretches(distinct_hz, MAX_SPANS)
    grid = shared_grid(_spans(parts))
    firsts = np.cumsum([0] + [part.bins for part in parts[:-1]])
    power_db = np.full(grid.bins, np.nan, np.float32)
    bins = np.concatenate([first + part.bin_of_point for first, part in zip(firsts, parts, strict=True)])
    np.fmax.at(power_db, bins[point], levels.astype(np.float32))
    return Sweep(time_s, grid, power_db)


def _spans(parts: list[Stretch]) -> tuple[Span, ...]:
    """Each point is the centre of a bin. Where two stretches meet, the one with the wider bins gives way."""
    edges_hz = [[part.first - part.step / 2, part.first + (part.bins - 0.5) * part.step] for part in parts]
    for (lower, lower_hz), (upper, upper_hz) in pairwise(zip(parts, edges_hz, strict=True)):
        if upper_hz[0] - lower_hz[1] < max(lower.step, upper.step) / 2:
            last_hz = lower_hz[1] - lower.step / 2
            meeting_hz = lower_hz[1] if lower.step < upper.step else upper_hz[0]
            lower_hz[1] = upper_hz[0] = (
                meeting_hz if last_hz < meeting_hz < upper.first else (last_hz + upper.first) / 2
            )
    spans = tuple(
        Span(float(start_hz), float(stop_hz - start_hz) / part.bins, part.bins)
        for part, (start_hz, stop_hz) in zip(parts, edges_hz, strict=True)
    )
    if not all(is_plausible(span.start_hz, span.bin_hz, span.bins) for span in spans):
        raise BandwatchError("its frequencies are no receiver's: check --unit")
    return spans
