import numpy as np
import pytest

from bandwatch import BandwatchError, Detector, Grid
from bandwatch.spectrum import Span
from bandwatch.units import format_hz, format_seconds, parse_hz, parse_range_hz, parse_seconds


@pytest.mark.parametrize("text", ["433.92M", "433.92 MHz", "433920000", "433920k", "0.43392ghz", "4.3392e8"])
def test_a_frequency_is_read_as_people_type_it(text):
    assert parse_hz(text) == 433_920_000


@pytest.mark.parametrize(
    "text", ["88M:108M", "88-108 MHz", "88e6:108e6", "88000000..108M", "88\N{EN DASH}108MHz", "88 to 108 MHz"]
)
def test_a_range_is_read_as_people_type_it(text):
    assert parse_range_hz(text) == (88e6, 108e6)


@pytest.mark.parametrize("text", ["88:108", "108M:88M", "88M", "nan:inf", "1e999:2e999", "433,92M:434M", ""])
def test_a_doubtful_range_is_refused(text):
    with pytest.raises(BandwatchError):
        parse_range_hz(text)


@pytest.mark.parametrize("text", ["7200", "2h", "2 Hours", "120 minutes", "7200 sec"])
def test_a_duration_is_read_as_people_type_it(text):
    assert parse_seconds(text) == 7200


def test_durations_and_frequencies_are_written_so_that_they_read_back():
    assert [parse_seconds(format_seconds(seconds)) for seconds in (0.01, 90, 7200)] == [0.01, 90, 7200]
    assert [format_hz(hz) for hz in (433.92e6, 12_500, 100e6)] == ["433.92 MHz", "12.5 kHz", "100 MHz"]


def test_a_run_of_bins_ends_at_a_hole():
    grid = Grid((Span(0, 10, 3), Span(100, 10, 3)))
    assert [edges.tolist() for edges in grid.runs(np.array([0, 1, 1, 1, 2, 0]))] == [[1, 3, 4], [3, 4, 5]]
    assert grid.touching(20, 105) == slice(2, 4)


@pytest.mark.parametrize("spans", [(), (Span(0, 10, 3), Span(20, 10, 3)), (Span(0, np.nan, 3),), (Span(0, 1, 10**9),)])
def test_an_impossible_grid_is_refused(spans):
    with pytest.raises(BandwatchError):
        Grid(spans)


def test_an_ignored_range_is_unknown_however_strong():
    power_db = np.random.default_rng(0).normal(size=500)
    power_db[100:120] += 30
    decision = Detector(ignore=[(90, 130)]).detect(power_db)
    assert not decision.bands
    assert decision.unknown == ((90, 130, "ignored"),)


@pytest.mark.parametrize(("values", "cause"), [(np.full(99, 1e-6), "linear power"), (np.ones(99, complex), "IQ")])
def test_an_array_that_is_not_in_decibels_is_refused(values, cause):
    with pytest.raises(BandwatchError, match=cause):
        Detector().detect(values)


def test_masked_bins_are_unknown():
    power_db = np.ma.masked_array(np.random.default_rng(0).normal(size=500), np.arange(500) < 50)
    assert Detector().detect(power_db).unknown == ((0, 50, "missing"),)
