import pytest

from bandwatch.answers.events import EventTracker
from tests.answers.scenes import NOON_S, drawn, on_air


def events_of(decisions):
    tracker = EventTracker()
    return sorted([event for decision in decisions for event in tracker.add(decision)] + tracker.close())


def timing(decisions):
    return [(round(event.start_s - NOON_S, 3), round(event.duration_s, 3)) for event in events_of(decisions)]


def test_a_burst_of_one_sweep_is_an_event():
    [event] = events_of(on_air(at / 100, *[(10, 20, 30)] * (at == 5), duration_s=0.01) for at in range(10))
    assert (event.start_s, event.duration_s) == pytest.approx((NOON_S + 0.05, 0.01), abs=1e-6)
    assert (event.start_hz, event.stop_hz, round(event.peak_db), round(event.snr_db)) == (100.1e6, 100.2e6, -10, 30)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["##..", "....", "##..", "...."], [(0, 1), (2, 1)]),
        (["##..", "????", "##..", "...."], [(0, 3)]),  # unknown is not off
        (["#.#.", "###.", "###.", "#.#."], [(0, 4)]),  # pieces of one signal
        (["##...", ".##..", "..##.", "...##"], [(0, 4)]),  # a drift
        (["##.##"] * 3 + ["#####", "##.##", "##..."], [(0, 5), (0, 6)]),  # neighbours that touch once
    ],
)
def test_starts_and_ends(rows, expected):
    assert timing(drawn(*rows)) == expected


def test_a_weak_signal_that_dips_under_the_threshold_is_one_event():
    assert timing(on_air(at, *[(10, 20, -5)] * (at % 3 == 0)) for at in range(10)) == [(0, 10)]


def test_a_wide_burst_over_a_carrier_is_an_event_of_its_own():
    events = events_of(on_air(at, (50, 52, 10), *[(0, 150, 30)] * (at in (5, 6))) for at in range(12))
    assert [(event.duration_s, round(event.snr_db)) for event in events] == [(12, 10), (2, 30)]


def test_no_event_spans_a_gap_or_a_clock_that_runs_back():
    on = ["##.."] * 3
    assert timing(drawn(*on) + drawn(*on, start_s=NOON_S + 500)) == [(0, 3), (500, 3)]
    assert timing(drawn(*on) + drawn(*on, start_s=NOON_S - 500)) == [(-500, 3), (0, 3)]
