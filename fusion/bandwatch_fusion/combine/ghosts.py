"""Telling the ghosts that an overloaded receiver makes from a transmitter that it alone is near to."""

from itertools import combinations_with_replacement

import numpy as np

from bandwatch.detect.overload import REAL_WITHIN_DB
from bandwatch.spectrum import Floats, Ints, Mask, Status
from bandwatch_fusion.combine.round import Round

MIXING_DB = 30.0  # over the floor: an 8-bit receiver's products of weaker signals stay in its noise
MAX_PARENTS = 4  # the strongest make the products; with more, a product would fall on every channel


def _at_products(centres_hz: Floats, slack_hz: Floats, heights_db: Floats) -> Mask:
    """The bands that lie on a harmonic or a third-order product of much stronger ones."""
    strongest = [band for band in np.argsort(-heights_db)[:MAX_PARENTS].tolist() if heights_db[band] >= MIXING_DB]
    parents = list(zip(centres_hz[strongest].tolist(), heights_db[strongest].tolist(), strict=True))
    products = [(order * hz, db) for hz, db in parents for order in (2, 3)]
    for first, second in combinations_with_replacement(parents, 2):
        others = (third for third in parents if third not in (first, second))
        products += [(first[0] + second[0] - hz, min(first[1], second[1], db)) for hz, db in others]
    products_hz, parents_db = np.reshape(products, (-1, 2)).T[:, :, None]
    return ((abs(centres_hz - products_hz) <= slack_hz) & (heights_db < parents_db - REAL_WITHIN_DB)).any(axis=0)


def _highest(values: Floats | Mask, starts: Ints, stops: Ints) -> Floats:
    return np.fmax.reduceat(np.append(values, 0), np.column_stack([starts, stops]).ravel())[::2]


def find_ghosts(round: Round, occupied: Mask, witnesses: Mask, is_clipping: Mask) -> Mask:
    """The occupied bins, node by node, that overload explains and that a sound witness sees free.

    A clipping receiver may invent anything weaker than the signal that clips it. A receiver that hears very strong
    signals may invent their products, whether or not it says that it clips.
    """
    grid, ghosts = round.grid, np.zeros_like(occupied)
    suspects = np.flatnonzero(is_clipping | (occupied & (round.excess_db >= MIXING_DB)).any(axis=1))
    if not len(suspects):
        return ghosts
    is_shared = occupied.sum(axis=0, dtype=np.int32) > 1
    is_confirmed_or_unseen = is_shared | ~(witnesses & ~occupied).any(axis=0)
    for row in suspects:
        starts, stops = grid.runs(occupied[row])
        is_lone = _highest(is_confirmed_or_unseen, starts, stops) == 0
        if not is_lone.any():
            continue
        if is_clipping[row]:
            peaks_db = _highest(round.floor_db[row] + round.excess_db[row], starts, stops)
            is_ghost = peaks_db < peaks_db.max() - REAL_WITHIN_DB
        else:
            low_hz, high_hz = grid.low_hz[starts], grid.high_hz[stops - 1]
            slack_hz = (high_hz - low_hz) * np.maximum(1 / 4, 1.5 / (stops - starts))  # or what three centres round by
            is_ghost = _at_products((low_hz + high_hz) / 2, slack_hz, _highest(round.excess_db[row], starts, stops))
        ghosts[row, occupied[row]] = (is_ghost & is_lone).repeat(stops - starts)
    return ghosts


def clipping_nodes(round: Round) -> Mask:
    return (round.status == Status.OVERLOAD.value).any(axis=1)
