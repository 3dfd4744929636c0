import numpy as np
import pytest

from bandwatch import Detector, Grid, Sweep
from bandwatch.detect.channels import ChannelWatch
from bandwatch.detect.method import Estimate
from bandwatch.detect.model import Model
from bandwatch.simulate import Receiver, Scene, Transmitter, default_scene

GRID = Grid.regular(0, 1, 2048)
STARTS = np.arange(50, 2000, 100)


def model(start_hz, stop_hz, threshold=2.5):
    same = {"threshold": threshold, "log_odds": 0.5, "usage": 0.5, "strength": 4}
    columns = {name: np.full(len(start_hz), value) for name, value in same.items()}
    return Model("auto", "v1", {"start_hz": start_hz, "stop_hz": stop_hz, "slope": 2} | columns)


def marks(rows, spurs=None):
    """What channels of 25 bins add to an estimate that finds nothing."""
    watch, channels = ChannelWatch(), model(STARTS, STARTS + 25).learned
    nothing = Estimate(np.zeros(GRID.bins), np.zeros(GRID.bins), 1.0, spurs=spurs)
    return np.array([watch.refine(Sweep(0, GRID, row), nothing, channels).probability > 0.5 for row in rows])


def noise(sweeps=600):
    return np.random.default_rng(0).normal(size=(sweeps, GRID.bins))


def test_white_noise_passes_the_threshold_as_often_as_a_gaussian_does():
    assert marks(noise())[:, STARTS].mean() == pytest.approx(0.0062, abs=0.002)


@pytest.mark.parametrize("flaw", ["window", "rough floor"])
def test_a_worse_receiver_raises_no_more_false_alarms(flaw):
    rows = noise()
    if flaw == "window":
        rows = (rows + np.roll(rows, 1, axis=1) + np.roll(rows, 2, axis=1)) / 3**0.5
    else:
        rows += 0.5 * np.sin(np.arange(GRID.bins) / 23)
    assert marks(rows)[:, STARTS].mean() < 0.01


def test_a_faint_signal_marks_its_channel_from_edge_to_edge():
    rows = noise(100)
    rows[:, 150:175] += 0.8  # a score of 4
    share = marks(rows).mean(axis=0)
    assert share[150:175] == pytest.approx(0.93, abs=0.06)
    assert share[149] == share[175] == 0


def test_a_floor_that_rose_under_a_channel_is_made_up_for():
    rows = noise(400)
    rows[::2, 150:175] += 0.6  # a score of 3
    level = marks(rows)[100::2, 150].mean()
    rows[:, 150:175] -= 0.16
    sagging = marks(rows)
    assert sagging[100::2, 150].mean() == pytest.approx(level, abs=0.15)  # and not 0.3 lower
    assert sagging[1::2, 150].mean() < 0.02


def test_one_strong_line_or_a_spur_does_not_carry_a_channel():
    rows, spurs = noise(100), np.zeros(GRID.bins, bool)
    rows[:, 160] += 1000
    rows[:, 255:262], spurs[255:262] = 1000, True
    assert marks(rows, spurs)[:, [150, 250]].mean(axis=0).max() < 0.1


def test_a_mostly_missing_channel_is_left_alone():
    rows = noise(5) + 2 * np.isin(np.arange(GRID.bins), range(150, 175))
    rows[:, 150:165] = np.nan
    assert not marks(rows)[:, 150:175].any()


def test_a_model_only_adds_detections():
    receiver = Receiver(default_scene([(88e6, 108e6)]), Grid.regular(88e6, 10e3, 2048, 128))
    starts_hz = np.arange(80e6, 120e6, 300e3)
    untrained, trained = Detector(), Detector(model=model(starts_hz, starts_hz + 200e3))
    for sweep in receiver.sweeps(20):
        before, after = untrained.detect(sweep), trained.detect(sweep)
        assert np.array_equal(after.status[~before.free], before.status[~before.free])


@pytest.mark.parametrize("bin_hz", [5e3, 25e3])
def test_a_model_serves_any_bin_width(bin_hz):
    grid = Grid.regular(400e6, bin_hz, 1024, 128)
    receiver = Receiver(Scene([Transmitter(401e6, 401.2e6, -4 - 5 * np.log10(200e3 / bin_hz), duty=0.3)]), grid)
    sweeps, bins = list(receiver.sweeps(120)), grid.touching(401e6, 401.2e6)
    untrained, trained = (
        sum(detector.detect(sweep).occupied[bins].all() and receiver.scene.on_air(sweep.time_s)[0] for sweep in sweeps)
        for detector in (Detector(), Detector(model=model([401e6], [401.2e6])))
    )
    assert trained > untrained + 8
