"""Small recordings with a known tone, written as each tool writes them."""

import io
import json
import struct
import tarfile
from datetime import UTC, datetime, timedelta

import numpy as np

from bandwatch import read

START = datetime(2026, 3, 14, 12, tzinfo=UTC)
NOISE_DB, TONE_DB = -60.0, -20.0


def levels(centres_hz, tone_hz, seed=0):
    """Noise, and the tone in the bin that is nearest to it, if one is within half a bin."""
    power_db = np.random.default_rng(seed).normal(NOISE_DB, 0.5, len(centres_hz))
    power_db[abs(centres_hz - tone_hz) <= (centres_hz[1] - centres_hz[0]) / 2] = TONE_DB
    return power_db


def row(time, head, values, form="{:.2f}"):
    return f"{time:%Y-%m-%d}, {time.time()}, {head}, " + ", ".join(map(form.format, values)) + "\n"


def rtl_power(tone_hz=101e6, sweeps=3, hops=3, fft=16, crop=0.0, low_hz=100_000_000, hop_hz=2_000_000, start=START):
    """osmocom's: it rounds the crop one way for the values and another for the range, and repeats the last value."""
    rate_hz = int(hop_hz / (1 - crop))
    step_hz, cut, half_hz = rate_hz / fft, int(fft * crop / 2), int(rate_hz * int(fft * (1 - crop)) / fft / 2)
    rows = []
    for sweep in range(sweeps):
        for hop in range(hops):
            centre_hz = low_hz + hop * hop_hz + hop_hz // 2
            values = levels(centre_hz + (np.arange(cut, fft - cut) - fft / 2) * step_hz, tone_hz, (sweep, hop))
            head = f"{centre_hz - half_hz}, {centre_hz + half_hz}, {step_hz:.2f}, 100"
            rows.append(row(start + timedelta(seconds=10 * sweep), head, [*values, values[-1]]))
    return "".join(rows)


def keenerd(tone_hz=101e6, sweeps=3, counts=(20, 21, 20), step_hz=97656):
    """No repeated value, a whole step, and hops that differ by a bin."""
    rows = []
    for sweep in range(sweeps):
        low_hz = 100_000_000
        for count in counts:
            values = levels(low_hz + np.arange(count) * step_hz, tone_hz, sweep)
            head = f"{low_hz}, {low_hz + count * step_hz}, {step_hz}, 100"
            rows.append(row(START + timedelta(seconds=10 * sweep), head, values))
            low_hz += count * step_hz
    return "".join(rows)


def one_value_a_hop(tone_hz=101e6, sweeps=3):
    lows_hz = 100_000_000 + 1_000_000 * np.arange(8)
    return "".join(
        row(START + timedelta(seconds=10 * sweep), f"{low_hz}, {low_hz + 1_000_000}, 1000000.00, 1", [level, level])
        for sweep in range(sweeps)
        for low_hz, level in zip(lows_hz, levels(lows_hz + 0.5e6, tone_hz, sweep), strict=True)
    )


def _hackrf_hops(tone_hz, sweeps, groups_mhz, bins):
    lows_hz = [(group + offset) * 1_000_000 for group in groups_mhz for offset in (0, 10, 5, 15)]
    for index, low_hz in enumerate(lows_hz * sweeps):
        yield low_hz, levels(low_hz + (np.arange(bins) + 0.5) * 5e6 / bins, tone_hz, index)


def hackrf_sweep(tone_hz=101e6, sweeps=3, groups_mhz=(100, 120), bins=11):
    """Rows out of order, and a stamp that changes every few rows."""
    return "".join(
        row(
            START + timedelta(microseconds=1 + 7000 * (index // 3)),
            f"{low_hz}, {low_hz + 5_000_000}, {5e6 / bins:.2f}, {4 * bins}",
            values,
        )
        for index, (low_hz, values) in enumerate(_hackrf_hops(tone_hz, sweeps, groups_mhz, bins))
    )


def hackrf_binary(tone_hz=101e6, sweeps=3):
    return b"".join(
        struct.pack("<IQQ", 16 + 4 * len(values), low_hz, low_hz + 5_000_000) + values.astype("<f4").tobytes()
        for low_hz, values in _hackrf_hops(tone_hz, sweeps, (100, 120), 11)
    )


def _stamped_hops(tone_hz, sweeps, is_linear, stride_hz=2e6, bins=16):
    for index in range(3 * sweeps):
        centres_hz = 100e6 + index % 3 * stride_hz + np.arange(bins) * 2e6 / bins
        values = levels(centres_hz, tone_hz, index)
        yield START + timedelta(seconds=3 * index), centres_hz, 10 ** (values / 10) if is_linear else values


def soapy_power(tone_hz=101e6, sweeps=3, is_linear=False, bins=16):
    return "".join(
        row(time, f"{hz[0]}, {hz[0] + 2e6}, {2e6 / bins}, 16384", values.tolist(), "{}")
        for time, hz, values in _stamped_hops(tone_hz, sweeps, is_linear, bins=bins)
    )


def soapy_binary(tone_hz=101e6, sweeps=3):
    return b"".join(
        struct.pack("<5sB2d", b"SDRFF", 2, time.timestamp(), time.timestamp() + 1)
        + struct.pack("<3d2Q2x", hz[0], hz[0] + 2e6, hz[1] - hz[0], 16384, 4 * len(values))
        + values.astype("<f4").tobytes()
        for time, hz, values in _stamped_hops(tone_hz, sweeps, False)
    )


def rtl_power_fftw(tone_hz=101e6, sweeps=3, is_linear=False, stride_hz=1.45e6):
    """Hops that overlap, by a stride that is no whole number of bins."""
    return "".join(
        f"# rtl-power-fftw output\n# Acquisition start: {time:%Y-%m-%d %H:%M:%S} UTC\n"
        f"# Acquisition end: {time + timedelta(seconds=2):%Y-%m-%d %H:%M:%S} UTC\n#\n"
        "# frequency [Hz] power spectral density [dB/Hz]\n"
        + "".join(f"{hz:.7g} {value:.6g}\n" for hz, value in zip(centres_hz, values, strict=True))
        + "\n" * (1 + (index % 3 == 2))
        for index, (time, centres_hz, values) in enumerate(_stamped_hops(tone_hz, sweeps, is_linear, stride_hz))
    )


def trace(tone_hz=101e6, heading="", unit_hz=1e6, line="{:.3f},{:.2f}\n", centres_hz=None):
    centres_hz = np.linspace(100e6, 106e6, 57) if centres_hz is None else centres_hz
    return heading + "".join(map(line.format, centres_hz / unit_hz, levels(centres_hz, tone_hz)))


def noise(samples, level=0.02, seed=0):
    return np.random.default_rng(seed).normal(0, level, 2 * samples).view(complex)


def tone(samples, cycles_per_sample, level):
    return level * np.exp(2j * np.pi * cycles_per_sample * np.arange(samples))


def encode(samples, dtype="u1"):
    """What a converter makes of samples whose full scale is 1."""
    dtype, values = np.dtype(dtype), samples.view(float)
    if dtype.kind == "f":
        return values.astype(dtype).tobytes()
    limits = np.iinfo(dtype)
    middle, half = (limits.max + limits.min) / 2 * (dtype.kind == "u"), (limits.max - limits.min) / 2
    return (middle + half * values).round().clip(limits.min, limits.max).astype(dtype).tobytes()


def sigmf_meta(datatype="cu8", rate_hz=1e6, captures=({"sample_start": 0, "frequency": 100e6},), **about):
    def core(fields):
        return {f"core:{name}": value for name, value in fields.items()}

    about = core({"datatype": datatype, "sample_rate": rate_hz, "version": "1.2.0", **about})
    return json.dumps({"global": about, "captures": list(map(core, captures)), "annotations": []}).encode()


def sigmf_archive(meta, data):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in {"a/a.sigmf-data": data, "a/a.sigmf-meta": meta}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def opened(content, **options):
    return read(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def sweeps_of(content, **options):
    return list(opened(content, **options))


def peak_hz(sweep):
    return sweep.grid.centre_hz[np.nanargmax(sweep.power_db)]


def assert_same(sweeps, expected):
    assert [sweep.time_s for sweep in sweeps] == [sweep.time_s for sweep in expected]
    for sweep, other in zip(sweeps, expected, strict=True):
        np.testing.assert_allclose(sweep.grid.low_hz, other.grid.low_hz, rtol=0, atol=1)
        np.testing.assert_allclose(sweep.power_db, other.power_db, atol=0.006)
