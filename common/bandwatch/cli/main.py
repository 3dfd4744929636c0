"""The entry point: loads the one command that was asked for, and turns expected errors into one line."""

import logging
import os
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from bandwatch.cli.registry import all_commands
from bandwatch.errors import BandwatchError


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bandwatch {version('bandwatch')}")
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Which frequencies are in use, and which are free? Start with `bandwatch demo` or `bandwatch detect FILE`."""


def build_app(chosen: str | None) -> typer.Typer:
    """Every command by name, and the chosen one with its code."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, command in all_commands().items():
        code = pkgutil.resolve_name(command.target) if name == chosen else lambda: None
        if isinstance(code, typer.Typer):
            app.add_typer(code, name=name)
        else:
            app.command(name, short_help=command.summary, rich_help_panel=command.group)(code)
    return app


def main() -> None:
    # Our matrices are small: more threads only burn CPU and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    try:
        build_app(next((word for word in sys.argv[1:] if not word.startswith("-")), None))(prog_name="bandwatch")
    except BandwatchError as error:
        sys.exit(f"bandwatch: {error}")
    except OSError as error:
        sys.exit(f"bandwatch: {error.filename}: {error.strerror}" if error.filename else f"bandwatch: {error}")
