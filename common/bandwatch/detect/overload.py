"""Telling the signal that overloads a receiver from the splatter that the clipping makes."""

import numpy as np

from bandwatch.detect.robust import quantile
from bandwatch.spectrum import Floats, Mask, Sweep

# Even a hard limiter leaves its strongest product 9.5 dB under the signal, so what is within 9 dB of the peak is real.
REAL_WITHIN_DB = 9.0
SMOOTHING_BINS = 5  # so that the peak is no accident of noise
SAME_SIGNAL_SHARE = 1 / 16  # of a hop: strong bins closer than this are one signal, such as the two tones of FSK


def clipping_signals(sweep: Sweep, is_overloaded: Mask, floor_db: Floats) -> tuple[Mask, Floats]:
    """The bins of the strongest signal in each overloaded hop, and the floor with those hops filled in."""
    is_clipping = np.zeros(sweep.grid.bins, bool)
    floor_db = floor_db.copy()
    for start, stop in zip(*sweep.grid.runs(is_overloaded * (sweep.grid.hop_of_bin + 1)), strict=True):
        power_db = sweep.power_db[start:stop].astype(float)
        padded = np.pad(10 ** (power_db / 10), SMOOTHING_BINS // 2, mode="edge")
        smooth_db = 10 * np.log10(np.convolve(padded, np.ones(SMOOTHING_BINS) / SMOOTHING_BINS, "valid"))
        strong = start + np.flatnonzero(smooth_db > smooth_db.max() - REAL_WITHIN_DB)
        for signal in np.split(strong, np.flatnonzero(np.diff(strong) > (stop - start) * SAME_SIGNAL_SHARE + 1) + 1):
            is_clipping[signal[0] : signal[-1] + 1] = True
        np.nan_to_num(floor_db[start:stop], copy=False, nan=quantile(power_db, 0.1))
    return is_clipping, floor_db
