"""Testing whole stretches of bins for a signal, which all nodes may hear faintly or one node alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.detect.odds import probability_of
from bandwatch.spectrum import Floats, Ints, Mask
from bandwatch_fusion.combine.round import WINDOW_BINS, Round

FLOOR_ERROR_DB = 0.04  # of a levelled floor at its best. It does not average out, so it bounds what width can gain
CAP_SPREADS = 6.0  # for each bin, so that one strong line cannot carry a wide stretch
CONTRADICTION = 3.0  # nepers: odds of twenty to one


class Tested(NamedTuple):
    """One entry for each stretch, or for each bin of the stretches in `at`."""

    starts: Ints
    stops: Ints
    at: Ints
    log_likelihood: Floats  # of a signal against none, at the level that fits best
    heights: Floats  # in spreads for each bin: a row for each node, and a last one for their sum
    best_row: Ints  # the one that shows a signal best

    def by_bin(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.repeat(self.stops - self.starts)

    def probability(self, threshold_spreads: float) -> Floats:
        """For each bin in `at`. It is a half where the stretch's summed evidence just reaches the threshold."""
        return self.by_bin(probability_of(self.log_likelihood - threshold_spreads**2 / 2))


class Evidence:
    """One round's evidence: a row for each node, and a last one for their sum."""

    def __init__(self, round: Round, counted: Mask, total: Floats) -> None:
        self._grid = round.grid
        self._counted = np.vstack([counted, np.isfinite(total)])
        self._evidence = np.vstack([round.evidence, np.where(self._counted[-1], total, 0)])
        least = (FLOOR_ERROR_DB / round.spread_db) ** 2
        measured = (round.roughness - 1) / WINDOW_BINS
        self._floor_variance = np.append(np.maximum(measured, least), least.mean())[:, None]

    def test(self, labels: Ints | Mask) -> Tested:
        """Test each run of bins that share a label other than 0."""
        starts, stops = self._grid.runs(labels)
        widths, at = stops - starts, labels.nonzero()[0]
        firsts = widths.cumsum() - widths
        counted = self._counted.take(at, axis=1)
        sums = np.add.reduceat(
            self._evidence.take(at, axis=1).clip(-CAP_SPREADS, CAP_SPREADS) * counted, firsts, axis=1
        ).clip(0)
        counts = np.add.reduceat(counted, firsts, axis=1, dtype=np.float32).clip(1)
        fits = sums**2 / (counts * (1 + counts * self._floor_variance)) / 2
        # Beforehand, a signal that all hear is as likely as one that only one node hears, whichever that is.
        fits[:-1] -= np.log(len(fits) - 1)
        log_likelihood = np.logaddexp(fits[-1], fits[:-1].max(axis=0))
        return Tested(starts, stops, at, log_likelihood, sums / counts, fits.argmax(axis=0))

    def contradicted(self, tested: Tested, is_cut: Mask) -> Mask:
        """For each bin in `tested.at`: whether its part of the stretch is far more like noise than like the whole.

        A stretch falls into parts wherever `is_cut` changes.
        """
        rows = tested.by_bin(tested.best_row)
        height = tested.by_bin(tested.heights[tested.best_row, np.arange(len(tested.starts))])
        log_likelihood = height * (self._evidence[rows, tested.at] - height / 2) * self._counted[rows, tested.at]
        labels = np.zeros(self._grid.bins, np.uint8)
        labels[tested.at] = 1 + is_cut[tested.at]
        starts, stops = self._grid.runs(labels)
        widths = stops - starts
        return (np.add.reduceat(log_likelihood, widths.cumsum() - widths) < -CONTRADICTION).repeat(widths)
