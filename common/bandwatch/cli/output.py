"""Printing, plotting and exporting a stream of decisions, for every command that makes one.

Plain `--format jsonl` must start quickly, so summaries, tables, plans and plots are imported when they are needed.
"""

import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bandwatch.answers.streams import write_csv, write_jsonl
from bandwatch.cli.groups import option_group
from bandwatch.cli.progress import ShareDone, with_progress
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan

OutputOptions = dict[str, Any]  # keywords for `show`

PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="A table to read, or lines for other programs.")
]
PlotOption = Annotated[
    Path | None, typer.Option("--plot", metavar="OUT.png", help="Draw the spectrum and waterfall (PNG, SVG or PDF).")
]
WorkbenchOption = Annotated[
    Path | None, typer.Option("--workbench", metavar="OUT.csv", help="Write a peak-hold scan for Wireless Workbench.")
]
PlanOption = Annotated[
    list[str] | None,
    typer.Option(
        "--plan",
        metavar="PLAN",
        help="A band plan: fm, airband, uhf-tv-eu, uhf-tv-us, ism433, lora-eu868, lora-us915 or a file. May repeat.",
    ),
]
OffsetOption = Annotated[
    float, typer.Option("--workbench-offset", metavar="DB", help="Add this to the scan's levels, to make them dBm.")
]
AllOption = Annotated[bool, typer.Option("--all", help="List every signal, the faint ones too.")]


def plan_from(names: list[str] | None) -> "BandPlan | None":
    """The plan that `--plan` asks for, if any."""
    if not names:
        return None
    from bandwatch.bandplan import load_plan

    return load_plan(*names)


def _output_options(
    *,
    format: FormatOption = Format.TABLE,
    plans: PlanOption = None,
    plot: PlotOption = None,
    workbench: WorkbenchOption = None,
    workbench_offset_db: OffsetOption = 0.0,
    show_all: AllOption = False,
) -> OutputOptions:
    files = {"plot": plot, "workbench": workbench, "workbench_offset_db": workbench_offset_db}
    return {"format": format, "plan": plan_from(plans), "show_all": show_all, **files}


# Gives a command these options, which it receives together as its parameter `output`.
with_output_options = option_group("output", _output_options)


def check_output(path: Path | None) -> None:
    """Refuse, before any long work, a file that cannot be written. Only a picture or a page is ever replaced."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise BandwatchError(f"cannot write {path}: give a file in a folder that exists")
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (*PLOT_SUFFIXES, ".html", ".htm"):
        raise BandwatchError(f"{path} exists already, and may be a recording: remove it, or give another name")


def show(
    decisions: Iterable[Decision],
    format: Format = Format.TABLE,
    *,
    title: str = "",
    plan: "BandPlan | None" = None,
    plot: Path | None = None,
    workbench: Path | None = None,
    workbench_offset_db: float = 0.0,
    show_all: bool = False,
    progress: ShareDone | None = None,
    live: bool = False,
) -> None:
    """Print decisions in a format, and make the files that were asked for.

    With `live`, a terminal shows the table as it grows, in place of a progress bar. If Ctrl-C or a fault ends the
    stream, what came before is still summed up.
    """
    check_output(plot)
    check_output(workbench)
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise BandwatchError(f"the plot's name must end in one of {', '.join(PLOT_SUFFIXES)}")
    if format is not Format.TABLE and not plot and not workbench:
        _stream(decisions, format, progress)
        return

    from bandwatch.answers.summary import Summary
    from bandwatch.answers.waterfall import Waterfall
    from bandwatch.answers.workbench import write_workbench
    from bandwatch.cli.tables import follow_summary, print_summary

    summary, waterfall = Summary(plan=plan), Waterfall()

    def summed_up(decision: Decision) -> Decision:
        summary.add(decision)
        if plot:
            waterfall.add(decision)
        return decision

    try:
        if format is not Format.TABLE:
            _stream(map(summed_up, decisions), format, progress)
        elif live and sys.stdout.isatty():
            follow_summary(map(summed_up, decisions), summary, title)
        else:
            deque(with_progress(map(summed_up, decisions), progress), maxlen=0)
    except KeyboardInterrupt:
        print("bandwatch: stopped by Ctrl-C or a signal", file=sys.stderr)
    finally:
        if summary.sweeps and workbench:
            write_workbench(summary.usages, workbench, workbench_offset_db)
        if waterfall.times_s and plot:
            from bandwatch.answers.plot import save_plot

            save_plot(plot, summary.usages, summary.signals(), waterfall, title)
        # Last, as a reader such as `head` may close the pipe.
        if summary.sweeps and format is Format.TABLE:
            print_summary(summary, title, show_all)


def _stream(decisions: Iterable[Decision], format: Format, progress: ShareDone | None) -> None:
    write = write_jsonl if format is Format.JSONL else write_csv
    with suppress(KeyboardInterrupt):
        write(with_progress(decisions, None if sys.stdout.isatty() else progress), sys.stdout)
