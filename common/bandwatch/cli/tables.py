"""The tables that people read in a terminal. They fit 80 columns."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table

from bandwatch.answers.free import FreeChannel
from bandwatch.answers.signals import Signal, strongest
from bandwatch.answers.summary import Summary
from bandwatch.answers.times import full_time, short_time
from bandwatch.answers.wording import (
    counted,
    describe_frequencies,
    describe_time,
    format_percent,
    format_width,
    printable,
    time_span,
)
from bandwatch.spectrum import Decision

COLUMNS = 80
MAX_ROWS = 60  # about a screenful
MAX_HEARERS = 3
REDRAW_S = 0.5
LINES_BESIDE_ROWS = 12


def plain_console(stderr: bool = False) -> Console:
    """A console that takes no text for markup, because names come from users."""
    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def _table(numbers: Mapping[str, list[str]], words: Mapping[str, list[str]]) -> Table:
    """Columns by their headings. Numbers are never cut, and a column of words is left out if it is empty."""
    words = {heading: cells for heading, cells in words.items() if any(cells)}
    columns = [Column(heading, justify="right", no_wrap=True) for heading in numbers]
    columns += [Column(heading, overflow="fold") for heading in words]
    widths = [max(map(len, [*heading.split("\n"), *cells])) for heading, cells in {**numbers, **words}.items()]
    is_roomy = sum(widths) + 2 * len(widths) <= COLUMNS
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(is_roomy)))
    for row in zip(*numbers.values(), *words.values(), strict=True):
        table.add_row(*map(printable, row))
    return table


def _hearers(signal: Signal) -> str:
    nodes = sorted(signal.heard_by, key=lambda node: -signal.heard_by[node])
    return ", ".join(nodes[:MAX_HEARERS]) + (f" +{len(nodes) - MAX_HEARERS}" if len(nodes) > MAX_HEARERS else "")


def signal_table(signals: Sequence[Signal], span_s: float) -> Table:
    numbers = {
        "Centre\nMHz": [f"{signal.centre_hz / 1e6:.3f}" for signal in signals],
        "Width": [format_width(signal.width_hz) for signal in signals],
        "SNR\ndB": [f"{signal.snr_db:.1f}" for signal in signals],
        "Peak\ndB": [f"{signal.peak_db:.1f}" for signal in signals],
    }
    if span_s:
        numbers["On"] = [format_percent(signal.on_ratio) for signal in signals]
        numbers["First\nseen"] = [short_time(signal.first_s, span_s) for signal in signals]
        numbers["Last\nseen"] = [short_time(signal.last_s, span_s) for signal in signals]
    return _table(numbers, {"Name": [signal.name for signal in signals], "Heard by": list(map(_hearers, signals))})


def channel_table(channels: Sequence[FreeChannel]) -> Table:
    decimals = 3 if all(channel.centre_hz % 1000 == 0 for channel in channels) else 6
    numbers = {
        "Rank": [str(rank + 1) for rank in range(len(channels))],
        "Centre\nMHz": [f"{channel.centre_hz / 1e6:.{decimals}f}" for channel in channels],
        "Used": [format_percent(channel.used_ratio) for channel in channels],
        "Level\ndB": [f"{channel.level_db:.1f}" for channel in channels],
        "Clear\neach side": [format_width(channel.clearance_hz) for channel in channels],
    }
    return _table(numbers, {"Name": [channel.name for channel in channels]})


def _summary_parts(summary: Summary, title: str, max_rows: int | None) -> Iterator[RenderableType]:
    usages, signals = summary.usages, summary.signals()
    yield printable(": ".join(filter(None, [title, describe_frequencies(usages)])))
    yield printable(f"{describe_time(usages)}, decided by {summary.decided_by}") + "\n"

    clear = [signal for signal in signals if not signal.is_faint]
    shown = signals if max_rows is None else strongest(clear, max_rows)
    first_s, last_s = time_span(usages)
    if shown:
        yield signal_table(shown, last_s - first_s)
        yield ""
    left_out = f" --all adds {len(signals) - len(shown):,} weaker or doubtful." if len(shown) < len(signals) else ""
    yield (f"{counted(len(shown), 'signal')}." if shown else "No clear signal.") + left_out
    for doubt in summary.doubts():
        yield f"Unknown, {doubt.describe()}."
    if summary.floor_jumps:
        time_s, jump_db = summary.largest_jump
        others = f", the largest of {summary.floor_jumps:,} jumps" if summary.floor_jumps > 1 else ""
        yield f"The floor jumped by {jump_db:+.1f} dB at {full_time(time_s)}{others}."
    yield summary.blind_note


def print_summary(summary: Summary, title: str, show_all: bool) -> None:
    console = plain_console()
    for part in _summary_parts(summary, title, None if show_all else MAX_ROWS):
        console.print(part)


def follow_summary(decisions: Iterable[Decision], summary: Summary, title: str) -> None:
    """Draw a summary again and again while the decisions, which someone else adds to it, pass by."""
    console = plain_console()
    with Live(console=console, transient=True, auto_refresh=False) as live:
        due_s = 0.0
        for _ in decisions:
            if (began_s := time.monotonic()) > due_s:
                rows = max(console.height - LINES_BESIDE_ROWS, 1)
                live.update(Group(*_summary_parts(summary, title, rows)), refresh=True)
                # Drawing never takes more than a tenth of the time, however large the summary.
                due_s = began_s + max(REDRAW_S, 10 * (time.monotonic() - began_s))
