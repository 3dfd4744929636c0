"""What the default detector finds, and how sure it is."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import Detector, Grid, Status, Sweep
from bandwatch.simulate import NO_FLAWS
from bandwatch.spectrum import Span
from tests.detect.scenes import BIN_HZ, HOPPED, ONE_HOP, decide, occupied, receiver, signal


@pytest.mark.parametrize(("first", "stop", "snr_db"), [(300, 302, 0), (500, 540, -6), (830, 1230, -3), (120, 135, 20)])
def test_narrow_and_wide_signals_have_exact_edges(first, stop, snr_db):
    for decision in decide(receiver(signal(first, stop, snr_db)).sweeps(8)):
        band = max(decision.bands, key=lambda band: band.confidence * band.width_hz)
        assert band.start_hz == pytest.approx(HOPPED.low_hz[first], abs=1.01 * BIN_HZ)
        assert band.stop_hz == pytest.approx(HOPPED.high_hz[stop - 1], abs=1.01 * BIN_HZ)
        assert band.snr_db == pytest.approx(snr_db, abs=1.5)


def test_a_signal_under_the_noise_of_one_bin_is_found_by_its_width():
    found = occupied(decide(receiver(signal(640 + 20, 640 + 100, -8, duty=0.5), averages=48).sweeps(60)))
    is_on = [receiver(signal(660, 740, -8, duty=0.5)).scene.on_air(time_s)[0] for time_s in range(60)]
    assert np.mean((found[:, 660:740].mean(axis=1) > 0.5) == is_on) > 0.9


def test_neighbouring_channels_stay_apart():
    channels = [signal(first, first + 10, 8) for first in range(400, 520, 12)]
    assert {len(decision.bands) for decision in decide(receiver(*channels).sweeps(5))} == {10}


@pytest.mark.parametrize("averages", [1, 16, 1024])
def test_noise_alone_is_free(averages):
    decisions = decide(receiver(averages=averages).sweeps(40))
    assert occupied(decisions).mean() < 5e-4
    assert np.mean([decision.free for decision in decisions]) > 0.99


def test_noise_under_a_window_is_free_though_its_bins_are_tied():
    samples = np.random.default_rng(0).normal(size=(60, 8, 1024, 2)).view(complex)[..., 0]
    power_db = 10 * np.log10((abs(np.fft.fft(samples * np.blackman(1024))) ** 2).mean(axis=1))
    assert occupied(decide(power_db)).mean() < 5e-4


def reliability(lowest_db, highest_db, scenes):
    """For four classes of confidence: the share of real bands less their mean confidence, in standard errors."""
    rng = np.random.default_rng(0)
    bands = []
    for seed in range(scenes):
        firsts = np.arange(20, 1900, rng.choice([100, 200, 400]))
        widths, snr_db = rng.integers(2, 60, len(firsts)), rng.uniform(lowest_db, highest_db, len(firsts))
        layout = zip(firsts, firsts + widths, snr_db, strict=True)
        site = receiver(*(signal(*one, duty=0.5) for one in layout), seed=seed, averages=64)
        for decision in decide(site.sweeps(100)):
            truth = site.scene.truth(HOPPED, decision.time_s)
            bands += [(band.confidence, truth[HOPPED.touching(*band[:2])].any()) for band in decision.bands]
    confidence, is_real = np.array(bands).T
    classes = np.digitize(confidence, [0.9, 0.97, 0.999])
    assert (np.bincount(classes) > 30).all()
    return np.bincount(classes, is_real - confidence) / np.sqrt(np.bincount(classes, confidence * (1 - confidence)) + 1)


def test_confidence_is_calibrated():
    assert (abs(reliability(-12, 20, scenes=40)) < 3).all()


def test_confidence_is_not_overstated_where_all_signals_are_faint():
    assert (reliability(-9, -1, scenes=9) > -3).all()


def test_a_line_on_a_clock_harmonic_is_unknown():
    site = receiver()
    assert len(site.spur_bins) == 2
    for decision in decide(site.sweeps(20)):
        assert (decision.status[site.spur_bins] == Status.SPUR).all()
        assert np.count_nonzero(~decision.known) < 10


@pytest.mark.parametrize(("width", "snr_db", "from_s"), [(10, 15, 0), (60, -3, 0), (12, 3, 10)])
def test_a_spur_hides_no_wider_signal(width, snr_db, from_s):
    first = receiver().spur_bins[0] - width // 2
    site = receiver(signal(first, first + width, snr_db, from_s=from_s))
    assert occupied(decide(site.sweeps(50)))[from_s:, first : first + width].mean() > 0.98


def test_a_line_in_the_middle_of_every_hop_is_unknown():
    sweep = receiver().sweep(0)
    sweep.power_db[64::128] += 8
    decision = Detector().detect(sweep)
    assert (decision.status[64::128] == Status.SPUR).all()
    assert not decision.bands


def test_the_signal_that_clips_is_occupied_and_its_splatter_unknown():
    tones = [signal(400, 410, 50, ONE_HOP), signal(440, 450, 48, ONE_HOP)]
    site = receiver(*(replace(tone, from_s=3) for tone in tones), signal(700, 720, 25, ONE_HOP), grid=ONE_HOP)
    *quiet, clipped = site.sweeps(4)
    decision = decide([*quiet, replace(clipped, flags=np.full(1024, Status.OVERLOAD, np.uint8))])[-1]
    assert decision.occupied[400:450].all()
    assert (np.delete(decision.status, np.s_[397:453]) == Status.OVERLOAD).all()


@pytest.mark.parametrize("dead", [slice(256, 384), slice(None)], ids=["a hop", "all"])
def test_a_hop_without_noise_was_not_measured(dead):
    sweep = receiver().sweep(0)
    sweep.power_db[dead] = -120
    status = Detector().detect(sweep).status
    assert (status[dead] == Status.MISSING).all()
    assert Status.MISSING not in np.delete(status, dead)


def test_a_drawn_spectrum_needs_no_noise():
    power_db = np.where(abs(np.arange(2048) - 300) < 5, -30.0, -60.0)
    decision = Detector().detect(Sweep(0, HOPPED, power_db))
    assert np.flatnonzero(~decision.free).tolist() == np.flatnonzero(decision.occupied).tolist() == [*range(296, 305)]


def test_one_channel_is_judged_by_its_past_and_a_lasting_carrier_stays():
    levels_db = np.random.default_rng(0).normal(0, 0.05, (400, 1))
    levels_db[[20, 21, 50]] += 2
    levels_db[100:] += 5
    decisions = decide(levels_db)
    assert decisions[0].status[0] == Status.NO_FLOOR
    assert np.flatnonzero(occupied(decisions)).tolist() == [20, 21, 50, *range(100, 400)]
    assert decisions[99].free.all()


def test_a_verdict_does_not_depend_on_later_sweeps_or_on_the_scale():
    sweeps = list(receiver(signal(100, 130, 0, duty=0.5), flaws=NO_FLAWS).sweeps(12))
    shifted = [replace(sweep, power_db=sweep.power_db.astype(float) + 70) for sweep in sweeps[:6]]
    assert (occupied(decide(sweeps))[:6] == occupied(decide(shifted))).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    spans=st.lists(st.tuples(st.integers(1, 300), st.sampled_from([0, 1, 2, 7, 64, 1000])), min_size=1, max_size=3),
    spread_db=st.sampled_from([0, 0.01, 1, 300]),
    damage=st.sampled_from([0, 0.1, 0.9, 1]),
    seed=st.integers(0, 1000),
)
def test_any_sweep_gets_a_verdict_in_which_no_damaged_bin_is_free(spans, spread_db, damage, seed):
    rng = np.random.default_rng(seed)
    grid = Grid(tuple(Span(1e8 * (index + 1), 1e4, *span) for index, span in enumerate(spans)))
    detector = Detector()
    for time_s in range(6):
        power_db = rng.normal(rng.choice([0, 0, 20]), spread_db, grid.bins).astype(np.float32)
        is_damaged = np.roll(np.arange(grid.bins) < damage * grid.bins, rng.integers(grid.bins))
        power_db[is_damaged] = rng.choice([np.nan, -np.inf, np.inf, 1e30])
        decision = detector.detect(Sweep(time_s, grid, power_db))
        assert not decision.known[is_damaged].any()
        assert np.isfinite(decision.evidence[decision.known]).all()
        assert np.isfinite([band[:6] for band in decision.bands]).all()
