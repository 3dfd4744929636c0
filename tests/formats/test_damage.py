"""Damaged files, files that a spreadsheet has saved, and input past the limits."""

import gzip
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import BandwatchError, read
from bandwatch.formats.fields import PADDING, FieldCache, parse_number, spellings
from tests.formats import recorders as r

CLEAN = r.rtl_power()
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def with_cell(text, line, cell, new):
    rows = [row.split(", ") for row in text.splitlines()]
    rows[line - 1][cell] = new
    return "".join(", ".join(row) + "\n" for row in rows)


def missing_bins(sweeps):
    return [np.flatnonzero(np.isnan(sweep.power_db)).tolist() for sweep in sweeps]


@pytest.mark.parametrize(
    "spelling", ["nan", "-nan", "-inf", "inf", "-1.#J", "1.#QNAN", "-1.#IND00", "-nan(ind)", "#NAME?", "=-inf", ""]
)
def test_no_number_is_a_missing_bin(spelling):
    recording = r.opened(with_cell(CLEAN, 5, 8, spelling))
    assert missing_bins(recording) == [[], [18], []]
    assert not recording.damage


def test_a_placeholder_far_under_any_noise_is_a_missing_bin():
    assert missing_bins(r.opened(with_cell(CLEAN, 5, 8, "-999"))) == [[], [18], []]
    assert missing_bins(r.opened(with_cell(r.trace(line="{:.3f}, {:.2f}\n"), 5, 1, "-999.00"))) == [[4]]


def test_a_row_of_no_samples_is_missing():
    assert missing_bins(r.opened(with_cell(CLEAN, 4, 5, "0"))) == [[], list(range(16)), []]


@pytest.mark.parametrize("line", [2, 4, 5, 6, 7, 9])
@pytest.mark.parametrize(("cell", "new"), [(0, "2026-13-45"), (2, "1x0"), (5, "many"), (9, "-6\0\xff"), (9, "1, 2")])
def test_a_garbled_row_is_located_and_leaves_its_hop_missing(line, cell, new):
    recording = r.opened(with_cell(CLEAN, line, cell, new))
    sweeps, expected = list(recording), r.sweeps_of(CLEAN)
    expected[(line - 1) // 3].power_db.reshape(3, 16)[(line - 1) % 3] = np.nan
    r.assert_same(sweeps, expected)
    assert len({id(sweep.grid) for sweep in sweeps}) == 1
    assert re.fullmatch(rf"skipped 1 damaged part: line {line} \([a-z ]+\)", str(recording.damage))


def assert_nothing_invented(sweeps, clean):
    """Every level that was read is one that the clean file has at that frequency."""
    clean_db = np.array([sweep.power_db for sweep in clean])
    for sweep in sweeps:
        is_known = ~np.isnan(sweep.power_db)
        bins = clean[0].grid.high_hz.searchsorted(sweep.grid.centre_hz[is_known])
        assert np.isclose(clean_db[:, bins], sweep.power_db[is_known]).any(axis=0).all()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        r.rtl_power(crop=0.3, fft=64),
        r.hackrf_sweep(),
        r.keenerd(),
        r.one_value_a_hop(),
        r.soapy_power(),
        r.rtl_power_fftw(stride_hz=2e6),
    ],
    ids=["osmocom", "cropped", "hackrf", "keenerd", "one value", "soapy", "fftw"],
)
class TestAnyLoss:
    def test_a_file_cut_anywhere_in_its_last_row(self, text):
        clean = r.sweeps_of(text)
        text = text.rstrip()
        for size in range(text.rindex("\n"), len(text), 1 + len(text.rpartition("\n")[2]) // 150):
            sweeps = r.sweeps_of(text[:size])
            assert len(sweeps) == 3
            assert sweeps[-1].grid is sweeps[0].grid
            np.testing.assert_allclose(
                sweeps[-1].power_db, np.where(np.isnan(sweeps[-1].power_db), np.nan, clean[-1].power_db), atol=0.1
            )

    @quick
    @given(shares=st.lists(st.floats(0.35, 0.999), min_size=1, max_size=3))
    def test_lost_lines(self, text, shares):
        lines = text.splitlines(keepends=True)
        lost = {int(share * len(lines)) for share in shares}
        sweeps = r.sweeps_of("".join(line for index, line in enumerate(lines) if index not in lost))
        assert all(sweep.grid is sweeps[0].grid for sweep in sweeps)
        assert_nothing_invented(sweeps, r.sweeps_of(text))


def test_a_cut_off_gzip_gives_what_it_holds():
    packed = gzip.compress(r.rtl_power(sweeps=200).encode())
    recording = r.opened(packed[: len(packed) // 2])
    assert 90 < len(list(recording)) < 110
    assert "cut off" in str(recording.damage)


def semicolons(text):
    return re.sub(", ?", ";", text).replace(".", ",")


def quoted(text):
    return "".join(",".join(f'"{cell}"' for cell in line.split(";")) + "\n" for line in semicolons(text).splitlines())


RESAVED = {
    "semicolons and decimal commas": semicolons,
    "quoted decimal commas": quoted,
    "tabs": lambda text: re.sub(", ?", "\t", text),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "a title in Latin-1": lambda text: ("Messung f\xfcr Halle 3, 2026\n\n" + text).encode("latin-1"),
    "blank and padded rows": lambda text: text.replace("\n", ",,\n,,,,\n\n"),
    "no trailing zeros": lambda text: re.sub(r"(?<!:\d\d)(\.\d*?)0+\b", lambda match: match[1].rstrip("."), text),
    "no final newline": str.rstrip,
    "grouped digits": lambda text: re.sub(r"\b(1\d\d)(\d{3})(\d{3})\b", r"\1.\2.\3", semicolons(text)),
    "day first": lambda text: text.replace("2026-03-14", "14/03/2026"),
    "month first": lambda text: text.replace("2026-03-14", "3/14/26"),
    "dotted": lambda text: semicolons(text).replace("2026-03-14", "14.03.2026"),
    "named month": lambda text: text.replace("2026-03-14", "14-Mar-26"),
    "year first": lambda text: text.replace("2026-03-14", "2026/3/14"),
    "serial day": lambda text: text.replace("2026-03-14", "46095"),
    "twelve hours": lambda text: re.sub(r"(12:\d\d:[\d.]+)", r"\1 PM", text),
    "one stamp cell": lambda text: text.replace("2026-03-14, ", "2026-03-14T"),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("text", [r.rtl_power(crop=0.2), r.hackrf_sweep(), r.trace()], ids=["rtl", "hackrf", "trace"])
def test_a_resaved_file_gives_the_same(text, resave):
    recording = r.opened(resave(text))
    r.assert_same(list(recording), r.sweeps_of(text))
    assert not recording.damage


@pytest.mark.parametrize(
    "name", ["semicolons and decimal commas", "BOM and CRLF", "blank and padded rows", "day first"]
)
def test_resaved_rtl_power_fftw_gives_the_same(name):
    text = r.rtl_power_fftw()
    r.assert_same(r.sweeps_of(RESAVED[name](text.replace(" ", ","))), r.sweeps_of(text))


def test_an_ambiguous_date_is_asked_about():
    text = CLEAN.replace("2026-03-14", "03/04/2026")
    with pytest.raises(BandwatchError, match="--date-order"):
        r.sweeps_of(text)
    april, march = (r.sweeps_of(text, date_order=order)[0].time_s for order in ("dmy", "mdy"))
    assert (april - r.START.timestamp(), march - r.START.timestamp()) == (20 * 86400, -10 * 86400)


@pytest.mark.parametrize(("zone", "hours"), [("UTC", 0), ("Europe/Berlin", 1), ("-05:00", -5)])
def test_the_zone_applies_to_stamps_that_name_none(zone, hours):
    assert r.sweeps_of(CLEAN, timezone=zone)[0].time_s == r.START.timestamp() - 3600 * hours
    assert r.sweeps_of(r.rtl_power_fftw(), timezone=zone)[0].time_s == r.START.timestamp()


def test_the_hour_that_repeats_in_autumn_runs_forward():
    text = CLEAN.replace("2026-03-14", "2026-10-25").replace("12:00:00", "02:59:50").replace("12:00:", "02:00:")
    assert np.diff([sweep.time_s for sweep in r.opened(text, timezone="Europe/Berlin")]).tolist() == [20, 10]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "empty"),
        ("Dear diary,\nit rained.\n", {}, "text, but"),
        (b"PK\x03\x04" + bytes(100), {}, "workbook"),
        (b"\x1f\x8b\x08" + b"\xff" * 20, {}, "corrupt"),
        (np.random.default_rng(0).bytes(5000), {}, "--sample-format"),
        (CLEAN.replace("2026-03-14", "2026-33-14"), {}, r"line 1 \(no date and time"),
        (CLEAN, {"timezone": "Mars/Olympus"}, "not a time zone"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_read_gets_one_line(content, options, cause):
    with pytest.raises(BandwatchError, match=rf"^stream: [^\n]*{cause}[^\n]*$"):
        r.sweeps_of(content, **options)


class Endless(io.RawIOBase):
    """A clean start, and then the pieces of `make(count)` for ever."""

    def __init__(self, start, make):
        self.pieces = (make(count) if count else start.encode() for count in range(10**9))
        self.served = 0

    def read(self, size):
        piece = next(self.pieces)
        self.served += len(piece)
        return piece


def ever_higher(count):
    lows = range(count * 10**7, (count + 1) * 10**7, 1000)
    return "".join(f"2026-03-14, 13:00:00, {low}, {low + 1000}, 1000.00, 1, -5, -5\n" for low in lows).encode()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: b"1" * 500_000, "line is longer"),
        (lambda _: b"junk\n" * 1000, "in a row"),
        (ever_higher, "65,536 hops"),
    ],
    ids=["line", "junk", "hops"],
)
def test_endless_input_is_refused_at_its_limit(make, cause):
    stream = Endless(CLEAN, make)
    with pytest.raises(BandwatchError, match=cause):
        list(read(stream))
    assert stream.served < 70e6


@quick
@given(st.lists(st.text("0123456789.-e nai", max_size=20) | st.floats(-200, 200).map("{:.2f}".format), min_size=1))
def test_the_cache_gives_what_the_parser_gives(fields):
    cache = FieldCache(parse_number, float, slot_bits=2)  # so small that most spellings collide
    stops = np.cumsum([len(field) for field in fields])
    texts = spellings("".join(fields).encode() + PADDING, np.append(0, stops[:-1]), stops)
    for _ in range(2):
        np.testing.assert_array_equal(cache(texts), [parse_number(field.encode()) for field in fields])
