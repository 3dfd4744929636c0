"""Which cells are floor, with nothing known before: a signal stands above its surroundings and has edges.

The floor is the cheapest path from one end of the band to the other. Each step between cells costs by how steep it
is. The path may also pass under a stretch of cells, whose steps then cost no more than an edge each.
"""

import numpy as np

from bandwatch.detect.auto.regression import robust_spread
from bandwatch.spectrum import Floats, Ints, Mask

EDGE_SPREADS = 3.0  # a steeper step is more likely an edge than the floor, and costs this many times more
BAND_COST = 15.0  # of passing under the whole band: with equal evidence, the simpler tale is that it is floor
RETUNE_DB = 6.0  # a change of band or input in the tuner can move the floor this far, with no signal there
LEAST_ROUGHNESS_DB = 0.03


def step_spreads(level_db: Floats, is_retune: Mask) -> tuple[float, float]:
    """The usual step between quiet cells: within a hop, and across a retune."""
    steps_db = np.diff(level_db)
    is_low = np.minimum(level_db[1:], level_db[:-1]) <= np.quantile(level_db, 0.6)
    within_db, across_db = steps_db[is_low & ~is_retune], steps_db[is_low & is_retune]
    rough_db = max(robust_spread(within_db if len(within_db) > len(across_db) else across_db), LEAST_ROUGHNESS_DB)
    return rough_db, max(robust_spread(across_db) if len(across_db) > 2 else 0, rough_db)


def floor_path(level_db: Floats, drift_db: Floats, hop: Ints) -> Ints:
    """The cells on the path. `drift_db` is how far a floor would typically have moved since the first cell."""
    count = len(level_db)
    is_retune = np.diff(hop) > 0
    rough_db, retune_db = step_spreads(level_db, is_retune)
    apart_db = np.abs(drift_db - drift_db[:, None])
    rise_db = level_db - level_db[:, None]  # from the row's cell to the column's
    spreads = np.abs(rise_db) / np.sqrt(np.where(hop > hop[:, None], retune_db, rough_db) ** 2 + apart_db**2)

    steps = spreads.diagonal(1)
    steps = np.maximum(steps, EDGE_SPREADS * (steps - EDGE_SPREADS + 1))
    steps[is_retune] = np.minimum(steps, EDGE_SPREADS + np.abs(rise_db.diagonal(1)))[is_retune]
    passing = np.append(0, (np.minimum(steps, EDGE_SPREADS) + BAND_COST / count).cumsum())
    # A cell far above another, by more than drift and a retune explain, is no floor however smooth it is.
    towering = np.maximum((rise_db - 2 * apart_db).max(axis=0) - RETUNE_DB - 3 * rough_db, 0)

    # What the path passes under must stand above it.
    lowest_db = np.minimum.accumulate(np.where(np.tri(count, dtype=bool), np.inf, level_db), axis=1)
    sunk_db = np.minimum(level_db[:, None], level_db[1:]) + rough_db - lowest_db[:, :-1]
    costs = np.maximum(spreads - 1, 0) + passing - passing[:, None]
    costs[:, 1:] += 2 * np.maximum(sunk_db, 0) / rough_db
    costs[np.arange(count - 1), np.arange(1, count)] = steps
    entering = passing + 2 * (level_db - np.minimum.accumulate(level_db)) / rough_db
    leaving = passing[-1] - passing + 2 * (level_db - np.minimum.accumulate(level_db[::-1])[::-1]) / rough_db
    return _cheapest(entering + towering, costs + towering, leaving)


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
