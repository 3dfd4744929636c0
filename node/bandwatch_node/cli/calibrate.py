"""`bandwatch calibrate`: record what a receiver shows with no antenna."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from bandwatch.errors import BandwatchError
from bandwatch.units import format_hz, parse_hz, parse_range_hz
from bandwatch_node.cli.receiver import (
    BinWidthOption,
    DataDirOption,
    ReceiverOptions,
    settings_from,
    with_receiver_options,
)
from bandwatch_node.config import find_file, load_config
from bandwatch_node.sources.calibrating import learn_calibration
from bandwatch_node.sources.calibration import Calibration, receiver_key
from bandwatch_node.sources.opening import open_uncalibrated

LISTED_SPURS = 12


@with_receiver_options
def calibrate(
    ranges: Annotated[list[str] | None, typer.Argument(metavar="RANGE...", help="By default, the node's.")] = None,
    node: Annotated[Path | None, typer.Option(metavar="FILE", help="Take the settings of this node.")] = None,
    data_dir: DataDirOption = None,
    sweeps: Annotated[int, typer.Option(min=1, metavar="N", help="How many sweeps to average.")] = 16,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="The antenna is off already: ask nothing.")] = False,
    bin_width: BinWidthOption = None,
    *,
    receiver: ReceiverOptions,
) -> None:
    """Record the passband and the spurs with the antenna off. Scans and nodes then use them. This is optional."""
    settings = settings_from(receiver)
    ranges_hz: Sequence[tuple[float, float]] = [parse_range_hz(text) for text in ranges or ()]
    bin_hz = parse_hz(bin_width) if bin_width else None
    if node or (not ranges and settings.follows_ranges):
        if not (node or find_file()):
            raise BandwatchError("give a range such as 88M:108M, or a node's file with --node")
        config = load_config(node, data_dir, ranges=ranges, bin_width=bin_width, **receiver)
        settings, (ranges_hz, bin_hz) = config.settings, config.tuning()

    if not yes:
        if settings.gain is None and settings.kind in ("rtlsdr", "rtl_tcp"):
            typer.confirm("The gain is chosen with the antenna on. Is it on?", default=True, abort=True, err=True)
            with open_uncalibrated(settings, ranges_hz, bin_hz) as source:
                settings = settings.model_copy(update={"gain": next(iter(source)).gain_db})
        typer.confirm("Take the antenna off, or fit a 50 ohm load. Ready?", default=True, abort=True, err=True)

    with open_uncalibrated(settings, ranges_hz, bin_hz) as source:
        console = Console(stderr=True)
        taken = track(
            islice(source, sweeps),
            "Listening",
            sweeps,
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        calibration = learn_calibration(taken, receiver_key(settings, source.name))
    path = calibration.save()
    print(f"{source.name}\n{_summary(calibration)}\nSaved in {path}. Put the antenna back, and restart a running node.")


def _summary(calibration: Calibration) -> str:
    lines = [] if calibration.gain_db is None else [f"Gain: {calibration.gain_db:g} dB"]
    shape_db = calibration.shape_db
    lines.append(
        f"Floor: {calibration.floor_db:.1f} dB, and its passband spans {shape_db.max() - shape_db.min():.1f} dB"
    )
    strongest = sorted(sorted(calibration.spurs, key=lambda spur: -spur.power_db)[:LISTED_SPURS])
    centres_hz = [calibration.grid.centre_hz[[spur.first_bin, spur.last_bin]].mean() for spur in strongest]
    others = len(calibration.spurs) - len(strongest)
    listed = ", ".join(map(format_hz, centres_hz)) + (f" and {others} weaker" if others else "")
    return "\n".join([*lines, f"Spurs: {listed or 'none'}"])
