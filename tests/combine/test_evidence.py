"""What the default rule finds, and what it does not fall for."""

from dataclasses import replace

import numpy as np
import pytest

from bandwatch import Grid, Status
from bandwatch.simulate import Flaws, Scene, Transmitter
from tests.combine.fleets import (
    GRID,
    NAMES,
    detected,
    fleet,
    fused,
    fused_once,
    heard,
    is_found,
    rates,
    said,
    slot,
    stations,
    statuses,
    with_status,
)


def test_a_signal_too_weak_for_every_node_is_found_by_all_together():
    # At the same place in every hop, a node would take them for the shape of its passband.
    transmitters = stations(-11.5, [0, 3, 5, 6, 9, 10, 12, 15], duty=0.5)
    recordings = fleet(transmitters, 9, 60, detected)
    missed, false = rates(fused(recordings)[30:], transmitters)
    assert missed < 0.2 and false < 0.002
    assert rates(fused(recordings, "or")[30:], transmitters)[0] > 0.75


def test_noise_stays_free():
    verdicts = fused(fleet([], 9, 40, detected))
    assert rates(verdicts, [])[1] < 0.002
    assert np.mean([verdict.decision.free.mean() for verdict in verdicts]) > 0.97


@pytest.mark.parametrize("nodes", [2, 9, 100])
def test_what_one_node_hears_clearly_is_occupied_from_the_first_sweep(nodes):
    scene = Scene([*stations(slots=range(4)), Transmitter(*slot(9), -1.0, heard_by=("0",))])
    verdicts = fused({str(node): heard(scene, str(node), range(6)) for node in range(nodes)})
    assert len(verdicts) == 6 and all(is_found(verdict.decision, slot(9)) for verdict in verdicts)


def test_noisy_nodes_do_not_drown_the_quiet_ones():
    transmitters = stations(-14.0, range(0, 16, 2), duty=0.5)
    scene = Scene(transmitters, 1)
    recordings = {name: heard(scene, name, range(50), averages=512 if name < "e" else 4) for name in NAMES[:6]}
    missed, false = rates(fused(recordings)[20:], transmitters)
    assert missed < 0.1 and false < 0.002


def test_one_node_alone_gives_its_own_verdict():
    recordings = fleet([*stations(-6.0, range(8), duty=0.5), *stations(20.0, [9])], 1, 25, detected)
    for own, (decision, *_) in zip(recordings["a"], fused(recordings), strict=True):
        assert decision.time_s == own.time_s and np.array_equal(decision.status, own.status)
        assert np.array([band[:6] for band in decision.bands]) == pytest.approx(
            np.array([band[:6] for band in own.bands]), abs=1
        )


def test_a_band_says_who_heard_it_and_how_strongly():
    levels_db = {"a": 25.0, "b": 8.0}
    scene = Scene([Transmitter(*slot(3), snr_db, heard_by=(name,)) for name, snr_db in levels_db.items()])
    [band] = fused({name: heard(scene, name, [0]) for name in "abc"})[0].decision.bands
    assert band.heard_by == pytest.approx(levels_db, abs=0.5)
    assert band.snr_db == pytest.approx(25, abs=0.5) and band.peak_db == pytest.approx(band.floor_db + 26, abs=1)


def test_faint_clock_spurs_that_all_dongles_share_are_not_a_signal():
    spur = (431.995e6, 432.015e6)
    scene = Scene(stations())
    verdicts = fused({name: detected(scene, name, range(30), flaws=Flaws(spur_db=-6.0)) for name in NAMES})
    assert sum(Status.OCCUPIED in statuses(verdict.decision, spur) for verdict in verdicts) <= 1
    assert sum(Status.SPUR in statuses(verdict.decision, spur) for verdict in verdicts) >= 27


def test_leaks_at_the_hop_centres_of_some_nodes_are_not_a_signal():
    other = Grid.regular(GRID.start_hz + 300e3, 10e3, 768, hop_bins=96)
    leaks = [Transmitter(hz, hz + 10e3, -7.0, heard_by=tuple("fghi")) for hz in other.low_hz[48::96]]
    scene = Scene(leaks)
    verdicts = fused({name: heard(scene, name, range(30), GRID if name < "f" else other) for name in NAMES})
    assert rates(verdicts, leaks)[0] > 0.95


def test_a_ripple_that_all_floors_share_is_not_a_signal():
    ripple_db = 0.15 * np.cos(2 * np.pi * np.arange(GRID.bins) / 64, dtype=np.float32)
    recordings = fleet([], 9, 40)
    for decisions in recordings.values():
        decisions[:] = [replace(decision, floor_db=decision.floor_db + ripple_db) for decision in decisions]
    assert rates(fused(recordings), [])[1] < 0.002


def test_a_hump_in_one_floor_is_disputed_and_a_signal_as_faint_that_all_hear_is_occupied():
    hump, wide = slot(2, 1.2e6), slot(10, 1.2e6)
    scene = Scene([Transmitter(*hump, -8.5, heard_by=("a",)), Transmitter(*wide, -8.5)])
    recordings = {name: heard(scene, name, range(30)) for name in "abcde"}
    verdicts = fused(recordings)
    assert sum(is_found(own, hump) for own in recordings["a"]) > 25
    assert not any(is_found(verdict.decision, hump) for verdict in verdicts[2:])
    for own, (decision, *_) in zip(recordings["a"], verdicts, strict=True):
        assert is_found(decision, wide) and not (own.occupied & decision.free)[GRID.touching(*hump)].any()


def test_a_narrow_signal_does_not_fill_the_channel_of_a_wide_one():
    wide, narrow = slot(2, 1e6), slot(2, 300e3)
    scene = Scene([Transmitter(*wide, 0.0, until_s=20), Transmitter(*narrow, -8.0, from_s=20)])
    verdicts = fused({name: heard(scene, name, range(30)) for name in NAMES})[20:]
    assert all(is_found(verdict.decision, narrow) for verdict in verdicts)
    assert not any(is_found(verdict.decision, (narrow[1], wide[1])) for verdict in verdicts)


def test_mixing_products_of_one_node_stay_out_and_its_own_neighbour_stays_in():
    (low_hz, _), (high_hz, _), neighbour = slot(4), slot(6), slot(11)
    products = [(start_hz, start_hz + 200e3) for start_hz in (2 * low_hz - high_hz, 2 * high_hz - low_hz)]
    transmitters = [
        *stations(15.0, [4, 6], heard_by=("b", "c")),
        *stations(50.0, [4, 6], heard_by=("a",)),
        *(Transmitter(*range_hz, 12.0, heard_by=("a",)) for range_hz in [*products, neighbour]),
    ]
    for decision, *_ in fused(fleet(transmitters, 3, 5)):
        assert all(Status.OVERLOAD in statuses(decision, at) and not is_found(decision, at) for at in products)
        assert all(is_found(decision, at) for at in (slot(4), slot(6), neighbour))


def test_what_a_clipping_node_alone_hears_is_unknown_but_for_the_signal_that_clips_it():
    scene = Scene([*stations(40.0, [4], heard_by=("a",)), *stations(10.0, [13], heard_by=("a",)), *stations(slots=[9])])
    [clipping], *others = (heard(scene, name, [0]) for name in "abc")
    clipping = with_status(clipping, slot(5), Status.OVERLOAD)
    decision = fused_once([clipping, *(word for [word] in others)])
    assert is_found(decision, slot(4)) and is_found(decision, slot(9))
    assert statuses(decision, slot(13)) == {Status.OVERLOAD}


def test_a_clipping_node_without_witnesses_is_believed():
    decision = fused_once([with_status(said(slot(4), slot(13)), slot(5), Status.OVERLOAD)])
    assert statuses(decision, slot(13)) == {Status.OCCUPIED} and statuses(decision, slot(5)) == {Status.OVERLOAD}
