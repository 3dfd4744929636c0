import subprocess
import sys

import numpy as np
import pytest

from bandwatch import BandwatchError, Grid
from bandwatch.simulate import NO_FLAWS, Receiver, Scene, Transmitter, default_scene
from bandwatch.simulate.frames import FLOOR_DB, paper_frame

GRID = Grid.regular(88e6, 10e3, 2048, hop_bins=128)


def mean_power(receiver, count=200):
    return np.mean(
        [10 ** ((sweep.power_db - receiver.floor_db(sweep.time_s)) / 10) for sweep in receiver.sweeps(count)], 0
    )


@pytest.mark.parametrize("shape", ["flat", "lobe", "peaked"])
def test_a_transmitter_has_its_snr_in_its_own_bins(shape):
    scene = Scene([Transmitter(90e6, 90.5e6, 10, shape=shape)])
    power, truth = mean_power(Receiver(scene, GRID, flaws=NO_FLAWS)), scene.truth(GRID, 0)
    assert np.flatnonzero(truth).tolist() == list(range(200, 250))
    assert power[truth].mean() - 1 == pytest.approx(10, rel=0.02)
    assert power[~truth] == pytest.approx(1, abs=0.05)


def test_a_signal_narrower_than_a_bin_is_diluted():
    power = mean_power(Receiver(Scene([Transmitter(90.001e6, 90.002e6, 20)]), GRID, flaws=NO_FLAWS))
    assert power[200] - 1 == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize(("averages", "spread_db"), [(1, 5.57), (16, 1.10), (256, 0.272)])
def test_noise_spreads_as_averaged_periodograms_do(averages, spread_db):
    receiver = Receiver(Scene(), GRID, averages=averages, flaws=NO_FLAWS)
    assert np.std([sweep.power_db for sweep in receiver.sweeps(20)]) == pytest.approx(spread_db, rel=0.03)


def test_switching_keeps_the_duty_the_hold_and_the_lifetime():
    scene = Scene([Transmitter(1, 2, 0, duty=0.3, hold_s=4), Transmitter(3, 4, 0, from_s=10, until_s=20)])
    switching, brief = np.array([scene.on_air(time_s) for time_s in range(8000)]).T
    assert switching.mean() == pytest.approx(0.3, abs=0.03)
    assert np.diff(np.flatnonzero(np.diff(switching))).min() == 4
    assert np.flatnonzero(brief).tolist() == list(range(10, 20))


def test_path_loss_is_30_db_a_decade_and_earshot_is_kept():
    scene = Scene([Transmitter(1, 2, 5, position_m=(0, 0)), Transmitter(3, 4, 7, heard_by=("near",))])
    assert Receiver(scene, GRID, "near", position_m=(0, 1000)).snr_db(0) == pytest.approx([5, 7])
    assert Receiver(scene, GRID, "far", position_m=(10_000, 0)).snr_db(0) == pytest.approx([-25, -np.inf])


def test_shadowing_stays_and_fading_changes():
    transmitters = [Transmitter(at, at + 1, 0) for at in range(2000)]
    shadowed, faded = Scene(transmitters, shadowing_db=4), Scene(transmitters, fading_db=2)
    one, other, fading = Receiver(shadowed, GRID, "a"), Receiver(shadowed, GRID, "b"), Receiver(faded, GRID)
    assert np.array_equal(one.snr_db(0), one.snr_db(1))
    assert np.std(one.snr_db(0) - other.snr_db(0)) == pytest.approx(4 * 2**0.5, rel=0.06)
    assert np.std(fading.snr_db(0) - fading.snr_db(1)) == pytest.approx(2 * 2**0.5, rel=0.06)


def test_the_receiver_droops_drifts_and_has_a_spur_on_its_clock():
    receiver = Receiver(Scene(), GRID)
    hops_db = receiver.floor_db(0).reshape(-1, 128).mean(0)
    assert 2 < hops_db[32:96].mean() - hops_db[[0, -1]].mean() < 6
    assert 0.3 < np.ptp([receiver.floor_db(time_s).mean() for time_s in range(0, 7200, 60)]) < 2
    (spur,) = np.flatnonzero(mean_power(receiver) > 2)
    assert GRID.low_hz[spur] <= 100.8e6 < GRID.high_hz[spur]


def test_another_process_sees_the_same_sweep():
    code = (
        "from bandwatch import Grid; from bandwatch.simulate import *;"
        "print(Receiver(default_scene([(88e6, 108e6)], 3), Grid.regular(88e6, 1e5, 200)).sweep(1.8e9).power_db.sum())"
    )
    here = Receiver(default_scene([(88e6, 108e6)], 3), Grid.regular(88e6, 1e5, 200)).sweep(1.8e9).power_db.sum()
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(here)


def test_default_scenes_agree_where_they_overlap():
    wide, narrow = default_scene([(24e6, 1700e6)]), default_scene([(88e6, 100e6), (95e6, 108.5e6)])
    for time_s in range(20):
        assert np.array_equal(wide.truth(GRID, time_s), narrow.truth(GRID, time_s))


@pytest.mark.parametrize("range_hz", [(88e6, 108e6), (430e6, 440e6), (470e6, 790e6), (863e6, 870e6), (2400e6, 2480e6)])
def test_the_default_scene_has_strong_switching_and_faint_transmitters(range_hz):
    transmitters = default_scene([range_hz]).transmitters
    assert {one.snr_db > 0 for one in transmitters} == {True, False}
    assert any(one.duty < 1 for one in transmitters)


def test_the_papers_frames_hold_up_to_two_transmissions_of_the_asked_snr():
    rng = np.random.default_rng(0)
    frames = [paper_frame(rng, 3) for _ in range(200)]
    assert {len(sweep.grid.runs(truth)[0]) for sweep, truth in frames} == {0, 1, 2}
    power = np.concatenate([10 ** ((sweep.power_db[truth] - FLOOR_DB) / 10) for sweep, truth in frames])
    assert power.mean() - 1 == pytest.approx(2, rel=0.02)


def test_an_impossible_transmitter_is_refused():
    with pytest.raises(BandwatchError, match="width"):
        Transmitter(2, 1, 0)
