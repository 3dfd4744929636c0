"""Writing times. A recording without stamps counts from 0, and its times are written as offsets."""

from datetime import UTC, datetime, timedelta

from bandwatch.units import DAY_S, format_seconds, format_time

FIRST_STAMP_S = 365 * DAY_S  # nobody recorded spectra in 1970, and no recording without stamps lasts a year


def is_stamp(time_s: float) -> bool:
    return time_s >= FIRST_STAMP_S


def exact_time(time_s: float) -> str | float:
    """For programs: ISO 8601 in UTC, or the offset in seconds."""
    return format_time(time_s) if is_stamp(time_s) else round(time_s, 6)


def full_time(time_s: float, fraction: bool = False) -> str:
    """For people: `2026-03-02 12:00:00` in UTC, with milliseconds if asked, or `+0.25 s` or `+1:02:03`."""
    if is_stamp(time_s):
        moment = datetime.fromtimestamp(round(time_s, 3), UTC).replace(tzinfo=None)
        return moment.isoformat(" ", "milliseconds" if fraction else "seconds")
    if time_s < 100:
        return f"+{time_s:.3f} s"
    minutes, seconds = divmod(round(time_s, 3) if fraction else int(time_s), 60)
    return f"+{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:{'06.3f' if fraction else '02'}}"


def full_duration(seconds: float) -> str:
    """`20 ms`, `12.5 s` or `1:02:03`."""
    return format_seconds(seconds) if seconds < 60 else str(timedelta(seconds=round(seconds)))


def day_name(time_s: float) -> str:
    """`Mon 2026-03-02`, or `Day 1`."""
    return (
        f"{datetime.fromtimestamp(time_s, UTC):%a %Y-%m-%d}" if is_stamp(time_s) else f"Day {time_s // DAY_S + 1:.0f}"
    )


def short_time(time_s: float, span_s: float) -> str:
    """The part of the full time that tells apart the moments of a recording that lasts `span_s`."""
    if not is_stamp(time_s):
        return full_time(time_s)
    text = full_time(time_s, fraction=True)
    if span_s >= 300 * DAY_S:
        return text[:10]
    return text[5:16] if span_s >= DAY_S else text[11:19] if span_s >= 10 else text[11:22]
