"""History, written with made-up times and read back."""

import random
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from bandwatch.answers.free import Wish, pick_channels
from bandwatch.answers.usage import Usage
from bandwatch.bandplan import load_plan
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid, Status
from bandwatch.units import DAY_S, HOUR_S
from bandwatch.wire import Report, pack_decision
from bandwatch_fusion.config import HistorySettings
from bandwatch_fusion.history import questions, thinning
from bandwatch_fusion.history.archive import Archive
from bandwatch_fusion.history.coverage import earliest_s
from bandwatch_fusion.history.database import open_for_writing, size_bytes
from bandwatch_fusion.history.events import Window, find_events
from bandwatch_fusion.history.overlay import overlay
from bandwatch_fusion.history.reports import Arrival, StoredReport
from bandwatch_fusion.history.slices import find_slices
from tests.system.scripted import decided

GRID = Grid.regular(88e6, 50e3, 80)
A, B = (89e6, 89.2e6), (91e6, 91.2e6)
T0 = 20_000 * DAY_S
FM = load_plan("fm")


def fail(*cause):
    raise AssertionError(cause)


def opened(path):
    archive = Archive(path, fail)
    archive.db.execute("PRAGMA synchronous = OFF")
    return archive


@pytest.fixture
def archive(tmp_path):
    archive = opened(tmp_path / "history.sqlite")
    yield archive
    archive.db.close()


def sweep(time_s, *signals, step_s=1.0):
    return decided(*signals, time_s=time_s, grid=GRID, duration_s=step_s)


def watch(archive, start_s, stop_s, *signals, step_s=1.0, late_node=None):
    for time_s in np.arange(start_s, stop_s, step_s).tolist():
        decision = sweep(time_s, *signals, step_s=step_s)
        if late_node:
            archive.late.add(StoredReport(late_node, "z", time_s, pack_decision(decision)))
        else:
            archive.add_verdict("z", decision, 3 * step_s)


def tidy(archive, now_s, **settings):
    list(archive.summarise())
    list(archive.tidy(now_s, HistorySettings(**settings)))


def survey(archive, from_s, to_s, *band):
    list(archive.summarise())
    return questions.survey(archive.db, Window("z", from_s, to_s, *band), FM)


def arrival(number, run=1, key="key", time_s=T0, signals=()):
    packed = pack_decision(sweep(time_s, *signals))
    report = Report(run=run, number=number, time_s=time_s, wall_s=0, monotonic_s=0, packed=packed)
    return Arrival(report, key, key, "z", b"", time_s, 1.0, is_fused=False, is_dated=True, counts=True)


def test_numbers_in_any_order_are_new_once_and_end_as_one_range(archive):
    chance, seen, one = random.Random(1), set(), arrival(0)
    wanted = [(key, run, number) for key in "ab" for run in (1, 2**63 - 1) for number in range(60)] * 2
    chance.shuffle(wanted)
    for key, run, number in wanted:
        report = Report(run=run, number=number, time_s=T0, wall_s=0, monotonic_s=0, packed=one.report.packed)
        assert archive.store([one._replace(key=key, report=report)], []) == [(key, run, number) not in seen]
        seen.add((key, run, number))
    assert archive.db.execute("SELECT first, last FROM received").fetchall() == [(0, 59)] * 4


def test_report_stays_known_after_its_bins_have_expired(archive):
    archive.store([arrival(0), arrival(2**63 - 1)], [])
    tidy(archive, T0 + HOUR_S)
    assert archive.db.execute("SELECT count(*) FROM reports").fetchone() == (1,)  # the node's last word
    assert archive.store([arrival(0), arrival(1), arrival(2**63 - 1)], []) == [False, True, False]


def test_stored_reports_reach_the_summaries_after_a_crash(tmp_path):
    crashed = opened(tmp_path / "history.sqlite")
    list(crashed.summarise())
    crashed.store([arrival(number, time_s=T0 + number, signals=[A]) for number in range(30)], [])
    crashed.db.close()
    found = survey(opened(tmp_path / "history.sqlite"), T0, T0 + 30)
    assert found.usages[0].sweeps == 30
    assert [event[:4] for event in found.events] == [(T0, T0 + 30, *A)]


def test_unobserved_time_is_a_gap_until_a_backlog_fills_it(archive):
    watch(archive, T0, T0 + 120, A)
    watch(archive, T0 + 240, T0 + 360, A)
    found = survey(archive, T0, T0 + 360)
    assert list(found.gaps) == [(T0 + 120, T0 + 240)]
    assert [event[:2] for event in found.events] == [(T0, T0 + 120), (T0 + 240, T0 + 360)]

    watch(archive, T0 + 120, T0 + 240, A, B, late_node="hears both")
    watch(archive, T0 + 120, T0 + 240, A, late_node="hears one")
    found = survey(archive, T0, T0 + 360)
    assert not found.gaps
    assert [event[:4] for event in found.events] == [(T0, T0 + 360, *A), (T0 + 120, T0 + 240, *B)]
    uses = {use.channel.name: (use.observed, use.occupied) for use in found.channels}
    assert (uses["89.1"], uses["90"], uses["91.1"]) == ((360, 360), (360, 0), (360, 120))


def test_band_that_nobody_heard_is_a_gap_while_the_rest_of_the_zone_is_heard(archive):
    for time_s in range(T0, T0 + HOUR_S, 10):
        decision = sweep(time_s, A, step_s=10)
        if time_s >= T0 + 300:
            decision.status[GRID.touching(*B)] = Status.UNOBSERVED
        archive.add_verdict("z", decision, 30)
    tidy(archive, T0 + 2 * HOUR_S)
    found = survey(archive, T0, T0 + HOUR_S, *B)
    assert list(found.gaps) == [(T0 + 300, T0 + HOUR_S)] and found.hours[0].sweeps == 30
    assert not survey(archive, T0, T0 + HOUR_S, *A).gaps


def test_report_in_an_open_round_reaches_the_summaries_after_a_crash(tmp_path):
    crashed = opened(tmp_path / "history.sqlite")
    crashed.store([arrival(0, signals=[A])._replace(is_fused=True)], [])
    list(crashed.summarise(T0 + 1))
    crashed.db.close()
    assert [event[2:4] for event in survey(opened(tmp_path / "history.sqlite"), T0, T0 + 30).events] == [A]


def test_backlog_that_comes_in_pieces_adds_up(archive):
    for start_s in range(T0, T0 + 120, 15):
        for node in "ab":
            watch(archive, start_s, start_s + 15, *[A] * (start_s == T0 + 30), late_node=node)
        list(archive.summarise())
    (usage,) = survey(archive, T0, T0 + 120, *A).usages
    assert (usage.sweeps, usage.occupied.max()) == (120, 15)


def test_young_history_at_the_cap_gives_up_detail_before_days(archive):
    watch(archive, T0, T0 + 6 * HOUR_S, A, step_s=60)
    tidy(archive, T0 + 7 * HOUR_S)
    size = size_bytes(archive.db)
    list(thinning.shrink(archive.db, 0.6 * size))
    assert size_bytes(archive.db) <= 0.6 * size
    assert survey(archive, T0, T0 + 6 * HOUR_S).usages[0].sweeps == 360


def test_minute_that_is_written_again_keeps_what_a_late_node_added(archive):
    for start_s in range(T0, T0 + 60, 15):
        watch(archive, start_s, start_s + 15, A)
        if start_s == T0 + 30:
            watch(archive, T0, T0 + 5, B, late_node="a")
        list(archive.summarise())
    uses = {use.channel.name: (use.observed, use.occupied) for use in survey(archive, T0, T0 + 60).channels}
    assert (uses["89.1"], uses["91.1"]) == ((60, 60), (60, 5))


def test_open_event_is_one_row_however_often_it_is_written(archive):
    for start_s in range(T0, T0 + 200, 20):
        watch(archive, start_s, start_s + 20, A)
        list(archive.summarise())
    assert [(event.start_s, event.stop_s) for event in find_events(archive.db, Window("z"))] == [(T0, T0 + 200)]
    assert len(find_events(archive.db, Window("z", T0 + 150, T0 + 160))) == 1
    assert not find_events(archive.db, Window("z", T0 + 150, T0 + 160, *B))


def random_usage(chance, sweeps, unobserved=slice(0)):
    usage = Usage(GRID)
    for time_s in range(sweeps):
        decision = sweep(T0 + time_s, *[signal for signal in (A, B, (89.1e6, 90e6)) if chance.random() < 0.3])
        decision.status[unobserved] = Status.UNOBSERVED
        usage.add(decision)
    return usage


@pytest.mark.parametrize("seed", range(5))
def test_overlay_hides_no_use_and_counts_nothing_twice(seed):
    chance = random.Random(seed)
    fused, late = random_usage(chance, 20, unobserved=slice(50, 80)), random_usage(chance, chance.randint(5, 30))
    both, starts = overlay(fused, late), np.arange(GRID.bins - 4)
    assert (both.occupied == np.maximum(fused.occupied, late.occupied)).all()
    assert (both.known == np.maximum(fused.known, late.known)).all()
    assert (both.busy_sweeps(starts, starts + 4) >= both.occupied[:-4] + both.unobserved[:-4]).all()
    assert both.busy_sweeps(starts, starts + 4)[70] == both.unobserved[70]  # the late node knows it to be quiet
    assert np.allclose(both.mean_db[70:], -40, atol=1)
    assert overlay(both, late).occupied.tolist() == both.occupied.tolist()
    assert overlay(late, late).to_bytes() == late.to_bytes()


@pytest.fixture
def ten_days(archive, monkeypatch):
    """A sweep every half hour. A is always on, and B in the evening of the second day."""
    monkeypatch.setattr(thinning, "KEPT_FOR_S", {60: 600, 600: 6000, HOUR_S: 9 * DAY_S + 12 * HOUR_S})
    evening = (T0 + DAY_S + 20 * HOUR_S, T0 + DAY_S + 22 * HOUR_S)
    watch(archive, T0, evening[0], A, step_s=1800)
    watch(archive, *evening, A, B, step_s=1800)
    watch(archive, evening[1], T0 + 10 * DAY_S, A, step_s=1800)
    tidy(archive, T0 + 10 * DAY_S + HOUR_S)
    return evening


def test_old_history_is_thinned_still_adds_up_and_is_capped(archive, ten_days, monkeypatch):
    counts = dict(archive.db.execute("SELECT step_s, count(*) FROM slices GROUP BY step_s"))
    assert counts[60] < 15 and counts[600] < 15 and counts[HOUR_S] < 240 and counts[DAY_S] == 10
    for longest_s in (60, HOUR_S, DAY_S):
        assert sum(one.sweeps for one in find_slices(archive.db, "z", T0, T0 + 10 * DAY_S, longest_s)) == 480
    found = survey(archive, ten_days[0] - HOUR_S, ten_days[1] + HOUR_S, *B)
    assert [hour.occupancy for hour in found.hours] == [0, 1, 1, 0]
    assert [event[:2] for event in found.events] == [ten_days]

    size = size_bytes(archive.db)
    tidy(archive, T0 + 900 * DAY_S)  # a clock that has jumped
    assert size_bytes(archive.db) == size

    monkeypatch.setattr(thinning, "SQUEEZES", ())
    list(thinning.shrink(archive.db, 0.6 * size))
    assert size_bytes(archive.db) <= 0.6 * size
    assert T0 + 2 * DAY_S <= earliest_s(archive.db) <= T0 + 8 * DAY_S
    assert [event.start_hz for event in find_events(archive.db, Window("z"))] == [A[0]]


def test_backlog_fills_a_gap_that_is_older_than_the_minutes(archive, monkeypatch):
    monkeypatch.setattr(thinning, "KEPT_FOR_S", {60: 600})
    watch(archive, T0 + HOUR_S, T0 + 2 * HOUR_S, step_s=60)
    tidy(archive, T0 + 3 * HOUR_S)
    watch(archive, T0, T0 + HOUR_S, B, step_s=60, late_node="a")
    for _ in range(2):
        found = survey(archive, T0, T0 + 2 * HOUR_S, *B)
        assert [(hour.sweeps, hour.occupancy) for hour in found.hours] == [(60, 1), (60, 0)] and not found.gaps
        tidy(archive, T0 + 3 * HOUR_S)


def test_old_bursts_are_thinned_to_the_strongest_of_each_hour(archive, monkeypatch):
    monkeypatch.setattr(thinning, "KEPT_FOR_S", {60: 600, 600: 600})
    for step in range(3 * 120):
        burst = decided(*[A] * (step % 10 == 5), time_s=T0 + 30 * step, grid=GRID, snr_db=10 + step / 20, duration_s=30)
        archive.add_verdict("z", burst, 90)
    tidy(archive, T0 + 4 * HOUR_S)
    starts_s = sorted(event.start_s - T0 for event in find_events(archive.db, Window("z")))
    assert starts_s[:3] == [115 * 30, 235 * 30, 245 * 30] and len(starts_s) == 2 + 12


def test_free_avoids_a_channel_that_was_busy_yesterday(archive):
    watch(archive, T0, T0 + HOUR_S, B, step_s=120)
    watch(archive, T0 + DAY_S, T0 + DAY_S + HOUR_S, step_s=120)
    list(archive.summarise())
    now_s, present = T0 + DAY_S + HOUR_S, Usage(GRID)
    present.add(sweep(now_s))
    past, wish = questions.past_use(archive.db, "z", now_s, now_s), Wish(200e3, within=[B])
    assert pick_channels([present], wish)
    assert not pick_channels([present, *past], wish)
    assert pick_channels([present, *past], Wish(200e3, within=[A]))
    assert not pick_channels(past, Wish(200e3))


def test_newer_and_damaged_databases_are_refused_untouched(tmp_path):
    newer, damaged = tmp_path / "newer.sqlite", tmp_path / "damaged.sqlite"
    with closing(sqlite3.connect(newer)) as db:
        db.execute("PRAGMA user_version = 99")
    damaged.write_bytes(b"not a database" * 100)
    for path, cause in [(newer, "upgrade"), (damaged, "backup")]:
        before = path.read_bytes()
        with pytest.raises(BandwatchError, match=cause):
            open_for_writing(path)
        assert path.read_bytes() == before
