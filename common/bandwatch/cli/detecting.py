"""The detector's command-line options, for every command that runs one."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bandwatch.detect.detector import Detector
from bandwatch.errors import BandwatchError
from bandwatch.units import parse_range_hz

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan

PANEL = "Detection"

MethodOption = Annotated[
    str | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="auto (the default), kmeans, nn, nn-em, fixed, or package.module:Class.",
        rich_help_panel=PANEL,
    ),
]
ModelOption = Annotated[
    Path | None, typer.Option("--model", help="A model from `bandwatch models export`.", rich_help_panel=PANEL)
]
SettingOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method. May repeat.", rich_help_panel=PANEL),
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="RANGE", help="A range to leave unknown. May repeat.", rich_help_panel=PANEL),
]


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise BandwatchError(f"--set takes NAME=VALUE, such as threshold=0.6, not {text!r}")
    try:
        return name.replace("-", "_"), ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name.replace("-", "_"), value


def make_detector(
    method: str | None = None,
    model: Path | None = None,
    settings: list[str] | None = None,
    ignore: list[str] | None = None,
    plan: "BandPlan | None" = None,
) -> Detector:
    """A new detector, for one receiver's sweeps."""
    ignored = [*map(parse_range_hz, ignore or ()), *(plan.ignore if plan else ())]
    keywords = dict(map(_parse_setting, settings or ()))
    if taken := keywords.keys() & {"method", "model", "ignore"}:
        raise BandwatchError(f"use --{taken.pop()}, not --set")
    return Detector(method, model=model, ignore=ignored, **keywords)
