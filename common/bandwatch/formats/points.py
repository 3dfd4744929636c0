"""Text with a frequency and a level on each line, and the evenly spaced bins that such points lie on."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.formats.fields import GARBLED, parse_number
from bandwatch.formats.source import Source
from bandwatch.formats.table import DELIMITERS, decimal_mark, ends_mid_number, plain_number, split_cells
from bandwatch.spectrum import Floats, Ints

SNIFFED_LINES = 1000  # an instrument's block of settings is far shorter
MAX_LINE_CHARACTERS = 1000
MAX_OFF_BINS = 0.4  # files round their frequencies; a lost point moves its neighbours by at least half a bin
MAX_LOST_POINTS = 8  # in a row; a wider hole lies between two ranges
_UNIT = re.compile(r"(?<![a-z])(?:[kmg]?hz|db[a-z\u00b5/]*)$", re.IGNORECASE)


class Columns(NamedTuple):
    """How the lines are written."""

    delimiter: str
    decimal_mark: str | None = None
    skipped: int = 0  # columns before the frequency

    def cells(self, line: str) -> list[str]:
        """The cells from the frequency on, without units."""
        cells = split_cells(line[:MAX_LINE_CHARACTERS], self.delimiter)
        cells = [_UNIT.sub("", cell).strip() if cell[-1:].isalpha() else cell for cell in cells]
        return [cell for cell in cells if cell][self.skipped :]

    def point(self, line: str) -> tuple[float, float] | None:
        """The frequency and the level, which may be NaN. It is None if the line holds no point."""
        cells = self.cells(line)[:2]
        if len(cells) < 2:
            return None
        frequency, level = (parse_number(plain_number(cell, self.decimal_mark).encode()) for cell in cells)
        return (frequency, level) if math.isfinite(frequency) and level != GARBLED else None


def sniff_columns(lines: list[str]) -> Columns:
    """The reading that finds the most points in these lines."""
    sample = [line for line in lines[:SNIFFED_LINES] if re.match(r"[\W_]*\d", line)][-100:]
    candidates = (Columns(delimiter) for delimiter in (*DELIMITERS, " "))
    columns = max(candidates, key=lambda columns: sum(columns.point(line) is not None for line in sample))
    rows = [columns.cells(line) for line in sample if columns.point(line)]
    is_numbered = len(rows) > 2 and all(
        len(row) > 2 and row[0].isdecimal() and parse_number(plain_number(row[1]).encode()) > 0 for row in rows
    )
    if is_numbered and int(rows[-1][0]) - int(rows[0][0]) == len(rows) - 1:
        columns = columns._replace(skipped=1)
    return columns._replace(decimal_mark=decimal_mark([row[columns.skipped + 1] for row in rows]))


def numbered_lines(source: Source, columns: Columns) -> Iterator[tuple[int, str] | None]:
    """Each line with its number, and None for a pause. A last line that ends in mid-number is damage."""
    number = 0
    recent: list[str] = []
    for block in source.line_blocks():
        if not block:
            yield None
            continue
        *lines, unfinished = block.decode(errors="replace").replace("\ufeff", "").split("\n")
        yield from enumerate(lines, number + 1)
        number, recent = number + len(lines), [*recent, *lines[-20:]][-20:]
        if unfinished:
            levels = [columns.cells(line)[1].replace(",", ".").encode() for line in recent if columns.point(line)]
            last = columns.cells(unfinished)[1:]
            if len(last) == 1 and ends_mid_number(last[0].replace(",", ".").encode(), levels):
                source.damage.skip_line(number + 1, "cut off")
            else:
                yield number + 1, unfinished


class Stretch(NamedTuple):
    """Points that lie on evenly spaced bins."""

    first: float  # the centre of the first bin
    step: float
    bin_of_point: Ints

    @property
    def bins(self) -> int:
        return int(self.bin_of_point[-1]) + 1


def stretches(frequencies: Floats, most: int) -> list[Stretch]:
    """Cut two or more strictly ascending frequencies into even stretches, in which a few points may be lost."""
    found: list[Stretch] = []
    spacing = np.diff(frequencies, prepend=-np.inf, append=np.inf)
    waiting = [(0, len(frequencies))]
    while waiting:
        start, stop = waiting.pop()
        if stop - start == 1:
            fit: Stretch | int = Stretch(frequencies[start], spacing[start : stop + 1].min(), np.zeros(1, int))
        else:
            fit = _fit(frequencies[start:stop])
        if isinstance(fit, Stretch):
            found.append(fit)
        else:
            waiting += [(start + fit, stop), (start, start + fit)]
        if len(found) + len(waiting) > most:
            raise BandwatchError(f"its frequencies are not evenly spaced, even in {most} pieces")
    return found


def _fit(frequencies: Floats) -> Stretch | int:
    """The stretch of all these points, or else where to cut them."""
    spacing = np.diff(frequencies)
    strides = np.round(spacing / np.quantile(spacing, 0.5, method="lower"))
    if strides.max() > MAX_LOST_POINTS + 1:
        return int(strides.argmax()) + 1
    candidates = [np.arange(len(frequencies))]
    if strides.min() >= 1 and strides.sum() < 1.25 * len(strides) + MAX_LOST_POINTS:
        candidates.append(np.concatenate([[0], strides.cumsum()]).astype(int))
    errors = []
    for bins in candidates:
        step = (frequencies[-1] - frequencies[0]) / bins[-1]
        errors.append(abs((frequencies - frequencies[0]) / step - bins))
    best = min(range(len(candidates)), key=lambda index: errors[index].max())
    if errors[best].max() > MAX_OFF_BINS:
        return min(int(errors[0].argmax()) + 1, len(frequencies) - 1)
    return Stretch(frequencies[0], (frequencies[-1] - frequencies[0]) / candidates[best][-1], candidates[best])
