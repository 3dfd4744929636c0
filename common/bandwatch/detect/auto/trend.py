"""The trend: the floor without its passband. It is smooth along frequency, but for small steps between hops."""

import numpy as np

from bandwatch.detect.auto.cells import Cells
from bandwatch.detect.auto.path import floor_path, step_spreads
from bandwatch.detect.auto.regression import likeliest, regress
from bandwatch.detect.robust import quantile, robust_spread
from bandwatch.spectrum import Floats, Grid, Ints, Mask

CELL_COUNTS = (40, 192)  # narrow cells fit between busy channels, but the fit's time grows with their cube
CELL_NOISE_DB = 0.2  # cells are widened towards this, so that faint edges show
TREND_HOPS = 2.5  # what changes faster than this is the passband
TREND_DB = 2.0  # how far a floor typically moves over the trend's length
TREND_LENGTH_HZ = 30e6  # antennas and tuners change over tens of MHz; a narrower band gets a third of its width
TREND_SHARES = (0.02, 0.2, 1.0)  # of TREND_DB, from a flat floor to a hilly one; the data picks one
BEND_PARTS = 16  # a bend is measured over this part of the band, or a third of a hop
HOLE_DB = 10.0  # ranges with a hole between them need not share a floor


class Trend:
    """Made from one spectrum without its passband. `is_floor` marks the bins that are surely floor there."""

    def __init__(self, grid: Grid, flat_db: Floats) -> None:
        spread_db = robust_spread(flat_db[2:] - flat_db[:-2]) / np.sqrt(2)
        count = int(np.clip(grid.bins * (CELL_NOISE_DB / max(spread_db, 1e-3)) ** 2, *CELL_COUNTS))
        self._cells = cells = Cells(grid, count, 2 * count)
        self._offset_hz = grid.centre_hz - cells.to_bins(cells.centre_hz)
        hop_hz = max(span.hop_bins * span.bin_hz for span in grid.spans)
        length_hz = max(min(TREND_LENGTH_HZ, grid.covered_hz / 3), TREND_HOPS * hop_hz)
        along = (cells.centre_hz - cells.centre_hz[0]) / length_hz
        holes = grid.after_holes.searchsorted(cells.starts, "right")

        low_db = cells.quantiles(flat_db, 0.4)
        seen = np.flatnonzero(np.isfinite(low_db))
        path = seen[floor_path(low_db[seen], (TREND_DB * along + HOLE_DB * holes)[seen], cells.hop[seen])]
        is_on_path = cells.to_bins(np.bincount(path, minlength=len(low_db)) > 0)
        self.is_floor: Mask = is_on_path & (flat_db <= cells.to_bins(low_db) + 3.5 * spread_db)

        stepwise = self._stepwise_prior(path, low_db[path]) + HOLE_DB**2 * (holes[:, None] == holes)
        apart = np.sqrt(3) * np.abs(along[:, None] - along)
        across = np.linspace(-0.5, 0.5, len(along))
        smooth = TREND_DB**2 * ((1 + apart) * np.exp(-apart) + np.outer(across, across))  # Matérn, and a slope
        self._priors = [stepwise + smooth * share**2 for share in TREND_SHARES]

    def _stepwise_prior(self, path: Ints, path_db: Floats) -> Floats:
        """An offset for each hop, and a step wherever the path took one that no smooth trend would."""
        hop = self._cells.hop
        steps_db, is_retune = np.diff(path_db), np.diff(hop[path]) > 0
        rough_db, retune_db = step_spreads(path_db, is_retune)
        is_step = np.abs(steps_db) > 4 * np.where(is_retune, retune_db, rough_db) * np.sqrt(np.diff(path))
        stepped = np.bincount(path[1:], is_step * steps_db**2, len(hop)).cumsum()
        hop_variance = (retune_db**2 - rough_db**2) / 2
        return np.minimum.outer(stepped, stepped) + (hop[:, None] == hop) * hop_variance

    def fit(self, flat_db: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        """The trend through the weighted bins, its standard error, and how much it bends over a short way."""
        cells = self._cells
        means_db, totals = cells.means(flat_db, weights)
        share = totals / cells.widths
        is_seen = share > share.max() / 10
        cell_db = max(robust_spread(np.diff(means_db[is_seen], 2)) / np.sqrt(6), 0.01)
        variances = np.where(is_seen, cell_db**2 * quantile(share[is_seen]) / np.maximum(share, 1e-9), np.inf)
        middle_db = quantile(means_db[is_seen])
        if len(self._priors) > 1:
            self._priors = [likeliest(self._priors, means_db - middle_db, variances)]
        trend_db, variance = regress(self._priors[0], means_db - middle_db, variances)

        # Within a cell the trend takes the gentler of the slopes on its two sides, so a step stays a step.
        slopes = np.pad(np.diff(trend_db) / np.diff(cells.centre_hz), 1, mode="edge")
        slope = np.where(np.abs(slopes[:-1]) < np.abs(slopes[1:]), slopes[:-1], slopes[1:])
        level_db = cells.to_bins(trend_db + middle_db) + cells.to_bins(slope) * self._offset_hz
        return level_db, cells.to_bins(np.sqrt(variance)), self._bend_db(np.where(is_seen, means_db, np.nan), variances)

    def _bend_db(self, means_db: Floats, variances: Floats) -> float:
        """How far the floor strays from straight lines inside its hops, beyond what noise explains."""
        hop = self._cells.hop
        lag = min(len(hop) // BEND_PARTS + 1, max(len(hop) // (hop[-1] + 1) // 3, 1))
        bends_db = means_db[2 * lag :] - 2 * means_db[lag:-lag] + means_db[: -2 * lag]
        bend_db = robust_spread(bends_db[hop[2 * lag :] == hop[: -2 * lag]]) / np.sqrt(6)
        return max(bend_db**2 - 1.5 * quantile(variances), 0) ** 0.5
