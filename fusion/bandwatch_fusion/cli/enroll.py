"""`bandwatch enroll` and `bandwatch revoke`. They change the data folder, which a running center follows at once."""

import re
import shlex
import socket
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.errors import BandwatchError
from bandwatch_fusion import roster
from bandwatch_fusion.addresses import Address, parse_address
from bandwatch_fusion.cli.options import ConfigOption, DataOption
from bandwatch_fusion.config import DEFAULT_ZONE, TEMPLATE, CenterConfig, ConfigFile
from bandwatch_fusion.folder import DataFolder, Running

NameArgument = Annotated[str, typer.Argument(help="The node's name.", show_default=False)]


def enroll(
    name: NameArgument,
    address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="How the node reaches the center. By default this machine's name."),
    ] = None,
    zone: Annotated[str | None, typer.Option(help="The node's zone, if there are several.")] = None,
    listener: Annotated[bool, typer.Option("--listener", help="It may read the feed, and not report.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file, or - to print it. By default NAME.toml.")
    ] = None,
    data: DataOption = None,
    config: ConfigOption = None,
) -> None:
    """Write the one file that a new node needs. Copy it to the node, and keep it secret."""
    roster.check_name(name, "node")
    is_printed = output == Path("-")
    file = output if output and not is_printed else Path(re.sub(r"^[.-]|[^\w.-]", "_", name) + ".toml")
    if file.exists() and not is_printed:
        raise BandwatchError(f"{file} exists already: remove it, or name another file with --output")
    folder = DataFolder(data)
    folder.create(TEMPLATE)
    running = folder.running()
    config_path = config or (Path(running.config) if running else folder.config_path)
    settings = ConfigFile(config_path).read()
    zone = _known_spelling(zone, settings, folder) if zone else _only_zone(settings)
    uplink, feed = _addresses(settings, running, address)
    if is_printed:
        with tempfile.TemporaryDirectory() as scratch:
            roster.enroll(folder, name, zone, Path(scratch, file), str(uplink), str(feed), listener)
            print(Path(scratch, file).read_text("utf-8"), end="")
    else:
        roster.enroll(folder, name, zone, file, str(uplink), str(feed), listener)
        print(file)

    command = f"bandwatch {'watch' if listener else 'node'} {shlex.quote(file.name)}"
    print(f"Enrolled {name} in zone {zone}, to reach the center at {uplink}.", file=sys.stderr)
    if zone not in (*settings.zones, DEFAULT_ZONE):
        print(f"{config_path} has no table for that zone, so it watches the FM band.", file=sys.stderr)
    print(f"Copy the file to its machine, keep it secret, and run there: {command}", file=sys.stderr)


def _known_spelling(zone: str, settings: CenterConfig, folder: DataFolder) -> str:
    """Another letter case must not put a node in a zone of its own."""
    known = [*settings.zones, *(member.zone for member in roster.read_members(folder)), DEFAULT_ZONE]
    return zone if zone in known else next((name for name in known if name.casefold() == zone.casefold()), zone)


def _only_zone(settings: CenterConfig) -> str:
    if len(settings.zones) > 1 and DEFAULT_ZONE not in settings.zones:
        raise BandwatchError(f"say which zone with --zone: {', '.join(settings.zones)}")
    return next(iter(settings.zones)) if len(settings.zones) == 1 else DEFAULT_ZONE


def _addresses(settings: CenterConfig, running: Running | None, typed: str | None) -> tuple[Address, Address]:
    """The uplink and the feed as the node reaches them."""
    uplink, feed, is_everywhere = settings.listen, settings.feed_address, settings.listen.is_everywhere
    if running:
        uplink, feed = parse_address(running.uplink, uplink), parse_address(running.feed, feed)
        is_everywhere = running.listens_everywhere
    usual = Address(socket.gethostname() if is_everywhere else uplink.host, uplink.port)
    reached = parse_address(typed, usual) if typed else usual
    if not (reached.port and feed.port):
        raise BandwatchError("the center picks its ports when it starts: start it first")
    return reached, feed._replace(host=reached.host)


def revoke(name: NameArgument, data: DataOption = None) -> None:
    """Shut a node out, also on a connection that is open. Its history stays."""
    roster.revoke(DataFolder(data), name)
    print(f"Revoked {name}.", file=sys.stderr)
