import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bandwatch import BandwatchError
from tests.formats import recorders as r

TRACES = {
    "Wireless Workbench": {"line": "{:.3f}, {:.2f}\r\n"},
    "RF Explorer": {"line": "{:.3f}\t{:.2f}\r\n"},
    "tinySA": {"unit_hz": 1, "line": "{:.0f}, {:.2f}, 0.00\n"},
    "spaces": {"unit_hz": 1, "line": "  {:e}  {:e}\n"},
    "named columns": {"unit_hz": 1e3, "heading": "Frequency (kHz),Level (dBm/Hz)\n"},
    "units in cells": {"unit_hz": 1e9, "line": "{:.6f} GHz;{:.2f} dBm\n"},
    "level first": {"line": "{1:.2f},{0:.3f}\n"},
    "settings with a unit row": {
        "unit_hz": 1e3,
        "heading": "Type;FSV;\nx-Unit;kHz;\nCenter Freq;103;MHz\nRBW;100000;Hz\nValues;57;\n",
        "line": "{:.1f};{:.3f};\n",
    },
    "settings that name the start": {"unit_hz": 1e3, "heading": "Start,100000 kHz\nSpan (MHz),6\nPoints,57\nDATA\n"},
}


@pytest.mark.parametrize("form", TRACES.values(), ids=TRACES)
def test_a_tone_lands_on_its_frequency(form):
    recording = r.opened(r.trace(103.4e6, **form))
    (sweep,) = recording
    assert [(span.bins, span.hop_bins) for span in sweep.grid.spans] == [(57, 0)]
    assert r.peak_hz(sweep) == pytest.approx(103.4e6, abs=54e3)
    assert (recording.format, recording.damage.count) == ("trace", 0)


@pytest.mark.parametrize(("unit", "unit_hz"), [("kHz", 1e3), ("GHz", 1e9)])
def test_an_ambiguous_unit_is_asked_for(unit, unit_hz):
    text = r.trace(unit_hz=unit_hz, line="{:.6f},{:.2f}\n")
    with pytest.raises(BandwatchError, match="--unit"):
        r.sweeps_of(text)
    assert r.peak_hz(r.sweeps_of(text, unit=unit)[0]) == pytest.approx(101e6, abs=54e3)


def test_the_highest_of_several_traces_counts_and_other_columns_do_not():
    rng = np.random.default_rng(0)
    least_db, most_db = rng.normal([[-105], [-95]], 1, (2, 200)).round(2)
    most_db[50:60] += 30
    columns = 470 + np.arange(200) / 10, least_db, np.full(200, -40), most_db, rng.uniform(-180, 180, 200)
    rows = "".join(",".join(f"{value:.2f}" for value in row) + "\n" for row in zip(*columns, strict=True))
    (sweep,) = r.sweeps_of("MHz,Min,Limit,Max,Phase\n" + rows)
    assert sweep.power_db == pytest.approx(most_db, abs=0.01)


def test_numbered_rows_and_falling_frequencies_read_the_same():
    lines = r.trace().splitlines(keepends=True)
    for text in ("".join(reversed(lines)), "".join(f"{index},{line}" for index, line in enumerate(lines))):
        r.assert_same(r.sweeps_of(text), r.sweeps_of(r.trace()))


def test_each_trace_in_a_file_is_a_sweep():
    first, second = r.sweeps_of(r.trace(101e6) + r.trace(105e6, heading="Trace 2\n"))
    assert (r.peak_hz(first), r.peak_hz(second)) == pytest.approx((101e6, 105e6), abs=54e3)
    assert first.grid is second.grid


def test_garbled_and_cut_off_points_are_located_and_never_levels():
    lines = r.trace().splitlines()
    lines[0], lines[20], lines[-1] = "1#0.000,-60.00", "102.143,-6x", "106.000,-6"
    recording = r.opened("\n".join(lines))
    (sweep,) = recording
    assert sweep.grid.centre_hz[np.isnan(sweep.power_db)] == pytest.approx([102.143e6], abs=1e3)
    assert [where for where, _ in recording.damage.places] == ["line 1", "line 21", "line 57"]


@pytest.mark.parametrize("frequency", ["NaN", "n/a", "#VALUE!", ""])
def test_a_blank_or_void_cell_does_not_let_its_neighbour_move_in(frequency):
    lines = r.trace(line="{:.3f},{:.2f},-99.00\n").splitlines()
    lines[0], lines[20], lines[30] = f"{frequency},-60.00,-99.00", "102.143,,-99.00", f"{frequency},-60.00,-99.00"
    recording = r.opened("\n".join(lines))
    (sweep,) = recording
    assert sweep.grid.centre_hz[np.isnan(sweep.power_db)] == pytest.approx([102.143e6, 103.214e6], abs=1e3)
    assert [where for where, _ in recording.damage.places] == ["line 1", "line 31"]


@pytest.mark.parametrize("strays_mhz", [[1000.5], [10.1, 1000.5], [500, 900], [200, 500, 900]], ids=str)
def test_stray_points_cover_no_more_than_the_others(strays_mhz):
    (sweep,) = r.sweeps_of(r.trace() + "".join(f"{mhz},-60.00\n" for mhz in strays_mhz))
    assert sweep.grid.covered_hz == pytest.approx((57 + len(strays_mhz)) * 6e6 / 56, rel=0.01)


@pytest.mark.parametrize("line", ["{:.3f},{:.2f}\n", "{:.3f}, {:.1f}\n", "{:.0f},{:.2f}\n"], ids=range(3))
def test_decimal_commas_between_commas_are_refused(line):
    with pytest.raises(BandwatchError, match="both separators and decimal marks"):
        r.sweeps_of(r.trace(line=line).replace(".", ","))


def test_an_overlong_line_is_skipped_also_before_an_unfinished_one():
    recording = r.opened(r.trace().replace("105.893", " " * 2000 + "105.893").rstrip())
    assert np.isnan(next(recording).power_db).sum() == 1


def test_scans_joined_half_a_bin_apart_stay_one_span():
    centres_hz = np.concatenate([100e6 + 12500 * np.arange(150), 100e6 + 12500 * np.arange(148.5, 300)])
    (sweep,) = r.sweeps_of(r.trace(102.5e6, centres_hz=np.sort(centres_hz), line="{:.4f},{:.1f}\n"))
    assert len(sweep.grid.spans) == 1
    assert not np.isnan(sweep.power_db).any()


def test_a_logarithmic_sweep_has_no_holes():
    centres_hz = np.geomspace(1e6, 1e9, 800)
    (sweep,) = r.sweeps_of(r.trace(unit_hz=1, centres_hz=centres_hz))
    assert not len(sweep.grid.after_holes)
    assert ((sweep.grid.low_hz < centres_hz) & (centres_hz < sweep.grid.high_hz)).all()


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.floats(1e4, 1e6), st.integers(3, 200), st.floats(0.5, 100)), min_size=1, max_size=4))
@example([(56001.0, 50, 1.0), (10000.0, 5, 20.0)])
def test_every_point_is_heard_at_its_frequency_however_ranges_are_joined(ranges):
    gaps_hz = [gap for step_hz, points, hole in ranges for gap in [hole * step_hz] + [step_hz] * points]
    centres_hz = 100e6 + np.cumsum(gaps_hz)
    levels_db = np.random.default_rng(0).uniform(-100, -20, len(centres_hz))
    (sweep,) = r.sweeps_of("".join(map("{:.0f},{:.4f}\n".format, centres_hz, levels_db)))
    for centre_hz, level_db in zip(centres_hz, levels_db, strict=True):
        is_near = abs(sweep.grid.centre_hz - centre_hz) <= sweep.grid.high_hz - sweep.grid.low_hz
        assert np.nanmax(sweep.power_db[is_near]) >= level_db - 0.001
