"""The options with which `free` and `report` ask a center."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bandwatch.cli.groups import option_group

CenterOptions = dict[str, Any]  # keywords for the center's providers, each None if it was not given


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="From the center")


def _center_options(
    *,
    center: Annotated[str | None, _option("--center", "URL", "By default $BANDWATCH_CENTER, or the local one.")] = None,
    zone: Annotated[str | None, _option("--zone", "NAME", "Needed if it has several.")] = None,
    token: Annotated[str | None, _option("--token", "TEXT", "If it needs one. By default $BANDWATCH_TOKEN.")] = None,
    data: Annotated[Path | None, _option("--data", "DIR", "The data folder of the local center.")] = None,
) -> CenterOptions:
    return {"center": center, "zone": zone, "token": token, "data": data}


# Gives a command these options, which it receives together as its parameter `asking`.
with_center_options = option_group("asking", _center_options)
