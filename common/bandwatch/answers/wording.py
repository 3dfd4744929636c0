"""Numbers and phrases that the tables, the plot and the report share."""

import math
from collections.abc import Sequence

from bandwatch.answers.ranges import coverage
from bandwatch.answers.times import full_time, is_stamp
from bandwatch.answers.usage import Usage
from bandwatch.units import format_hz, format_seconds


def format_percent(ratio: float) -> str:
    """Never rounds to 0% or 100% what is not."""
    if 0 < ratio < 0.001:
        return "<0.1%"
    return f"{ratio:.1%}" if 0 < ratio < 0.0995 else f"{min(ratio, 0.99) if ratio < 1 else 1:.0%}"


def format_width(hz: float) -> str:
    return format_hz(float(f"{hz:.3g}"))


def format_range(start_hz: float, stop_hz: float) -> str:
    """`88-108 MHz`, with as many decimals as its width calls for, or the centre of a very narrow range."""
    scale, unit = (1e6, "MHz") if abs(stop_hz) >= 1e6 else (1e3, "kHz") if abs(stop_hz) >= 1e4 else (1.0, "Hz")
    decimals = min(max(2 - math.floor(math.log10((stop_hz - start_hz) / scale)), 0), 3)
    ends = dict.fromkeys(f"{round(hz / scale, decimals):.10g}" for hz in (start_hz, stop_hz))
    return f"{(' to ' if start_hz < 0 else '-').join(ends)} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """A user's text, without what a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def time_span(usages: Sequence[Usage]) -> tuple[float, float]:
    return min(usage.first_s for usage in usages), max(usage.last_s for usage in usages)


def describe_frequencies(usages: Sequence[Usage]) -> str:
    """`88-108 MHz in bins of 10 kHz`."""
    ranges = coverage(usage.grid for usage in usages)
    widths_hz = [span.bin_hz for usage in usages for span in usage.grid.spans]
    widths = dict.fromkeys([format_width(min(widths_hz)), format_width(max(widths_hz))])
    return f"{format_range(ranges[0][0], ranges[-1][1])} in bins of {' to '.join(widths)}"


def describe_time(usages: Sequence[Usage]) -> str:
    """`720 sweeps over 2 h from 2026-03-02 12:00:00 UTC`."""
    first_s, last_s = time_span(usages)
    words = [counted(sum(usage.sweeps for usage in usages), "sweep")]
    if last_s > first_s:
        words.append(f"over {format_seconds(last_s - first_s)}")
    if is_stamp(first_s):
        words.append(f"{'from' if last_s > first_s else 'at'} {full_time(first_s)} UTC")
    return " ".join(words)
