"""Every reader of recordings, through `read`."""

import gzip
import zlib

import numpy as np

from benchmarks.fuzz import mutations
from tests.formats import recorders

SAMPLES = recorders.noise(1500) + recorders.tone(1500, 0.1, 0.3)
SIGMF_DATA = recorders.encode(SAMPLES)
CAPTURES = [
    {"sample_start": 0, "frequency": 100e6, "datetime": "2026-03-14T12:00:00Z"},
    {"sample_start": 700, "frequency": 101e6, "header_bytes": 4},
]
SETTINGS = "Type;FSV;\nCenter Freq;103;MHz\nx-Unit;Hz;\nValues;57;\n"


def seeds():
    texts = [
        recorders.rtl_power(),
        recorders.rtl_power(crop=0.2),
        recorders.rtl_power().replace(",", ";").replace(".", ",").replace("2026-03-14", "14/03/2026"),
        recorders.keenerd(),
        recorders.one_value_a_hop(),
        recorders.hackrf_sweep(sweeps=2),
        recorders.soapy_power(sweeps=2, is_linear=True),
        recorders.rtl_power_fftw(sweeps=2),
        recorders.trace(),
        recorders.trace(heading=SETTINGS, unit_hz=1, line="{:.1f};{:.3f};\n"),
    ]
    return [
        *(text.encode() for text in texts),
        texts[0].encode("utf-16"),
        gzip.compress(texts[0].encode(), mtime=0),
        recorders.hackrf_binary(),
        recorders.soapy_binary(),
        recorders.sigmf_meta(rate_hz=50e3, captures=CAPTURES),
        recorders.sigmf_archive(recorders.sigmf_meta(rate_hz=50e3), SIGMF_DATA).rstrip(b"\0"),
        *(recorders.encode(SAMPLES, dtype) for dtype in ("u1", "<i2", "<f4")),
    ]


def mutate(rng, seeds):
    """Damaged metadata goes into a sound archive, so that it reaches the samples."""
    data = mutations.mutate(rng, seeds)
    return recorders.sigmf_archive(data, SIGMF_DATA) if data.startswith(b'{"') else data


def run(data):
    options = {"centre_hz": 100e6, "sample_rate_hz": 50e3, "unit": "kHz"} if zlib.crc32(data) % 2 else {}
    for sweep in recorders.opened(data, **options):
        assert sweep.power_db.shape == (sweep.grid.bins,)
        assert not np.isinf(sweep.power_db).any()
        assert -1e6 < sweep.time_s < 1e11  # it can be printed as a date
