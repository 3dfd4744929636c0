"""Nodes that differ in range, bin width, gain and tuning."""

from dataclasses import replace

import numpy as np
import pytest

from bandwatch import BandwatchError, Grid, Status
from bandwatch.simulate import Scene, Transmitter
from bandwatch.spectrum import Span
from bandwatch_fusion.combine import align
from bandwatch_fusion.combine.zone import Zone
from tests.combine.fleets import GRID, fused, fused_once, heard, rates, said, slot, stations, statuses


def test_the_zone_has_every_frequency_in_the_finest_bins_that_cover_it():
    coarse, fine = Grid.regular(100e6, 50e3, 100), Grid.regular(101.02e6, 5e3, 200)
    grid = align.common_grid([coarse, coarse, fine], plan=Grid.regular(104e6, 1e3, 3000))
    widths_hz = grid.high_hz - grid.low_hz
    assert (grid.start_hz, grid.stop_hz, len(grid.after_holes)) == (100e6, 107e6, 0)
    assert widths_hz[grid.high_hz.searchsorted([100.5e6, 101.5e6, 104.5e6, 106e6])].tolist() == [50e3, 5e3, 50e3, 1e3]


def test_a_narrow_signal_survives_a_node_with_both_finer_and_coarser_bins():
    mixed = Grid((Span(420e6, 1e3, 100), Span(428e6, 200e3, 50)))
    narrow = (428.43e6, 428.44e6)
    assert statuses(fused_once([said(grid=mixed), said(narrow)], "or"), narrow) == {Status.OCCUPIED}


def random_grid(rng):
    spans, start_hz = [], 100e6
    for _ in range(rng.integers(1, 4)):
        start_hz += rng.choice([0, rng.uniform(0, 1e6)])
        spans.append(Span(start_hz, rng.choice([2343.75, 10e3, 10.04e3, 18750, 100e3]), int(rng.integers(1, 150))))
        start_hz = spans[-1].stop_hz
    return Grid(tuple(spans))


def status_at(decision, hz):
    at = decision.grid.high_hz.searchsorted(hz).clip(max=decision.grid.bins - 1)
    is_inside = (decision.grid.low_hz[at] <= hz) & (hz <= decision.grid.high_hz[at])
    return np.where(is_inside, decision.status[at], Status.UNOBSERVED)


@pytest.mark.parametrize("rule", ["or", "auto"])
def test_on_any_grids_free_needs_a_node_that_sees_it_free_and_none_that_hears_it(rule):
    rng = np.random.default_rng(5)
    free_points = 0
    for _ in range(150):
        words = []
        for seed in range(rng.integers(1, 5)):
            grid = random_grid(rng)
            signal, gap, *_ = [(grid.low_hz[at], grid.high_hz[at]) for at in rng.integers(grid.bins, size=2)]
            words.append(said(signal, grid=grid, unknown=[gap], seed=seed))
        decision = fused_once(words, rule, grid=random_grid(rng))
        low_hz, high_hz = decision.grid.low_hz[decision.free], decision.grid.high_hz[decision.free]
        for share in 0.06, 0.3, 0.5, 0.7, 0.94:
            theirs = np.array([status_at(word, low_hz + share * (high_hz - low_hz)) for word in words])
            assert (theirs == Status.FREE).any(axis=0).all() and not (theirs == Status.OCCUPIED).any()
            free_points += len(low_hz)
    assert free_points > 100_000


def test_nodes_of_other_ranges_widths_and_gains_find_faint_signals_together():
    transmitters = stations(-11.5, range(0, 16, 2), duty=0.5)
    scene = Scene(transmitters, 1)
    grids = [GRID, Grid.regular(427.003e6, 18750, 640, 128), Grid.regular(426e6, 25e3, 512, 64)]
    recordings = {
        f"n{node}": heard(scene, f"n{node}", range(50), grids[node % 3], floor_db=-70.0 + 7 * node, averages=128)
        for node in range(9)
    }
    missed, false = rates(fused(recordings)[20:], transmitters)
    assert missed < 0.05 and false < 0.002
    assert rates(fused(recordings, "or")[20:], transmitters)[0] > 0.3


def test_a_node_whose_crystal_is_off_is_lined_up_with_the_others():
    grid, ppm = Grid.regular(860e6, 5e3, 1024), 60  # ten bins
    lines = [Transmitter(hz, hz + 25e3, 15) for hz in 860.2e6 + np.array([0, 0.45, 1.3, 1.9, 3.05, 4.2]) * 1e6]
    moved = [
        replace(one, start_hz=one.start_hz * (1 + ppm / 1e6), stop_hz=one.stop_hz * (1 + ppm / 1e6)) for one in lines
    ]
    recordings = {name: heard(Scene(moved if name == "c" else lines), name, range(30), grid) for name in "abc"}
    decision, _, trust, _ = fused(recordings)[-1]
    assert [band.centre_hz for band in decision.bands] == pytest.approx(
        [one.start_hz + 12.5e3 for one in lines], abs=5e3
    )
    assert all(band.heard_by.keys() == set("abc") for band in decision.bands)
    assert trust["c"].state == "trusted"


def test_a_node_that_would_make_the_zone_too_large_is_refused_and_the_rest_go_on(monkeypatch):
    monkeypatch.setattr(align, "MAX_CELLS", 4000)
    zone = Zone()
    zone.add("a", said(slot(0)), 0.0)
    with pytest.raises(BandwatchError, match="use wider bins, or split the zone"):
        zone.add("b", said(grid=Grid.regular(428e6, 1e3, 3000)), 0.0)
    [verdict] = zone.add("a", said(slot(0), time_s=1.0), 1.0).verdicts
    assert verdict.round.nodes == ("a",) and len(verdict.decision.bands) == 1
