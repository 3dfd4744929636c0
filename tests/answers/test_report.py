import re
from io import BytesIO
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from matplotlib.image import imread

from bandwatch import BandwatchError, Grid
from bandwatch.answers import survey as survey_module
from bandwatch.answers.plot import save_plot
from bandwatch.answers.report import band_uses, hours_of_day, render_report
from bandwatch.answers.survey import Surveyor
from bandwatch.answers.waterfall import MAX_COLUMNS, MAX_ROWS, Waterfall
from bandwatch.answers.window import band_range, parse_moment, select
from bandwatch.answers.workbench import write_workbench
from bandwatch.bandplan import BandPlan, load_plan
from tests.answers.scenes import FLOOR_DB, NOON_S, drawn, on_air, usages_of

MARKUP = "<script>alert(1)</script> $\\frac$ {{ 7*7 }}"
PLAN = BandPlan(bands=[{"name": MARKUP, "range": "100M:100.08M", "raster": {"spacing": "40k"}}])


def survey_of(*recordings, plan=None, title=""):
    surveyor = Surveyor(plan)
    for decisions in recordings:
        surveyor.add_recording(decisions)
    return surveyor.survey(title)


def test_fco_counts_sweeps_and_fbo_counts_samples_and_neither_counts_the_unknown():
    survey = survey_of(drawn("#.......", ".##.....", "....????", "....####"), plan=PLAN)
    assert [(use.observed, use.fco) for use in survey.channels] == [(4, 0.5), (3, 1 / 3)]
    assert band_uses(survey)[1].fbo == pytest.approx(7 / 28)


def test_without_a_plan_the_channels_are_even():
    channels = survey_of([on_air(0, (0, 5, 20))]).channels
    assert {use.channel.width_hz for use in channels} == {25e3}
    assert [use.fco for use in channels] == [1, 1] + [0] * 78


def test_an_hour_without_sweeps_is_a_gap_and_not_quiet():
    early, late = drawn(*["##.."] * 60, period_s=60), drawn(*["#..."] * 60, period_s=60, start_s=NOON_S + 7200)
    for survey in (survey_of(early + late), survey_of(late, early)):
        assert survey.gaps == [(NOON_S + 3600, NOON_S + 7200)]
        assert hours_of_day(survey.hours)[11:16] == [None, 0.5, None, 0.25, None]


def test_the_page_keeps_the_strongest_events_and_the_log_gets_all(monkeypatch):
    monkeypatch.setattr(survey_module, "MAX_EVENTS", 3)
    logged = []
    surveyor = Surveyor(on_event=logged.append)
    surveyor.add_recording(on_air(at, *[(0, 5, 10 + at)] * (at % 2)) for at in range(20))
    survey = surveyor.survey()
    assert (len(logged), survey.event_count) == (10, 10)
    assert [round(event.snr_db) for event in survey.events] == [25, 27, 29]


def test_the_page_is_self_contained_and_names_stay_text():
    page = render_report(survey_of(drawn("##......", "##..??..", period_s=90_000), plan=PLAN, title=MARKUP))
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{ 7*7 }}" in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"]
    assert "Tue 2026-03-03" in page


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [["????", "????"], ["#"], ["#...", "...."]])
def test_recordings_without_stamps_or_levels_get_a_page_without_1970(rows):
    page = re.sub(r"base64,[^\"]*", "", render_report(survey_of(drawn(*rows, start_s=0))))
    assert not re.search(r"1970|\bnan\b", page)


@pytest.mark.parametrize(
    ("text", "time_s"),
    [
        ("2026-03-02 13:00", NOON_S),
        ("2026-03-02T12:00:00Z", NOON_S),
        ("2026-03-02 12:00:00 UTC", NOON_S),
        ("2026-03-02", NOON_S - 13 * 3600),
        ("24h", NOON_S - 86400),
        ("+10min", 700),
    ],
)
def test_times_as_people_type_them(text, time_s):
    assert parse_moment(text, NOON_S, ZoneInfo("Europe/Berlin")).time_s(first_s=100) == time_s


@pytest.mark.parametrize("text", ["", "tuesday", "02/03/2026", "24", "+", "2026-13-01"])
def test_other_times_are_refused(text):
    with pytest.raises(BandwatchError, match="is not a time"):
        parse_moment(text, NOON_S)


def test_one_frequency_means_its_channel_or_else_its_neighbourhood():
    assert band_range("868.31M", load_plan("lora-eu868")) == (868.2375e6, 868.3625e6)
    assert band_range("868.3 MHz", None) == (868.2e6, 868.4e6)
    with pytest.raises(BandwatchError, match="needs a unit"):
        band_range("868.3", None)


def test_selecting_a_time_and_a_band():
    decisions = drawn(*["####...."] * 10)
    chosen = list(select(decisions, parse_moment("+2s", 0), parse_moment("+5s", 0), (100.02e6, 100.06e6)))
    assert [decision.time_s - NOON_S for decision in chosen] == [2, 3, 4]
    assert [band[:2] for band in chosen[0].bands] == [(100.02e6, 100.04e6)]
    assert band_range("tv 22", load_plan("uhf-tv-eu")) == (478e6, 486e6)


def test_a_waterfall_stays_small_and_keeps_the_shortest_burst_when_the_range_grows():
    waterfall = Waterfall()
    for at in range(3 * MAX_ROWS):
        waterfall.add(on_air(at, *[(100, 101, 30)] * (at == 1001)))
    waterfall.add(on_air(3 * MAX_ROWS, grid=Grid.regular(90e6, 10e3, 500)))
    assert waterfall.peak_db.shape <= (MAX_ROWS, MAX_COLUMNS)
    rows, columns = waterfall.occupied.nonzero()
    assert {waterfall.times_s[row] - NOON_S for row in rows} == {1000}
    assert waterfall.edges_hz[columns] == pytest.approx(101e6, abs=15e3)
    assert np.nanmax(waterfall.peak_db) == pytest.approx(FLOOR_DB + 30, abs=0.1)


def test_one_bin_in_a_million_shows_in_the_waterfall():
    grid = Grid.regular(100e6, 1e3, 1_000_000)
    survey = survey_of([on_air(at, (750_000, 750_001, 30), grid=grid) for at in range(2)])
    picture = BytesIO()
    save_plot(picture, survey.usages, survey.signals, survey.waterfall)
    picture.seek(0)
    row = imread(picture)[-300]
    dark = (row[:, :3].sum(axis=1) < 0.4).nonzero()[0]
    left, right = dark[dark > 0.07 * len(row)][0], dark[-1]
    warm = (row[left:right, 0] > row[left:right, 2] + 0.1).nonzero()[0]
    assert warm.mean() / (right - left) == pytest.approx(0.75, abs=0.02)


def test_workbench_gets_peaks_every_25_khz_and_nothing_unknown_looks_quiet(tmp_path):
    decisions = drawn("..#.........?.......", "............?.......", start_hz=470e6, bin_hz=5e3)
    write_workbench(usages_of(decisions), tmp_path / "scan.csv", offset_db=-60)
    assert (tmp_path / "scan.csv").read_bytes().decode().split("\r\n") == [
        *("470.000,-80.0", "470.025,-80.0", "470.050,-80.0", "470.075,-80.0", "470.100,-100.0", "")
    ]
