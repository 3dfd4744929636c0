"""Telling the ghosts that an overloaded receiver makes from a transmitter that it alone is near to."""

from itertools import combinations_with_replacement

import numpy as np

from bandwatch.detect.overload import REAL_WITHIN_DB
from bandwatch.spectrum import Floats, Ints, Mask
from bandwatch_fusion.combine.round import Round

MIXING_DB = 30.0  # over the floor: an 8-bit receiver's products of weaker signals stay in its noise
MAX_PARENTS = 4  # the strongest make the products; with more, a product would fall on every channel


def _products(centres_hz: Floats, heights_db: Floats) -> Floats:
    """The harmonics and third-order products of the strongest bands, and the height of each one's weakest parent."""
    parents = [(centres_hz[at], heights_db[at]) for at in heights_db.argsort()[-MAX_PARENTS:]]
    parents = [(hz, db) for hz, db in parents if db >= MIXING_DB]
    products = [(order * hz, db) for hz, db in parents for order in (2, 3)]
    for (weaker_hz, weaker_db), (stronger_hz, _) in combinations_with_replacement(parents, 2):
        others = ((hz, db) for hz, db in parents if hz not in (weaker_hz, stronger_hz))
        products += [(weaker_hz + stronger_hz - hz, min(weaker_db, db)) for hz, db in others]
    return np.reshape(products, (-1, 2)).T


def _is_explained(round: Round, row: int, starts: Ints, stops: Ints, is_clipping: bool) -> Mask:
    """Which of a node's bands its overload could have made."""
    heights_db = np.fmax.reduceat(np.where(round.occupied[row], round.excess_db[row], np.nan), starts)
    if is_clipping:
        peaks_db = heights_db + round.floor_db[row, starts]
        return peaks_db < peaks_db.max() - REAL_WITHIN_DB
    low_hz, high_hz = round.grid.low_hz[starts], round.grid.high_hz[stops - 1]
    centres_hz = (low_hz + high_hz) / 2
    slack_hz = (high_hz - low_hz) * np.maximum(1 / 4, 1.5 / (stops - starts))  # or what three centres round by
    products_hz, parents_db = _products(centres_hz, heights_db)[..., None]
    return ((abs(products_hz - centres_hz) <= slack_hz) & (heights_db < parents_db - REAL_WITHIN_DB)).any(axis=0)


def find_ghosts(round: Round, heard: Mask, witnesses: Mask, is_clipping: Mask) -> Mask:
    """The bins, node by node, that one node alone hears, that overload explains, and that a witness sees free.

    A clipping receiver may invent anything weaker than the signal that clips it. A receiver that hears very strong
    signals may invent their products, whether or not it says that it clips.
    """
    ghosts = np.zeros_like(heard)
    is_suspect = is_clipping | (np.fmax.reduce(round.excess_db, axis=1) >= MIXING_DB)
    if not is_suspect.any():
        return ghosts
    is_lone = (heard.sum(axis=0, dtype=np.int16) == 1) & (witnesses > heard).any(axis=0)
    rows, edges = np.divmod(np.flatnonzero(np.diff(heard, prepend=False, append=False)), round.grid.bins + 1)
    rows, starts, stops = rows[::2], edges[::2], edges[1::2]
    lone_bins = np.append(0, is_lone.cumsum())
    is_lone_band = lone_bins[stops] - lone_bins[starts] == stops - starts
    for row in set(rows[is_lone_band & is_suspect[rows]].tolist()):
        own = slice(*rows.searchsorted([row, row + 1]))
        is_ghost = is_lone_band[own] & _is_explained(round, row, starts[own], stops[own], is_clipping[row])
        ghosts[row, heard[row]] = is_ghost.repeat(stops[own] - starts[own])
    return ghosts
