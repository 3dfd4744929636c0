import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import BandwatchError, Status, read
from bandwatch.formats.raw_iq import tuning_by_name
from tests.formats import recorders as r

TUNING = {"centre_hz": 100e6, "sample_rate_hz": 1e6}
SAMPLES = r.noise(50_000) + r.tone(50_000, 0.125, 0.1)
RAW_TYPES = {"cu8": "u1", "cs8": "i1", "cs16": "<i2", "cf32": "<f4"}
SIGMF_TYPES = {"cu8": "u1", "ci8": "i1", "ci16_be": ">i2", "cu16_le": "<u2", "ci32_le": "<i4", "cf64_be": ">f8"}


def assert_tone(recording, format):
    sweeps = list(recording)
    assert (recording.format, len(sweeps), recording.damage.count) == (format, 5, 0)
    for index, sweep in enumerate(sweeps):
        assert r.peak_hz(sweep) == pytest.approx(100.125e6, abs=1)
        assert sweep.power_db.max() == pytest.approx(-20, abs=0.2)
        assert (sweep.time_s, sweep.duration_s, sweep.dwell_s) == pytest.approx((index * 0.01, 0.01, 0.01))
        assert sweep.grid.spans[0].hop_bins == sweep.grid.bins == 1024


@pytest.mark.parametrize(("format", "dtype"), RAW_TYPES.items())
def test_raw_samples_are_known_by_name_option_or_content(tmp_path, format, dtype):
    raw = r.encode(SAMPLES, dtype)
    path = tmp_path / f"g001_100M_1000k.{format}.gz"
    path.write_bytes(gzip.compress(raw, 1))
    assert_tone(read(path), format)
    assert_tone(r.opened(raw, sample_format=format, **TUNING), format)
    assert_tone(r.opened(raw, **TUNING), format)


def test_an_array_of_samples_is_a_recording():
    assert_tone(read(SAMPLES, **TUNING), "cf32")
    with pytest.raises(BandwatchError, match="centre_hz"):
        read(SAMPLES)
    with pytest.raises(BandwatchError, match="complex"):
        read(SAMPLES.real, **TUNING)


def test_samples_that_begin_like_a_byte_order_mark_are_still_samples():
    assert_tone(r.opened(b"\xfe\xff" + r.encode(SAMPLES, "<i2")[2:], **TUNING), "cs16")


@pytest.mark.parametrize(
    ("name", "tuning"),
    [
        ("g001_433.92M_250k.cu8", (433.92e6, 250e3)),
        ("2.4Msps-868.3MHz.cs16", (868.3e6, 2.4e6)),
        ("key_315M_2M.cs8", (315e6, 2e6)),
        ("gqrx_20260314_120000_433920000_1800000_fc.raw", (433.92e6, 1.8e6)),
        ("433M_or_868M_250k.cu8", (None, 250e3)),
        ("capture_2026.cu8", (None, None)),
    ],
)
def test_tuning_by_name(name, tuning):
    assert tuning_by_name(name) == tuning


def test_missing_tuning_is_asked_for():
    with pytest.raises(BandwatchError, match="needs --sample-rate"):
        r.opened(r.encode(SAMPLES), centre_hz=1e8)


@pytest.mark.parametrize(("rate_hz", "options", "bins"), [(250e3, {}, 256), (1e6, {"bins": 64}, 64)])
def test_the_number_of_bins(rate_hz, options, bins):
    assert next(r.opened(r.encode(SAMPLES), centre_hz=1e8, sample_rate_hz=rate_hz, **options)).grid.bins == bins


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(start=st.integers(600, 33_000) | st.integers(9400, 10_100))
def test_a_short_packet_shows_wherever_it_falls(start):
    samples = r.noise(34_000)
    samples[start : start + 64] += r.tone(64, 0.25, 0.5)
    sweeps = r.sweeps_of(r.encode(samples), **TUNING)
    heights_db = [sweep.power_db[764:773].mean() - np.median(sweep.power_db) for sweep in sweeps]
    assert len(sweeps) == 4
    assert max(heights_db) > 15
    assert abs(sweeps[np.argmax(heights_db[:3] if start < 29_000 else heights_db)].time_s + 0.005 - start / 1e6) < 0.006


@pytest.mark.parametrize("start", range(9000, 10_200, 100))
def test_the_sweeps_that_hold_splatter_are_the_ones_flagged(start):
    samples = r.noise(30_000)
    samples[start : start + 100] += r.tone(100, 0.11, 3)
    for sweep in r.opened(r.encode(samples), **TUNING):
        noise_db = np.quantile(sweep.power_db, 0.1)
        if sweep.flags is not None and (sweep.flags == Status.OVERLOAD).all():
            assert r.peak_hz(sweep) == pytest.approx(100.11e6, abs=10e3)
        else:
            third_harmonic = sweep.grid.touching(99.665e6, 99.675e6)
            assert sweep.power_db[third_harmonic].mean() < noise_db + 4


@pytest.mark.parametrize(("datatype", "dtype"), SIGMF_TYPES.items())
def test_sigmf_opens_by_either_file_or_as_an_archive(tmp_path, datatype, dtype):
    meta, data = r.sigmf_meta(datatype), r.encode(SAMPLES, dtype)
    files = {"a.b.sigmf-meta": meta, "a.b.sigmf-data": data, "a.sigmf": r.sigmf_archive(meta, data)}
    files["a.sigmf.gz"] = gzip.compress(files["a.sigmf"], 1)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for name in files:
        assert_tone(read(tmp_path / name), "SigMF")
    assert_tone(r.opened(files["a.sigmf.gz"]), "SigMF")


def test_each_capture_has_its_own_frequency_and_time():
    captures = [
        {"sample_start": 0, "frequency": 100e6, "datetime": "2026-03-14T12:00:00.000000000Z"},
        {"sample_start": 5000},
        {"sample_start": 20_000, "frequency": 200e6},
        {"sample_start": 30_000, "frequency": 100e6, "datetime": "2026-03-14T12:01:00Z"},
    ]
    sweeps = r.sweeps_of(r.sigmf_archive(r.sigmf_meta(captures=captures), r.encode(SAMPLES)))
    assert [sweep.time_s - r.START.timestamp() for sweep in sweeps] == pytest.approx(
        [0, 0.01, 0.02, 60, 60.01], abs=1e-5
    )
    assert [round(r.peak_hz(sweep) / 1e3) for sweep in sweeps] == [100_125, 100_125, 200_125, 100_125, 100_125]
    assert sweeps[-1].grid is sweeps[0].grid


@pytest.mark.parametrize(
    ("meta", "cause"),
    [
        (r.sigmf_meta("rf32_le"), "complex samples"),
        (r.sigmf_meta(num_channels=2), "2 channels"),
        (r.sigmf_meta(captures=[]), "--frequency"),
        (r.sigmf_meta(rate_hz=-1), "core:sample_rate"),
        (r.sigmf_meta(dataset="../b"), "not in the same folder"),
        (r.sigmf_meta()[:-9], "bad SigMF metadata"),
        (b'{"global": ' + b"[" * 100_000, "bad SigMF metadata"),
    ],
    ids=range(7),
)
def test_bad_metadata_gets_its_cause(tmp_path, meta, cause):
    (tmp_path / "a.sigmf-meta").write_bytes(meta)
    (tmp_path / "a.sigmf-data").write_bytes(r.encode(SAMPLES))
    with pytest.raises(BandwatchError, match=cause):
        list(read(tmp_path / "a.sigmf-meta"))
