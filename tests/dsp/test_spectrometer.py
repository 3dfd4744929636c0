import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import get_window, welch

from bandwatch import BandwatchError, Status
from bandwatch.dsp.samples import is_clipped
from bandwatch.dsp.spectrometer import Spectrometer
from tests.formats.recorders import encode, noise, tone

SAMPLES = 100_000
either_framing = pytest.mark.parametrize("is_folded", [False, True])


def measure(samples, is_folded=False, bins=1024):
    return Spectrometer(bins, "cf32", is_folded=is_folded).measure(samples.astype(np.complex64))


@pytest.mark.parametrize("bins", [16, 240, 1024, 65536])
def test_it_agrees_with_scipy(bins):
    raw = encode(noise(SAMPLES, 0.1) + tone(SAMPLES, -0.3137, 0.2))
    samples = (np.frombuffer(raw, np.uint8) / 127.5 - 1).view(complex)
    _, power = welch(samples, nperseg=bins, detrend=False, return_onesided=False, scaling="spectrum")
    errors_db = Spectrometer(bins).measure(raw).power_db - 10 * np.log10(np.fft.fftshift(power))
    assert abs(np.delete(errors_db, bins // 2 + np.arange(-1, 2))).max() < 0.02


@pytest.mark.parametrize(("sample_format", "dtype", "zero"), [("cu8", "u1", 127.5), ("ci16_be", ">i2", 0)])
def test_folding_agrees_with_scipy_on_every_other_bin_of_a_flat_topped_window(sample_format, dtype, zero):
    raw = encode(noise(SAMPLES, 0.1) + tone(SAMPLES, -0.3137, 0.2), dtype)
    samples = ((np.frombuffer(raw, dtype) - zero) / (zero or 32768)).view(complex)
    window = get_window(("tukey", 2 / 3), 384)
    _, power = welch(samples, 1, window, 384, 128, 512, detrend=False, return_onesided=False, scaling="spectrum")
    power_db = Spectrometer(256, sample_format, is_folded=True).measure(raw).power_db
    errors_db = power_db - 10 * np.log10(np.fft.fftshift(power[::2]))
    assert abs(np.delete(errors_db, [127, 128, 129])).max() < 0.02


@either_framing
def test_a_stream_in_pieces_gives_the_same_spectrum(is_folded):
    raw, meter = encode(noise(SAMPLES)), Spectrometer(256, is_folded=is_folded)
    whole = meter.measure(raw)
    meter.restart()
    for start in range(0, len(raw), 998):
        meter.add(raw[start : start + 998])
    np.testing.assert_allclose(meter.take().power_db, whole.power_db, atol=1e-3)


@pytest.mark.parametrize(("is_folded", "between_db"), [(False, -1.42), (True, -4.43)])
def test_a_tone_reads_its_level_and_does_not_paint_the_span(is_folded, between_db):
    assert measure(tone(SAMPLES, 100 / 1024, 1), is_folded).power_db[612] == pytest.approx(0, abs=0.01)
    power_db = measure(tone(SAMPLES, 100.5 / 1024, 1), is_folded).power_db
    assert power_db[612:614] == pytest.approx(between_db, abs=0.05)
    assert np.nanmax(np.delete(power_db, range(600, 626))) < -75


@either_framing
def test_no_sample_is_heard_more_than_3_db_under_the_best(is_folded):
    impulses = np.eye(1, 6000, 3000, complex)[0]
    levels_db = [measure(np.roll(impulses, shift), is_folded, 256).power_db[10] for shift in range(0, 256, 4)]
    assert np.ptp(levels_db) < 3.02


@either_framing
@pytest.mark.parametrize("offset", [0.0005, 0.3j])
def test_an_offset_is_no_signal_and_a_carrier_in_its_place_is_not_free(is_folded, offset):
    power_db, flags, _ = Spectrometer(1024, is_folded=is_folded).measure(encode(noise(SAMPLES) + offset))
    assert power_db[511:514] == pytest.approx(np.median(power_db), abs=1.5)
    assert {bin: flags[bin] for bin in np.flatnonzero(flags)} == dict.fromkeys([511, 512, 513], Status.SPUR)


def test_the_centre_is_not_flagged_without_an_offset_or_inside_a_signal():
    assert measure(noise(SAMPLES)).flags is None
    signal = np.convolve(noise(SAMPLES, 0.5, seed=1), np.ones(40) / 40, "same")
    assert measure(noise(SAMPLES) + signal + 0.01).flags is None


@pytest.mark.parametrize(
    ("sample_format", "raw"), [("cu8", b"\x80" * 8192), ("cs16", bytes(8192)), ("cf32", b"\xff" * 16384)], ids=range(3)
)
def test_stuck_samples_and_no_numbers_are_missing(sample_format, raw):
    assert np.isnan(Spectrometer(256, sample_format).measure(raw).power_db).all()


@pytest.mark.parametrize(("sample_format", "dtype"), [("cu8", "u1"), ("cs8", "i1"), ("cs16", "<i2")])
def test_clipping_is_told_from_loud_noise(sample_format, dtype):
    packet = noise(SAMPLES)
    packet[500:540] += tone(40, 0.11, 2)
    assert is_clipped(encode(packet, dtype), sample_format)
    assert is_clipped(encode(noise(SAMPLES, 0.45), dtype), sample_format)
    assert not is_clipped(encode(noise(SAMPLES, 0.28), dtype), sample_format)
    assert not is_clipped(encode(noise(SAMPLES, 0.005) + tone(SAMPLES, 0.11, 0.95), dtype), sample_format)


def test_converters_clip_at_their_own_full_scale():
    values = tone(SAMPLES, 0.11, 1.5).view(float)
    assert is_clipped((values.clip(-1, 1) * 2047).astype("<i2"), "cs16")
    assert is_clipped(values.clip(-1, 1).astype("<f4"), "cf32")
    assert not is_clipped(values.astype("<f4"), "cf32")


def test_too_few_samples_are_refused():
    with pytest.raises(BandwatchError, match="at least 1024 samples"):
        measure(noise(1000))


def test_heavy_libraries_stay_unloaded_and_loadable():
    script = "import sys, bandwatch.dsp.spectrometer; "
    script += "assert not {'scipy', 'numba'} & sys.modules.keys(); import scipy.fftpack"
    subprocess.run([sys.executable, "-c", script], check=True)
