"""The frames of the paper's experiment."""

import numpy as np

from bandwatch.simulate.scene import Transmitter
from bandwatch.spectrum import Grid, Mask, Sweep

GRID = Grid.regular(2e9, 100e3, 1024)
FLOOR_DB = -100.0
AVERAGES = 16  # the paper gives none; with this many its K-means behaves as it reports
WIDTH_BINS = (50, 200)  # the paper's example has 5 to 20 MHz
GAP_BINS = 32  # between transmissions, and half of it at the frame's ends


def paper_frame(
    rng: np.random.Generator, snr_db: float, time_s: float = 0.0, transmissions: int | None = None
) -> tuple[Sweep, Mask]:
    """A frame and its truth, with OFDM or CDMA transmissions on a flat floor: 0 to 2 of them, unless told."""
    widths = rng.integers(*WIDTH_BINS, rng.integers(3) if transmissions is None else transmissions, endpoint=True)
    slots = widths + GAP_BINS
    slack = np.sort(rng.integers(0, GRID.bins - slots.sum(), len(widths), endpoint=True))
    snr = np.zeros(GRID.bins)
    for first, width in zip(slack + slots.cumsum() - slots + GAP_BINS // 2, widths, strict=True):
        shape = "flat" if rng.random() < 0.5 else "lobe"
        bins, shares = Transmitter(GRID.low_hz[first], GRID.low_hz[first + width], snr_db, shape=shape).profile(GRID)
        snr[bins] = shares * 10 ** (snr_db / 10)
    power_db = FLOOR_DB + 10 * np.log10((1 + snr) * rng.gamma(AVERAGES, 1 / AVERAGES, GRID.bins))
    return Sweep(time_s, GRID, power_db.astype(np.float32)), snr > 0
