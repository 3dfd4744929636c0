"""Time: nodes of different pace, nodes that come and go, and reports that come late."""

from dataclasses import replace

import numpy as np
import pytest

from bandwatch import Grid, Status
from bandwatch.simulate import Scene
from bandwatch_fusion.combine.zone import Zone
from tests.combine.fleets import fused, heard, is_found, said, slot, stations, statuses, with_status

A, B, C = slot(1), slot(3), slot(5)


def running(words, rule="auto", sweeps=4):
    """A zone in which each node has reported its signals once a second."""
    zone = Zone(rule)
    for node in words:
        zone.expect(node, 0.0)
    for time_s in range(sweeps):
        report(zone, words, time_s)
    return zone


def report(zone, words, time_s):
    """Gives the latest decision, once the round has had its time."""
    for seed, (node, signals) in enumerate(words.items()):
        zone.add(node, said(*signals, time_s=time_s, seed=seed + 10 * int(abs(time_s))), time_s)
    zone.tick(time_s + 0.99)
    return zone.latest.decision


def test_a_round_closes_with_its_last_report_or_at_its_deadline():
    zone = running({"a": [], "b": []})
    assert zone.add("a", said(time_s=4.0), 4.0).verdicts == []
    assert len(zone.add("b", said(time_s=4.1), 4.1).verdicts) == 1
    assert zone.add("a", said(A, time_s=5.0), 5.0).verdicts == [] and zone.tick(zone.next_tick_s - 0.01) == []
    assert zone.next_tick_s < 7
    [verdict] = zone.tick(zone.next_tick_s)
    assert verdict.round.is_new.tolist() == [True, False] and is_found(verdict.decision, A)


def test_a_fast_nodes_brief_signal_and_a_slow_nodes_last_word_both_count():
    recordings = {name: [said(time_s=time_s, seed=time_s) for time_s in range(30)] for name in "abc"}
    recordings["fast"] = [said(*[A] * (tick == 102), time_s=tick / 5, seed=tick) for tick in range(150)]
    recordings["slow"] = [said(B, time_s=time_s) for time_s in range(0, 30, 4)]
    verdicts = fused(recordings)
    assert 30 <= len(verdicts) <= 34
    assert [round(verdict.decision.time_s) for verdict in verdicts if is_found(verdict.decision, A)] in ([20], [21])
    assert all(is_found(verdict.decision, B) for verdict in verdicts)


def test_reports_in_any_order_give_the_verdicts_of_their_recordings():
    scene, rng = Scene(stations(-7.0, range(16), duty=0.5), 1), np.random.default_rng(2)
    recordings = {name: heard(scene, name, np.arange(40) + 0.1 * node) for node, name in enumerate("abcde")}
    arrivals = [(one.time_s + rng.uniform(0, 0.8), node, one) for node, own in recordings.items() for one in own]
    zone, live = Zone(), []
    for node in recordings:
        zone.expect(node, 0.0)
    for now_s, node, decision in sorted(arrivals):
        live += zone.tick(now_s) + zone.add(node, decision, now_s).verdicts
    from_files = fused(recordings)
    assert len(live) == 40 and sum(len(verdict.decision.bands) for verdict in live) > 200
    assert [(v.decision.to_dict(), v.trust) for v in live] == [(v.decision.to_dict(), v.trust) for v in from_files]


@pytest.mark.parametrize("stamp_s", [1.5, -60.0], ids=["overtaken", "backlog"])
@pytest.mark.parametrize("node", ["a", "b"])
def test_a_late_report_never_reaches_the_live_verdict(node, stamp_s):
    zone = running({"a": [A], "b": [A]})
    assert zone.add(node, said(B, time_s=stamp_s), 3.99) == ([], (), True)
    decision = report(zone, {"a": [A], "b": [A]}, 4.0)
    assert statuses(decision, A) == {Status.OCCUPIED} and statuses(decision, B) == {Status.FREE}


@pytest.mark.parametrize("duration_s", [0.0, 1.0])
@pytest.mark.parametrize("period_s", [10, 600])
def test_slow_recordings_share_each_round(period_s, duration_s):
    recordings = {
        name: [said(time_s=period_s * sweep + 0.2 * node, duration_s=duration_s) for sweep in range(6)]
        for node, name in enumerate("abc")
    }
    assert [verdict.round.is_new.tolist() for verdict in fused(recordings)] == 6 * [[True] * 3]


@pytest.mark.parametrize(
    ("times_s", "is_fresh"),
    [([0, 16], False), ([0, 0.25, 16, 32], False), ([0, 16, 32, 48], True)],
    ids=["one outage", "two outages", "its pace"],
)
def test_an_outage_is_not_taken_for_a_nodes_pace(times_s, is_fresh):
    zone = Zone()
    for time_s in times_s:
        zone.add("a", said(time_s=time_s, duration_s=0.25), time_s + 0.25)
    zone.tick(time_s + 6)
    assert zone.latest.decision.free.any() == zone.is_live("a", time_s + 6) == is_fresh


def test_after_a_restart_what_an_absent_node_alone_heard_is_not_free():
    zone = Zone()
    for node, decision in {"a": said(A, B, time_s=-18_000), "b": said(B)}.items():
        zone.recall(node, decision)
    decision = report(zone, {"b": []}, 10)
    assert [statuses(decision, at) for at in (A, B, C)] == [{Status.STALE}, {Status.FREE}, {Status.FREE}]
    assert [report(zone, {"a": [], "b": []}, time_s) for time_s in (11, 12)][-1].free.all()


def test_a_backlog_is_not_taken_for_a_slow_node():
    zone = Zone()
    assert all(zone.add("a", said(time_s=time_s), 1000.0).is_late for time_s in range(0, 990, 60))
    assert zone.latest is None


@pytest.mark.parametrize("rule", ["auto", "or", "and"])
def test_when_all_fall_silent_everything_is_stale(rule):
    zone = running({"a": [A], "b": [A]}, rule)
    decision = zone.tick(zone.next_tick_s)[-1].decision
    assert decision.time_s <= 3 + 5 and decision.bands == ()
    assert [unknown.reason for unknown in decision.unknown] == ["stale"] and not decision.known.any()


@pytest.mark.parametrize("rule", ["auto", "or"])
def test_a_signal_is_not_freed_by_the_silence_of_its_only_hearer(rule):
    zone = running({"a": [A, B], "b": [B], "c": [B]}, rule)
    decisions = [report(zone, {"b": [], "c": []}, time_s) for time_s in range(4, 30)]
    assert not any(Status.FREE in statuses(decision, A) for decision in decisions)
    assert [statuses(decisions[-1], at) for at in (A, C)] == [{Status.STALE}, {Status.FREE}]
    assert statuses(report(zone, {"a": [], "b": [], "c": []}, 30), A) != {Status.OCCUPIED}
    assert report(zone, {"a": [], "b": [], "c": []}, 31).free.all()


def test_a_signal_that_others_heard_too_is_free_when_they_hear_it_end():
    zone = running({"a": [B], "b": [B]})
    for time_s in range(4, 20):
        decision = report(zone, {"b": [B] * (time_s < 15)}, time_s)
    assert decision.free.all()


@pytest.mark.parametrize("jump_s", [0, 18_000, -18_000])
def test_a_node_that_has_left_is_forgotten_after_an_hour_whatever_the_clock_does(jump_s):
    zone = running({"a": [A], "b": []})
    seen = [statuses(report(zone, {"b": []}, jump_s + time_s), A) for time_s in range(20, 4000, 50)]
    assert seen[:68] == 68 * [{Status.STALE}] and seen[-1] == {Status.FREE}


@pytest.mark.parametrize(
    "blind",
    [with_status(said(time_s=4.0), A, Status.MISSING), said(time_s=4.0, grid=Grid.regular(900e6, 10e3, 100))],
    ids=["missing", "retuned"],
)
def test_a_signal_is_not_freed_by_its_only_hearer_looking_away(blind):
    zone = running({"a": [A], "b": []})
    zone.add("a", blind, 4.0)
    decision = report(zone, {"b": []}, 4.0)
    assert statuses(decision, A) == {Status.STALE} and statuses(decision, B) == {Status.FREE}


def test_a_removed_node_stops_counting_at_once():
    zone = running({"a": [A], "b": [B]})
    decision = zone.remove("a", 3.99)[-1].decision
    assert statuses(decision, A) == {Status.FREE} and is_found(decision, B) and "a" not in zone.trust


def test_a_newcomer_counts_from_its_first_sweep():
    zone = running({"a": [], "b": []}, sweeps=40)
    assert is_found(report(zone, {"new": [A], "a": [], "b": []}, 40), A)


def test_after_the_clock_steps_back_no_old_word_counts():
    zone = running({"a": [], "b": []})
    assert not zone.tick(-3600.0)[-1].decision.known.any()
    assert is_found(report(zone, {"a": [A]}, -3599.0), A)


def test_a_stamp_from_the_future_does_not_keep_a_silent_node_fresh():
    zone = Zone()
    zone.add("a", said(time_s=1e6), 0.0)
    assert not zone.tick(10.0)[-1].decision.known.any()


def test_a_faint_band_that_the_zone_does_not_confirm_is_not_free():
    doubtful = said(A, snr_db=0.0)
    doubtful = replace(doubtful, bands=(doubtful.bands[0]._replace(confidence=0.6),))
    [verdict] = fused({"a": [doubtful], "b": [said(seed=1)]})
    assert statuses(verdict.decision, A) == {Status.DISPUTED}


def test_new_signals_raise_an_alarm_ahead_of_their_round():
    zone = running({"a": [A], "b": [A]})
    [alarm] = zone.add("a", said(A, B, time_s=4.0), 4.0).alarms
    assert alarm[:2] == pytest.approx(B) and alarm.heard_by == pytest.approx({"a": 20}, abs=0.5)
    assert running({"a": [], "b": []}, "majority").add("a", said(B, time_s=4.0), 4.0).alarms == ()
