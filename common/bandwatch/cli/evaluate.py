"""`bandwatch evaluate`: the paper's experiment."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from bandwatch.cli.detecting import ModelOption, SettingOption, make_detector
from bandwatch.detect.detector import METHODS
from bandwatch.errors import BandwatchError
from bandwatch.evaluation import show
from bandwatch.evaluation.experiment import SNRS_DB, export_frames, run_experiment

MAX_FRAMES = 10_000_000  # twenty times the paper's
MAX_SNR_DB = 100
PICTURES = (".png", ".svg", ".pdf")


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"


def evaluate(
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A method, or package.module:Class. May repeat. By default all five."),
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=MAX_FRAMES, help="Frames at each SNR.")] = 500,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same frames.")] = 0,
    snr: Annotated[
        list[float] | None, typer.Option(metavar="DB", help="An SNR. May repeat. By default -6 to 20 in steps of 2.")
    ] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="How to print the scores.")] = Format.TABLE,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the scores too.")] = None,
    export: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the frames, with their truth.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=256, help="Processes. By default one for each core.")] = None,
    model: ModelOption = None,
    settings: SettingOption = None,
) -> None:
    """Repeat the paper's experiment: frames of 1,024 bins of 0.1 MHz, with 0 to 2 OFDM or CDMA transmissions."""
    snrs_db = sorted(set(snr or SNRS_DB))
    if not all(abs(snr_db) <= MAX_SNR_DB for snr_db in snrs_db):
        raise BandwatchError(f"an SNR must lie between -{MAX_SNR_DB} and {MAX_SNR_DB} dB")
    if plot and not (plot.suffix.lower() in PICTURES and plot.parent.is_dir()):
        raise BandwatchError(f"--plot takes a file in a folder that exists, ending in {', '.join(PICTURES)}")
    names: Iterable[str | None] = method or ([None] if model else METHODS)
    makers = {maker().method: maker for maker in (partial(make_detector, name, model, settings) for name in names)}

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        if export:
            progress.add_task("Exporting", total=None)
            export_frames(export, snrs_db, frames, seed)
        task = progress.add_task("Evaluating", total=frames * len(snrs_db))
        scores = run_experiment(makers, snrs_db, frames, seed, jobs, partial(progress.advance, task))

    if format is Format.CSV:
        show.write_csv(scores, sys.stdout)
    else:
        Console(highlight=False).print(*show.tables(scores), show.LEGEND)
    if plot:
        show.plot(scores, plot)
