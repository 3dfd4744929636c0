import gc
import weakref
import zlib

import numpy as np
import pytest
from msgspec.structs import replace

from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Grid, Span, Status
from bandwatch.wire import as_reported, decode_up, encode, pack_decision, unpack_decision
from bandwatch.wire.decisions import _DECODER
from bandwatch.wire.framing import decode
from tests.wire.samples import busy_decision, decision_from, report_of


def test_a_decision_comes_back():
    sent = busy_decision()
    got = decode_up(encode(report_of(sent))).decision()
    assert (got.grid, got.time_s, got.method, got.model) == (sent.grid, sent.time_s, "auto", "auto-000123")
    assert (got.sweep.duration_s, got.sweep.dwell_s, got.sweep.gain_db, got.spread_db) == (1.0, 0.1, 28.0, 0.2)
    np.testing.assert_array_equal(got.status, sent.status)
    np.testing.assert_allclose(got.floor_db, sent.floor_db, atol=0.126)
    np.testing.assert_allclose(got.evidence, sent.evidence, atol=0.085, rtol=0.022)
    np.testing.assert_allclose(got.sweep.power_db, got.floor_db + got.spread_db * got.evidence, atol=1e-4)
    assert [band[:2] for band in got.bands] == [band[:2] for band in sent.bands]
    np.testing.assert_allclose([band[2:6] for band in got.bands], [band[2:6] for band in sent.bands], atol=0.016)


@pytest.mark.parametrize("bands", [0, 50])
@pytest.mark.parametrize("seed", range(3))
def test_2048_bins_take_under_3_kb(bands, seed):
    curve_bytes = 42
    assert len(encode(report_of(busy_decision(2048, bands, seed)))) + curve_bytes < 3000


@pytest.mark.parametrize("signal", [0.0, 0.03, -0.5, 3.0, 50.0])
def test_a_million_bins_of_evidence_stay_unbiased(signal):
    bins = 1_000_000
    evidence = np.random.default_rng(1).normal(signal, 1, bins)
    sent = decision_from(-70 + 0.1 * evidence, np.full(bins, -70), np.zeros(bins), spread_db=0.1)
    got = decode_up(encode(report_of(sent))).decision().evidence
    assert got.mean(dtype=float) == pytest.approx(evidence.mean(), abs=3e-4, rel=1e-3)
    assert signal > 10 or got.var(dtype=float) == pytest.approx(evidence.var(), rel=0.005)


@pytest.mark.parametrize("spread_db", [1e-4, 0.01, 5.6])
def test_extreme_levels_do_not_clip(spread_db):
    sent = decision_from([-100, 0, -160, -100], [-100] * 4, [0, 1, 0, 0], spread_db)
    np.testing.assert_allclose(as_reported(sent).evidence, sent.evidence, rtol=0.06)


def test_a_floor_with_large_steps_keeps_its_shape():
    floor_db = np.array([-150, 20, -150, -60, 20.0])
    np.testing.assert_allclose(as_reported(decision_from(floor_db, floor_db, [0] * 5)).floor_db, floor_db, atol=0.4)


def test_unknown_bins_and_holes_keep_their_reasons():
    grid = Grid((Span(100e6, 1e4, 4), Span(200e6, 1e4, 4)))
    status = [Status.MISSING, Status.SPUR, 0, 1, 1, Status.NO_FLOOR, Status.IGNORED, 0]
    floor_db = [np.nan, -60, -60, -60, -60, np.nan, np.nan, -60]
    sent = decision_from([np.nan, -50, -60, -55, -55, -58, -57, -60], floor_db, status, grid=grid)
    got = as_reported(sent)
    assert got.unknown == sent.unknown
    assert len(got.bands) == 2
    np.testing.assert_allclose(got.sweep.power_db, sent.sweep.power_db, atol=0.3)
    assert np.isnan(got.floor_db[5]) and np.isnan(got.evidence[5])


@pytest.mark.parametrize(("level_db", "status"), [(np.nan, Status.MISSING), (-42.0, Status.NO_FLOOR)])
def test_a_sweep_without_any_floor_passes(level_db, status):
    got = as_reported(decision_from([level_db] * 3, [np.nan] * 3, [status] * 3))
    np.testing.assert_array_equal(got.sweep.power_db, [level_db] * 3)
    assert not got.known.any()


def test_equal_grids_are_one_object_until_nobody_holds_it():
    first = as_reported(busy_decision(300, 2))
    for bins in range(100, 120):
        as_reported(busy_decision(bins, 0))
    assert as_reported(busy_decision(300, 2, seed=1)).grid is first.grid
    grid = weakref.ref(first.grid)
    del first
    gc.collect()
    assert grid() is None


def test_a_sweep_with_no_level_at_all_is_not_too_short():
    nothing = np.full(100_000, np.nan)
    assert not as_reported(decision_from(nothing, nothing, np.full(100_000, Status.MISSING))).known.any()


def deflated(data):
    return zlib.compress(data, wbits=-9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"status": deflated(bytes([99]) * 64)}, "status 99"),
        ({"status": deflated(bytes(10_000_000))}, "one value for each"),
        ({"evidence": deflated(bytes(range(63)))}, "not have one value for each"),
        ({"evidence": deflated(bytes(range(128, 192)))}, "no level"),
        ({"spans": ((1e6, 1.0, 1 << 23, 0),), "evidence": deflated(bytes(1 << 23))}, "too short"),
        ({"floor": b"\xff\xff"}, "damaged"),
        ({"bands": b""}, "do not match"),
        ({"bands": b"\0\0\xff\xff\0\0\0\0"}, "confidence"),
        ({"spread_db": 0.0}, "malformed"),
        ({"mean_floor_db": float("nan")}, "malformed"),
        ({"spans": ()}, "1 to"),
        ({"spans": ((1e6, float("nan"), 64, 0),)}, "ascend"),
        ({"spans": ((1e6, 1.0, 1 << 40, 0),)}, "malformed"),
    ],
)
def test_a_bad_decision_is_refused(change, cause):
    packed = decode(pack_decision(busy_decision(64, 1)), _DECODER)
    with pytest.raises(BandwatchError, match=cause):
        unpack_decision(encode(replace(packed, **change)), 0.0)
