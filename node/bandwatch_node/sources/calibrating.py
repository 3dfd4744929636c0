"""Finding a receiver's passband and spurs in sweeps taken with no antenna."""

import warnings
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bandwatch.detect.robust import robust_spread
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Sweep
from bandwatch.units import format_hz, format_time
from bandwatch_node.sources.calibration import Calibration, Spur

WIDEST_SPUR_BINS = 7
MEDIAN_BINS = 2 * WIDEST_SPUR_BINS + 1  # a running median this wide passes under every spur
SPUR_SPREADS = 6.0  # noise alone passes this in no bin of a million
FAINTEST_SPUR_DB = 0.3
# Real passbands ripple by about 1 dB, and droop below that. What stands wide and this high has come through the air.
SIGNAL_DB = 4.0

ANTENNA_FIX = "take the antenna off, or fit a 50 ohm load in its place"


def learn_calibration(sweeps: Iterable[Sweep], receiver: str) -> Calibration:
    sweep, mean_db = _average(sweeps)
    grid = sweep.grid
    passbands_db, floors_db, shapes_db = [], [], []
    for span, span_db in zip(
        grid.spans, np.split(mean_db, np.cumsum([span.bins for span in grid.spans])), strict=False
    ):
        passband_db, hop_levels_db = _passband(span_db, span.hop_bins or span.bins)
        passbands_db.append(passband_db)
        shapes_db.append(np.resize(passband_db, span.bins))
        floors_db.append(np.repeat(hop_levels_db, len(passband_db))[: span.bins])
    shape_db, floor_db = np.concatenate(shapes_db), np.concatenate(floors_db)

    # A signal that was learned as the receiver's own would later be subtracted, and its frequency called free.
    excess_db = np.nan_to_num(mean_db - shape_db - floor_db)
    wide_db = _running_median(excess_db)
    if (height_db := wide_db + np.maximum(shape_db, 0)).max() > SIGNAL_DB:
        raise BandwatchError(f"there is a signal at {format_hz(grid.centre_hz[height_db.argmax()])}: {ANTENNA_FIX}")

    narrow_db = excess_db - wide_db
    spread_db = robust_spread(narrow_db)
    spurs = []
    for start, stop in zip(*grid.runs(narrow_db > max(SPUR_SPREADS * spread_db, FAINTEST_SPUR_DB)), strict=True):
        peak = start + narrow_db[start:stop].argmax()
        own_db = floor_db[peak] + wide_db[peak] + 10 * np.log10(10 ** (narrow_db[peak] / 10) - 1)
        spurs.append(Spur(int(start), int(stop) - 1, round(float(own_db), 2)))
    return Calibration(
        time=format_time(round(sweep.time_s)),
        receiver=receiver,
        gain_db=sweep.gain_db,
        spans=grid.spans,
        floor_db=round(float(np.nanmean(floor_db)), 2),
        passbands_db=tuple(tuple(passband_db.round(3).tolist()) for passband_db in passbands_db),
        spurs=tuple(spurs),
    )


def _average(sweeps: Iterable[Sweep]) -> tuple[Sweep, Floats]:
    """The last sweep, and each bin's mean level."""
    last, sums_db, counts = None, np.zeros(1), np.zeros(1)
    for sweep in sweeps:
        if last and sweep.grid != last.grid:
            raise BandwatchError("the source changed its frequencies while it was being calibrated")
        if sweep.is_overloaded:
            raise BandwatchError(f"the receiver is overloaded: {ANTENNA_FIX}")
        is_level = np.isfinite(sweep.power_db)
        last, sums_db, counts = sweep, sums_db + np.where(is_level, sweep.power_db, 0), counts + is_level
    if last is None or not counts.any():
        raise BandwatchError("the source gave no levels to calibrate by")
    return last, sums_db / np.where(counts, counts, np.nan)


def _passband(span_db: Floats, hop_bins: int) -> tuple[Floats, Floats]:
    """The shape that a span's hops share, which averages zero, and the level of each hop."""
    hops_db = np.pad(span_db, (0, -len(span_db) % hop_bins), constant_values=np.nan).reshape(-1, hop_bins)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a hop may be missing altogether
        shared_db = np.nanmedian(hops_db - np.nanmedian(hops_db, axis=1, keepdims=True), axis=0)
        passband_db = _running_median(np.nan_to_num(shared_db))
        passband_db -= passband_db.mean()
        return passband_db, np.nanmedian(hops_db - passband_db, axis=1)


def _running_median(levels_db: Floats) -> Floats:
    return np.median(sliding_window_view(np.pad(levels_db, MEDIAN_BINS // 2, mode="edge"), MEDIAN_BINS), axis=1)
