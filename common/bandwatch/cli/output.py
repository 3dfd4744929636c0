"""Printing, plotting and exporting a stream of decisions, for every command that makes one.

Rich, pydantic and matplotlib are imported only when they are needed: `--format jsonl` needs none of them.
"""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bandwatch.answers.streams import write_csv, write_jsonl
from bandwatch.cli.progress import ShareDone, with_progress
from bandwatch.spectrum import Decision

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan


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
AllOption = Annotated[bool, typer.Option("--all", help="List every signal, the faint ones too.")]


def plan_from(names: list[str] | None) -> "BandPlan | None":
    """The plan that `--plan` asks for, if any."""
    if not names:
        return None
    from bandwatch.bandplan import load_plan

    return load_plan(*names)


def show(
    decisions: Iterable[Decision],
    format: Format = Format.TABLE,
    *,
    title: str = "",
    plan: "BandPlan | None" = None,
    plot: Path | None = None,
    workbench: Path | None = None,
    show_all: bool = False,
    progress: ShareDone | None = None,
    live: bool = False,
) -> None:
    if format is not Format.TABLE:
        (write_jsonl if format is Format.JSONL else write_csv)(decisions, sys.stdout)
        return
    from bandwatch.answers.signals import find_signals
    from bandwatch.answers.usage import UsageTally

    tally = UsageTally()
    for decision in with_progress(decisions, progress):
        tally.add(decision)
    for signal in find_signals(tally.usages, plan):
        print(signal.to_dict())
