"""Seeded random fleets of any shape and timing, with the worst that a valid report can hold."""

import json

import numpy as np
import pytest

from bandwatch import Decision, Grid, Status, Sweep
from bandwatch.detect.bands import measure_bands
from bandwatch.wire import as_reported
from bandwatch_fusion.combine.zone import Zone

FLEETS = 10


def odd_grid(rng):
    bins = int(rng.choice([1, 2, 17, 300]))
    return Grid.regular(rng.choice([-50e3, 0, 431e6, 431.003e6]), rng.choice([1, 10e3, 1e6]), bins, rng.choice([0, 16]))


def odd_decision(rng, grid, time_s):
    spread_db = float(rng.choice([1e-3, 0.5, 0.5, 0.5, 6]))
    shares = rng.dirichlet([2, 0.5, *[0.03] * (len(Status) - 2)])
    status = rng.choice(len(Status), grid.bins, p=shares).repeat(rng.choice([1, 60]))[: grid.bins].astype(np.uint8)
    floor_db = np.full(grid.bins, rng.choice([-900, -40, 500]), np.float32)
    power_db = floor_db + rng.normal(0, spread_db, grid.bins) + (status == Status.OCCUPIED) * rng.choice([0.5, 40, 400])
    power_db[status == Status.MISSING] = floor_db[status == Status.NO_FLOOR] = np.nan
    sweep = Sweep(time_s, grid, power_db.astype(np.float32))
    bands = measure_bands(sweep, status == Status.OCCUPIED, rng.uniform(0.5, 1, grid.bins), floor_db, spread_db)
    return as_reported(Decision(sweep, status, bands, floor_db, spread_db, "auto"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rule", ["auto", "or", "majority"])
def test_every_verdict_is_whole_and_frees_only_what_a_fresh_word_frees(rule):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(FLEETS):
        zone, now_s, usual = Zone(rule), 1000.0, odd_grid(rng)
        grids = {node: usual if rng.random() < 0.7 else odd_grid(rng) for node in "abcde"}
        for _ in range(80):
            node, now_s = (
                rng.choice(list(grids)),
                now_s + rng.choice([0, 0.2, 1, 7, -9], p=[0.3, 0.5, 0.16, 0.03, 0.01]),
            )
            if rng.random() < 0.02:
                grids[node] = odd_grid(rng)
            verdicts += zone.remove(node, now_s) if rng.random() < 0.02 else zone.tick(now_s)
            verdicts += zone.add(node, odd_decision(rng, grids[node], now_s - rng.exponential(0.3)), now_s).verdicts
            verdicts += zone.tick(now_s)
            assert zone.next_tick_s > now_s
    assert len(verdicts) > 10 * FLEETS
    for decision, round, _, _ in verdicts:
        json.dumps(as_reported(decision).to_dict() | decision.to_dict(), allow_nan=False)
        assert not (decision.free & ~(round.status == Status.FREE).any(axis=0)).any()
        assert all(band.heard_by for band in decision.bands)
