"""What the rows of rtl_power, hackrf_sweep and soapy_power mean. They look alike, and place their values differently.

A row is a stamp, then low Hz, high Hz, step Hz, a number of samples, and the values.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.formats.hops import HOP, INTERLEAVED_HOPS, ROUNDING_HZ, is_plausible
from bandwatch.spectrum import Floats, Ints, Mask

STEP_ROUNDING_HZ = 0.0051  # the step is printed with two decimals
MOST_CROPPED_BINS = 2  # rtl_power rounds a cropped hop's span down and its bins up
# rtl_power samples a hop narrower than 1 MHz at up to 2.8 MS/s, and counts each FFT once for each sample it summed.
RTL_POWER_MIN_RATE_HZ, RTL_POWER_MAX_RATE_HZ = 1e6, 2.8e6
RTL_POWER_BUFFER_SAMPLES = 8192  # what it counts as one sample when it gives one value a hop


class Rows(NamedTuple):
    """An entry for each row."""

    time_s: Floats
    low_hz: Floats
    high_hz: Floats
    step_hz: Floats
    samples: Floats
    values: Ints  # how many
    offset: Ints  # of its first value


def rtl_power_count_s(bins: Any, bin_hz: Any) -> Any:
    """The listening time that rtl_power counts as one sample."""
    rate_hz = 2 ** np.ceil(np.log2(bins)) * bin_hz
    summed = np.where(rate_hz < RTL_POWER_MIN_RATE_HZ, RTL_POWER_MAX_RATE_HZ // rate_hz, 1)
    return np.where(bins == 1, RTL_POWER_BUFFER_SAMPLES, 1 / summed) / bin_hz


@np.errstate(all="ignore")  # garbled rows hold anything, and fail the tests
def interpret(rows: Rows, is_soapy: Mask) -> tuple[NDArray[Any], Mask]:
    """The hop that each row stands for, and whether it has the number of values that its range calls for."""
    span_hz, step_hz, values = rows.high_hz - rows.low_hz, rows.step_hz, rows.values

    def fits(bins: Any) -> Mask:
        return abs(span_hz - bins * step_hz) <= bins * STEP_ROUNDING_HZ + np.minimum(ROUNDING_HZ, step_hz / 2)

    fits_all, fits_fewer = fits(values), fits(values - 1)
    is_hackrf = fits_all & (rows.samples == INTERLEAVED_HOPS * values) & (rows.samples % 8 == 4)
    is_total = (values <= 2) & fits(1)
    # rtl_power has an even number of bins, and prints the last one twice.
    repeats_last = np.where(values % 2, fits_fewer | ~fits_all, fits_fewer & ~fits_all) & ~is_hackrf & ~is_soapy
    bins = np.where(is_total, 1, values - repeats_last)
    bin_hz = np.full(len(bins), np.nan)
    for cropped in range(MOST_CROPPED_BINS, -1, -1):
        bin_hz = np.where(fits(bins - cropped) & (repeats_last | (cropped == 0)), span_hz / (bins - cropped), bin_hz)
    # Some forks cut the step down to whole hertz.
    is_cut_step = np.isnan(bin_hz) & (np.floor(span_hz / values) == step_hz) & (values % 2 == 0)
    bin_hz = np.where(is_cut_step, span_hz / values, bin_hz)

    table = np.zeros(len(bins), HOP)
    # The middle bin is centred on the middle of the range, except where the range runs from edge to edge.
    half_bin_hz = np.where(is_hackrf | is_total, 0, bin_hz / 2)
    table["start_hz"] = (rows.low_hz + rows.high_hz - bins * bin_hz) / 2 - half_bin_hz
    table["bin_hz"], table["bins"], table["offset"] = bin_hz, bins, rows.offset
    table["time_s"] = table["end_s"] = rows.time_s
    count_s = np.where(is_hackrf | is_soapy, 1 / (bin_hz * bins), rtl_power_count_s(bins, bin_hz))
    table["dwell_s"] = np.where(is_hackrf, 1 / bin_hz, rows.samples * count_s)
    table["shares_stamp"], table["is_interleaved"] = repeats_last | (is_total & (values == 2)), is_hackrf
    return table, is_plausible(table["start_hz"], bin_hz, bins)
