"""Nodes that fail and are mended, and nodes that only seem to have failed."""

import numpy as np
import pytest

from bandwatch import Grid, Status
from bandwatch.simulate import Scene, Transmitter
from tests.combine.fleets import GRID, detected, fleet, fused, heard, is_found, rates, slot, stations, statuses

COMMON = stations(8.0, range(0, 16, 2), duty=0.6, hold_s=3.0)
MADE_UP = stations(15.0, range(1, 16, 2), duty=0.8, hold_s=2.0)
FAULTS = {"deaf": [], "phantom": MADE_UP}
WIDER = Grid.regular(GRID.start_hz, 10e3, 1280, hop_bins=128)
BEYOND = slot(17)  # only in the wider grid


def failing(fault, from_s, until_s, sweeps, grid=GRID):
    """The node `x`, which is sound before and after."""
    sound, faulty = (
        heard(Scene(transmitters, 1), "x", range(sweeps), grid) for transmitters in (COMMON, FAULTS[fault])
    )
    return {"x": sound[:from_s] + faulty[from_s:until_s] + sound[until_s:]}


@pytest.mark.parametrize("others", [2, 5])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_node_loses_its_weight_within_30_sweeps_and_regains_it_when_mended(fault, others):
    verdicts = fused(fleet(COMMON, others, 130) | failing(fault, 40, 100, 130))
    trust = [verdict.trust["x"] for verdict in verdicts]
    assert {one.weight for one in trust[:40]} == {1} and trust[39].state == "trusted"
    assert {(one.weight, one.state) for one in trust[69:100]} == {(0, fault)}
    assert "signals that the others hear in common" in trust[99].reason
    assert {(one.weight, one.state) for one in trust[115:]} == {(1, "trusted")}
    assert all(one.weight == 1 for verdict in verdicts for node, one in verdict.trust.items() if node != "x")
    missed, false = rates(verdicts[69:], COMMON)
    assert missed == 0 and false < 0.002


def test_six_sound_nodes_of_nine_still_find_faint_signals():
    transmitters = stations(-9.5, range(0, 16, 2), duty=0.5)
    made_up = [Transmitter(start_hz, start_hz + 200e3, 10.0, 0.7) for start_hz in 428.5e6 + 1.1e6 * np.arange(9)]
    recordings = fleet(transmitters, 6, 60, detected)
    for name, own in ("deaf", []), ("p", MADE_UP), ("q", made_up):
        recordings[name] = detected(Scene(own, 2), name, range(60))
    verdicts = fused(recordings)[30:]
    missed, false = rates(verdicts, transmitters)
    assert missed < 0.2 and false < 0.002
    assert [verdicts[-1].trust[name].state for name in ("deaf", "p", "q")] == ["deaf", "phantom", "phantom"]


@pytest.mark.parametrize("nearby", [1, 8])
def test_a_node_that_alone_hears_nearby_transmitters_keeps_its_trust(nearby):
    own = stations(10.0, range(1, 2 * nearby, 2), heard_by=("a",))
    verdicts = fused(fleet([*COMMON, *own], 5, 80))
    assert {verdict.trust["a"].weight for verdict in verdicts} == {1} and verdicts[-1].trust["a"].state == "trusted"
    assert rates(verdicts, own)[0] == 0


@pytest.mark.parametrize(("nodes", "caught"), [(3, 0.2), (3, 0.35), (5, 0.2)])
def test_nodes_that_catch_different_bursts_of_the_same_transmitters_are_no_phantoms(nodes, caught):
    bursts = [Transmitter(hz, hz + 50e3, 15.0, caught) for hz in 428.05e6 + 250e3 * np.arange(40)]
    verdicts = fused({str(node): heard(Scene(bursts, node), str(node), range(50)) for node in range(nodes)})
    assert not any(one.state == "phantom" for verdict in verdicts for one in verdict.trust.values())
    assert all(rates(verdicts, bursts, node)[0] == 0 for node in range(nodes))


def test_two_nodes_that_report_another_spectrum_in_each_sweep_do_not_vouch_for_each_other():
    rng = np.random.default_rng(3)
    recordings = fleet(COMMON, 5, 40)
    for name in "xy":
        starts_hz = rng.uniform(GRID.start_hz, GRID.stop_hz - 200e3, (40, 8))
        scenes = [Scene([Transmitter(hz, hz + 200e3, 15.0) for hz in row]) for row in starts_hz]
        recordings[name] = [heard(scene, name, [time_s])[0] for time_s, scene in enumerate(scenes)]
    assert {verdict.trust[name].weight for verdict in fused(recordings)[29:] for name in "xy"} == {0}


def test_in_an_empty_band_nothing_speaks_against_a_node():
    own = stations(10.0, heard_by=("a",))
    verdicts = fused(fleet(own, 5, 60))
    assert {one.weight for one in verdicts[-1].trust.values()} == {1} and rates(verdicts, own)[0] == 0


def test_of_two_nodes_that_disagree_neither_is_wrong():
    verdicts = fused(fleet(COMMON, 1, 60) | failing("phantom", 0, 60, 60))
    assert {one.state for one in verdicts[-1].trust.values()} == {"unproven"}
    assert rates(verdicts, [*COMMON, *MADE_UP])[0] == 0


@pytest.mark.parametrize("nearby", [1, 2])
def test_what_a_node_behind_a_wall_alone_hears_is_never_free(nearby):
    own = stations(10.0, range(1, 2 * nearby, 2))
    verdicts = fused(fleet(COMMON, 4, 60) | {"x": heard(Scene(own), "x", range(60))})
    assert verdicts[-1].trust["x"].weight == 0
    assert not any(Status.FREE in statuses(verdict.decision, slot(1)) for verdict in verdicts)
    assert is_found(verdicts[-1].decision, slot(1)) == (nearby == 1)


@pytest.mark.parametrize("fault", FAULTS)
def test_what_only_a_mistrusted_node_covers_is_unknown(fault):
    verdicts = fused(fleet(COMMON, 3, 40) | failing(fault, 0, 40, 40, WIDER))
    assert statuses(verdicts[0].decision, BEYOND) == {Status.FREE}
    assert statuses(verdicts[-1].decision, BEYOND) == {Status.DISPUTED}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_mistrusted_node_is_not_mended_by_being_left_alone(fault):
    verdicts = fused(fleet(COMMON, 3, 40) | failing(fault, 0, 150, 150))
    assert {verdict.trust["x"][:2] for verdict in verdicts[30:]} == {(0, fault)}
    assert verdicts[-1].round.nodes == ("x",) and not any(verdict.decision.free.any() for verdict in verdicts[46:])


def test_a_deaf_node_that_is_mended_while_alone_counts_again():
    verdicts = fused(fleet(COMMON, 3, 40) | failing("deaf", 0, 100, 130))
    assert verdicts[99].trust["x"].weight == 0 and verdicts[-1].trust["x"].weight == 1
    assert rates(verdicts[100:], COMMON)[0] == 0


def test_a_phantom_stays_out_when_a_newcomer_changes_the_grid():
    newcomer = {"n": heard(Scene(COMMON, 1), "n", range(40, 60), WIDER)}
    verdicts = fused(fleet(COMMON, 3, 60) | failing("phantom", 0, 60, 60) | newcomer)
    assert {verdict.trust["x"].state for verdict in verdicts[30:]} == {"phantom"}
    assert rates(verdicts[30:], COMMON)[1] < 0.002
