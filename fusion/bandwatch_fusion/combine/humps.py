"""Telling a hump in one node's floor from a signal.

A receiver's floor is fitted, and now and then it lies a little low for a whole hop. The node then reports a wide, faint
band with full confidence. Alone it cannot know better, but in a zone the others can.
"""

import numpy as np

from bandwatch.spectrum import Band, Mask
from bandwatch_fusion.combine.round import Round

HUMP_BINS = 48  # a floor is smooth, so its errors are at least this wide
HUMP_DB, HUMP_SPREADS = 1.3, 2.3  # a band that stands higher than either is more than an error of the floor
HUMP_SNR_DB = -4.0  # a little over HUMP_DB, to pass most bands by quickly
SECONDED_SHARE = 0.25  # of its height: if the others hear this much on average, it is a signal
MIN_WITNESSES = 2
MEMORY_ROUNDS = 32  # a hump lasts until the next fit, but only now and then shows in one piece


def _is_unseconded(round: Round, row: int, band: Band, witnesses: Mask) -> bool:
    at = round.grid.touching(band.start_hz, band.stop_hz)
    sums, counts = (round.evidence[:, at] * witnesses[:, at]).sum(axis=1), witnesses[:, at].sum(axis=1)
    others = counts.sum() - counts[row]
    if not others >= MIN_WITNESSES * counts[row] > 0:
        return False
    return bool((sums.sum() - sums[row]) / others < SECONDED_SHARE * sums[row] / counts[row])


def _clear_bins(round: Round, row: int) -> Mask:
    """The node's bands that stand too high for a hump."""
    is_clear = round.occupied[row].copy()
    starts, stops = round.grid.runs(is_clear)
    widths = stops - starts
    heights_db = np.add.reduceat(round.excess_db[row, is_clear], widths.cumsum() - widths) / widths
    is_clear[round.occupied[row]] = (heights_db >= min(HUMP_DB, HUMP_SPREADS * round.spread_db[row])).repeat(widths)
    return is_clear


class Humps:
    """Follows the rounds of one grid."""

    def __init__(self) -> None:
        self._rounds_left: dict[str, np.ndarray] = {}  # for each bin of the nodes that have humps

    def find(self, round: Round, witnesses: Mask) -> Mask:
        """The bins, node by node, whose faint evidence is not to be believed."""
        humps, lasting = np.zeros_like(witnesses), {}
        for row, (node, decision) in enumerate(zip(round.nodes, round.decisions, strict=True)):
            wide_hz = HUMP_BINS * decision.grid.spans[0].bin_hz
            faint = [band for band in decision.bands if band.snr_db < HUMP_SNR_DB and band.width_hz >= wide_hz]
            new = [band for band in faint if _is_unseconded(round, row, band, witnesses)]
            if new or node in self._rounds_left:
                rounds_left = self._rounds_left.get(node, np.zeros(round.grid.bins, np.uint8))
                is_faint = ~_clear_bins(round, row)
                for band in new:
                    at = round.grid.touching(band.start_hz, band.stop_hz)
                    rounds_left[at][is_faint[at]] = MEMORY_ROUNDS
                humps[row] = is_faint & (rounds_left > 0)
                if rounds_left.any():
                    lasting[node] = rounds_left - (rounds_left > 0)
        self._rounds_left = lasting
        return humps
