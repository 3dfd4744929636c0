"""How the center's commands print."""

from enum import StrEnum
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bandwatch.answers.wording import printable

Json = dict[str, Any]
PIPED_COLUMNS = 200


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option(case_sensitive=False, help="For people, or for programs.")]


def plain(text: object, style: str = "") -> Text:
    """Text from a node or a user, with no markup or control character left active."""
    return Text(printable(str(text)), style)


def table(*columns: str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def table_console() -> Console:
    """As wide as the terminal or, in a pipe, so wide that a row stays on one line."""
    console = Console()
    console.width = console.width if console.is_terminal else PIPED_COLUMNS
    return console
