"""Text with a frequency and a level on each line, and the evenly spaced bins that such points lie on."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.formats.fields import GARBLED, MAX_LEVEL, MIN_LEVEL_DB, parse_level, parse_number
from bandwatch.formats.source import Pause, Source
from bandwatch.formats.table import DELIMITERS, decimal_mark, ends_mid_number, plain_number, split_cells
from bandwatch.spectrum import Floats, Ints

SNIFFED_LINES = 1000  # an instrument's block of settings is far shorter
MAX_LINE_CHARACTERS = 1000
COMPARED_LINES = 100  # enough to show how few decimals a whole level can have
MAX_OFF_BINS = 0.4  # files round their frequencies; a lost point moves its neighbours by at least half a bin
MAX_LOST_POINTS = 8  # in a row; a wider hole lies between two ranges
FEW_POINTS = 8
MAX_LEVEL_DB = 300.0
_UNIT = re.compile(r"(?<![a-z])(?:[kmg]?hz|db[a-z\u00b5/]*)$", re.IGNORECASE)


class Columns(NamedTuple):
    """How the lines are written."""

    delimiter: str
    decimal_mark: str | None = None
    frequency_cell: int = 0
    level_cell: int = 1
    more_level_cells: tuple[int, ...] = ()  # of further traces, such as a peak beside a mean

    def all_cells(self, line: str) -> list[str]:
        cells = split_cells(line[:MAX_LINE_CHARACTERS], self.delimiter)
        return [_UNIT.sub("", cell).strip() if cell[-1:].isalpha() else cell for cell in cells]

    def cells(self, line: str) -> list[str]:
        """The cells of the frequency and the level without their units, or nothing."""
        cells = self.all_cells(line)
        is_whole = len(cells) > max(self.frequency_cell, self.level_cell)
        return [cells[self.frequency_cell], cells[self.level_cell]] if is_whole else []

    def point(self, line: str) -> tuple[float, float] | None:
        """The frequency and the highest level, which may be NaN. It is None if the line holds no point."""
        if self.more_level_cells:
            places = (self.level_cell, *self.more_level_cells)
            first, *more = (self._replace(level_cell=place, more_level_cells=()).point(line) for place in places)
            return first and (first[0], float(np.max([point[1] if point else np.nan for point in (first, *more)])))
        try:  # nearly all lines are bare numbers, and this is five times as quick for them
            plain = line.replace(".", "?").replace(",", ".") if self.decimal_mark == "," else line
            bare = plain.split(None if self.delimiter == " " else self.delimiter)
            frequency, level = float(bare[self.frequency_cell]), float(bare[self.level_cell])
            is_ordinary = abs(frequency) < MAX_LEVEL and MIN_LEVEL_DB < level < MAX_LEVEL
            if is_ordinary and '"' not in line and len(line) <= MAX_LINE_CHARACTERS:
                return frequency, level
        except (ValueError, IndexError):
            pass
        if not (cells := self.cells(line)):
            return None
        frequency_text, level_text = (plain_number(cell, self.decimal_mark).encode() for cell in cells)
        frequency, level = parse_number(frequency_text), parse_level(level_text)
        return (frequency, level) if math.isfinite(frequency) and level != GARBLED else None


def sniff_columns(lines: list[str]) -> Columns:
    """The reading that finds the most points in these lines."""
    sample = [line for line in lines[:SNIFFED_LINES] if re.match(r"[\W_]*\d", line)][-100:]
    candidates = (_columns_by(delimiter, sample) for delimiter in (*DELIMITERS, " "))
    return max(candidates, key=lambda columns: sum(all(columns.cells(line)) for line in sample if columns.point(line)))


def _columns_by(delimiter: str, lines: list[str]) -> Columns:
    """Cells are found by their place in the usual line, so that a blank one does not let its neighbour move in."""
    rows = defaultdict(list)  # by the places of their filled cells
    for cells in map(Columns(delimiter).all_cells, lines):
        filled = [*filter(None, cells)]
        if len(filled) > 1 and all(parse_number(plain_number(cell).encode()) != GARBLED for cell in filled[:2]):
            rows[tuple(place for place, cell in enumerate(cells) if cell)].append(filled)
    places, usual = max(rows.items(), key=lambda item: len(item[1]), default=((0, 1), []))
    if len(usual) > FEW_POINTS and delimiter == "," and _have_split_decimals(usual):
        raise BandwatchError("its commas are both separators and decimal marks: save it with semicolons or points")
    frequency, level = 0, 1
    if usual and not any(row[1].startswith("-") for row in usual):  # the second column may be the frequency
        if all(row[0].startswith("-") for row in usual):
            frequency, level = 1, 0
        elif all(len(row) > 2 and row[0].isdecimal() and row[2].startswith("-") for row in usual):  # numbered rows
            frequency, level = 1, 2
    mark = decimal_mark([row[level] for row in usual])
    table = np.array([[parse_number(plain_number(cell, mark).encode()) for cell in row] for row in usual])
    more = (places[at] for at in range(max(frequency, level) + 1, len(places)) if _is_trace(*table.T[[at, level]]))
    return Columns(delimiter, mark, places[frequency], places[level], tuple(more))


def _is_trace(values: Floats, levels: Floats) -> bool:
    """Whether a column is noisy and on the levels' side of zero, as a limit line, a phase or a count is not."""
    if not (len(values) > FEW_POINTS and (abs(values) < MAX_LEVEL_DB).all()):
        return False
    steps = np.sign(np.diff(values))
    turns = np.count_nonzero(np.diff(steps[steps != 0]))
    return bool(turns > len(values) / 10 and np.mean((values < 0) == (levels < 0)) > 0.9)


def _have_split_decimals(rows: list[list[str]]) -> bool:
    """Whether rows look like `470,025,-95,5`: nothing but whole numbers, with varied digits after a level."""
    is_split = all(re.fullmatch(r"\d+( \d+)? -\d+ \d+", " ".join(row)) for row in rows)
    return is_split and len({row[-1] for row in rows}) > 1


def numbered_lines(source: Source, columns: Columns) -> Iterator[tuple[int, str] | Pause]:
    """Each line with its number. A last line that ends in mid-number is damage."""
    number = 0
    recent: list[str] = []
    for block in source.line_blocks():
        if isinstance(block, Pause):
            yield block
            continue
        *lines, unfinished = block.decode(errors="replace").replace("\ufeff", "").split("\n")
        yield from enumerate(lines, number + 1)
        number, recent = number + len(lines), [*recent, *lines[-COMPARED_LINES:]][-COMPARED_LINES:]
        if unfinished:
            levels = [columns.cells(line)[1].replace(",", ".").encode() for line in recent if columns.point(line)]
            last = "".join(columns.cells(unfinished)[1:])
            if ends_mid_number(last.replace(",", ".").encode(), levels):
                source.damage.skip_line(number + 1, "cut off")
            else:
                yield number + 1, unfinished


class Stretch(NamedTuple):
    """Points that lie on evenly spaced bins. A bin may have none, or several."""

    first: float  # the centre of the first bin
    step: float
    bin_of_point: Ints

    @property
    def bins(self) -> int:
        return int(self.bin_of_point[-1]) + 1


def stretches(frequencies: Floats, most: int) -> list[Stretch]:
    """Cut two or more strictly ascending frequencies into even stretches, in which a few points may be lost."""
    found: list[Stretch] = []
    spacing = np.diff(frequencies)
    waiting = [(0, len(frequencies))]
    while waiting:
        start, stop = waiting.pop()
        # A few stray points must not vouch for all the room around them.
        usual = np.quantile(spacing[max(start - FEW_POINTS, 0) : stop + FEW_POINTS], 0.5, method="lower")
        if stop - start == 1:
            step = float(spacing[max(start - 1, 0) : stop].min(initial=usual))
            fit: Stretch | int = Stretch(frequencies[start], step, np.zeros(1, int))
        elif stop - start < FEW_POINTS and (own := spacing[start : stop - 1]).max() > (MAX_LOST_POINTS + 1.5) * usual:
            fit = int(own.argmax()) + 1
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
    offsets, spacing = frequencies - frequencies[0], np.diff(frequencies)
    strides = spacing / np.quantile(spacing, 0.5, method="lower")
    if strides.max() > MAX_LOST_POINTS + 1.5:
        return int(strides.argmax()) + 1

    def errors(bins: Ints) -> Floats:
        return abs(offsets / offsets[-1] * bins[-1] - bins)

    every_bin = np.arange(len(offsets))
    counted_bins = np.concatenate([[0], strides.round().cumsum()]).astype(int)
    has_few_lost = strides.min() > 0.5 and counted_bins[-1] < 1.25 * len(strides) + MAX_LOST_POINTS
    bins = min([every_bin, counted_bins][: 1 + has_few_lost], key=lambda bins: errors(bins).max())
    if errors(bins).max() <= MAX_OFF_BINS:
        return Stretch(frequencies[0], offsets[-1] / bins[-1], bins)
    is_usual = abs(strides - 1) < 0.05
    if is_usual[[0, -1]].all() and is_usual.mean() > 0.9 and (strides > 1.05).mean() < 0.02:
        # Scans joined with an overlap or a shift. Each point goes to its nearest bin, and those halfway all go up.
        step = spacing[is_usual].mean()
        return Stretch(frequencies[0], step, np.floor(offsets / step + 0.52).astype(int))
    return min(int(errors(every_bin).argmax()) + 1, len(offsets) - 1)
