"""How the default detector finds the floor, and follows it."""

from dataclasses import replace

import numpy as np
import pytest

from bandwatch import Detector, Grid, Status
from bandwatch.simulate import NO_FLAWS, Flaws
from bandwatch.spectrum import Span
from tests.detect.scenes import HOPPED, ONE_HOP, decide, occupied, raised, receiver, signal


@pytest.mark.parametrize("grid", [HOPPED, ONE_HOP, Grid.regular(24e6, 1e6, 1700)], ids=["hops", "one hop", "survey"])
def test_the_first_sweep_gives_the_floor_and_the_spread(grid):
    flaws = Flaws(slope_db=6) if grid.spans[0].hop_bins else Flaws(droop_db=0, ripple_db=0, slope_db=6)
    sites = [receiver(signal(200, 260, 10, grid), grid=grid, seed=seed, flaws=flaws) for seed in range(24)]
    decisions = [Detector().detect(site.sweep(0)) for site in sites]
    truth = sites[0].scene.truth(grid, 0)
    for site, decision in zip(sites, decisions, strict=True):
        assert np.std((decision.floor_db - site.floor_db(0))[~truth]) < decision.spread_db / 2
        assert decision.spread_db == pytest.approx(4.343 / np.sqrt(256), rel=0.1)
    assert occupied(decisions)[:, truth].all()
    assert occupied(decisions)[:, ~truth].mean() < 0.002


@pytest.mark.parametrize("seed", range(4))
def test_the_floor_is_found_when_nine_tenths_of_the_band_are_in_use(seed):
    stations = [signal(first + 20, first + 389, 6 + 4 * index) for index, first in enumerate(range(0, 2000, 409))]
    site = receiver(*stations, seed=seed)
    decision = Detector().detect(site.sweep(0))
    assert np.mean(decision.occupied != site.scene.truth(HOPPED, 0)) < 0.005


def test_a_signal_that_fills_most_of_one_hop_is_not_its_passband():
    decision = Detector().detect(receiver(signal(130, 900, 8, ONE_HOP), grid=ONE_HOP).sweep(0))
    assert decision.occupied[130:900].all()
    assert decision.free[:125].all()


def test_ranges_with_a_hole_between_them_have_floors_of_their_own():
    grid = Grid((Span(88e6, 1e4, 1024, 128), Span(868e6, 1e4, 256, 128)))
    sweep = receiver(grid=grid).sweep(0)
    decision = Detector().detect(raised(sweep, 12 * (np.arange(grid.bins) >= 1024)))
    assert not decision.bands
    assert (98.24e6, 868e6, "unobserved") in decision.unknown


def test_a_step_between_hops_is_floor():
    decisions = decide(raised(sweep, 4 * (np.arange(2048) >= 1024)) for sweep in receiver().sweeps(5))
    assert occupied(decisions).mean() < 1e-3


def test_steady_carriers_are_still_there_after_days_of_drift():
    site = receiver(signal(300, 303, 3), signal(850, 1240, 0), flaws=Flaws(drift_db=0.3))
    sweeps = (raised(sweep, sweep.time_s / 30_000) for sweep in site.sweeps(1500, period_s=180))
    found = occupied(decide(sweeps))
    truth = site.scene.truth(HOPPED, 0)
    assert found[:, truth].mean() > 0.999
    assert found[:, ~truth].mean() < 1e-3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("first", "stop", "snr_db"), [(0, 700, 0), (300, 730, -3), (1000, 2048, 3), (100, 1900, 3)])
def test_a_wide_signal_that_switches_on_never_becomes_floor(first, stop, snr_db, seed):
    decisions = decide(receiver(signal(first, stop, snr_db, from_s=20), seed=seed).sweeps(140))
    assert occupied(decisions)[-10:, first:stop].mean() > 0.99


def test_a_floor_that_tilted_under_a_signal_is_free_again_after_it():
    sweeps = receiver(signal(1000, 2048, 3, from_s=600, until_s=7500)).sweeps(330, period_s=30)
    found = occupied(decide(raised(sweep, np.linspace(-2, 2, 2048) * sweep.time_s / 10_000) for sweep in sweeps))
    assert found[20:250, 1000:].all()
    assert found[-20:].mean() < 1e-3


@pytest.mark.parametrize("jump_db", [-8, 3, 15])
def test_a_jump_of_the_floor_is_followed_and_reported(jump_db):
    site = receiver(signal(300, 330, 5))
    decisions = decide(raised(sweep, jump_db * (sweep.time_s >= 20)) for sweep in site.sweeps(30))
    assert [decision.floor_jump_db for decision in decisions] == pytest.approx(jump_db * np.eye(30)[20], abs=0.3)
    assert np.mean(occupied(decisions) != site.scene.truth(HOPPED, 0)) < 1e-3


def test_a_jump_of_some_hops_does_not_stick():
    step_db = 3 * (np.arange(2048) < 1024)
    decisions = decide(raised(sweep, step_db * (sweep.time_s >= 20)) for sweep in receiver().sweeps(70))
    assert occupied(decisions)[50:].mean() < 1e-3


def test_a_burst_that_fills_a_narrow_view_is_never_free():
    sweeps = receiver(grid=ONE_HOP).sweeps(60, period_s=0.01)
    decisions = decide(map(raised, sweeps, np.repeat([0, 20, 0, 3, 0], 12)))
    assert occupied(decisions)[12:24].all()
    assert not any(decision.free.any() for decision in decisions[36:48])
    assert all(decision.free.mean() > 0.98 for decision in decisions[24:36] + decisions[48:])


def test_a_lasting_rise_in_a_narrow_view_becomes_the_floor():
    decisions = decide(raised(sweep, 6 * (sweep.time_s >= 10)) for sweep in receiver(grid=ONE_HOP).sweeps(20))
    assert sum(decision.floor_jump_db for decision in decisions) == pytest.approx(6, abs=0.3)
    assert decisions[-1].free.mean() > 0.98


def test_a_change_of_gain_is_followed_at_once():
    *before, after = (replace(sweep, gain_db=20) for sweep in receiver(grid=ONE_HOP).sweeps(10))
    assert decide([*before, replace(raised(after, 15), gain_db=35)])[-1].free.mean() > 0.98


def test_a_signal_taken_for_floor_is_found_once_it_has_paused():
    sweeps = receiver(grid=ONE_HOP).sweeps(12, period_s=0.01)
    hump_db = 2 * np.hanning(1024)
    decisions = decide(raised(sweep, hump_db * (index not in (5, 6))) for index, sweep in enumerate(sweeps))
    assert not any(decision.free[400:600].any() for decision in decisions[7:])


def test_hops_that_were_missing_are_judged_when_they_come():
    first, second = receiver(signal(1500, 1560, 3)).sweeps(2)
    first.power_db[1024:] = np.nan
    before, after = decide([first, second])
    assert (before.status[1024:] == Status.MISSING).all()
    assert after.occupied[1500:1560].all()
    assert after.free.sum() > 1970


def test_a_slope_does_not_hide_a_faint_steady_signal():
    sites = [receiver(signal(300, 730, -3), seed=seed, flaws=Flaws(slope_db=4)) for seed in range(10)]
    assert np.mean([occupied(decide(site.sweeps(20)))[2:, 300:730] for site in sites]) > 0.95


def test_a_poor_first_floor_does_not_deafen_later_sweeps():
    early, late = signal(800, 990, -5, ONE_HOP, until_s=1), signal(300, 450, -5, ONE_HOP, from_s=4)
    sites = [receiver(early, late, grid=ONE_HOP, seed=seed, averages=16, flaws=NO_FLAWS) for seed in range(8)]
    assert np.mean([occupied(decide(site.sweeps(16)))[4:, 300:450] for site in sites]) > 0.95
