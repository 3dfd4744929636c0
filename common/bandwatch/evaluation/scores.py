"""Counting what a method got right."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from bandwatch.spectrum import Decision, Mask

# The paper's Table 3: mean and standard deviation of the edge error, at -2, 0, ... 20 dB.
_TABLE_3 = {
    "nn": (
        (1.49, 2.00, 1.07, 1.99, 1.10, 1.18, 2.99, 1.16, 1.18, 1.16, 1.66, 1.33),
        (3.03, 10.86, 1.47, 1.68, 1.53, 1.67, 2.38, 1.64, 1.67, 1.64, 2.29, 1.90),
    ),
    "kmeans": (
        (1.22, 1.18, 1.15, 1.12, 1.11, 1.10, 1.10, 1.10, 1.09, 1.09, 1.09, 1.09),
        (1.81, 1.68, 1.61, 1.57, 1.55, 1.53, 1.52, 1.52, 1.51, 1.51, 1.51, 1.51),
    ),
    "nn-em": (
        (2.14, 1.30, 1.29, 1.26, 1.17, 1.25, 1.48, 1.35, 1.32, 1.27, 1.13, 1.36),
        (13.34, 1.92, 1.91, 1.81, 1.64, 1.79, 2.15, 1.95, 1.89, 1.82, 1.58, 1.96),
    ),
}
TABLE_3: dict[tuple[str, float], tuple[float, float]] = {
    (method, snr_db): (mean, std)
    for method, columns in _TABLE_3.items()
    for snr_db, mean, std in zip(range(-2, 21, 2), *columns, strict=True)
}


class Score(NamedTuple):
    """One method at one SNR. What could not be measured is NaN."""

    method: str
    snr_db: float
    frames: int
    success_rate: float  # bins decided rightly
    window_success_rate: float  # stretches of signal or of noise with most bins decided rightly
    detection_rate: float  # transmissions with most bins marked
    false_alarm_rate: float  # empty bins marked
    edge_error_bins: float  # mean, over the edges of detected transmissions
    paper_way_mean_bins: float  # the same with each frame's two ends counted as exact edges
    paper_way_std_bins: float
    table_3_mean_bins: float
    table_3_std_bins: float


def count(decision: Decision, truth: Mask) -> Counter[str]:
    """One frame's counts, which add up over frames. An unknown bin is never right."""
    occupied = decision.occupied
    is_right = np.where(truth, occupied, decision.free)
    counts = Counter(
        frames=1,
        bins=len(truth),
        right_bins=int(is_right.sum()),
        empty_bins=int((~truth).sum()),
        false_bins=int((occupied & ~truth).sum()),
    )
    marked_starts, marked_stops = decision.grid.runs(occupied)
    for start, stop in zip(*decision.grid.runs(truth + 1), strict=True):
        is_mostly_right = bool(2 * is_right[start:stop].sum() >= stop - start)
        counts.update(windows=1, right_windows=is_mostly_right, transmissions=int(truth[start]))
        if truth[start] and is_mostly_right:
            covers = (marked_starts < stop) & (marked_stops > start)
            low, high = int(marked_starts[covers][0] - start), int(marked_stops[covers][-1] - stop)
            counts.update(detected=1, edge_errors=abs(low) + abs(high), edge_squares=low**2 + high**2)
    return counts


def score(method: str, snr_db: float, counts: Counter[str]) -> Score:
    def ratio(part: str, whole: float) -> float:
        return counts[part] / whole if whole else math.nan

    all_edges = 2 * (counts["detected"] + counts["frames"]) if counts["detected"] else 0
    return Score(
        method,
        snr_db,
        counts["frames"],
        ratio("right_bins", counts["bins"]),
        ratio("right_windows", counts["windows"]),
        ratio("detected", counts["transmissions"]),
        ratio("false_bins", counts["empty_bins"]),
        ratio("edge_errors", 2 * counts["detected"]),
        ratio("edge_errors", all_edges),
        math.sqrt(ratio("edge_squares", all_edges) - ratio("edge_errors", all_edges) ** 2),
        *TABLE_3.get((method, snr_db), (math.nan, math.nan)),
    )
