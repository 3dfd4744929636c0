"""The options that the center's commands share."""

from pathlib import Path
from typing import Annotated

import typer

DataOption = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The center's data folder. By default $BANDWATCH_DATA, or your own."),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The center's settings. By default center.toml in the data folder."),
]
CenterOption = Annotated[
    str | None,
    typer.Option("--center", metavar="URL", help="The center to ask. By default $BANDWATCH_CENTER, or the local one."),
]
TokenOption = Annotated[
    str | None, typer.Option("--token", help="That center's token, if it needs one. By default $BANDWATCH_TOKEN.")
]
