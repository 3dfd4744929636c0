"""A peak-hold scan for Shure's Wireless Workbench: lines of `MHz,dBm`, with no header, at least 25 kHz apart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bandwatch.answers.ranges import column_bins, reduce_over
from bandwatch.answers.usage import Usage
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats

STEP_HZ = 25e3
MAX_POINTS = 400_000  # 10 GHz


def peak_hold(usages: Sequence[Usage]) -> tuple[Floats, Floats]:
    """Multiples of 25 kHz, and the highest level within half a step of each.

    The format cannot say "unknown", so what was never measured, holes too, gets the scan's highest level.
    """
    first = round(min(usage.grid.start_hz for usage in usages) / STEP_HZ + 1e-6)
    last = max(round(max(usage.grid.stop_hz for usage in usages) / STEP_HZ - 1e-6), first)
    if last - first > MAX_POINTS:
        raise BandwatchError(f"a scan for Workbench can span {MAX_POINTS * STEP_HZ / 1e9:g} GHz at most")
    edges_hz = (np.arange(first, last + 2) - 0.5) * STEP_HZ
    peak_db = np.full(last + 1 - first, np.nan)
    for usage in usages:
        points, bins = column_bins(usage.grid, edges_hz)
        peak_db[points] = np.fmax(peak_db[points], reduce_over(np.maximum, usage.peak_db, *bins))
    if np.isnan(peak_db).all():
        raise BandwatchError("no level was measured, so there is no scan for Workbench")
    return edges_hz[:-1] + STEP_HZ / 2, np.where(np.isnan(peak_db), np.nanmax(peak_db), peak_db)


def write_workbench(usages: Sequence[Usage], path: Path, offset_db: float = 0.0) -> None:
    """`offset_db` is added to the receiver's levels to make them dBm."""
    centres_hz, peak_db = peak_hold(usages)
    lines = (f"{hz / 1e6:.3f},{db + offset_db:.1f}\r\n" for hz, db in zip(centres_hz, peak_db, strict=True))
    path.write_text("".join(lines), newline="")
