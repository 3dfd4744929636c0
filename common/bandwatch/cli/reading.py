"""The options of every command that reads recordings."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from bandwatch.cli.groups import option_group
from bandwatch.formats import ReadOptions, Recording, read
from bandwatch.units import parse_seconds, parse_typed_hz

__all__ = ["ReadOptions", "open_recording", "warn_of_damage", "with_read_options"]


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Reading recordings")


def _read_options(
    *,
    sweep_time: Annotated[str, _option("--sweep-time", "TIME", "IQ is cut into sweeps this long.")] = "10ms",
    bins: Annotated[int | None, _option("--bins", "N", "Bins in a sweep of IQ: 1024, or fewer at low rates.")] = None,
    frequency: Annotated[str | None, _option("--frequency", "HZ", "Centre frequency of IQ, such as 433.92M.")] = None,
    sample_rate: Annotated[str | None, _option("--sample-rate", "HZ", "Sample rate of IQ, such as 2.4M.")] = None,
    sample_format: Annotated[str | None, _option("--sample-format", "TYPE", "Raw IQ: cu8, cs8, cs16 or cf32.")] = None,
    unit: Annotated[str | None, _option("--unit", "UNIT", "A trace's frequencies: Hz, kHz, MHz or GHz.")] = None,
    timezone: Annotated[
        str, _option("--timezone", "ZONE", "Of stamps that name none: Europe/Berlin, +02:00 or local.")
    ] = "UTC",
    date_order: Annotated[str | None, _option("--date-order", "ORDER", "Of dates like 01/02/2026: dmy or mdy.")] = None,
) -> ReadOptions:
    return ReadOptions(
        sweep_time_s=parse_seconds(sweep_time),
        bins=bins,
        centre_hz=None if frequency is None else parse_typed_hz(frequency),
        sample_rate_hz=None if sample_rate is None else parse_typed_hz(sample_rate),
        sample_format=sample_format,
        unit=unit,
        timezone=timezone,
        date_order=date_order,
    )


# Gives a command these options, which it receives together as its parameter `reading`.
with_read_options = option_group("reading", _read_options)


def open_recording(file: str | Path, reading: ReadOptions) -> Recording:
    return read(file, **asdict(reading))


def warn_of_damage(recording: Recording) -> None:
    if recording.damage:
        print(f"bandwatch: {recording.name}: {recording.damage}", file=sys.stderr)
