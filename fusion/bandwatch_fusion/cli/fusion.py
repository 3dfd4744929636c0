"""`bandwatch fusion`."""

import gc
import logging
from typing import Annotated

import typer

from bandwatch_fusion.cli.options import ConfigOption, DataOption
from bandwatch_fusion.config import ConfigFile
from bandwatch_fusion.daemon import started, stop_on_signals
from bandwatch_fusion.folder import DataFolder

log = logging.getLogger("bandwatch_fusion")


def _address(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="HOST:PORT", help=text)


def fusion(
    data: DataOption = None,
    config: ConfigOption = None,
    listen: Annotated[str | None, _address("Where nodes connect. By default 0.0.0.0:5580.")] = None,
    feed: Annotated[str | None, _address("Where the feed is read. By default the port after --listen.")] = None,
    http: Annotated[str | None, _address("The page, API and metrics. By default 127.0.0.1:8580.")] = None,
    rule: Annotated[
        str | None, typer.Option(help="For every zone: auto, or, and, majority, 2-of-n or package.module:Class.")
    ] = None,
) -> None:
    """Run the center until it is stopped. It needs no settings, and makes its keys on first use."""
    stop = stop_on_signals()
    log.setLevel(logging.INFO)
    folder = DataFolder(data)
    config_file = ConfigFile(config or folder.config_path, rule=rule, listen=listen, feed=feed, http=http)
    with started(folder, config_file) as (center, running):
        log.info("The page is at %s, and nodes connect to %s.", running.http, center.uplink_address)
        log.info("Data is kept in %s, and the settings are in %s.", folder.path, config_file.path)
        if not center.config.http.is_loopback:
            log.info("The page, API and metrics need the token in %s.", folder.token_path)
        if not center.nodes:
            log.info("No node is enrolled yet. Run: bandwatch enroll NAME%s", f" --data {data}" if data else "")
        gc.freeze()  # a full collection holds up every verdict: make it short, and rare
        gc.set_threshold(20_000)
        center.run(stop)
