import io
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from bandwatch import read
from tests.formats import recorders as r

SAMPLES = r.encode(r.noise(30_000))
IQ = {"centre_hz": 1e8, "sample_rate_hz": 1e6, "sample_format": "cu8"}


@pytest.mark.parametrize(
    ("record", "options", "first"),
    [
        (r.rtl_power, {}, 1),
        (r.rtl_power_fftw, {}, 1),
        (r.soapy_power, {}, 2),  # nothing shows where its first sweep ends
        (r.hackrf_binary, {}, 2),
        (lambda sweeps: SAMPLES[: 20_000 * sweeps], IQ, 1),
    ],
    ids=["rtl_power", "rtl_power_fftw", "soapy_power", "hackrf binary", "IQ"],
)
def test_a_sweep_is_given_before_the_next_arrives(record, options, first):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", 0) as pipe:
        opening = pool.submit(read, stream, **options)
        sent, received = 0, []
        for count in range(first, 4):
            content = record(sweeps=count)
            sent += pipe.write((content if isinstance(content, bytes) else content.encode())[sent:])
            while len(received) < count:
                received.append(pool.submit(lambda: next(opening.result())).result(timeout=30))
    r.assert_same(received, r.sweeps_of(content, **options))


def test_a_sweep_with_all_the_known_hops_does_not_wait_for_silence(monkeypatch):
    monkeypatch.setattr("bandwatch.formats.source.PAUSE_S", 3600)
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", 0) as pipe:
        pipe.write(r.rtl_power(sweeps=2).encode())
        received = pool.submit(lambda: list(islice(read(stream), 2))).result(timeout=30)
    r.assert_same(received, r.sweeps_of(r.rtl_power(sweeps=2)))


class Trickle(io.RawIOBase):
    def __init__(self, content, size):
        self.content, self.size = io.BytesIO(content), size

    def read(self, size):
        return self.content.read(min(size, self.size))


@pytest.mark.parametrize("size", [7, 151])
@pytest.mark.parametrize("record", [r.rtl_power, r.hackrf_sweep, r.rtl_power_fftw, r.trace])
def test_the_size_of_the_pieces_changes_nothing(record, size):
    recording = read(Trickle(record().replace("\n", "\r\n").encode(), size))
    r.assert_same(list(recording), r.sweeps_of(record()))
    assert not recording.damage
