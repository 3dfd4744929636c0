"""Clean files of each sweeping tool."""

import gzip
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import Grid, Status, Sweep, read
from bandwatch.formats.writer import format_rtl_power
from tests.formats import recorders as r

TOOLS = {
    "osmocom": (r.rtl_power, {}, "rtl_power"),
    "osmocom cropped by one bin": (r.rtl_power, {"crop": 0.2, "fft": 512}, "rtl_power"),
    "osmocom cropped by two bins": (r.rtl_power, {"crop": 0.3, "fft": 512}, "rtl_power"),
    "osmocom cropped evenly": (r.rtl_power, {"crop": 0.25, "fft": 512}, "rtl_power"),
    "keenerd": (r.keenerd, {"counts": (20, 21, 20)}, "rtl_power"),
    "one value a hop": (r.one_value_a_hop, {}, "rtl_power"),
    "hackrf": (r.hackrf_sweep, {}, "hackrf_sweep"),
    "hackrf binary": (r.hackrf_binary, {}, "hackrf_sweep"),
    "soapy": (r.soapy_power, {}, "soapy_power"),
    "soapy linear": (r.soapy_power, {"is_linear": True}, "soapy_power"),
    "soapy odd": (r.soapy_power, {"bins": 15}, "soapy_power"),
    "soapy binary": (r.soapy_binary, {}, "soapy_power"),
    "fftw": (r.rtl_power_fftw, {}, "rtl_power_fftw"),
    "fftw linear": (r.rtl_power_fftw, {"is_linear": True}, "rtl_power_fftw"),
}
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(("record", "options", "tool"), TOOLS.values(), ids=TOOLS)
@quick
@given(tone_hz=st.floats(100.1e6, 104.7e6))
def test_a_tone_lands_on_its_frequency(record, options, tool, tone_hz):
    recording = r.opened(record(tone_hz, **options))
    sweeps = list(recording)
    assert (recording.format, len(sweeps), recording.damage.count) == (tool, 3, 0)
    for sweep in sweeps:
        assert sweep.grid is sweeps[0].grid
        assert not len(sweep.grid.after_holes)
        assert np.max(sweep.power_db) == pytest.approx(r.TONE_DB, abs=0.01)
        # Half a bin, and a quarter more where the stride is no whole number of bins.
        is_stretched = "fftw" in tool or options.get("crop") in (0.2, 0.3)
        assert abs(r.peak_hz(sweep) - tone_hz) <= sweep.grid.spans[0].bin_hz * (0.76 if is_stretched else 0.501)


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        (r.rtl_power(), [(48, 16)]),
        (r.rtl_power(crop=0.2, fft=512), [(1230, 410)]),
        (r.rtl_power(fft=1 << 16, hops=2, sweeps=1), [(1 << 17, 1 << 16)]),
        (r.one_value_a_hop(), [(8, 0)]),
        (r.hackrf_sweep(), [(88, 44)]),
        (r.hackrf_sweep(groups_mhz=(100, 140, 160)), [(44, 44), (88, 44)]),
        (r.hackrf_sweep(groups_mhz=(2400, 400)), [(44, 44), (44, 44)]),
        (r.rtl_power_fftw(), [(2, 0), (36, 12), (2, 0)]),
    ],
    ids=lambda value: str(value) if isinstance(value, list) else "",
)
def test_adjacent_hops_form_one_span_with_their_period(text, spans):
    for sweep in r.sweeps_of(text):
        assert [(span.bins, span.hop_bins) for span in sweep.grid.spans] == spans
        assert not np.isnan(sweep.power_db).any()


def test_times_are_filled_in_where_the_format_tells():
    start_s = r.START.timestamp()
    for text, time_s, duration_s, dwell_s in [
        (r.rtl_power(), start_s + 10, None, 100 * 16 / 2e6),
        (r.hackrf_sweep(), start_s + 0.014001, 0.021, 44 / 20e6),
        (r.soapy_power(), start_s + 9, 6, 16384 / 2e6),
        (r.rtl_power_fftw(), start_s + 9, 8, 2),
    ]:
        sweep = r.sweeps_of(text)[1]
        assert sweep.time_s == pytest.approx(time_s, abs=1e-6)
        assert sweep.duration_s == (duration_s and pytest.approx(duration_s, rel=1e-3))
        assert sweep.dwell_s == pytest.approx(dwell_s, rel=1e-3)


@pytest.mark.parametrize(
    "second",
    [
        r.rtl_power(low_hz=430_000_000, start=r.START + timedelta(hours=1)),
        r.rtl_power(fft=32, start=r.START + timedelta(hours=1)),
        r.rtl_power(hops=5, start=r.START + timedelta(hours=1)),
        r.rtl_power(low_hz=106_000_000, start=r.START - timedelta(hours=1)),
        r.hackrf_sweep(),
        r.soapy_power(bins=20),
    ],
    ids=["range", "bin width", "wider", "adjacent and earlier", "hackrf", "soapy"],
)
def test_joined_files_read_as_they_do_apart(second):
    first = r.rtl_power()
    sweeps = r.sweeps_of(first + second + first)
    assert [sweep.time_s for sweep in sweeps[:6]] == [s.time_s for s in r.sweeps_of(first) + r.sweeps_of(second)]
    r.assert_same(sweeps[3:6], r.sweeps_of(second))
    assert sweeps[-1].grid is sweeps[0].grid


def test_a_narrowed_range_is_unknown_at_first_and_then_followed():
    sweeps = r.sweeps_of(r.rtl_power() + r.rtl_power(hops=2, sweeps=5, start=r.START + timedelta(hours=1)))
    assert [(sweep.grid.bins, np.isnan(sweep.power_db).sum()) for sweep in sweeps[3:]] == [(48, 16)] * 2 + [(32, 0)] * 3


@pytest.mark.parametrize("record", [r.rtl_power, r.hackrf_sweep, r.soapy_power])
def test_a_file_that_begins_in_mid_sweep_falls_into_step(record):
    text = record()
    sweeps = r.sweeps_of(text.split("\n", 2)[2])
    r.assert_same(sweeps[1:], r.sweeps_of(text)[1:])


def test_a_long_gzipped_file_is_read_across_blocks_and_shows_progress(tmp_path):
    text = r.rtl_power(fft=256, sweeps=300)
    (tmp_path / "scan").write_bytes(gzip.compress(text.encode(), 1))
    recording = read(tmp_path / "scan")
    expected_db = np.loadtxt(text.splitlines(), delimiter=",", usecols=range(6, 6 + 256)).reshape(300, -1)
    np.testing.assert_allclose([sweep.power_db for sweep in recording], expected_db, atol=1e-5)
    assert recording.progress == 1


@quick
@given(
    spans=st.lists(st.tuples(st.floats(0.5, 1e6), st.integers(1, 90), st.integers(0, 30)), min_size=1, max_size=3),
    time_s=st.floats(0, 2e9),
)
def test_what_is_written_is_read_back(spans, time_s):
    grid = Grid(tuple(Grid.regular(1e9 * (index + 1), *span).spans[0] for index, span in enumerate(spans)))
    power_db = np.random.default_rng(0).uniform(-120, 20, grid.bins)
    flags = np.where(np.arange(grid.bins) % 7 == 3, Status.OVERLOAD, 0).astype(np.uint8)
    written = "".join(format_rtl_power(Sweep(time_s + step, grid, power_db, flags)) for step in range(2))
    first, second = r.sweeps_of(written)
    assert (first.time_s, second.time_s) == pytest.approx((time_s, time_s + 1), rel=0, abs=2e-6)
    np.testing.assert_allclose(second.power_db, np.where(flags, np.nan, power_db), atol=0.006)
    assert (abs(second.grid.centre_hz - grid.centre_hz) < 0.15 * (grid.high_hz - grid.low_hz)).all()
