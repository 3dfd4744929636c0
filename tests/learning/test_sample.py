from dataclasses import replace

import numpy as np
import pytest

from bandwatch import Grid
from bandwatch_fusion.combine.replay import fuse_decisions
from bandwatch_fusion.combine.zone import Zone
from bandwatch_fusion.learning.sample import FEWEST_ROUNDS, MOST_NODES, MOST_ROUNDS, Sample, Sampler
from tests.system.scripted import decided

GRID = Grid.regular(100e6, 10e3, 100)
PLENTY = 1 << 20
ALL = {f"{node:02}" for node in range(20)}


def round_of(nodes, **options):
    decisions = {f"{node:02}": [decided(time_s=5.0, grid=GRID, seed=node, **options)] for node in range(nodes)}
    return next(fuse_decisions(decisions, Zone())).round


def filled(round, count, max_bytes=PLENTY):
    sampler = Sampler(GRID)
    for _ in range(count):
        sampler.add(round, max_bytes)
    return sampler


def test_evidence_comes_back_and_what_is_unknown_stays_so():
    round = round_of(3, unknown=[(100.1e6, 100.2e6)])
    (evidence,) = Sample.unpack(filled(round, 1).pack(ALL)).evidence
    assert np.isnan(evidence[:, 10:20]).all()
    assert evidence[:, 20:] == pytest.approx(round.evidence[:, 20:], abs=0.15)


def test_the_sample_is_bounded_in_rounds_nodes_and_bytes():
    round = round_of(20)
    assert Sample.unpack(filled(round, 300).pack(ALL)).evidence.shape == (MOST_ROUNDS, MOST_NODES, GRID.bins)
    tight = filled(round, 300, max_bytes=FEWEST_ROUNDS * 4 * GRID.bins)
    assert Sample.unpack(tight.pack(ALL)).evidence.shape == (FEWEST_ROUNDS, 4, GRID.bins)


def test_a_full_sample_thins_out_whichever_way_the_clock_goes():
    assert filled(round_of(2), MOST_ROUNDS).is_due(5.1, spacing_s=3)
    full = filled(round_of(2), MOST_ROUNDS + 1)
    assert [full.is_due(time_s, spacing_s=3) for time_s in (5.1, 8.0, -1e6)] == [False, True, True]


def test_a_node_that_loses_its_trust_leaves_the_earlier_rounds_too():
    round = round_of(3)
    sampler = filled(round, 2)
    assert Sample.unpack(sampler.pack({"00", "02"})).evidence[0] == pytest.approx(round.evidence[[0, 2]], abs=0.15)
    assert not sampler.pack({"00"}).rounds


def test_a_lone_node_held_peaks_and_flat_floors_are_not_sampled():
    round = round_of(2)
    held = replace(round, evidence=round.evidence.clip(0))
    flat = replace(round, decisions=tuple(replace(decision, method="kmeans") for decision in round.decisions))
    assert [len(filled(one, 1)) for one in (round, round_of(1), held, flat)] == [1, 0, 0, 0]
