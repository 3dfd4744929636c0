"""The passband: the shape that the receiver's filters give to every hop alike."""

import numpy as np

from bandwatch.detect.auto.regression import likeliest, regress
from bandwatch.detect.robust import quantile, robust_spread
from bandwatch.spectrum import Floats, Grid

SLOTS = 64  # places across a hop; between them the shape is straight to within 0.05 dB
DROOP_DB = 4.0  # a dongle's hop droops by 3 to 6 dB at its edges
RIPPLES_DB = (0.02, 0.1, 0.5)  # from a flat receiver to a dongle; the data picks one
RIPPLE_LENGTH = 0.25  # in half hops: a dongle's ripple has about three crests
LEAST_RETUNES = 3  # with fewer, the usual step across one cannot be told from a signal's edge


class Passband:
    def __init__(self, grid: Grid) -> None:
        slots = min(SLOTS, max(span.hop_bins for span in grid.spans)) or 1
        self._has_shape = np.concatenate([np.full(span.bins, span.hop_bins > 1) for span in grid.spans])
        places = [(np.arange(span.bins) + 0.5) / max(span.hop_bins, 1) % 1 for span in grid.spans]
        self._place = np.concatenate(places) * slots
        self._slot = self._place.astype(int)
        self._hop_slot = grid.hop_of_bin * slots + self._slot
        self._table_shape = (int(grid.hop_of_bin[-1]) + 1, slots)

        across = (np.arange(slots) + 0.5) / slots * 2 - 1
        droops = np.stack([across**6, across**12, across**7 / 4, across / 8]) * DROOP_DB
        # The shape changes fastest near the edges, so distances there count for more.
        warped = np.arcsin(across)
        ripple = np.exp(-0.5 * ((warped[:, None] - warped) / RIPPLE_LENGTH) ** 2)
        self._priors = [droops.T @ droops + ripple * size_db**2 for size_db in RIPPLES_DB]

    def guess(self, level_db: Floats) -> Floats:
        """The shape from slopes alone, with no need to know where the signals are: their edges are outliers."""
        if self._table_shape[1] < 2:
            return np.zeros(len(level_db))
        is_seen = np.isfinite(level_db) & self._has_shape
        cells, size = self._hop_slot[is_seen], int(np.prod(self._table_shape))
        counts = np.bincount(cells, minlength=size)
        table_db = np.bincount(cells, level_db[is_seen], size) / np.where(counts, counts, np.nan)
        table_db = table_db.reshape(self._table_shape)
        slopes_db = np.diff(table_db)
        noise = max(robust_spread(np.diff(slopes_db)) ** 2 / 3, 1e-5)
        prior = np.diff(np.diff(self._priors[-1]), axis=0)
        is_slope, slopes_db = np.isfinite(slopes_db), np.nan_to_num(slopes_db)
        fitted_db: Floats = np.zeros(len(prior))
        for doubt in (1, 0.1, 0.01, 0):
            misfit = (slopes_db - fitted_db) ** 2 / (9 * noise + doubt * prior.diagonal())
            weights = is_slope / (1 + misfit) ** 2
            totals = weights.sum(axis=0) + 1e-12
            fitted_db = regress(prior, (weights * slopes_db).sum(axis=0) / totals, noise / totals)[0]
        shape_db = np.append(0, fitted_db.cumsum())
        # The slope of the whole band is in every hop too, and is given back, or the trend would be a staircase.
        rest_db, end = table_db - shape_db, len(shape_db) // 8 + 1
        steps_db = rest_db[1:, :end].mean(axis=1) - rest_db[:-1, -end:].mean(axis=1)
        if len(steps_db) >= LEAST_RETUNES:
            shape_db -= quantile(steps_db) * np.linspace(0, 1, len(shape_db))
        return self._to_bins(shape_db - quantile(shape_db))

    def fit(self, level_db: Floats, weights: Floats, spread_db: float) -> Floats:
        """The shape from levels with their trend taken out. A bin of weight 1 is noise of this spread."""
        slots = self._table_shape[1]
        if slots < 2:
            return np.zeros(len(level_db))
        weights = weights * self._has_shape
        totals = np.bincount(self._slot, weights, slots)
        means_db = np.bincount(self._slot, weights * level_db, slots) / np.maximum(totals, 1e-9)
        variances = np.where(totals > 0.5, spread_db**2 / np.maximum(totals, 0.5) + 1e-4, np.inf)
        prior = likeliest([prior + 1 for prior in self._priors], means_db, variances)
        shape_db = regress(prior, means_db, variances)[0]
        return self._to_bins(shape_db)

    def _to_bins(self, shape_db: Floats) -> Floats:
        extended_db = np.pad(shape_db, 1, mode="reflect", reflect_type="odd")
        return np.interp(self._place, np.arange(len(extended_db)) - 0.5, extended_db) * self._has_shape
