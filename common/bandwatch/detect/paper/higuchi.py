"""Higuchi's fractal dimension: 1 for a smooth curve, 2 for white noise."""

from functools import cache

import numpy as np

from bandwatch.spectrum import Floats, Ints


@cache
def _curves(kmax: int) -> tuple[Ints, Ints, Floats, Floats]:
    """Each curve's lag k and offset m, the matrix that averages a lag's curves, and the weights that fit a slope."""
    lag_index, offsets = np.tril_indices(kmax)
    lags = np.arange(1, kmax + 1)
    centred = np.log(lags).mean() - np.log(lags)
    averaging = (lag_index == lags[:, None] - 1) / lags[:, None]
    return lag_index[:, None] + 1, offsets[:, None], averaging, centred / (centred @ centred)


def higuchi_dimensions(signal: Floats, starts: Ints, stops: Ints, kmax: int) -> Floats:
    """The dimension of each window of a signal. NaN where one is constant, or has fewer than 2 x kmax samples."""
    # Row k - 1 holds the distance climbed so far in strides of k, so any curve's length is a difference of two entries.
    climbed = np.zeros((kmax, len(signal) + kmax))
    for lag, row in enumerate(climbed, 1):
        np.subtract(signal[lag:], signal[:-lag], out=row[lag : len(signal)])
        strides = row[: len(row) // lag * lag].reshape(-1, lag)
        np.add.accumulate(np.abs(strides), out=strides)

    lags, offsets, averaging, slope_weights = _curves(kmax)
    steps = (stops - starts - 1 - offsets) // lags
    firsts = (lags - 1) * climbed.shape[1] + starts + offsets
    with np.errstate(divide="ignore", invalid="ignore"):
        # Higuchi's factor N - 1 is the same for all of a window's curves, and leaves the slope alone.
        lengths = (climbed.take(firsts + steps * lags) - climbed.take(firsts)) / (steps * lags**2)
        dimensions = slope_weights @ np.log(averaging @ lengths)
    dimensions[np.isinf(dimensions) | (stops - starts < 2 * kmax)] = np.nan
    return dimensions
