"""Sweeps for commands that listen for a while and then answer: `scan`, and the library's `free --scan`."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bandwatch.config import validate
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Status, Sweep
from bandwatch.units import format_range_hz
from bandwatch_node.sources import Source, SourceSettings, open_source
from bandwatch_node.sources.source import Finished

RangesHz = Sequence[tuple[float, float]]


def live_sweeps(ranges_hz: RangesHz, *, bin_hz: float | None = None, **options: Any) -> Generator[Sweep, None, None]:
    """Sweeps until the generator is closed. Options are those of SourceSettings, and None stands for not given."""
    settings = validate({name: value for name, value in options.items() if value is not None}, SourceSettings, "")
    with open_source(settings, ranges_hz, bin_hz) as receiver:
        yield from sweeps_within(receiver, settings, ranges_hz)


def sweeps_within(receiver: Source, settings: SourceSettings, ranges_hz: RangesHz) -> Iterator[Sweep]:
    """A pipe or a replay brings its own frequencies. Those outside the ranges, if any are given, are ignored."""
    with suppress(Finished):
        for sweep in receiver:
            yield _ignore_outside(sweep, ranges_hz) if ranges_hz and not settings.follows_ranges else sweep


def _ignore_outside(sweep: Sweep, ranges_hz: RangesHz) -> Sweep:
    grid = sweep.grid
    flags = np.full(grid.bins, Status.IGNORED, np.uint8)
    for bins in (grid.touching(*range_hz) for range_hz in ranges_hz):
        flags[bins] = 0 if sweep.flags is None else sweep.flags[bins]
    if (flags == Status.IGNORED).all():
        covered = format_range_hz(grid.start_hz, grid.stop_hz)
        raise BandwatchError(f"this source covers {covered}, which is outside the range that was asked for")
    return replace(sweep, flags=flags)
