"""Telling a hump in one node's floor from a signal.

A receiver's floor is fitted, and now and then it lies a little low for a whole hop. The node then reports a wide, faint
band with full confidence. Alone it cannot know better, but in a zone the others can.
"""

import math

import numpy as np

from bandwatch.spectrum import Grid, Mask
from bandwatch_fusion.combine.round import Round

HUMP_BINS = 48  # a floor is smooth, so its errors are at least this wide
HUMP_DB, HUMP_SPREADS = 1.0, 1.6  # a band that passes either is more than an error of the floor
SECONDED_SHARE = 0.25  # of its height: if the others hear this much on average, it is a signal
MIN_WITNESSES = 2
MEMORY_ROUNDS = 32  # a hump lasts until the next fit, but only now and then shows in one piece


class Humps:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._rounds = 0
        self._until: dict[str, dict[tuple[int, int], int]] = {}  # each node's humps, by first and last bin

    def find(self, round: Round, witnesses: Mask) -> Mask:
        """The bins, node by node, whose faint evidence is not to be believed."""
        self._rounds += 1
        humps, remembered = np.zeros_like(witnesses), {}
        for row, node in enumerate(round.nodes):
            lasting = {at: until for at, until in self._until.get(node, {}).items() if until > self._rounds}
            lasting |= dict.fromkeys(self._new(round, row, witnesses), self._rounds + MEMORY_ROUNDS)
            for start, stop in lasting:
                humps[row, start:stop] = True
            if lasting:
                remembered[node] = lasting
                humps[row] &= ~self._clear(round, row)
        self._until = remembered
        return humps

    def _new(self, round: Round, row: int, witnesses: Mask) -> list[tuple[int, int]]:
        decision, found = round.decisions[row], []
        faint_db, wide_hz = _faint_snr_db(decision.spread_db), HUMP_BINS * decision.grid.spans[0].bin_hz
        for band in decision.bands:
            if band.snr_db < faint_db and band.width_hz >= wide_hz:
                at = self._grid.touching(band.start_hz, band.stop_hz)
                sums, counts = (round.evidence[:, at] * witnesses[:, at]).sum(axis=1), witnesses[:, at].sum(axis=1)
                others = counts.sum() - counts[row]
                is_witnessed = others >= MIN_WITNESSES * counts[row] > 0
                if is_witnessed and (sums.sum() - sums[row]) / others < SECONDED_SHARE * sums[row] / counts[row]:
                    found.append((at.start, at.stop))
        return found

    def _clear(self, round: Round, row: int) -> Mask:
        """The node's bands that are too strong for a hump."""
        decision, is_clear = round.decisions[row], np.zeros(self._grid.bins, bool)
        faint_db = _faint_snr_db(decision.spread_db)
        for band in decision.bands:
            if band.snr_db >= faint_db:
                is_clear[self._grid.touching(band.start_hz, band.stop_hz)] = True
        return is_clear


def _faint_snr_db(spread_db: float) -> float:
    return 10 * math.log10(10 ** (min(HUMP_DB, HUMP_SPREADS * spread_db) / 10) - 1)
