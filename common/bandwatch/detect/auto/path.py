"""Which cells are floor, with nothing known before: a signal stands above its surroundings and has edges.

The floor is the cheapest path from one end of the band to the other. Each step between cells costs by how steep it
is. The path may also pass under a stretch of cells, whose steps then cost no more than an edge each.
"""

import numpy as np

from bandwatch.detect.robust import quantile, robust_spread
from bandwatch.spectrum import Floats, Ints, Mask

EDGE_SPREADS = 3.0  # a steeper step is more likely an edge than the floor, and costs this many times more
BAND_COST = 15.0  # of passing under the whole band: with equal evidence, the simpler tale is that it is floor
RETUNE_DB = 6.0  # a change of band or input in the tuner can move the floor this far, with no signal there
RETUNE_COST = 5.5  # such a step is rarer than a signal whose edge falls between two hops
RETUNE_COST_PER_DB = 0.6
EDGE_CELLS = 3  # a soft edge takes a few cells to rise
LEAST_ROUGHNESS_DB = 0.04
LEAST_HOP_OFFSET_DB = 0.08  # a few retunes may agree by chance, but no tuner repeats its level better than this
END_COST = 0.5  # of a signal that runs off the band's end, and so shows only one edge


def step_spreads(level_db: Floats, is_retune: Mask) -> tuple[float, float]:
    """The usual step between quiet cells: within a hop, and across a retune."""
    steps_db = np.diff(level_db)
    is_low = np.minimum(level_db[1:], level_db[:-1]) <= quantile(level_db, 0.6)
    within_db, across_db = steps_db[is_low & ~is_retune], steps_db[is_low & is_retune]
    rough_db = max(robust_spread(within_db if len(within_db) > len(across_db) else across_db), LEAST_ROUGHNESS_DB)
    least_db = (rough_db**2 + 2 * LEAST_HOP_OFFSET_DB**2) ** 0.5
    return rough_db, max(robust_spread(across_db) if len(across_db) > 2 else 0, least_db)


def floor_path(level_db: Floats, drift_db: Floats, hop: Ints) -> Ints:
    """The cells on the path. `drift_db` is how far a floor would typically have moved since the first cell."""
    count = len(level_db)
    rough_db, retune_db = step_spreads(level_db, np.diff(hop) > 0)
    # Matrices hold a move from the row's cell to the column's.
    rise_db = level_db - level_db[:, None]
    apart_db = np.abs(drift_db - drift_db[:, None])
    is_retune = hop > hop[:, None]
    is_step = np.eye(count, k=1, dtype=bool)

    lowest_db = np.minimum.accumulate(np.where(np.tri(count, dtype=bool), np.inf, level_db), axis=1)
    lowest_db = np.roll(lowest_db, 1, axis=1)  # of the cells that the move passes under

    # Only a signal, with an edge at each end, can hide the floor's drift or a retune's step. An edge that is small
    # beside the climb to it is a bump on top of a signal, and not the way down from one.
    edge_db = np.maximum(EDGE_SPREADS * rough_db, np.abs(rise_db) / 2)
    may_drift = is_step | (np.minimum.outer(_rises(level_db), _rises(level_db[::-1])[::-1]) > edge_db)
    may_leap = is_retune & (lowest_db > np.maximum(level_db[:, None], level_db) + edge_db)
    spreads = np.abs(rise_db) / np.sqrt(np.where(is_retune, retune_db, rough_db) ** 2 + may_drift * apart_db**2)
    costs = np.maximum(spreads, EDGE_SPREADS * (spreads - EDGE_SPREADS + 1) * ~may_leap)
    np.minimum(costs, RETUNE_COST + RETUNE_COST_PER_DB * np.abs(rise_db), out=costs, where=may_leap)
    steps = costs[is_step]

    # What the path passes under must stand above it.
    passing = np.append(0, (np.minimum(steps, EDGE_SPREADS) + BAND_COST / count).cumsum())
    sunk_db = np.minimum(level_db[:, None], level_db) + rough_db - lowest_db
    costs = np.maximum(costs - 1, 0) + passing - passing[:, None] + 2 * np.maximum(sunk_db, 0) / rough_db
    costs[is_step] = steps
    entering = passing + 2 * (level_db - np.minimum.accumulate(level_db)) / rough_db
    leaving = passing[-1] - passing + 2 * (level_db - np.minimum.accumulate(level_db[::-1])[::-1]) / rough_db
    entering[1:] += END_COST
    leaving[:-1] += END_COST

    # A cell above others by more than drift and a retune explain is no floor, however smooth it is.
    above_db = np.sort(rise_db - 2 * apart_db, axis=0)[-1 - count // 50]
    towering = np.maximum(above_db - RETUNE_DB - rough_db, 0)
    return _cheapest(entering + towering, costs + towering, leaving)


def _rises(level_db: Floats) -> Floats:
    """How far the next few cells stand above each cell."""
    ahead = np.minimum(np.arange(len(level_db))[:, None] + np.arange(1, EDGE_CELLS + 1), len(level_db) - 1)
    return level_db[ahead].mean(axis=1) - level_db


def _cheapest(entering: Floats, costs: Floats, leaving: Floats) -> Ints:
    totals, previous = entering.copy(), [-1] * len(entering)
    for cell, arriving in enumerate(costs.T[1:], 1):
        options = totals[:cell] + arriving[:cell]
        best = int(options.argmin())
        if options[best] < totals[cell]:
            totals[cell], previous[cell] = options[best], best
    path = [int((totals + leaving).argmin())]
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return np.array(path[::-1])
