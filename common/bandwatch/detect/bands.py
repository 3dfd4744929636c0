"""Measuring runs of occupied bins."""

import numpy as np

from bandwatch.detect.noise import over_noise
from bandwatch.spectrum import Band, Floats, Mask, Sweep

LOWEST_SNR = 1e-3  # a band whose mean does not pass the floor reads as -30 dB, not as minus infinity


def measure_bands(
    sweep: Sweep, occupied: Mask, probability: Floats, floor_db: Floats, spread_db: float
) -> tuple[Band, ...]:
    """One band for each run of occupied bins, as confident as its most probable bin."""
    starts, stops = sweep.grid.runs(occupied)
    if not len(starts):
        return ()
    widths = stops - starts
    firsts = widths.cumsum() - widths
    power_db, floor_db = sweep.power_db[occupied].astype(float), floor_db[occupied]
    snr = np.add.reduceat(over_noise(power_db - floor_db, spread_db), firsts) / widths - 1
    columns = (
        sweep.grid.low_hz[starts],
        sweep.grid.high_hz[stops - 1],
        10 * np.log10(np.maximum(snr, LOWEST_SNR)),
        np.maximum.reduceat(probability[occupied], firsts),
        np.maximum.reduceat(power_db, firsts),
        np.add.reduceat(floor_db, firsts) / widths,
    )
    return tuple(map(Band, *(column.tolist() for column in columns)))
