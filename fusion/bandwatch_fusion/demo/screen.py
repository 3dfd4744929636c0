"""The demo's view of the fused bands in the terminal."""

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.text import Text

from bandwatch.answers.times import full_time
from bandwatch.spectrum import Decision, Status
from bandwatch.units import format_hz
from bandwatch_fusion.center import Center
from bandwatch_fusion.cli.display import plain, table
from bandwatch_fusion.config import DEFAULT_ZONE
from bandwatch_fusion.web.columns import Canvas

BARS = "▁▂▃▄▅▆▇█"
FULL_BAR_DB = 30.0
OTHER_LINES = 13  # of the screen, around the table's rows
STYLES = {Status.FREE: "dim", Status.OCCUPIED: "bold green"}


def headline(center: Center) -> str:
    nodes, verdict = center.nodes.values(), center.zones[DEFAULT_ZONE].current()
    up = f"{sum(node.is_up for node in nodes)} of {len(nodes)} nodes up"
    if verdict is None:
        return f"{up}, waiting for sweeps"
    return f"{full_time(verdict.time_s)} UTC: {up}, {len(verdict.bands)} signals, model {verdict.model}"


def line(center: Center) -> str:
    """For a pipe or a log."""
    verdict = center.zones[DEFAULT_ZONE].current()
    centres = ", ".join(format_hz(band.centre_hz) for band in verdict.bands) if verdict else ""
    return headline(center) + (f": {centres}" if centres else "")


def screen(center: Center, console: Console) -> RenderableType:
    zone = center.zones[DEFAULT_ZONE]
    if (verdict := zone.current()) is None:
        return plain(headline(center))
    bands = table("Centre", "Width", "SNR", "Name", "Heard by")
    for column in bands.columns:
        column.no_wrap = True
    strongest = sorted(verdict.bands, key=lambda band: -band.snr_db)[: max(3, console.height - OTHER_LINES)]
    for band in sorted(strongest, key=lambda band: band.start_hz):
        hearers = ", ".join(f"{node} {snr_db:.0f}" for node, snr_db in band.heard_by.items())
        name = zone.plan.name_at(band.start_hz, band.stop_hz)
        cells = (format_hz(band.centre_hz), format_hz(band.width_hz), f"{band.snr_db:.1f} dB", name, hearers)
        bands.add_row(*map(plain, cells))
    hidden = len(verdict.bands) - len(strongest)
    more = [plain(f"and {hidden} weaker", "dim")] if hidden else []
    return Group(plain(headline(center)), "", *_spectrum(verdict, console.width), "", bands, *more)


def _spectrum(verdict: Decision, width: int) -> tuple[Text, Text]:
    canvas = Canvas(verdict.grid, None, None, width)
    height_db = np.nan_to_num(canvas.highest(verdict.grid, verdict.sweep.power_db - verdict.floor_db))
    bars = np.clip(height_db / FULL_BAR_DB * len(BARS), 0, len(BARS) - 1).astype(int)
    spectrum = Text()
    for bar, status in zip(bars, canvas.status(verdict), strict=True):
        spectrum.append(BARS[bar], STYLES.get(status, "yellow"))
    start, stop = format_hz(canvas.start_hz), format_hz(canvas.stop_hz)
    return spectrum, Text(start + stop.rjust(canvas.columns - len(start)), "dim")
