"""The table of signals: one row for each transmitter, however much it flickered."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bandwatch.answers.segments import signal_ranges
from bandwatch.answers.sightings import Sighted, Sightings
from bandwatch.answers.times import exact_time
from bandwatch.answers.usage import Usage
from bandwatch.detect.bands import LOWEST_SNR

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan


class Signal(NamedTuple):
    start_hz: float
    stop_hz: float
    snr_db: float  # while it was on
    peak_db: float
    on_ratio: float  # of the sweeps in which its range was known
    first_s: float
    last_s: float
    is_faint: bool  # seen so seldom and so weakly that it may be a false alarm
    name: str = ""
    heard_by: Mapping[str, float] = {}  # the best SNR in dB at each node

    @property
    def centre_hz(self) -> float:
        return (self.start_hz + self.stop_hz) / 2

    @property
    def width_hz(self) -> float:
        return self.stop_hz - self.start_hz

    def to_dict(self) -> dict[str, Any]:
        return {
            "start_hz": round(self.start_hz),
            "stop_hz": round(self.stop_hz),
            "centre_hz": round(self.centre_hz),
            "snr_db": round(self.snr_db, 1),
            "peak_db": round(self.peak_db, 1),
            "on_ratio": float(f"{self.on_ratio:.3g}"),
            "first_seen": exact_time(self.first_s),
            "last_seen": exact_time(self.last_s),
            "name": self.name or None,
            "heard_by": {node: round(snr_db, 1) for node, snr_db in self.heard_by.items()},
        }


def find_signals(
    usages: Sequence[Usage], plan: "BandPlan | None" = None, sightings: Sightings | None = None
) -> list[Signal]:
    """The signals in a summary, ascending."""
    ranges = _join_same(hz for usage in usages for hz in signal_ranges(usage))
    sighted = (sightings or Sightings()).of(ranges)
    signals = [_measure(usages, *hz, seen) for hz, seen in zip(ranges, sighted, strict=True)]
    return [signal._replace(name=plan.name_at(*signal[:2])) for signal in signals] if plan else signals


def _join_same(ranges: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """Make one of the ranges that different grids give for one signal."""
    joined: list[tuple[float, float]] = []
    for start_hz, stop_hz in sorted(ranges):
        if (
            joined
            and min(joined[-1][1], stop_hz) - start_hz > min(stop_hz - start_hz, joined[-1][1] - joined[-1][0]) / 2
        ):
            joined[-1] = (joined[-1][0], max(joined[-1][1], stop_hz))
        else:
            joined.append((start_hz, stop_hz))
    return joined


def _measure(usages: Sequence[Usage], start_hz: float, stop_hz: float, sighted: Sighted) -> Signal:
    parts = [(usage, bins) for usage in usages if (bins := usage.grid.touching(start_hz, stop_hz)).start < bins.stop]

    def gather(name: str) -> np.ndarray:
        return np.concatenate([getattr(usage, name)[bins] for usage, bins in parts])

    on_sweeps = sum(usage.occupied[bins].max() for usage, bins in parts)
    known_sweeps = sum(usage.sweeps - usage.unknown[bins].min() for usage, bins in parts)
    is_firm = not np.isnan(gather("first_firm_s")).all()
    return Signal(
        start_hz,
        stop_hz,
        snr_db=float(10 * np.log10(max(gather("signal_sum").sum() / gather("occupied").sum() - 1, LOWEST_SNR))),
        peak_db=float(np.fmax.reduce(gather("peak_db"))),
        on_ratio=float(min(max(on_sweeps, sighted.sweeps * sighted.is_sure) / known_sweeps, 1)),
        first_s=float(np.fmin.reduce(gather("first_firm_s" if is_firm else "first_on_s"))),
        last_s=float(np.fmax.reduce(gather("last_firm_s" if is_firm else "last_on_s"))),
        is_faint=not is_firm,
        heard_by=sighted.heard_by,
    )


def strongest(signals: Iterable[Signal], count: int) -> list[Signal]:
    """Those that stand out most, ascending by frequency."""
    return sorted(heapq.nlargest(count, signals, key=lambda signal: signal.snr_db), key=lambda signal: signal.start_hz)
