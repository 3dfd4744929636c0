import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch.dsp.hops import plan_hops
from bandwatch.errors import BandwatchError

RANGES = st.lists(
    st.tuples(st.integers(24_000_000, 60_000_000), st.integers(1, 12_000_000)).map(lambda at: (at[0], sum(at))),
    min_size=1,
    max_size=4,
)
BIN_WIDTHS = st.sampled_from([1e3, 6250.0, 8333.33, 10e3, 12.5e3, 25e3, 200e3, 500e3])


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(RANGES, BIN_WIDTHS, st.integers(1_000_000, 3_200_000))
def test_every_bin_of_every_range_comes_from_the_middle_of_one_hop(ranges_hz, bin_hz, top_rate_hz):
    plan = plan_hops(ranges_hz, bin_hz, top_rate_hz)
    grid = plan.grid
    assert 900_000 < plan.sample_rate_hz <= top_rate_hz
    assert {span.bin_hz for span in grid.spans} == {bin_hz}
    for start_hz, stop_hz in ranges_hz:
        assert any(span.start_hz <= start_hz and stop_hz <= span.stop_hz + 1 for span in grid.spans)

    heard_hz = np.full(grid.bins, np.nan)
    for number, hop in enumerate(plan.hops):
        offsets_hz = np.fft.fftshift(np.fft.fftfreq(plan.fft_size, 1 / plan.sample_rate_hz))[hop.fft_bins]
        assert abs(offsets_hz).max() <= 0.375 * plan.sample_rate_hz + 1
        assert (grid.hop_of_bin[hop.bins] == number).all()
        heard_hz[hop.bins] = hop.centre_hz + offsets_hz.reshape(hop.bins.stop - hop.bins.start, -1).mean(axis=1)
    np.testing.assert_allclose(heard_hz, grid.centre_hz, rtol=0, atol=1)


def test_a_wide_bin_holds_the_power_of_its_parts():
    plan = plan_hops([(100e6, 101e6)], 100e3)
    power_db = np.empty(10)
    plan.stitch(power_db, plan.hops[0], np.full(plan.fft_size, -50.0))
    np.testing.assert_allclose(power_db, -40.0)


def test_a_narrow_range_gets_finer_bins():
    assert plan_hops([(88e6, 108e6)]).grid.bins == 2000
    assert plan_hops([(868e6, 868.6e6)]).grid.bins == 300


@pytest.mark.parametrize(
    ("ranges_hz", "bin_hz", "cause"),
    [
        ([], None, "needs a range"),
        ([(1e8, 2e8)], 0, "bin width"),
        ([(1e8, 2e8)], 5e6, "bin width"),
        ([(0, 1e12)], 1e3, "bins"),
    ],
)
def test_impossible_plans_are_refused(ranges_hz, bin_hz, cause):
    with pytest.raises(BandwatchError, match=cause):
        plan_hops(ranges_hz, bin_hz)
