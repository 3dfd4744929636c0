"""A decision as about one byte a bin. Statuses and band edges come back exactly, and levels closely."""

import zlib
from collections import deque
from typing import Annotated, Any
from weakref import WeakValueDictionary

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike, NDArray

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import MAX_BINS, Band, Decision, Floats, Grid, Span, Status, Sweep
from bandwatch.wire.evidence import COARSEST_SCALE, FINEST_SCALE, MISSING_CODE, compand, expand
from bandwatch.wire.framing import MAX_LABEL, Decibels, Label, Record, Seconds, decode, encode

MAX_SPANS = 1 << 16
MAX_BANDS = 1 << 18
FLOOR_STEP_DB = 0.25  # it blurs absolute levels only: evidence is measured from the exact floor
BAND_STEPS = np.array([1 / 32, 1 / 32000, 1 / 32, 1 / 32])  # of SNR, confidence, peak and floor, to fill 16 bits
_NO_FLOOR, _LAST_STATUS = Status.NO_FLOOR.value, max(Status).value

_Bins = Annotated[int, Meta(ge=0, le=MAX_BINS)]
_Spans = tuple[tuple[float, float, _Bins, _Bins], ...]


class _Packed(Record, frozen=True, kw_only=True):
    spans: Annotated[_Spans, Meta(max_length=MAX_SPANS)]
    method: Label
    model: Label
    duration_s: Seconds | None
    dwell_s: Seconds | None
    gain_db: Decibels | None
    floor_jump_db: Decibels
    spread_db: Annotated[float, Meta(ge=1e-9, le=2000)]
    mean_floor_db: Decibels
    floor_step_db: Decibels
    evidence_scale: Annotated[int, Meta(ge=COARSEST_SCALE, le=FINEST_SCALE)]
    evidence: bytes  # deflated int8, for each bin, in no less than a bit each
    status: bytes  # deflated uint8, for each bin
    floor: bytes  # deflated int8, for each bin: the steps up from the bin before, or from the mean
    bands: Annotated[bytes, Meta(max_length=MAX_BANDS * 8)]  # four int16 for each run of occupied bins


_DECODER = msgspec.msgpack.Decoder(_Packed)

# A grid caches large arrays. Equal grids are one object for as long as anybody holds it.
_grids: WeakValueDictionary[_Spans, Grid] = WeakValueDictionary()
_newest_grids: deque[Grid] = deque(maxlen=4)


def pack_decision(decision: Decision) -> bytes:
    """All of a decision but its time."""
    sweep = decision.sweep
    floor_db = _floor_without_gaps(decision)
    mean_floor_db = float(floor_db.mean())
    floor_step_db = max(FLOOR_STEP_DB, float(np.abs(floor_db - mean_floor_db).max()) / 127)
    floor_steps = np.rint((floor_db - mean_floor_db) / floor_step_db).astype(np.int8)
    floor_steps[1:] -= floor_steps[:-1]  # may wrap around, and the sum wraps back
    codes, scale = compand((sweep.power_db - floor_db) / decision.spread_db)
    band_levels = np.array([band[2:6] for band in decision.bands]).reshape(-1, 4) / BAND_STEPS
    packed = _Packed(
        spans=tuple((float(start), float(step), int(bins), int(hop)) for start, step, bins, hop in sweep.grid.spans),
        method=decision.method[:MAX_LABEL],
        model=decision.model[:MAX_LABEL],
        duration_s=_plain(sweep.duration_s),
        dwell_s=_plain(sweep.dwell_s),
        gain_db=_plain(sweep.gain_db),
        floor_jump_db=float(decision.floor_jump_db),
        spread_db=float(decision.spread_db),
        mean_floor_db=mean_floor_db,
        floor_step_db=floor_step_db,
        evidence_scale=scale,
        evidence=_deflate(codes, zlib.Z_HUFFMAN_ONLY),
        status=_deflate(decision.status.astype(np.uint8)),
        floor=_deflate(floor_steps),
        bands=np.nan_to_num(band_levels).round().clip(-32767, 32767).astype("<i2").tobytes(),
    )
    return encode(packed)


def unpack_decision(data: bytes | memoryview, time_s: float) -> Decision:
    packed = decode(data, _DECODER)
    grid = _shared_grid(packed.spans)
    if 8 * len(packed.evidence) < grid.bins:  # or a few kilobytes could cost the center seconds and gigabytes
        raise BandwatchError(f"a report is too short to have one value for each of its {grid.bins:,} bins")
    status = _inflate(packed.status, np.uint8, grid.bins)
    codes = _inflate(packed.evidence, np.int8, grid.bins)
    highest_status = status.max()
    if highest_status > _LAST_STATUS:
        raise BandwatchError(f"a report has a bin of status {highest_status}, which does not exist")
    if codes.min() == MISSING_CODE and status[codes == MISSING_CODE].min() <= Status.OCCUPIED:
        raise BandwatchError("a report decides on a bin that it has no level for")

    evidence = expand(codes, packed.evidence_scale)
    floor_steps = _inflate(packed.floor, np.int8, grid.bins).cumsum(dtype=np.int8)
    floor_db = floor_steps * np.float32(packed.floor_step_db) + packed.mean_floor_db
    power_db = evidence * packed.spread_db + floor_db
    if highest_status >= _NO_FLOOR:
        floor_db[status == _NO_FLOOR] = evidence[status == _NO_FLOOR] = np.nan

    sweep = Sweep(time_s, grid, power_db, None, packed.duration_s, packed.dwell_s, packed.gain_db)
    bands = _unpack_bands(packed.bands, grid, status)
    decision = Decision(
        sweep, status, bands, floor_db, packed.spread_db, packed.method, packed.model, packed.floor_jump_db
    )
    vars(decision)["evidence"] = evidence  # fills the cached property
    return decision


def as_reported(decision: Decision) -> Decision:
    """The decision as a center would receive it."""
    return unpack_decision(pack_decision(decision), decision.time_s)


def _plain(number: float | None) -> float | None:
    return None if number is None else float(number)


def _floor_without_gaps(decision: Decision) -> Floats:
    """Levels travel as heights above the floor, so bins without one borrow their neighbours', or a typical level."""
    has_floor = np.isfinite(decision.floor_db)
    if has_floor.all():
        return decision.floor_db
    if has_floor.any():
        return np.interp(np.arange(len(has_floor)), has_floor.nonzero()[0], decision.floor_db[has_floor])
    levels_db = decision.sweep.power_db[np.isfinite(decision.sweep.power_db)]
    return np.full(len(has_floor), levels_db.mean() if len(levels_db) else 0.0)


def _unpack_bands(data: bytes, grid: Grid, status: NDArray[np.uint8]) -> tuple[Band, ...]:
    starts, stops = grid.runs(status == Status.OCCUPIED.value)
    if len(data) != 8 * len(starts):
        raise BandwatchError("a report's bands do not match its occupied bins")
    levels = np.frombuffer(data, "<i2").reshape(-1, 4) * BAND_STEPS
    snr_db, confidence, peak_db, floor_db = levels.T.tolist()
    if confidence and not 0 <= min(confidence) <= max(confidence) <= 1:
        raise BandwatchError("a report has a confidence outside 0 to 1")
    edges_hz = grid.low_hz[starts].tolist(), grid.high_hz[stops - 1].tolist()
    return tuple(map(Band, *edges_hz, snr_db, confidence, peak_db, floor_db))


def _shared_grid(spans: _Spans) -> Grid:
    grid = _grids.get(spans)
    if grid is None:
        grid = _grids[spans] = Grid(tuple(map(Span._make, spans)))
        _newest_grids.append(grid)
    return grid


def _deflate(values: NDArray[Any], strategy: int = zlib.Z_RLE) -> bytes:
    deflater = zlib.compressobj(wbits=-9, memLevel=6, strategy=strategy)
    return deflater.compress(values.tobytes()) + deflater.flush()


def _inflate(data: bytes, dtype: DTypeLike, count: int) -> NDArray[Any]:
    try:
        values = zlib.decompressobj(wbits=-9).decompress(data, count + 1)
    except zlib.error as error:
        raise BandwatchError(f"a report is damaged: {error}") from error
    if len(values) != count:
        raise BandwatchError(f"a report does not have one value for each of its {count:,} bins")
    return np.frombuffer(values, dtype)
