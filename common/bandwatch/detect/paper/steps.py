"""The steps that the paper's methods share. Levels are finite, and in dB."""

import numpy as np

from bandwatch.detect.paper.higuchi import higuchi_dimensions
from bandwatch.spectrum import Floats, Mask

IMPULSE_BINS = 7  # what is narrower than this counts as impulsive noise
SHORTEST_WINDOW_BINS = 48  # in shorter ones, plain noise often measures under 1.85


def approximate(power_db: Floats, level: int) -> Floats:
    """Haar's approximation coefficients, scaled so that each is the mean of its 2^level bins."""
    import pywt  # a node that runs `auto` is spared its memory

    return pywt.downcoef("a", power_db, "haar", level=level) / 2 ** (level / 2)


def rescale(coefficients: Floats) -> Floats:
    """0 for the strongest coefficient and 1 for the weakest. All are 1 if they are equal."""
    lowest = coefficients.min()
    return 1 - (coefficients - lowest) / (coefficients.max() - lowest or 1)


def passes_gate(power_db: Floats, coefficients: Floats, gate_db: float) -> bool:
    """Whether the smooth spectrum exceeds the gate, and more than an impulse is the cause.

    The width is measured on the spectrum itself, as smoothing makes even one bin 2^level wide.
    """
    return bool(coefficients.max() > gate_db) and b"\1" * IMPULSE_BINS in (power_db > gate_db).tobytes()


def two_means(values: Floats) -> Mask:
    """The lower of K-means' two clusters. In one dimension the best split can be found exactly, by trying each."""
    ordered = np.sort(values)
    sizes = np.arange(1, len(values))
    sums = ordered.cumsum()
    between_clusters = (sums[:-1] - sizes * (sums[-1] / len(values))) ** 2 / (sizes * sizes[::-1])
    return values < ordered[between_clusters.argmax() + 1]


def decide_windows(
    power_db: Floats, coefficients: Floats, is_signal: Mask, level: int, kmax: int, dimension: float
) -> Mask:
    """Cut windows where the class changes, and call those occupied whose Higuchi dimension is under `dimension`.

    A window of noise is measured on the spectrum, and one of signal on the smooth spectrum. A window too short or too
    flat to measure keeps its class.
    """
    bins, block = len(power_db), 2**level
    changes = (is_signal[1:] != is_signal[:-1]).nonzero()[0] + 1
    edges = np.concatenate(([0], changes * block, [bins]))
    starts, stops = edges[:-1], edges[1:]
    is_signal_bin = is_signal.repeat(block)[:bins]
    measured = np.where(is_signal_bin, coefficients.repeat(block)[:bins], power_db)
    # A true edge lies somewhere inside a window's outer blocks, and its step would make plain noise look smooth.
    inner_stops = np.maximum(stops - block, starts)
    dimensions = higuchi_dimensions(measured, np.minimum(starts + block, inner_stops), inner_stops, kmax)
    is_measured = np.isfinite(dimensions) & (stops - starts >= SHORTEST_WINDOW_BINS + 2 * block)
    return np.where(is_measured, dimensions < dimension, is_signal_bin[starts]).repeat(stops - starts)
