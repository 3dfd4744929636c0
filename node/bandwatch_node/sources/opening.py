"""From settings to an open source. Each kind is imported when it is asked for, to keep the node small."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from bandwatch.dsp.hops import plan_hops
from bandwatch_node.sources.calibration import find_calibration, receiver_key
from bandwatch_node.sources.settings import SourceSettings
from bandwatch_node.sources.source import Source


def open_source(
    settings: SourceSettings, ranges_hz: Sequence[tuple[float, float]] = (), bin_hz: float | None = None
) -> Source:
    """Open a receiver, with its calibration if it has one. ReceiverError means that a later try may work."""
    source = open_uncalibrated(settings, ranges_hz, bin_hz)
    source.calibration_for = lru_cache(8)(partial(find_calibration, receiver_key(settings, source.name)))
    return source


def open_uncalibrated(
    settings: SourceSettings, ranges_hz: Sequence[tuple[float, float]], bin_hz: float | None
) -> Source:
    if settings.kind == "replay":
        from bandwatch_node.sources.replay import Replay

        return Replay(Path(settings.target).expanduser(), settings.pace)
    if not settings.follows_ranges:
        from bandwatch_node.sources.pipe import CommandPipe, StandardInput

        return CommandPipe(settings) if settings.kind == "pipe" else StandardInput(settings)

    plan = plan_hops(ranges_hz, bin_hz, settings.sample_rate)
    if settings.kind == "sim":
        from bandwatch_node.sources.simulated import Simulated

        return Simulated(plan.grid, settings.target, settings.pace)

    from bandwatch_node.sources.dongle import Dongle
    from bandwatch_node.sources.rtl_tcp import RtlTcp
    from bandwatch_node.sources.sweeper import Sweeper

    return Sweeper((Dongle if settings.kind == "rtlsdr" else RtlTcp)(settings, plan.sample_rate_hz), plan, settings)
