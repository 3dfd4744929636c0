"""`bandwatch free`: the best free channels, from recordings, a receiver or the center."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import Annotated

import typer

from bandwatch.answers.advice import advise
from bandwatch.answers.free import FreeChannel, Wish, pick_channels
from bandwatch.answers.streams import CsvTable
from bandwatch.answers.tally import UsageTally
from bandwatch.answers.usage import Usage
from bandwatch.answers.window import band_range
from bandwatch.answers.wording import describe_frequencies, describe_time
from bandwatch.bandplan import BandPlan, join_plans
from bandwatch.bandplan.plan import LEAST_WIDTH_HZ
from bandwatch.cli.asking import CenterOptions, with_center_options
from bandwatch.cli.detecting import MethodOption, ModelOption, SettingOption, make_detector
from bandwatch.cli.output import Format, FormatOption, PlanOption, plan_from
from bandwatch.cli.progress import ShareDone, with_progress
from bandwatch.cli.reading import ReadOptions, open_recording, warn_of_damage, with_read_options
from bandwatch.cli.registry import provider
from bandwatch.cli.tables import channel_table, plain_console
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision
from bandwatch.units import format_hz, parse_typed_hz

SCAN = "From a receiver"
SCAN_SWEEPS = 10  # the fewest in which "a tenth of sweeps" means something


@with_read_options
@with_center_options
def free(
    width: Annotated[str, typer.Option(metavar="HZ", help="Of each channel, such as 200k.")],
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help="Recordings, or - for a pipe.")] = None,
    count: Annotated[int | None, typer.Option(metavar="N", help="Pick so many channels that work together.")] = None,
    spacing: Annotated[str, typer.Option(metavar="HZ", help="The least distance between their centres.")] = "0",
    allow_intermod: Annotated[bool, typer.Option("--allow-intermod", help="Ignore third-order products.")] = False,
    band: Annotated[list[str] | None, typer.Option(metavar="RANGE", help="Look only in this range or band.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="RANGE", help="Leave out this range or band.")] = None,
    plans: PlanOption = None,
    format: FormatOption = Format.TABLE,
    scan: Annotated[list[str] | None, typer.Option(metavar="RANGE", help="Listen now.", rich_help_panel=SCAN)] = None,
    source: Annotated[str | None, typer.Option(help="As for scan; rtlsdr by default.", rich_help_panel=SCAN)] = None,
    gain: Annotated[str | None, typer.Option(metavar="DB", help="As for scan.", rich_help_panel=SCAN)] = None,
    ppm: Annotated[int | None, typer.Option(metavar="N", help="As for scan.", rich_help_panel=SCAN)] = None,
    bias_tee: Annotated[bool, typer.Option("--bias-tee", help="As for scan.", rich_help_panel=SCAN)] = False,
    sweeps: Annotated[int, typer.Option(min=1, help="How many to take.", rich_help_panel=SCAN)] = SCAN_SWEEPS,
    method: MethodOption = None,
    model: ModelOption = None,
    settings: SettingOption = None,
    *,
    asking: CenterOptions,
    reading: ReadOptions,
) -> None:
    """Pick the best free channels: from recordings, from a receiver with --scan, or else from the center."""
    if bool(files) + bool(scan) + any(asking.values()) > 1:
        raise BandwatchError("give recordings, or --scan, or the center's options, and not several of those")
    if source and not scan:
        raise BandwatchError("--source needs a range to listen to, such as --scan 470M:694M")
    plan, usages = plan_from(plans), []
    if not files and not scan:
        usages, zone_plan = provider("center_free")(**asking)
        plan = join_plans(zone_plan, plan) if plan else zone_plan
    excluded, within = ([band_range(text, plan) for text in texts or ()] for texts in (exclude, band))
    width_hz, spacing_hz = (parse_typed_hz(text, LEAST_WIDTH_HZ) for text in (width, spacing))
    wish = Wish(width_hz, count, spacing_hz, excluded, within, avoid_intermod=not allow_intermod)

    for file in files or ():
        detector = make_detector(method, model, settings, plan=plan)
        with open_recording(file, reading) as recording:
            usages += _tally(map(detector.detect, recording), wish, lambda: recording.progress)
        warn_of_damage(recording)
    if scan:
        detector = make_detector(method, model, settings, plan=plan)
        ranges = [band_range(text, plan) for text in scan]
        receiver = {"source": source or "rtlsdr", "gain": gain, "ppm": ppm, "bias_tee": bias_tee or None}
        with closing(provider("live_sweeps")(ranges, **receiver)) as live:
            usages = _tally(map(detector.detect, islice(live, sweeps)), wish, lambda: None)
    _print(pick_channels(usages, wish, plan), usages, wish, plan, format)


def _tally(decisions: Iterable[Decision], wish: Wish, share_done: ShareDone) -> list[Usage]:
    tally = UsageTally(wish.width_hz)
    for decision in with_progress(decisions, share_done):
        tally.add(decision)
    return tally.usages


def _print(
    channels: list[FreeChannel], usages: Sequence[Usage], wish: Wish, plan: BandPlan | None, format: Format
) -> None:
    if format is Format.JSONL:
        sys.stdout.writelines(json.dumps(channel.to_dict()) + "\n" for channel in channels)
    elif format is Format.CSV:
        table = CsvTable(sys.stdout, FreeChannel(0, 0, 0, 0, 0).to_dict())
        for channel in channels:
            table.write(channel.to_dict())
    console = plain_console(stderr=format is not Format.TABLE)
    if format is Format.TABLE and channels:
        kind = "A set that works together" if wish.count else "The best alternatives"
        console.print(describe_frequencies(usages), describe_time(usages), sep="\n")
        console.print(f"\n{kind}, each {format_hz(wish.width_hz)} wide:\n", channel_table(channels), "")
    for note in advise(channels, usages, wish, plan):
        console.print(note)
