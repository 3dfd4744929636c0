import json
from dataclasses import replace

import numpy as np
import pytest

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid, Status, Sweep
from bandwatch_node.sources.calibrating import learn_calibration
from bandwatch_node.sources.calibration import Calibration, find_calibration
from tests.command import run_command
from tests.receivers.helpers import peaks_hz, take

SPUR_BIN = 70


def sweeps(hops, count=16, antenna_noise=0.0, signals=()):
    """A receiver with a passband that droops by 4 dB and a spur of 10 dB. Signals are (bins, power over the floor)."""
    grid = Grid.regular(100e6, 10e3, 160 * hops, 160)
    power = np.full(grid.bins, 1 + antenna_noise)
    power[SPUR_BIN] += 10
    for bins, level in signals:
        power[bins] += level
    shape_db = np.tile(-4 * np.linspace(-1, 1, 160) ** 2, hops)
    noise_db = np.random.default_rng(hops).normal(0, 0.2, (count, grid.bins))
    return [Sweep(0.0, grid, row - 50 + shape_db + 10 * np.log10(power), gain_db=30.0) for row in noise_db]


@pytest.fixture(scope="module")
def calibration():
    return learn_calibration(sweeps(4), "a receiver")


@pytest.mark.parametrize("hops", [1, 2, 5])
def test_the_floor_becomes_flat_and_keeps_its_level(hops):
    calibration = learn_calibration(sweeps(hops), "a receiver")
    raw = sweeps(hops, 64, antenna_noise=3.0)
    before_db, after_db = (np.mean([s.power_db for s in kind], axis=0) for kind in (raw, map(calibration.apply, raw)))
    assert np.ptp(np.delete(after_db, SPUR_BIN)) < 0.45
    assert after_db.mean() == pytest.approx(before_db.mean(), abs=0.01)
    assert np.flatnonzero(calibration.apply(raw[0]).flags == Status.SPUR).tolist() == [SPUR_BIN]


@pytest.mark.parametrize("signal", [(SPUR_BIN, 300), (slice(60, 80), 1000)])
def test_a_spur_does_not_hide_a_signal_far_stronger_than_itself(calibration, signal):
    assert not calibration.apply(sweeps(4, 1, signals=[signal])[0]).flags.any()


def test_it_is_not_applied_at_another_gain(calibration, caplog):
    other = replace(sweeps(4, 1)[0], gain_db=20.0)
    assert calibration.apply(other) is other
    assert "gain of 30.0 dB" in caplog.text


def test_each_receiver_and_grid_keeps_its_own():
    kept = [learn_calibration(sweeps(hops), receiver) for hops, receiver in [(1, "a"), (2, "a"), (2, "b")]]
    for calibration in kept:
        calibration.save()
    for calibration in kept:
        assert find_calibration(calibration.receiver, calibration.grid).model_dump() == calibration.model_dump()
    assert find_calibration("b", kept[0].grid) is None


@pytest.mark.parametrize("hops", [1, 4])
def test_a_forgotten_antenna_is_not_learned_as_the_floor(hops):
    with pytest.raises(BandwatchError, match=r"signal at 101\.[01].*antenna off"):
        learn_calibration(sweeps(hops, signals=[(slice(100, 120), 10)]), "a receiver")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "new": 1}, "newer"),
        ({"version": "one"}, "cannot read"),
        ({"spurs": [[5000, 5001, -40]]}, "do not fit"),
        ({"passbands_db": [[0.0]]}, "do not fit"),
        ({"spans": []}, "bins"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(calibration, change, cause):
    path = calibration.save()
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(BandwatchError, match=cause):
        Calibration.load(path)


def test_a_damaged_file_does_not_stop_the_receiver(calibration, caplog):
    calibration.save().write_text('{"version": 1, "ti')
    assert find_calibration(calibration.receiver, calibration.grid) is None
    assert "going on without it" in caplog.text


def test_the_command_records_what_later_sweeps_of_that_dongle_use(dongle):
    dongle.set(dongles=2, tones=((100.805e6, 3),))
    done = run_command("calibrate", "99M:104M", "--sweeps", 8, "--settle", 0, "--gain", 44.5, input="y\n")
    assert "Spurs: 100.805 MHz\n" in done.stdout
    assert "ok    calibration    99 MHz to 104 MHz" in run_command("doctor", "--source", "sim").stdout

    dongle.set(tones=((100.805e6, 3), (102.305e6, 3)))
    (sweep,) = take()
    assert sweep.gain_db == 44.5
    assert peaks_hz(sweep) == [100.805e6, 102.305e6]
    assert sweep.grid.centre_hz[sweep.flags == Status.SPUR].tolist() == [100.795e6, 100.805e6, 100.815e6]
    hop_db = sweep.power_db[:167]
    assert np.r_[hop_db[:15], hop_db[-15:]].mean() == pytest.approx(hop_db[70:100].mean(), abs=0.3)
    assert take(gain=20)[0].flags is None
    assert take(1, "rtlsdr:ROOF", gain=44.5)[0].flags is None
