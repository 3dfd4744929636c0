"""How each bin was used over any number of sweeps: the summary that signals, free channels and reports come from."""

import math
import zlib
from copy import copy
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bandwatch.answers.ranges import crop_grid
from bandwatch.detect.noise import over_noise
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Decision, Floats, Grid, Ints, Span, Status

FORMAT_VERSION = 1
MAX_SNR_DB = 200.0  # beyond any receiver, and the sums still fit a float32
FIRM_CONFIDENCE = 0.9999  # false alarms do not reach it, even in a week of sweeps


class Column(NamedTuple):
    """One of a Usage's arrays."""

    stored_as: str
    empty: float
    merge: np.ufunc | None  # None: the later Usage's values win


_COUNT, _SUM = Column("<i4", 0, np.add), Column("<f4", 0, np.add)
_EARLIEST, _LATEST = Column("<f8", np.nan, np.fmin), Column("<f8", np.nan, np.fmax)
COLUMNS = {
    **dict.fromkeys(["occupied", "firm", "unknown", "overloaded", "unobserved", "run_starts", "run_ends"], _COUNT),
    **dict.fromkeys(["level_sum_db", "floor_sum_db", "signal_sum", "firm_sum"], _SUM),
    **dict.fromkeys(["first_on_s", "first_firm_s"], _EARLIEST),
    **dict.fromkeys(["last_on_s", "last_firm_s"], _LATEST),
    "peak_db": Column("<f4", np.nan, np.fmax),
    "reason": Column("u1", 0, np.maximum),
    "latest": Column("u1", Status.UNOBSERVED, None),
}


class Usage:
    """The sweeps on one grid. Its size does not grow with their number.

    `channel_hz` is the width of the channels that will be asked about, if that is known: see `busy_sweeps`.
    """

    occupied: Ints  # in how many sweeps
    firm: Ints  # the same, without what may have been false alarms
    unknown: Ints
    overloaded: Ints  # the part of `unknown` that clipping caused
    unobserved: Ints  # and the part in which nobody listened
    run_starts: Ints  # how many runs of bins that were not free began here
    run_ends: Ints  # and how many had their last bin here
    level_sum_db: Floats  # over the sweeps in which the bin was known
    floor_sum_db: Floats
    signal_sum: Floats  # of power over noise, not in dB, over the sweeps in which the bin was occupied
    firm_sum: Floats
    first_on_s: Floats  # NaN if never
    last_on_s: Floats
    first_firm_s: Floats
    last_firm_s: Floats
    peak_db: Floats
    reason: NDArray[np.uint8]  # a Status that the bin had while unknown, other than overload; else 0
    latest: NDArray[np.uint8]  # the Status in the last sweep

    def __init__(self, grid: Grid, channel_hz: float = 0.0) -> None:
        self.grid = grid
        self.channel_hz = channel_hz
        self.is_current = True  # False when `latest` is too old to call anything free
        self.sweeps = 0
        self.first_s, self.last_s = math.inf, -math.inf
        self.spread_sum_db = 0.0
        for name, column in COLUMNS.items():
            setattr(self, name, np.full(grid.bins, column.empty, float if column is _SUM else column.stored_as))

    @property
    def known(self) -> Ints:
        return self.sweeps - self.unknown

    @property
    def mean_db(self) -> Floats:
        return ratio(self.level_sum_db, self.known)

    @property
    def floor_db(self) -> Floats:
        return ratio(self.floor_sum_db, self.known)

    @property
    def spread_db(self) -> float:
        return self.spread_sum_db / self.sweeps

    def busy_sweeps(self, starts: Ints, stops: Ints) -> Ints:
        """In how many sweeps each range of bins was not wholly free.

        That is exact for ranges as wide as `channel_hz`. For others it may be too high, and is never too low.
        """
        begun, ended = (np.concatenate([[0], counts.cumsum()]) for counts in (self.run_starts, self.run_ends))
        return np.minimum(begun[stops] - ended[starts], self.sweeps)

    def add(self, decision: Decision) -> None:
        """Count the next sweep, which must be on this grid."""
        status, power_db, known = decision.status, decision.sweep.power_db, decision.known
        np.add(self.level_sum_db, power_db, out=self.level_sum_db, where=known)
        np.add(self.floor_sum_db, decision.floor_db, out=self.floor_sum_db, where=known)
        np.fmax(self.peak_db, power_db, out=self.peak_db)
        if not known.all():
            is_overloaded = status == Status.OVERLOAD.value
            self.unknown += ~known
            self.overloaded += is_overloaded
            self.unobserved += (status == Status.UNOBSERVED.value) | (status == Status.STALE.value)
            np.copyto(self.reason, status, where=~known & ~is_overloaded)
        if status.any():
            self._add_runs(decision)
            self._add_signals(decision)
        self.latest = status
        self.sweeps += 1
        self.spread_sum_db += decision.spread_db
        self.first_s, self.last_s = min(self.first_s, decision.time_s), max(self.last_s, decision.time_s)

    def _add_runs(self, decision: Decision) -> None:
        starts, stops = self.grid.runs(~decision.free)
        if self.channel_hz:
            # With the gaps closed that no channel fits in, a channel touches one run at most.
            is_room = self.grid.low_hz[starts[1:]] - self.grid.high_hz[stops[:-1] - 1] > self.channel_hz * 0.999
            starts, stops = starts[np.append(True, is_room)], stops[np.append(is_room, True)]
        self.run_starts[starts] += 1
        self.run_ends[stops - 1] += 1

    def _add_signals(self, decision: Decision) -> None:
        on = decision.occupied.nonzero()[0]
        if not len(on):
            return
        excess_db = np.fmin(np.fmax(decision.sweep.power_db[on] - decision.floor_db[on], -MAX_SNR_DB), MAX_SNR_DB)
        power = over_noise(excess_db, decision.spread_db)
        self.occupied[on] += 1
        self.signal_sum[on] += power
        self.first_on_s[on] = np.fmin(self.first_on_s[on], decision.time_s)
        self.last_on_s[on] = np.fmax(self.last_on_s[on], decision.time_s)

        # A false alarm is not sure of itself, and does not come twice running.
        is_firm = was_on = self.latest[on] == Status.OCCUPIED.value
        if decision.bands and not was_on.all():
            stops_hz = np.array([band.stop_hz for band in decision.bands])
            is_sure = np.array([band.confidence >= FIRM_CONFIDENCE for band in decision.bands])
            is_firm = was_on | is_sure.take(stops_hz.searchsorted(self.grid.centre_hz[on]), mode="clip")
        firm, since_s = on[is_firm], np.where(was_on[is_firm], min(self.last_s, decision.time_s), decision.time_s)
        self.firm[firm] += 1
        self.firm_sum[firm] += power[is_firm]
        self.first_firm_s[firm] = np.fmin(self.first_firm_s[firm], since_s)
        self.last_firm_s[firm] = np.fmax(self.last_firm_s[firm], decision.time_s)

    def merge(self, other: "Usage") -> None:
        """Take in other sweeps on the same grid, from before or after these."""
        if other.grid != self.grid:
            raise BandwatchError("only summaries on one grid can be merged")
        for name, column in COLUMNS.items():
            if column.merge:
                column.merge(getattr(self, name), getattr(other, name), out=getattr(self, name))
        if other.last_s >= self.last_s:
            self.latest, self.is_current = other.latest, other.is_current
        self.sweeps += other.sweeps
        self.spread_sum_db += other.spread_sum_db
        self.first_s, self.last_s = min(self.first_s, other.first_s), max(self.last_s, other.last_s)

    def crop(self, start_hz: float, stop_hz: float) -> "Usage | None":
        """The bins that touch a range, if any do."""
        bins = self.grid.touching(start_hz, stop_hz)
        if bins.start >= bins.stop:
            return None
        part = copy(self)
        part.grid = crop_grid(self.grid, bins.start, bins.stop)
        for name in COLUMNS:
            setattr(part, name, getattr(self, name)[bins].copy())
        part.run_starts[0] += self.run_starts[: bins.start].sum() - self.run_ends[: bins.start].sum()
        return part

    def to_bytes(self) -> bytes:
        """The form in which a Usage is stored and sent."""
        content = {name: value for name, value in vars(self).items() if name not in COLUMNS}
        content |= {name: _pack(getattr(self, name), column) for name, column in COLUMNS.items()}
        return msgspec.msgpack.encode([FORMAT_VERSION, content | {"grid": self.grid.spans}], enc_hook=np.generic.item)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Usage":
        try:
            version, content = msgspec.msgpack.decode(data)
            if version != FORMAT_VERSION:
                raise BandwatchError(f"it has version {version}, so upgrade bandwatch")
            usage = cls(Grid(tuple(Span(*span) for span in content["grid"])))
            for name in vars(usage).keys() - COLUMNS.keys() - {"grid"}:
                setattr(usage, name, content[name])
            for name, column in COLUMNS.items():
                getattr(usage, name)[:] = _unpack(content[name], column, usage.grid.bins)
        except (ValueError, TypeError, KeyError, RecursionError, msgspec.DecodeError, zlib.error) as error:
            raise BandwatchError(f"cannot read a summary of use: {error}") from error
        return usage


def _pack(values: NDArray[Any], column: Column) -> bytes:
    # Neighbouring values share their high bytes, so they compress far better with like bytes side by side.
    return zlib.compress(values.astype(column.stored_as).view(np.uint8).reshape(len(values), -1).T.tobytes(), 1)


def _unpack(data: bytes, column: Column, bins: int) -> NDArray[Any]:
    planes = zlib.decompressobj().decompress(data, bins * np.dtype(column.stored_as).itemsize)
    return np.frombuffer(planes, np.uint8).reshape(-1, bins).T.copy().view(column.stored_as).reshape(bins)


def ratio(totals: NDArray[Any], counts: NDArray[Any]) -> Floats:
    """Totals over counts, with NaN where nothing was counted."""
    return np.divide(totals, counts, out=np.full(np.shape(totals), np.nan), where=counts > 0)
