"""How single bins of noise scatter about the floor."""

from typing import NamedTuple

import numpy as np

from bandwatch.spectrum import Floats

LEAST_SPREAD_DB = 0.01  # files round their levels to this
LAGS = 3  # the usual FFT windows tie a bin to no more neighbours than this on each side


class Scatter(NamedTuple):
    """Sums over bins of noise, so that several sweeps can be pooled."""

    bins: float
    squares: float
    products: float  # of each bin with its neighbours

    @classmethod
    def of(cls, excess_db: Floats, is_quiet: np.ndarray) -> "Scatter":
        noise_db = excess_db * is_quiet
        products = sum(float(noise_db[lag:] @ noise_db[:-lag]) for lag in range(1, LAGS + 1))
        return cls(float(np.count_nonzero(is_quiet)), float(noise_db @ noise_db), products)

    def pooled(self, newer: "Scatter", kept: float) -> "Scatter":
        return Scatter(*(old * kept + new for old, new in zip(self, newer, strict=True)))

    @property
    def spread_db(self) -> float:
        return max((self.squares / max(self.bins, 1)) ** 0.5, LEAST_SPREAD_DB)

    @property
    def bins_per_sample(self) -> float:
        """How many neighbouring bins hold one independent sample: 1 with no window, about 2 with Hann's."""
        return max(1 + 2 * self.products / max(self.squares, 1e-12), 1)
