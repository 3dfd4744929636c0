"""What the rows of rtl_power, hackrf_sweep and soapy_power mean. They look alike, and place their values differently.

A row is a stamp, then low Hz, high Hz, step Hz, a number of samples, and the values.
"""

import math
from typing import NamedTuple

from bandwatch.formats.hops import ROUNDING_HZ, is_plausible

HACKRF_ROW_HZ = 5_000_000
STEP_ROUNDING_HZ = 0.0051  # the step is printed with two decimals
MOST_CROPPED_BINS = 2  # rtl_power rounds a cropped hop's span down and its bins up
# rtl_power samples a hop narrower than 1 MHz at up to 2.8 MS/s, and counts each FFT once for each sample it summed.
RTL_POWER_MIN_RATE_HZ, RTL_POWER_MAX_RATE_HZ = 1e6, 2.8e6
RTL_POWER_BUFFER_SAMPLES = 8192  # what it counts as one sample when it gives one value a hop


class Row(NamedTuple):
    start_hz: float  # the lower edge of the first bin
    bin_hz: float
    bins: int
    sample_s: float  # the listening time that the row counts as one sample
    shares_stamp: bool = False
    is_interleaved: bool = False


def rtl_power_sample_s(bins: int, bin_hz: float) -> float:
    if bins == 1:
        return RTL_POWER_BUFFER_SAMPLES / bin_hz
    rate_hz = 2 ** (bins - 1).bit_length() * bin_hz
    return 1 / bin_hz / (RTL_POWER_MAX_RATE_HZ // rate_hz if rate_hz < RTL_POWER_MIN_RATE_HZ else 1)


def interpret(low_hz: float, high_hz: float, step_hz: float, values: int, is_soapy: bool) -> Row | None:
    """The hop that a row stands for, or None if its range calls for another number of values."""
    span_hz = high_hz - low_hz
    if not is_plausible(low_hz, span_hz / values, values):
        return None

    def fits(bins: int) -> bool:
        return bins > 0 and abs(span_hz - bins * step_hz) <= bins * STEP_ROUNDING_HZ + min(ROUNDING_HZ, step_hz / 2)

    if values <= 2 and fits(1):  # the total power from edge to edge
        return Row(low_hz, span_hz, 1, rtl_power_sample_s(1, span_hz), shares_stamp=values == 2)
    bin_hz = span_hz / values
    if fits(values) and is_soapy:  # `low` is the centre of the first bin
        return Row(low_hz - bin_hz / 2, bin_hz, values, 1 / span_hz)
    if fits(values) and span_hz == HACKRF_ROW_HZ and not fits(values - 1):  # `low` is its edge; a quarter of one FFT
        return Row(low_hz, bin_hz, values, 1 / (4 * span_hz), is_interleaved=True)
    # osmocom's rtl_power has an even number of bins, prints the last twice, and centres the middle one in the range.
    bins = values - 1
    spanned = next((bins - cropped for cropped in range(MOST_CROPPED_BINS + 1) if fits(bins - cropped)), None)
    if spanned and (values % 2 or (spanned == bins and not fits(values))):
        bin_hz = span_hz / spanned
        start_hz = (low_hz + high_hz - values * bin_hz) / 2
        return Row(start_hz, bin_hz, bins, rtl_power_sample_s(bins, bin_hz), shares_stamp=True)
    if fits(values) or math.floor(bin_hz) == step_hz:  # its forks repeat nothing, and cut the step to whole hertz
        return Row(low_hz - bin_hz / 2, bin_hz, values, rtl_power_sample_s(values, bin_hz))
    return None
