"""`bandwatch watch`: a running center's feed, as it comes."""

import json
import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bandwatch.units import format_hz, format_range_hz, format_time, parse_seconds
from bandwatch_fusion.cli.options import DataOption
from bandwatch_fusion.feed.client import SILENCE_S, FeedClient
from bandwatch_fusion.feed.messages import Message, overlaps
from bandwatch_fusion.folder import DataFolder

log = logging.getLogger(__name__)


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


def _messages(client: FeedClient, duration_s: float) -> Iterator[Message]:
    """The feed's messages, and one of our own each time that it falls silent."""
    started_s = time.monotonic()
    was_silent = has_spoken = False
    while (elapsed_s := time.monotonic() - started_s) < duration_s:
        if message := client.receive():
            has_spoken = True
            yield message
        is_silent = client.is_silent and elapsed_s > SILENCE_S
        if not (has_spoken or client.is_silent) and elapsed_s > SILENCE_S:
            has_spoken = True
            log.warning("the center has no verdict yet: is the zone's name right, and does a node report?")
        if is_silent and not was_silent:
            log.warning("no answer from %s: is the center running, and this key enrolled?", client.endpoint)
            yield {"type": "silence", "time": format_time(time.time())}
        was_silent = is_silent


class _Narrator:
    """Turns messages into lines, one for each change."""

    def __init__(self) -> None:
        self._unknown_percent: dict[str, int] = {}
        self._alarms: dict[str, list[Message]] = {}  # since each zone's last verdict

    def lines(self, message: Message) -> Iterator[str]:
        clock = time.strftime("%H:%M:%S", time.gmtime())  # a verdict's own time is when its sweeps began
        if message["type"] == "silence":
            self._unknown_percent.clear()
            yield f"{clock}  the feed is silent: every frequency is unknown"
            return
        prefix = f"{clock}  {message['zone']}"
        if message["type"] == "alarm":
            told = self._alarms.setdefault(message["zone"], [])
            for band in message["bands"]:
                if not any(overlaps(other, band["start_hz"], band["stop_hz"]) for other in told):
                    told.append(band)
                    yield f"{prefix}  alarm     {self._band(band)}"
            return
        self._alarms.pop(message["zone"], None)
        yield from (f"{prefix}  appeared  {self._band(band)}" for band in message["appeared"])
        yield from (f"{prefix}  ended     {self._band(band)}" for band in message["ended"])
        unknown_hz = sum(unknown["stop_hz"] - unknown["start_hz"] for unknown in message["unknown"])
        start_hz, stop_hz = message["start_hz"], message["stop_hz"]
        percent = round(100 * unknown_hz / max(stop_hz - start_hz, 1))
        if abs(percent - self._unknown_percent.get(message["zone"], -100)) >= 5:  # spurs come and go: that is no news
            self._unknown_percent[message["zone"]] = percent
            yield f"{prefix}  unknown   {percent}% of {format_range_hz(start_hz, stop_hz)}"

    @staticmethod
    def _band(band: Message) -> str:
        centre_hz, width_hz = (band["start_hz"] + band["stop_hz"]) / 2, band["stop_hz"] - band["start_hz"]
        nodes = ", ".join(band.get("heard_by", ()))
        return f"{format_hz(centre_hz):>13}  {format_hz(width_hz):>11} wide  {band['snr_db']:5.1f} dB  {nodes}"


def watch(
    enrolment: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A file from `bandwatch enroll`. Not needed on the center's machine."),
    ] = None,
    zone: Annotated[str | None, typer.Option(help="By default the file's zone, or all without a file.")] = None,
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="The changes to read, or every message for other programs.")
    ] = Format.TEXT,
    duration: Annotated[str | None, typer.Option(metavar="TIME", help="Stop after this long, such as 30s.")] = None,
    data: DataOption = None,
) -> None:
    """Print a running center's verdicts as they come. Times are in UTC."""
    duration_s = parse_seconds(duration) if duration else math.inf
    narrator = _Narrator()
    with FeedClient(enrolment or DataFolder(data).own_enrolment(), zone) as client, suppress(KeyboardInterrupt):
        for message in _messages(client, duration_s):
            for line in [json.dumps(message)] if format is Format.JSONL else narrator.lines(message):
                print(line, flush=True)
