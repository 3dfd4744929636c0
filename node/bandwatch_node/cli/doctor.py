"""`bandwatch doctor`: check a node's set-up."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.errors import BandwatchError
from bandwatch_node.checkup import Finding, check_calibrations, check_center, check_key, check_receiver
from bandwatch_node.cli.receiver import DataDirOption, ReceiverOptions, settings_from, with_receiver_options
from bandwatch_node.config import DEFAULT_PLAN, find_file, load_config

COLOURS = {"ok": "green", "FAIL": "red", "skip": "yellow"}
TEXT_COLUMN = 21


@with_receiver_options
def doctor(
    file: Annotated[Path | None, typer.Argument(help="The node's file; by default, the one that `node` takes.")] = None,
    data_dir: DataDirOption = None,
    *,
    receiver: ReceiverOptions,
) -> None:
    """Check the library, permissions, kernel driver, dongle, key, center and clock. Stop a running node first."""
    has_failed = False
    for finding in _findings(file, data_dir, receiver):
        has_failed |= finding.outcome == "FAIL"
        label = typer.style(f"{finding.outcome:<6}", fg=COLOURS[finding.outcome])
        typer.echo(f"{label}{finding.check:<{TEXT_COLUMN - 6}}{finding.text}")
        if finding.fix:
            typer.echo(textwrap.indent(f"fix: {finding.fix}", " " * TEXT_COLUMN))
    raise typer.Exit(has_failed)


def _findings(file: Path | None, data_dir: Path | None, receiver: ReceiverOptions) -> Iterator[Finding]:
    config, settings, ranges_hz = None, settings_from(receiver), DEFAULT_PLAN.ranges
    key = Finding("key", "skip", "there is no enrolment file; only a node needs one, from `bandwatch enroll NAME`")
    try:
        if file or find_file():
            config = load_config(file, data_dir, **receiver)
            settings, key, (ranges_hz, _) = config.settings, check_key(config), config.tuning()
    except BandwatchError as error:
        key = Finding("key", "FAIL", str(error))
    yield from check_receiver(settings, ranges_hz)
    yield from check_calibrations()
    yield key
    yield from check_center(config)
