"""The CSV of rtl_power, hackrf_sweep and soapy_power, also after a spreadsheet has saved it."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandwatch.formats.assembly import MAX_HOPS, assemble
from bandwatch.formats.fields import GARBLED, PADDING, FieldCache, parse_level, parse_number, spellings, to_decibels
from bandwatch.formats.hop_rows import HACKRF_ROW_HZ, Row, interpret
from bandwatch.formats.hops import HOP, ROUNDING_HZ, Hops
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.source import Pause, Source
from bandwatch.formats.stamps import StampReader
from bandwatch.formats.table import DELIMITERS, decimal_mark, ends_mid_number, is_remark, plain_number, split_cells
from bandwatch.spectrum import Floats, Ints, Sweep, looks_linear

HEAD_CELLS = 4  # after the stamp: low, high, step, samples
GARBLED_BINS = -1
SNIFFED_LINES, SNIFFED_CHARACTERS = 100, 250
_STAMP = re.compile(r".*\d:\d\d.*|\d{9,10}(\.\d+)?|\d{5}(\.\d+| 0(\.\d+)?)")


class Dialect(NamedTuple):
    tool: str
    delimiter: str
    blank_cells: int  # before the stamp
    stamp_cells: int
    decimal_mark: str | None


def sniff(head: bytes) -> Dialect | None:
    """The dialect of the first row of hops in the text, if there is one."""
    lines = [line[:SNIFFED_CHARACTERS].decode(errors="replace") for line in head.splitlines()[:SNIFFED_LINES]]
    for text in lines:
        for delimiter in (*DELIMITERS, " ") if len(text) > 20 else ():
            cells = split_cells(text, delimiter)
            blank_cells = next((index for index, cell in enumerate(cells) if cell), 0)
            for stamp_cells in (2, 1):
                row = cells[blank_cells:]
                mark = decimal_mark(row[stamp_cells:])
                if tool := _tool(row[:stamp_cells], row[stamp_cells:], mark):
                    return Dialect(tool, delimiter, blank_cells, stamp_cells, mark)
    return None


def _tool(stamp: list[str], cells: list[str], mark: str | None) -> str | None:
    if len(cells) <= HEAD_CELLS or not _STAMP.fullmatch(" ".join(map(plain_number, stamp))):
        return None
    low_hz, high_hz, step_hz, samples = (parse_number(plain_number(cell, mark).encode()) for cell in cells[:HEAD_CELLS])
    if not (low_hz < high_hz < GARBLED and 0 < step_hz <= 1.01 * (high_hz - low_hz) and 0 <= samples < GARBLED):
        return None
    if _is_soapy(cells[0].encode()):
        return "soapy_power"
    return "hackrf_sweep" if high_hz - low_hz == HACKRF_ROW_HZ else "rtl_power"


def _is_soapy(low: bytes) -> bool:
    """Only soapy_power prints frequencies as floats, and never with a needless zero but in `.0`."""
    return re.fullmatch(rb"\s*\d+\.(?!\d{4}$)(0|\d*[1-9])", low) is not None


def read_hop_csv(source: Source, dialect: Dialect, options: ReadOptions) -> Iterator[Sweep]:
    parser = _Parser(source, dialect, options)
    return assemble(block if isinstance(block, Pause) else parser.parse(block) for block in source.line_blocks())


@lru_cache(MAX_HOPS)
def _parse_range(key: bytes) -> tuple[Any, ...]:
    """The HOP for the text `low,high,step` followed by a count of values. Its dwell is that of one sample."""
    text, _, count = key.partition(b"\0")
    cells = text.split(b",")
    numbers = [number for number in map(parse_number, cells) if math.isfinite(number)]
    if len(numbers) != 3:
        return 0, 0, GARBLED_BINS, 0, 0, 0, 0, False, False
    low_hz, high_hz, step_hz = numbers
    row = interpret(low_hz, high_hz, step_hz, int.from_bytes(count) // 2, _is_soapy(cells[0])) or Row(0, 0, 0, 0)
    return row.start_hz, row.bin_hz, row.bins, 0, 0, 0, row.sample_s, row.shares_stamp, row.is_interleaved


def _has_other_marks(text: bytes) -> bool:
    """Whether a comma or a point may be no decimal mark, or digits may be grouped."""
    return b", " in text or re.search(rb"[., ]\d\d\d(?<=\d....)(?!\d)", text) is not None


def _span_hz(cells: list[bytes]) -> float:
    return parse_number(cells[1]) - parse_number(cells[0])


class _Cells(NamedTuple):
    """Where the cells of some lines are."""

    text: bytes  # padded
    stops: Ints  # the comma or newline before each cell
    firsts: Ints  # the first cell of each line, and one more for the end

    @classmethod
    def of(cls, text: bytes) -> "_Cells":
        padded = b"".join([b"\n", text, PADDING])
        characters = np.frombuffer(padded, np.uint8)
        stops = np.flatnonzero((characters == ord(",")) | (characters == ord("\n")))
        return cls(padded, stops, np.flatnonzero(characters.take(stops) == ord("\n")))

    def spelled(self, first: Ints, cells: int = 1, spare_bytes: int = 0) -> NDArray[np.bytes_]:
        """The text of so many cells from each of `first` on."""
        return spellings(self.text, self.stops.take(first) + 1, self.stops[cells:].take(first), spare_bytes)

    def last_line(self) -> bytes:
        return self.text[self.stops[self.firsts[-2]] + 1 : self.stops[-1]]

    def have_blank_ends(self) -> bool:
        ends = np.frombuffer(self.text, np.uint8).take(self.stops.take(self.firsts[1:]) - 1)
        return bool(((ends == ord(",")) | (ends == ord(" "))).any())


class _Parser:
    """Turns blocks of lines into hops, with operations on whole arrays."""

    def __init__(self, source: Source, dialect: Dialect, options: ReadOptions) -> None:
        self._damage = source.damage
        self._dialect = dialect
        self._stamps = StampReader(options)
        self._numbers = FieldCache(parse_level, np.float32, slot_bits=18)
        self._ranges = FieldCache(_parse_range, HOP, slot_bits=17)
        self._lines_before = 0
        self._has_begun = False
        self._line_above = b""
        self._is_linear: bool | None = None

    def parse(self, block: bytes) -> Hops:
        is_unfinished = not block.endswith(b"\n")
        cells = self._plain_cells(block + b"\n" if is_unfinished else block)
        lead = self._dialect.stamp_cells + HEAD_CELLS
        counts = np.diff(cells.firsts) - lead  # of values
        lines = np.flatnonzero(counts > 0)
        counts, first_values = counts.take(lines), cells.firsts.take(lines) + lead
        offsets = counts.cumsum() - counts
        levels = self._numbers(cells.spelled(np.arange(counts.sum()) + np.repeat(first_values - offsets, counts)))
        samples = self._numbers(cells.spelled(first_values - 1))
        times_s = self._times_s(cells.spelled(first_values - lead, self._dialect.stamp_cells))
        ranges = cells.spelled(first_values - HEAD_CELLS, cells=3, spare_bytes=5)
        words = ranges.itemsize // 4
        ranges.view(">u4")[words - 1 :: words] = 2 * counts + 1  # odd, as a final NUL would be lost
        table = self._ranges(ranges)
        table["offset"], table["time_s"], table["end_s"] = offsets, times_s, times_s

        is_garbled = ~np.isfinite(samples)
        is_garbled[offsets.searchsorted(np.flatnonzero(levels == GARBLED), "right") - 1] = True
        if is_unfinished and lines.size:
            is_garbled |= self._is_cut_off(cells.last_line(), repeats_last=table["shares_stamp"][0])
        is_good = (table["bins"] > 0) & ~is_garbled & ~np.isnan(times_s)
        samples[is_garbled] = 0
        table["dwell_s"] *= samples
        if not samples.all():
            levels[np.repeat(samples == 0, counts)] = np.nan
        if np.count_nonzero(is_good) < len(cells.firsts) - 1:
            reasons = np.where(table["bins"] > 0, "no date and time", "wrong number of values")
            reasons[is_garbled | (table["bins"] == GARBLED_BINS)] = "garbled"
            self._note_damage(cells.text, lines[is_good], dict(zip(lines.tolist(), reasons.tolist(), strict=True)))
            table = table[is_good]
        self._lines_before += len(cells.firsts) - 1
        self._has_begun |= len(table) > 0
        self._line_above = cells.last_line()
        return Hops(table, self._in_decibels(levels, table))

    def _is_cut_off(self, line: bytes, repeats_last: bool) -> bool:
        """Whether a last line without its newline lacks values or digits, to judge by the line above."""
        own, above = (text.split(b",")[self._dialect.stamp_cells :] for text in (line, self._line_above))
        if len(own) < len(above) and abs(_span_hz(own) - _span_hz(above)) <= ROUNDING_HZ:
            return True
        return not repeats_last and ends_mid_number(own[-1], own[HEAD_CELLS:-1] + above[HEAD_CELLS:])

    def _plain_cells(self, block: bytes) -> _Cells:
        """The cells of the same lines with bare commas, decimal points, and no empty cells at their ends."""
        dialect = self._dialect
        if b"\0" in block:
            block = block.replace(b"\0", b"?")
        is_dressed = dialect.blank_cells or b'"' in block or b"'" in block or not block.isascii()
        if is_dressed or dialect.delimiter == " " or (dialect.delimiter != "," and _has_other_marks(block)):
            lines = block.decode(errors="replace").replace("\ufeff", "").split("\n")
            block = "\n".join(map(self._plain_line, lines)).encode()
        elif dialect.delimiter != ",":
            block = block.translate(bytes.maketrans(b"," + dialect.delimiter.encode(), b".,"))
        cells = _Cells.of(block)
        if cells.have_blank_ends():
            return _Cells.of(b"\n".join(line.rstrip(b", ") for line in block.split(b"\n")))
        return cells

    def _plain_line(self, line: str) -> str:
        dialect = self._dialect
        cells = split_cells(line, dialect.delimiter)[dialect.blank_cells :]
        return ",".join(plain_number(cell, dialect.decimal_mark) for cell in cells)

    def _times_s(self, stamps: NDArray[np.bytes_]) -> Floats:
        """Each row's time. A stamp is read only where it differs from that of the row above."""
        words, size = stamps.view(np.uint64), stamps.itemsize // 8
        is_new = np.arange(len(stamps)) == 0
        is_new[np.flatnonzero(words[size:] != words[:-size]) // size + 1] = True
        if not stamps.size:
            return np.empty(0)
        joined = b"\n".join(stamps[is_new].tolist()).decode(errors="replace")
        texts = [" ".join(text.split()) for text in joined.replace(",", " ").split("\n")]
        self._stamps.learn_order(texts[-1])
        return np.array([*map(self._stamps, texts)]).take(is_new.cumsum() - 1)

    def _note_damage(self, text: bytes, good: Ints, reasons: dict[int, str]) -> None:
        lines = text.split(b"\n")[1:-1]
        for index in np.setdiff1d(np.arange(len(lines)), good).tolist():
            is_title = not self._has_begun and index < good.min(initial=len(lines)) and lines[index][:1].isalpha()
            if not is_title and not is_remark(lines[index]):
                self._damage.skip_line(self._lines_before + index + 1, reasons.get(index, "garbled"))

    def _in_decibels(self, levels: Floats, table: NDArray[Any]) -> Floats:
        """soapy_power and keenerd's rtl_power can write linear power, and do not say so."""
        if self._is_linear is None and (numbers := levels[np.isfinite(levels)]).size and table.size:
            is_small = self._dialect.tool == "soapy_power" or looks_linear(numbers)
            is_never_linear = table["shares_stamp"] | table["is_interleaved"]
            self._is_linear = bool(numbers.min() >= 0 and is_small and not is_never_linear.any())
        return to_decibels(levels) if self._is_linear else levels
