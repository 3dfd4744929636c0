"""The options of every command that opens a receiver."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bandwatch.cli.groups import option_group
from bandwatch.config import validate
from bandwatch_node.sources.settings import SOURCES, SourceSettings

ReceiverOptions = dict[str, Any]  # the settings that were given, by their names in SourceSettings


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Receiver")


BinWidthOption = Annotated[str | None, _option("--bin-width", "HZ", "10k by default, or less for a narrow range.")]
DataDirOption = Annotated[Path | None, typer.Option("--data-dir", help="The one that the node is started with.")]


def _given_options(
    *,
    source: Annotated[str | None, _option("--source", "SOURCE", f"{SOURCES}. The default is rtlsdr.")] = None,
    gain: Annotated[str | None, _option("--gain", "DB", "By default, the highest that does not clip.")] = None,
    ppm: Annotated[str | None, _option("--ppm", "N", "The error of the dongle's crystal.")] = None,
    bias_tee: Annotated[
        bool | None, _option("--bias-tee", None, "Power an amplifier through the antenna lead.")
    ] = None,
    direct_sampling: Annotated[str | None, _option("--direct-sampling", "i|q", "Bypass the tuner, for HF.")] = None,
    sample_rate: Annotated[str | None, _option("--sample-rate", "HZ", "The most to use: 2.4M by default.")] = None,
    dwell: Annotated[str | None, _option("--dwell", "TIME", "How long each hop is listened to: 20ms.")] = None,
    settle: Annotated[str | None, _option("--settle", "TIME", "How much is thrown away after a retune.")] = None,
    timeout: Annotated[str | None, _option("--timeout", "TIME", "How long a silence counts as a fault.")] = None,
    pace: Annotated[str | None, _option("--pace", "TIME", "Between sweeps of sim and replay: 250ms.")] = None,
) -> ReceiverOptions:
    return {name: value for name, value in locals().items() if value is not None}


with_receiver_options = option_group("receiver", _given_options)


def settings_from(options: ReceiverOptions) -> SourceSettings:
    return validate(options, SourceSettings, "")
