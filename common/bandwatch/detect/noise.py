"""The statistics of receiver noise. A bin that averages N periodograms is gamma distributed with shape N."""

import math

import numpy as np

from bandwatch.spectrum import Floats

NEPERS_PER_DB = math.log(10) / 10


def averages_for(spread_db: float) -> float:
    """How many averaged periodograms give noise this spread. It inverts the trigamma function, to within 2%."""
    variance = (spread_db * NEPERS_PER_DB) ** 2
    return 1 / variance + 0.5 / (1 + variance / 6)


def mean_offset_db(spread_db: float) -> float:
    """How far the noise's mean power lies above the mean of its decibels: 2.5 dB without averaging."""
    averages = max(averages_for(spread_db), 1.0)
    return (1 / (2 * averages) + 1 / (13 * averages**2)) / NEPERS_PER_DB


def over_noise(excess_db: Floats, spread_db: float) -> Floats:
    """Each bin's power over the noise's mean power, from its height above the floor."""
    return np.exp(np.minimum((excess_db - mean_offset_db(spread_db)) * NEPERS_PER_DB, 80))  # 80 fits a float32
