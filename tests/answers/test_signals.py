from dataclasses import replace

import numpy as np
import pytest

from bandwatch import Grid, Status
from bandwatch.answers.sightings import MAX_BANDS
from bandwatch.answers.summary import Summary
from bandwatch.bandplan import load_plan
from bandwatch.simulate import Transmitter
from tests.answers.scenes import FLOOR_DB, GRID, NOON_S, decided, detected, drawn, on_air


def clear_signals(decisions, plan=None):
    return [signal for signal in Summary(decisions, plan).signals() if not signal.is_faint]


def test_a_row_has_what_was_on_the_air():
    decisions = [on_air(second, *[(25, 35, 20)] * (10 <= second < 40)) for second in range(100)]
    [signal] = clear_signals(decisions, load_plan("fm"))
    assert (signal.centre_hz, signal.width_hz, signal.on_ratio, signal.name) == (100.3e6, 100e3, 0.3, "FM 100.3")
    assert (signal.snr_db, signal.peak_db) == pytest.approx((20, FLOOR_DB + 20), abs=0.1)
    assert (signal.first_s, signal.last_s) == (NOON_S + 10, NOON_S + 39)


def test_stations_whose_skirts_touch_stay_apart():
    hill_db = -1.2 * np.abs(np.arange(-20, 20) + 0.5)
    decisions = [on_air(second, (30, 70, 35 + hill_db), (55, 95, 25 + hill_db)) for second in range(20)]
    assert len(decisions[0].bands) == 1
    assert [signal.centre_hz for signal in clear_signals(decisions)] == pytest.approx([100.5e6, 100.75e6], abs=30e3)


def test_a_flickering_signal_is_one_row():
    rng = np.random.default_rng(0)
    is_inside = abs(GRID.centre_hz - 101e6) < 200e3
    decisions = [decided(GRID, is_inside & (rng.random(200) < 0.4), -3, NOON_S + at) for at in range(100)]
    [signal] = clear_signals(decisions)
    assert (signal.start_hz, signal.stop_hz, signal.on_ratio) == (100.8e6, 101.2e6, 1)


def test_the_two_tones_of_a_burst_are_one_row():
    burst = [(90, 110, 12), (92, 94, 30), (106, 108, 30)]
    [signal] = clear_signals(on_air(at, *burst * (at % 10 == 3)) for at in range(50))
    assert (signal.centre_hz, signal.on_ratio) == (pytest.approx(101e6, abs=10e3), 0.1)


def test_a_burst_that_clipped_is_one_row():
    [signal] = clear_signals(drawn(*["." * 20] * 5, "ooo##oooooooooo##ooo", *["." * 20] * 5))
    assert (signal.start_hz, signal.stop_hz) == (100.03e6, 100.17e6)


def test_a_wide_burst_and_the_carriers_under_it_each_have_a_row():
    carriers = [(50, 53, 25), (140, 143, 25)]
    signals = clear_signals(on_air(at, *carriers, *[(20, 180, 20)] * (at in (30, 31))) for at in range(100))
    assert [(signal.width_hz, signal.on_ratio) for signal in signals] == [(30e3, 1), (1.6e6, 0.02), (30e3, 1)]
    assert signals[1].first_s == NOON_S + 30


def test_a_drifting_carrier_is_one_row_that_is_always_on():
    [signal] = clear_signals(on_air(at, (50 + at // 2, 52 + at // 2, 20)) for at in range(100))
    assert signal.on_ratio == 1
    assert signal.width_hz == pytest.approx(500e3, abs=20e3)


def test_one_burst_stands_out_of_a_long_logs_false_alarms():
    rng, summary = np.random.default_rng(0), Summary()
    for at in range(4000):
        start = rng.integers(198)
        false_alarm = on_air(at, *[(start, start + 2, -5)] * (at % 4 == 0), confidence=0.8)
        summary.add(on_air(at, (100, 110, 15)) if at == 2002 else false_alarm)
    [signal] = [signal for signal in summary.signals() if not signal.is_faint]
    assert (signal.start_hz, signal.stop_hz, signal.on_ratio) == (101e6, 101.1e6, 1 / 4000)
    assert (signal.first_s, signal.last_s, round(signal.snr_db)) == (NOON_S + 2002, NOON_S + 2002, 15)


def test_a_signal_stays_one_row_when_the_grid_changes():
    finer = Grid.regular(100.2e6, 5e3, 200)
    before = [on_air(at, (50, 60, 20)) for at in range(10)]
    after = [on_air(at, *[(60, 80, 20)] * (at < 20), grid=finer) for at in range(10, 40)]
    [signal] = clear_signals(before + after)
    assert (signal.start_hz, signal.stop_hz, signal.on_ratio, signal.last_s) == (100.5e6, 100.6e6, 0.5, NOON_S + 19)


def test_fused_signals_say_who_heard_them():
    def heard(at, **nodes):
        decision = on_air(at, (50, 60, 20))
        return replace(decision, bands=(decision.bands[0]._replace(heard_by=nodes),))

    [signal] = clear_signals([heard(0, roof=20.0), heard(1, roof=12.0, shed=3.0)])
    assert signal.heard_by == {"roof": 20, "shed": 3}


def test_shares_of_time_hold_when_only_a_sample_of_the_bands_is_kept():
    combs = [[(at, at + 2, 20) for at in range(offset, 200, 8)] for offset in (0, 4)]
    sweeps = 2 * MAX_BANDS // 25
    signals = clear_signals(on_air(at, *combs[at % 4 == 0]) for at in range(sweeps))
    assert [signal.on_ratio for signal in signals] == pytest.approx([0.75, 0.25] * 25, abs=0.05)


def test_the_real_detector_gives_one_row_for_each_transmitter():
    transmitters = [
        Transmitter(100.2e6, 100.4e6, 25, shape="peaked"),
        Transmitter(100.9e6, 101.0e6, 10, duty=0.3),
        Transmitter(101.5e6, 101.7e6, -3),
    ]
    signals = clear_signals(detected(transmitters, 200))
    assert [signal.centre_hz for signal in signals] == pytest.approx([100.3e6, 100.95e6, 101.6e6], abs=20e3)
    assert [signal.on_ratio for signal in signals] == pytest.approx([1, 0.3, 1], abs=0.1)


def test_what_was_unknown_is_told_with_its_reason():
    doubts = Summary(drawn("s...??..", "s.......") + drawn("..", start_hz=101e6)).doubts()
    assert {doubt.reason: (doubt.ranges, doubt.ratio) for doubt in doubts} == {
        Status.SPUR: ([(100e6, 100.01e6)], 1),
        Status.MISSING: ([(100.04e6, 100.06e6)], 0.5),
        Status.UNOBSERVED: ([(100.08e6, 101e6)], 1),
    }


@pytest.mark.parametrize(
    ("decisions", "words"),
    [
        (drawn(".."), "one moment"),
        (drawn(*[".."] * 5, period_s=10), "shorter than 10 s could have been missed"),
        (drawn(*[".."] * 5, period_s=10, dwell_s=2), "shorter than 8 s could have been missed"),
        (drawn(*[".."] * 5, period_s=0.01, dwell_s=0.01), "No time was skipped"),
        (drawn(*[".."] * 5) + drawn(*[".."] * 5, start_s=NOON_S + 3605), "longest gap was 1 h"),
    ],
)
def test_how_short_a_burst_could_have_been_missed(decisions, words):
    assert words in Summary(decisions).blind_note
