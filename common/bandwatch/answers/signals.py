"""The table of signals: one row for each transmitter, however much it flickered."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bandwatch.answers.segments import Segment, Segmenter
from bandwatch.answers.sightings import Sighted, Sightings
from bandwatch.answers.times import exact_time
from bandwatch.answers.usage import Usage
from bandwatch.detect.bands import LOWEST_SNR
from bandwatch.spectrum import Ints

if TYPE_CHECKING:
    from bandwatch.bandplan import BandPlan

RARE = 0.01  # of sweeps: false alarms would be a tenth of such a signal or more
FEW_SWEEPS = 10  # what is weaker than the noise must be seen so often, or in half of all sweeps, to be believed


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
    """The signals in some summaries, ascending. With sightings, a signal that wanders gets its true share of time."""
    usages = [usage for usage in usages if usage.sweeps]
    segments = _join_same(segment for usage in usages for segment in Segmenter(usage).segments())
    sighted = (sightings or Sightings()).of([segment[:2] for segment in segments])
    signals = [_measure(usages, segment, seen) for segment, seen in zip(segments, sighted, strict=True)]
    signals.sort(key=lambda signal: signal.centre_hz)
    return [signal._replace(name=plan.name_at(*signal[:2])) for signal in signals] if plan else signals


def strongest(signals: Iterable[Signal], count: int) -> list[Signal]:
    """Those with the best SNR, ascending by frequency."""
    return sorted(heapq.nlargest(count, signals, key=lambda signal: signal.snr_db), key=lambda signal: signal.centre_hz)


def _join_same(segments: Iterable[Segment]) -> list[Segment]:
    """Make one of the segments that different grids give for one signal: those of a kind that mostly overlap."""
    joined: list[Segment] = []
    for new in sorted(segments, key=lambda segment: (segment[2:], segment)):
        if joined and (last := joined[-1])[2:] == new[2:]:
            overlap_hz = min(last.stop_hz, new.stop_hz) - new.start_hz
            if 2 * overlap_hz > min(last.stop_hz - last.start_hz, new.stop_hz - new.start_hz):
                joined[-1] = last._replace(stop_hz=max(last.stop_hz, new.stop_hz))
                continue
        joined.append(new)
    return joined


def _own_bins(usage: Usage, segment: Segment) -> Ints:
    touching = usage.grid.touching(segment.start_hz, segment.stop_hz)
    bins = np.arange(touching.start, touching.stop)
    return bins[usage.occupied[bins] <= np.median(usage.occupied[bins])] if segment.is_passing and len(bins) else bins


def _measure(usages: Sequence[Usage], segment: Segment, sighted: Sighted) -> Signal:
    parts = [(usage, bins) for usage in usages if len(bins := _own_bins(usage, segment))]

    def gather(name: str) -> np.ndarray:
        return np.concatenate([getattr(usage, name)[bins] for usage, bins in parts])

    def most(name: str) -> int:
        return sum(int(getattr(usage, name)[bins].max()) for usage, bins in parts)

    known = sum(usage.sweeps - int(usage.unknown[bins].min()) for usage, bins in parts)
    # In a long recording, the false alarms on a rare signal's frequencies outnumber the signal.
    is_rare = most("firm") > 0 and most("occupied") < RARE * known
    count, total = ("firm", "firm_sum") if is_rare else ("occupied", "signal_sum")
    is_firm = is_rare or 2 * most("firm") > most("occupied")
    sweeps: float = most(count)
    if not segment.is_passing:
        sweeps = max(sweeps, sighted.firm_sweeps if is_rare else sighted.sweeps)
    snr_db = float(10 * np.log10(max(gather(total).sum() / gather(count).sum() - 1, LOWEST_SNR)))
    return Signal(
        segment.start_hz,
        segment.stop_hz,
        snr_db,
        peak_db=float(np.fmax.reduce(gather("peak_db"))),
        on_ratio=min(sweeps / known, 1.0),
        first_s=float(np.fmin.reduce(gather("first_firm_s" if is_firm else "first_on_s"))),
        last_s=float(np.fmax.reduce(gather("last_firm_s" if is_firm else "last_on_s"))),
        is_faint=segment.is_faint or (snr_db < 0 and sweeps < min(FEW_SWEEPS, known / 2)),
        heard_by=sighted.heard_by,
    )
