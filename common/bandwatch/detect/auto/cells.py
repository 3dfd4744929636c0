"""Cells: short stretches of neighbouring bins. The floor is slow along frequency, so it is fitted to cells."""

import numpy as np

from bandwatch.spectrum import Floats, Grid, Ints, Mask


class Cells:
    """About `count` cells of about equal width. Each lies within one hop, unless hops are too many for that."""

    def __init__(self, grid: Grid, count: int, most: int) -> None:
        hop_starts = np.flatnonzero(np.diff(grid.hop_of_bin, prepend=-1))
        hop_starts = hop_starts[:: -(-len(hop_starts) // most)]
        hop_widths = np.diff(hop_starts, append=grid.bins)
        parts = np.clip(np.round(hop_widths * count / grid.bins), 1, hop_widths).astype(int)
        self.hop: Ints = np.repeat(np.arange(len(parts)), parts)
        self._hop_firsts = parts.cumsum() - parts
        part = np.arange(parts.sum()) - self._hop_firsts[self.hop]
        self.starts: Ints = hop_starts[self.hop] + part * hop_widths[self.hop] // parts[self.hop]
        self.widths: Ints = np.diff(self.starts, append=grid.bins)
        self.centre_hz = self.sums(grid.centre_hz) / self.widths

    def sums(self, values: np.ndarray) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=float)

    def hop_sums(self, cell_values: Floats) -> Floats:
        return np.add.reduceat(cell_values, self._hop_firsts)

    def means(self, values: Floats, weights: Floats | Mask) -> tuple[Floats, Floats]:
        """Each cell's weighted mean, or 0 if it has no weight, and its weight."""
        totals = self.sums(weights)
        return self.sums(values * weights) / np.maximum(totals, 1e-9), totals

    def quantiles(self, values: Floats, share: float) -> Floats:
        """Each cell's quantile of the values that are not NaN, or NaN if there are none."""
        place = np.arange(self.widths.max())
        table = np.full((len(self.starts), len(place)), np.nan)
        table[place < self.widths[:, None]] = values
        table.sort(axis=1)
        ranks = (np.isfinite(table).sum(axis=1) * share).astype(int)
        return table[np.arange(len(table)), ranks]

    def to_bins(self, values: np.ndarray) -> np.ndarray:
        return values.repeat(self.widths)
