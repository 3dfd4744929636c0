"""The CSV of rtl_power, hackrf_sweep and soapy_power, also after a spreadsheet has saved it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.formats.assembly import Pause, assemble
from bandwatch.formats.fields import (
    GARBLED,
    MAX_FIELD_BYTES,
    MAX_LINEAR_POWER,
    FieldCache,
    parse_number,
    spellings,
    to_decibels,
)
from bandwatch.formats.hop_rows import Rows, interpret
from bandwatch.formats.hops import Hops
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.source import Source
from bandwatch.formats.stamps import StampReader
from bandwatch.formats.table import DELIMITERS, decimal_mark, ends_mid_number, is_remark, plain_number, split_cells
from bandwatch.spectrum import Floats, Ints, Mask, Sweep

HEAD_CELLS = 4  # after the stamp: low, high, step, samples
SNIFFED_LINES, SNIFFED_CHARACTERS = 100, 250
_STAMP = re.compile(r".*\d:\d\d.*|\d{9,10}(\.\d+)?|\d{5}(\.\d+| 0(\.\d+)?)")
_PADDING = b" " * MAX_FIELD_BYTES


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
    if samples % 8 == 4 and abs(samples * step_hz / (high_hz - low_hz) - 4) < 0.01:
        return "hackrf_sweep"
    return "soapy_power" if _is_soapy(cells[0].encode()) else "rtl_power"


def _is_soapy(low: bytes) -> bool:
    """Only soapy_power prints frequencies as floats, and never with a needless zero but in `.0`."""
    return re.fullmatch(rb"\s*\d+\.(?!\d{4}$)(0|\d*[1-9])", low) is not None


def read_hop_csv(source: Source, dialect: Dialect, options: ReadOptions) -> Iterator[Sweep]:
    parser = _Parser(source, dialect, options)
    return assemble(parser.parse(block) if block else Pause() for block in source.line_blocks())


def _parse_range(text: bytes) -> tuple[float, float, float, float]:
    cells = text.split(b",")
    if len(cells) != 3:
        return GARBLED, GARBLED, GARBLED, False
    return parse_number(cells[0]), parse_number(cells[1]), parse_number(cells[2]), _is_soapy(cells[0])


class _Parser:
    """Turns blocks of lines into hops, with operations on whole arrays."""

    def __init__(self, source: Source, dialect: Dialect, options: ReadOptions) -> None:
        self._damage = source.damage
        self._dialect = dialect
        self._stamps = StampReader(options)
        self._numbers = FieldCache(parse_number, slot_bits=17)
        self._ranges = FieldCache(_parse_range, slot_bits=15, numbers=4)
        self._lines_before = 0
        self._has_begun = False
        self._is_linear: bool | None = None

    def parse(self, block: bytes) -> Hops:
        is_unfinished = not block.endswith(b"\n")
        text = self._plain(block + b"\n" if is_unfinished else block)
        padded = text + _PADDING
        characters = np.frombuffer(text, np.uint8)
        stops = np.flatnonzero((characters == ord(",")) | (characters == ord("\n")))  # of each cell
        starts = np.concatenate([[0], stops[:-1] + 1])
        last_cells = np.flatnonzero(characters.take(stops) == ord("\n"))  # of each line
        first_cells = np.concatenate([[0], last_cells[:-1] + 1])
        lead = self._dialect.stamp_cells + HEAD_CELLS
        lines = np.flatnonzero(last_cells - first_cells >= lead)
        first = first_cells[lines]
        counts = last_cells[lines] - first - lead + 1
        offsets = counts.cumsum() - counts

        def cells(cache: FieldCache, first: Ints, last: Ints) -> Floats:
            begins = starts.take(first)
            return cache(padded, begins, stops.take(last) - begins)

        value_cells = np.arange(counts.sum()) + np.repeat(first + lead - offsets, counts)
        levels = cells(self._numbers, value_cells, value_cells)
        low_hz, high_hz, step_hz, is_soapy = cells(self._ranges, first + lead - 4, first + lead - 2).T.copy()
        samples = cells(self._numbers, first + lead - 1, first + lead - 1)
        times_s = self._times_s(padded, starts[first], stops[first + self._dialect.stamp_cells - 1])
        table, is_whole = interpret(Rows(times_s, low_hz, high_hz, step_hz, samples, counts, offsets), is_soapy == 1)

        is_legible = np.logical_and.reduce(np.isfinite([times_s, low_hz, high_hz, step_hz, samples]))
        is_legible[offsets.searchsorted(np.flatnonzero(levels == GARBLED), "right") - 1] = False
        if is_unfinished and is_whole.any() and not table["shares_stamp"][-1]:
            *others, last = text.split(b",")[lead:]
            is_whole[-1] = not ends_mid_number(last, others)
        is_good = is_legible & is_whole
        if is_good.sum() < len(last_cells):
            reasons = np.where(is_legible, "wrong number of values", "garbled")
            reasons[is_whole & np.isnan(times_s)] = "no date and time"
            self._note_damage(text, lines[is_good], dict(zip(lines.tolist(), reasons.tolist(), strict=True)))
            table = table[is_good]
        self._lines_before += len(last_cells)
        self._has_begun |= len(table) > 0
        if (samples == 0).any():
            levels[np.repeat(samples == 0, counts)] = np.nan
        return Hops(table, self._in_decibels(levels, table["shares_stamp"] | table["is_interleaved"]))

    def _plain(self, block: bytes) -> bytes:
        """The same lines with bare commas, decimal points, and no empty cells at their ends."""
        dialect = self._dialect
        if b"\0" in block:
            block = block.replace(b"\0", b"?")
        if dialect.delimiter != "," or dialect.blank_cells or b'"' in block or b"'" in block or not block.isascii():
            lines = block.decode(errors="replace").replace("\ufeff", "").split("\n")
            block = "\n".join(map(self._plain_line, lines)).encode()
        if _has_trailing_cells(block):
            block = b"\n".join(line.rstrip(b", ") for line in block.split(b"\n"))
        return block

    def _plain_line(self, line: str) -> str:
        dialect = self._dialect
        cells = split_cells(line, dialect.delimiter)[dialect.blank_cells :]
        return ",".join(plain_number(cell, dialect.decimal_mark) for cell in cells)

    def _times_s(self, padded: bytes, starts: Ints, stops: Ints) -> Floats:
        """Each row's time. A stamp is read only where it differs from that of the row above."""
        stamps = spellings(padded, starts, stops - starts)
        is_new = np.ones(len(stamps), bool)
        is_new[1:] = stamps[1:] != stamps[:-1]
        texts = [
            " ".join(stamp.decode(errors="replace").replace(",", " ").split()) for stamp in stamps[is_new].tolist()
        ]
        if texts:
            self._stamps.learn_order(texts[-1])
        return np.array([self._stamps(text) for text in texts], float).take(is_new.cumsum() - 1)

    def _note_damage(self, text: bytes, good: Ints, reasons: dict[int, str]) -> None:
        lines = text.split(b"\n")[:-1]
        for index in np.setdiff1d(np.arange(len(lines)), good).tolist():
            is_title = not self._has_begun and index < good.min(initial=len(lines)) and lines[index][:1].isalpha()
            if not is_title and not is_remark(lines[index]):
                self._damage.skip_line(self._lines_before + index + 1, reasons.get(index, "garbled"))

    def _in_decibels(self, levels: Floats, never_linear: Mask) -> Floats:
        """soapy_power and keenerd's rtl_power can write linear power, and do not say so."""
        if self._is_linear is None and (numbers := levels[np.isfinite(levels)]).size and never_linear.size:
            is_small = self._dialect.tool == "soapy_power" or np.median(numbers) < MAX_LINEAR_POWER
            self._is_linear = bool(numbers.min() >= 0 and is_small and not never_linear.any())
        return (to_decibels(levels) if self._is_linear else levels).astype(np.float32)


def _has_trailing_cells(block: bytes) -> bool:
    characters = np.frombuffer(block, np.uint8)
    line_ends = characters.take(np.flatnonzero(characters == ord("\n")) - 1)
    return bool(((line_ends == ord(",")) | (line_ends == ord(" "))).any())
