"""Telling the ghosts that an overloaded receiver makes from a transmitter that it alone is near to."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from bandwatch.detect.overload import REAL_WITHIN_DB
from bandwatch.spectrum import Mask
from bandwatch_fusion.combine.round import Round

MIXING_DB = 30.0  # over the floor: an 8-bit receiver's products of weaker signals stay in its noise
MAX_PARENTS = 4  # the strongest make the products; with more, a product would fall on every channel


class _Heard(NamedTuple):
    """One node's band."""

    height_db: float
    peak_db: float
    centre_hz: float
    slack_hz: float  # how far from its centre a product may fall
    start: int
    stop: int
    is_lone: bool


def _products(bands: list[_Heard]) -> list[tuple[float, float]]:
    """The harmonics and third-order products of the strongest bands, each with its weakest parent's height."""
    parents = [band for band in sorted(bands)[-MAX_PARENTS:] if band.height_db >= MIXING_DB]
    products = [(order * band.centre_hz, band.height_db) for band in parents for order in (2, 3)]
    for weaker, stronger in combinations_with_replacement(parents, 2):
        sum_hz = weaker.centre_hz + stronger.centre_hz
        others = (band for band in parents if band is not weaker and band is not stronger)
        products += [(sum_hz - band.centre_hz, min(weaker.height_db, band.height_db)) for band in others]
    return products


def _ghosts_among(bands: list[_Heard], is_clipping: bool) -> list[_Heard]:
    lone = [band for band in bands if band.is_lone]
    if is_clipping:
        strongest_db = max(band.peak_db for band in bands)
        return [band for band in lone if band.peak_db < strongest_db - REAL_WITHIN_DB]
    products = _products(bands)
    return [
        band
        for band in lone
        if any(
            abs(hz - band.centre_hz) <= band.slack_hz and band.height_db < db - REAL_WITHIN_DB for hz, db in products
        )
    ]


def find_ghosts(round: Round, occupied: Mask, witnesses: Mask, is_clipping: Mask) -> Mask:
    """The occupied bins, node by node, that overload explains and that a sound witness sees free.

    A clipping receiver may invent anything weaker than the signal that clips it. A receiver that hears very strong
    signals may invent their products, whether or not it says that it clips.
    """
    ghosts = np.zeros_like(occupied)
    is_suspect = is_clipping | (np.fmax.reduce(round.excess_db, axis=1) >= MIXING_DB)
    if not is_suspect.any():
        return ghosts
    is_lone = (occupied.sum(axis=0, dtype=np.int16) == 1) & (witnesses > occupied).any(axis=0)
    rows, edges = np.divmod(np.flatnonzero(np.diff(occupied, prepend=False, append=False)), round.grid.bins + 1)
    rows, starts, stops = rows[::2], edges[::2], edges[1::2]
    lone_bins = np.append(0, is_lone.cumsum())
    is_lone_band = lone_bins[stops] - lone_bins[starts] == stops - starts
    for row in set(rows[is_lone_band & is_suspect[rows]].tolist()):
        own = slice(*rows.searchsorted([row, row + 1]))
        first, stop = starts[own], stops[own]
        low_hz, high_hz = round.grid.low_hz[first], round.grid.high_hz[stop - 1]
        heights_db = np.fmax.reduceat(np.where(occupied[row], round.excess_db[row], np.nan), first)
        slack_hz = (high_hz - low_hz) * np.maximum(1 / 4, 1.5 / (stop - first))  # or what three centres round by
        peaks_db = heights_db + round.floor_db[row, first]
        columns = heights_db, peaks_db, (low_hz + high_hz) / 2, slack_hz, first, stop, is_lone_band[own]
        for ghost in _ghosts_among(list(map(_Heard, *(column.tolist() for column in columns))), is_clipping[row]):
            ghosts[row, ghost.start : ghost.stop] = True
    return ghosts
