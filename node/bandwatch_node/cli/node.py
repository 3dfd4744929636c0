"""`bandwatch node`."""

import logging
import signal
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer
from filelock import FileLock, Timeout
from msgspec import structs

from bandwatch.errors import BandwatchError
from bandwatch.wire.enrolment import Enrolment
from bandwatch_node.cli.receiver import ReceiverOptions, with_receiver_options
from bandwatch_node.config import load_config
from bandwatch_node.daemon.journal import FloodFilter
from bandwatch_node.daemon.loop import Node

log = logging.getLogger("bandwatch_node")


@with_receiver_options
def node(
    file: Annotated[
        Path | None,
        typer.Argument(help="The file that `bandwatch enroll` wrote; by default node.toml in the config folder."),
    ] = None,
    ranges: Annotated[
        list[str] | None, typer.Option("--range", metavar="88M:108M", help="In place of the plan's. May repeat.")
    ] = None,
    bin_width: Annotated[str | None, typer.Option(metavar="HZ", help="Such as 10k, in place of the plan's.")] = None,
    method: Annotated[str | None, typer.Option(help="A detection method, in place of the plan's.")] = None,
    center: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The center, if it has moved.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Where to keep the spool, recordings, plan and model.")] = None,
    *,
    receiver: ReceiverOptions,
) -> None:
    """Sense, decide and report to a center, until stopped. Options override the settings in the file."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    log.setLevel(logging.INFO)
    for handler in logging.root.handlers:
        handler.addFilter(FloodFilter())

    config = load_config(file, data_dir, ranges=ranges, bin_width=bin_width, method=method, **receiver)
    if center:
        fields: dict[str, Any] = structs.asdict(config.enrolment) | {"center": center}
        config = replace(config, enrolment=Enrolment(**fields))
    config.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(config.folder / "lock", timeout=2):  # a node that was just told to stop may need a moment
            daemon = Node(config)
            log.info("node %s keeps its data in %s", config.enrolment.name, config.folder)
            daemon.run(stop)
    except Timeout as error:
        raise BandwatchError(f"node {config.enrolment.name!r} is running already, in {config.folder}") from error
