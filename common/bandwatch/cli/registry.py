"""The table of commands. It names their code without importing it, which keeps `bandwatch --help` quick."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any, NamedTuple


class Command(NamedTuple):
    target: str  # `module:name` of a function, or of a Typer app with subcommands
    group: str
    summary: str


RECORDINGS = "Recordings and answers"

COMMANDS = {
    "detect": Command("bandwatch.cli.detect:detect", RECORDINGS, "List the signals in a recording."),
    "free": Command("bandwatch.cli.free:free", RECORDINGS, "Pick the best free channels."),
    "report": Command("bandwatch.cli.report:report", RECORDINGS, "Write an occupancy survey as one HTML page."),
    "evaluate": Command("bandwatch.cli.evaluate:evaluate", RECORDINGS, "Repeat the paper's experiment."),
    "train": Command("bandwatch.cli.train:train", RECORDINGS, "Train the paper's network on one frame."),
}


def all_commands() -> dict[str, Command]:
    """The library's own commands, and those that the node and the center add."""
    tables = [COMMANDS, *(entry.load() for entry in entry_points(group="bandwatch.commands"))]
    return {name: command for table in tables for name, command in table.items()}


def provider(name: str) -> Callable[..., Any]:
    """A function that the node or the center lends to the library's commands."""
    return entry_points(group="bandwatch.providers")[name].load()
