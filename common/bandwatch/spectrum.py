"""The values that everything passes along: a sweep goes in, and a decision comes out.

Times are Unix seconds. Levels are dB on the receiver's own scale. Ranges include their start and not their stop.
Arrays have one entry for each bin of the grid, and nobody writes to them once they are in a value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandwatch.errors import BandwatchError
from bandwatch.units import format_time

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

MAX_BINS = 1 << 23  # 6 GHz in bins of 1 kHz, with room to spare
MAX_HZ = 1e12
EDGE_TOLERANCE_HZ = 1.0  # files round their frequencies to whole hertz
MAX_LINEAR_POWER = 0.01  # levels that are all positive and mostly below this are no decibels


class Status(IntEnum):
    """What is known of a bin. All but the first two are kinds of unknown. The numbers are stored and sent."""

    FREE = 0
    OCCUPIED = 1
    UNOBSERVED = 2  # no receiver covers it
    MISSING = 3  # the receiver gave no number
    SPUR = 4  # probably made inside the receiver
    IGNORED = 5  # the user said so
    OVERLOAD = 6  # the receiver clipped
    STALE = 7  # the last word on it is too old
    NO_FLOOR = 8  # nothing to tell noise from signal by
    DISPUTED = 9  # receivers disagree, and the rule does not settle it


class Span(NamedTuple):
    """Evenly spaced bins with no hole between them."""

    start_hz: float  # the lower edge of the first bin
    bin_hz: float
    bins: int
    hop_bins: int = 0  # bins from each tuning of the receiver, counted from the first bin; 0 if not known

    @property
    def stop_hz(self) -> float:
        return self.start_hz + self.bins * self.bin_hz


@dataclass(frozen=True)
class Grid:
    """Where the bins lie: ascending spans that do not overlap. Reuse one, as it caches its arrays."""

    spans: tuple[Span, ...]

    def __post_init__(self) -> None:
        if not 0 < self.bins <= MAX_BINS:
            raise BandwatchError(f"a sweep must have 1 to {MAX_BINS:,} bins, not {self.bins:,}")
        reached_hz = -MAX_HZ
        for span in self.spans:
            ascends = reached_hz - EDGE_TOLERANCE_HZ <= span.start_hz < span.stop_hz <= MAX_HZ
            if not (ascends and span.bins > 0 and 0 <= span.hop_bins <= MAX_BINS):
                raise BandwatchError("a sweep's frequencies must ascend, without overlap, and stay under 1 THz")
            reached_hz = span.stop_hz

    @classmethod
    def regular(cls, start_hz: float, bin_hz: float, bins: int, hop_bins: int = 0) -> "Grid":
        """A grid of one span, whose first bin has its lower edge at `start_hz`."""
        return cls((Span(start_hz, bin_hz, bins, hop_bins),))

    @cached_property
    def bins(self) -> int:
        return sum(span.bins for span in self.spans)

    @property
    def start_hz(self) -> float:
        return self.spans[0].start_hz

    @property
    def stop_hz(self) -> float:
        return self.spans[-1].stop_hz

    @property
    def covered_hz(self) -> float:
        """The width of all bins together, without the holes."""
        return sum(span.bins * span.bin_hz for span in self.spans)

    @cached_property
    def low_hz(self) -> Floats:
        return np.concatenate([span.start_hz + span.bin_hz * np.arange(span.bins) for span in self.spans])

    @cached_property
    def high_hz(self) -> Floats:
        return np.concatenate([span.start_hz + span.bin_hz * np.arange(1, span.bins + 1) for span in self.spans])

    @cached_property
    def centre_hz(self) -> Floats:
        return (self.low_hz + self.high_hz) / 2

    @cached_property
    def after_holes(self) -> Ints:
        """The bins that do not touch the bin before them."""
        return np.flatnonzero(self.low_hz[1:] - self.high_hz[:-1] > EDGE_TOLERANCE_HZ) + 1

    @cached_property
    def hop_of_bin(self) -> Ints:
        """Which tuning each bin came from, counted from 0. A span whose hops are not known counts as one."""
        starts = [np.arange(span.bins) % (span.hop_bins or span.bins) == 0 for span in self.spans]
        return np.concatenate(starts).cumsum() - 1

    def touching(self, start_hz: float, stop_hz: float) -> slice:
        """The bins that overlap a range by more than a rounding error."""
        margin_hz = min(EDGE_TOLERANCE_HZ, (stop_hz - start_hz) / 4, self.spans[0].bin_hz / 4)
        first = self.high_hz.searchsorted(start_hz + margin_hz, "right")
        return slice(int(first), int(self.low_hz.searchsorted(stop_hz - margin_hz)))

    def runs(self, values: NDArray[Any]) -> tuple[Ints, Ints]:
        """The first and one-past-last bins of each stretch of touching bins that share a value other than zero."""
        is_edge = np.ones(self.bins + 1, bool)
        np.not_equal(values[1:], values[:-1], out=is_edge[1:-1])
        is_edge[self.after_holes] = True
        edges = is_edge.nonzero()[0]
        kept = values[edges[:-1]] != 0
        return edges[:-1][kept], edges[1:][kept]


def looks_linear(levels: Floats) -> bool:
    """Whether these are powers, and not their decibels. A few levels may lie just above 0 dB by chance."""
    numbers = levels[np.isfinite(levels)]
    return bool(numbers.size >= 8 and numbers.min() >= 0 and 0 < np.median(numbers) < MAX_LINEAR_POWER)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One pass of a receiver over its frequencies."""

    time_s: float  # when the pass began; a recording without stamps counts from 0
    grid: Grid
    power_db: Floats  # NaN where missing
    flags: NDArray[np.uint8] | None = None  # the Status of bins that the source knows to be in doubt, else 0
    duration_s: float | None = None  # how long the pass took
    dwell_s: float | None = None  # for how long each bin was listened to
    gain_db: float | None = None

    @classmethod
    def from_array(
        cls, power_db: ArrayLike, *, start_hz: float = 0.0, bin_hz: float = 1.0, hop_bins: int = 0, time_s: float = 0.0
    ) -> "Sweep":
        """Wrap levels in dB, whose first bin has its lower edge at `start_hz`."""
        if np.iscomplexobj(power_db):
            raise BandwatchError("these are IQ samples: use bandwatch.read(samples, centre_hz=..., sample_rate_hz=...)")
        levels_db = np.ma.filled(np.ma.asarray(power_db, np.float32), np.nan)
        if levels_db.ndim != 1:
            raise BandwatchError(f"a sweep is one row of levels in dB, not an array of shape {levels_db.shape}")
        if looks_linear(levels_db):
            raise BandwatchError("these look like linear power, and not dB: give 10 * log10(power)")
        return cls(time_s, Grid.regular(start_hz, bin_hz, len(levels_db), hop_bins), levels_db)

    @property
    def is_overloaded(self) -> bool:
        """Whether the receiver clipped anywhere in it."""
        return self.flags is not None and bool((self.flags == Status.OVERLOAD.value).any())


class Band(NamedTuple):
    """An occupied range, from bin edge to bin edge."""

    start_hz: float
    stop_hz: float
    snr_db: float  # the signal's mean power per bin over the noise's
    confidence: float  # the probability that a signal is there
    peak_db: float
    floor_db: float
    heard_by: Mapping[str, float] = MappingProxyType({})  # of a fused band: the SNR in dB at each node that heard it

    @property
    def centre_hz(self) -> float:
        return (self.start_hz + self.stop_hz) / 2

    @property
    def width_hz(self) -> float:
        return self.stop_hz - self.start_hz

    def to_dict(self) -> dict[str, Any]:
        heard_by = {node: round(snr_db, 1) for node, snr_db in self.heard_by.items()}
        return {
            "start_hz": round(self.start_hz),
            "stop_hz": round(self.stop_hz),
            "snr_db": round(self.snr_db, 1),
            "confidence": round(self.confidence, 3),
            "peak_db": round(self.peak_db, 1),
            "floor_db": round(self.floor_db, 1),
        } | ({"heard_by": heard_by} if heard_by else {})


class Unknown(NamedTuple):
    """A range that is neither occupied nor free."""

    start_hz: float
    stop_hz: float
    reason: str  # a Status's name in lower case

    def to_dict(self) -> dict[str, Any]:
        return {"start_hz": round(self.start_hz), "stop_hz": round(self.stop_hz), "reason": self.reason}


@dataclass(frozen=True, eq=False)
class Decision:
    """The verdict on one sweep, by one receiver's detector or by a zone's fusion rule."""

    sweep: Sweep
    status: NDArray[np.uint8]  # a Status for each bin
    bands: tuple[Band, ...]  # the runs of occupied bins, ascending
    floor_db: Floats  # the mean level of noise alone
    spread_db: float  # the standard deviation of noise alone, above zero
    method: str  # or the rule
    model: str = "untrained"
    floor_jump_db: float = 0.0  # how far the whole floor leapt since the last sweep, if it did

    @property
    def time_s(self) -> float:
        return self.sweep.time_s

    @property
    def grid(self) -> Grid:
        return self.sweep.grid

    @property
    def occupied(self) -> Mask:
        return self.status == Status.OCCUPIED.value

    @property
    def free(self) -> Mask:
        return self.status == Status.FREE.value

    @property
    def known(self) -> Mask:
        return self.status <= Status.OCCUPIED.value

    @cached_property
    def evidence(self) -> Floats:
        """Each bin's height above the floor in spreads: mean 0 and variance 1 in noise, NaN where missing."""
        return (self.sweep.power_db - self.floor_db) / self.spread_db

    @cached_property
    def unknown(self) -> tuple[Unknown, ...]:
        """The undecided ranges, ascending, with the holes between the grid's spans."""
        low_hz, high_hz = self.grid.low_hz, self.grid.high_hz
        starts, stops = self.grid.runs(self.status * ~self.known)
        reasons = [Status(code).name.lower() for code in self.status[starts].tolist()]
        undecided = map(Unknown, low_hz[starts].tolist(), high_hz[stops - 1].tolist(), reasons)
        holes = [Unknown(float(high_hz[at - 1]), float(low_hz[at]), "unobserved") for at in self.grid.after_holes]
        return tuple(sorted([*undecided, *holes]))

    def mean_floor_db(self, range_hz: tuple[float, float] | None = None) -> float | None:
        """Over the bins that have a floor, in a range or anywhere. None if there are none."""
        floor_db = self.floor_db[self.grid.touching(*range_hz)] if range_hz else self.floor_db
        floor_db = floor_db[np.isfinite(floor_db)]
        return float(floor_db.mean()) if floor_db.size else None

    def to_dict(self) -> dict[str, Any]:
        """The shape of a line of `--format jsonl`, and of `/api/v1/occupancy`."""
        floor_db = self.mean_floor_db()
        return {
            "time": format_time(self.time_s),
            "start_hz": round(self.grid.start_hz),
            "stop_hz": round(self.grid.stop_hz),
            "bands": [band.to_dict() for band in self.bands],
            "unknown": [unknown.to_dict() for unknown in self.unknown],
            "method": self.method,
            "model": self.model,
            "floor_db": None if floor_db is None else round(floor_db, 2),
            "spread_db": round(self.spread_db, 3),
            "floor_jump_db": round(self.floor_jump_db, 1),
            "gain_db": self.sweep.gain_db,
        }
