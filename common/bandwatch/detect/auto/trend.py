"""The trend: the floor without its passband. It is smooth along frequency, but for small steps between hops."""

import numpy as np

from bandwatch.detect.auto.cells import Cells
from bandwatch.detect.auto.path import floor_path, step_spreads
from bandwatch.detect.auto.regression import likeliest, regress, robust_spread
from bandwatch.spectrum import Floats, Grid, Mask

CELLS = 192  # narrow enough to fit between busy channels; the fit's time grows with the cube
MOST_CELLS = 384
TREND_DB = 2.0  # how far a floor typically moves over the trend's length
TREND_LENGTH_HZ = 30e6  # antennas and tuners change over tens of MHz; a narrower band gets a third of its width
TREND_SHARES = (0.02, 0.2, 1.0)  # of TREND_DB, from a flat floor to a hilly one; the data picks one
HOLE_DB = 10.0  # ranges with a hole between them need not share a floor


class Trend:
    def __init__(self, grid: Grid) -> None:
        self._cells = cells = Cells(grid, CELLS, MOST_CELLS)
        self._offset_hz = grid.centre_hz - cells.to_bins(cells.centre_hz)
        self._along = (cells.centre_hz - cells.centre_hz[0]) / min(TREND_LENGTH_HZ, grid.covered_hz / 3)
        self._holes = grid.after_holes.searchsorted(cells.starts, "right")
        apart = np.sqrt(3) * np.abs(self._along[:, None] - self._along)
        across = np.linspace(-0.5, 0.5, len(apart))
        self._smooth = TREND_DB**2 * ((1 + apart) * np.exp(-apart) + np.outer(across, across))  # Matérn, and a slope
        self._priors: list[Floats] = []

    def guess(self, flat_db: Floats) -> Mask:
        """Bins that are surely floor. Their path also shows where the floor steps, for the fits that follow."""
        cells = self._cells
        low_db = cells.quantiles(flat_db, 0.4)
        seen = np.flatnonzero(np.isfinite(low_db))
        drift_db = TREND_DB * self._along + HOLE_DB * self._holes
        path = seen[floor_path(low_db[seen], drift_db[seen], cells.hop[seen])]

        steps_db, is_retune = np.diff(low_db[path]), np.diff(cells.hop[path]) > 0
        rough_db, retune_db = step_spreads(low_db[path], is_retune)
        is_step = (np.abs(steps_db) > 4 * np.where(is_retune, retune_db, rough_db)) & (np.diff(path) == 1)
        stepped = np.bincount(path[1:], is_step * steps_db**2, len(low_db)).cumsum() + HOLE_DB**2 * self._holes
        is_same_hop = cells.hop[:, None] == cells.hop
        stepwise = np.minimum.outer(stepped, stepped) + HOLE_DB**2 + is_same_hop * max(retune_db**2 / 2, 0.05**2)
        self._priors = [stepwise + self._smooth * share**2 for share in TREND_SHARES]

        is_on_path = cells.to_bins(np.bincount(path, minlength=len(low_db)) > 0)
        excess_db = flat_db - cells.to_bins(low_db)
        spread_db = robust_spread((flat_db[2:] - flat_db[:-2])[is_on_path[1:-1]]) / np.sqrt(2)
        return is_on_path & (excess_db <= 3.5 * spread_db)

    def fit(self, flat_db: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The trend through the weighted bins, and its standard error."""
        cells = self._cells
        means_db, totals = cells.means(flat_db, weights)
        share = totals / cells.widths
        is_seen = share > share.max() / 10
        cell_db = max(robust_spread(np.diff(means_db[is_seen], 2)) / np.sqrt(6), 0.01)
        variances = np.where(is_seen, cell_db**2 * np.median(share[is_seen]) / np.maximum(share, 1e-9), np.inf)
        middle_db = np.median(means_db[is_seen])
        if len(self._priors) > 1:
            self._priors = [likeliest(self._priors, means_db - middle_db, variances)]
        trend_db, variance = regress(self._priors[0], means_db - middle_db, variances)

        # Within a cell the trend takes the gentler of the slopes on its two sides, so a step stays a step.
        slopes = np.pad(np.diff(trend_db) / np.diff(cells.centre_hz), 1, mode="edge")
        slope = np.where(np.abs(slopes[:-1]) < np.abs(slopes[1:]), slopes[:-1], slopes[1:])
        level_db = cells.to_bins(trend_db + middle_db) + cells.to_bins(slope) * self._offset_hz
        return level_db, cells.to_bins(np.sqrt(variance))
