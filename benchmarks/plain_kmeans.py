"""The paper's K-means method as plain PyWavelets, scikit-learn and numpy calls: the peer for speed, and an oracle."""

from itertools import pairwise

import numpy as np
import pywt
from sklearn.cluster import KMeans


def higuchi(window, kmax=5):
    lags = np.arange(1, kmax + 1)
    lengths = []
    for lag in lags:
        curves = [window[offset::lag] for offset in range(lag)]
        lengths.append(np.mean([np.abs(np.diff(curve)).mean() * (len(window) - 1) / lag**2 for curve in curves]))
    return np.polyfit(np.log(1 / lags), np.log(lengths), 1)[0]


def detect(power_db, gate_db):
    """The occupied bins. It is told the gate's level, so it has less to do than the product."""
    approximation, *details = pywt.wavedec(power_db, "haar", level=3)
    smooth_db = pywt.waverec([approximation, *map(np.zeros_like, details)], "haar")
    is_signal = np.zeros(len(approximation), bool)
    if smooth_db.max() > gate_db and np.convolve(power_db > gate_db, np.ones(7)).max() == 7:
        rescaled = (approximation.max() - approximation) / np.ptp(approximation)
        clusters = KMeans(2, random_state=0).fit(rescaled[:, None])
        is_signal = clusters.labels_ == clusters.cluster_centers_.argmin()
    occupied = is_signal.repeat(8)
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(occupied)) + 1), len(occupied)]):
        window = (smooth_db if occupied[start] else power_db)[start:stop][8:-8]
        if len(window) >= 10:
            occupied[start:stop] = higuchi(window) < 1.85
    return occupied
