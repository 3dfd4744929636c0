"""Frequencies, durations and times, as people type and read them."""

import math
import re
from datetime import UTC, datetime

from bandwatch.errors import BandwatchError

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
LOWEST_BARE_HZ = 1e4  # a smaller number without a unit was surely meant in MHz or kHz

_QUANTITY = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]*)\s*", re.IGNORECASE)
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_HERTZ = {prefix + unit: scale for prefix, scale in _PREFIXES.items() for unit in ("", "hz")}
_SPELLINGS = {
    1e-6: "us",
    1e-3: "ms",
    1.0: "s sec secs second seconds",
    60.0: "m min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "d day days",
    604800.0: "w week weeks",
}
_SECONDS = {"": 1.0} | {word: seconds for seconds, words in _SPELLINGS.items() for word in words.split()}


def _parse(text: str | float, scales: dict[str, float], expected: str) -> float:
    match = _QUANTITY.fullmatch(str(text))
    value = float(match[1]) * scales.get(match[2].lower(), math.nan) if match else math.nan
    if not math.isfinite(value):
        raise BandwatchError(f"{text!r} is not {expected}")
    return value


def parse_hz(text: str | float) -> float:
    """Read `433.92M`, `433.92 MHz` or `433920000`."""
    return round(_parse(text, _HERTZ, "a frequency such as 433.92M, 200 kHz or 433920000"), 3)


def parse_typed_hz(text: str, lowest_bare_hz: float = LOWEST_BARE_HZ) -> float:
    """The same, but a number so small that its unit was surely forgotten is refused."""
    hz, number = parse_hz(text), text.strip()
    if 0 < hz < lowest_bare_hz and not number[-1].isalpha():
        raise BandwatchError(f"{number} needs a unit, as in {number}M, {number}k or {number}Hz")
    return hz


def parse_seconds(text: str | float) -> float:
    """Read `10ms`, `2 s`, `5min`, `1h` or `7d`. A bare number is in seconds."""
    return _parse(text, _SECONDS, "a duration such as 10ms, 30s, 5min or 2h")


def parse_range_hz(text: str) -> tuple[float, float]:
    """Read `88M:108M` or `88-108 MHz`. A lower end without a unit takes that of the upper end, if that fits."""
    ends = re.split(r":|\.\.|(?<![eE])-|\N{EN DASH}| to ", text)
    if len(ends) == 3 and ":" in text:
        raise BandwatchError(f"{text!r} is not a range such as 88M:108M: the width of a bin is a setting of its own")
    if len(ends) != 2:
        raise BandwatchError(f"{text!r} is not a range such as 88M:108M")
    start_hz, stop_hz = map(parse_hz, ends)
    start_unit, stop_unit = (re.sub(r".*[\d.]", "", end).strip() for end in ends)
    if not start_unit and parse_hz(ends[0] + stop_unit) <= stop_hz:
        start_hz = parse_hz(ends[0] + stop_unit)
    if not stop_unit and stop_hz < LOWEST_BARE_HZ:
        raise BandwatchError(f"the range {text!r} needs a unit, as in 470M:478M")
    if start_hz >= stop_hz:
        raise BandwatchError(f"the range {text!r} must run from a lower to a higher frequency")
    return start_hz, stop_hz


def format_hz(hz: float) -> str:
    """Write `433.92 MHz` or `12.5 kHz`, to three decimals at most."""
    scale, unit = (1e6, "MHz") if abs(hz) >= 1e6 else (1e3, "kHz") if abs(hz) >= 1e3 else (1.0, "Hz")
    return f"{hz / scale:.3f}".rstrip("0").rstrip(".") + f" {unit}"


def format_range_hz(start_hz: float, stop_hz: float) -> str:
    """Write `87.5 MHz to 108 MHz`."""
    return f"{format_hz(start_hz)} to {format_hz(stop_hz)}"


def format_seconds(seconds: float) -> str:
    """Write `10 ms`, `2.5 s` or `3 h`, to three digits."""
    units = [(86400.0, "d"), (3600.0, "h"), (60.0, "min"), (1.0, "s")]
    scale, unit = next((pair for pair in units if abs(seconds) >= pair[0]), (1e-3, "ms"))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def format_time(time_s: float) -> str:
    """Write a Unix time as ISO 8601 in UTC."""
    return datetime.fromtimestamp(time_s, UTC).isoformat()
