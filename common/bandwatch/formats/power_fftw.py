"""The text of rtl_power_fftw, which soapy_power can write too: comments that stamp a hop, then a line for each bin."""

import math
import re
from array import array
from collections.abc import Iterator

import numpy as np

from bandwatch.errors import BandwatchError
from bandwatch.formats.assembly import MAX_HOPS, assemble
from bandwatch.formats.fields import to_decibels
from bandwatch.formats.hops import Hops, is_plausible
from bandwatch.formats.options import ReadOptions
from bandwatch.formats.points import MAX_OFF_BINS, Columns, numbered_lines, sniff_columns
from bandwatch.formats.source import Pause, Source
from bandwatch.formats.stamps import StampReader
from bandwatch.spectrum import MAX_BINS, Floats, Sweep, looks_linear

MIN_FILLED_SHARE = 0.5  # of a new hop's bins; with fewer, its frequencies are what is damaged
_STAMP = re.compile(r"acquisition\W+(start|end)\W+(.*\w)", re.IGNORECASE)


def sniff(head: bytes) -> Columns | None:
    """How the points are written, if the text is of this format and has some."""
    if not re.search(rb"(?i)#\W*acquisition\W+start", head[:4096]):
        return None
    lines = [line.decode(errors="replace") for line in head.splitlines()[:200]]
    columns = sniff_columns(lines[:-1])
    return columns if any(map(columns.point, lines[:-1])) else None


def read_power_fftw(source: Source, columns: Columns, options: ReadOptions) -> Iterator[Sweep]:
    return assemble(_Parser(source, columns, options).hops())


class _Parser:
    def __init__(self, source: Source, columns: Columns, options: ReadOptions) -> None:
        self._source = source
        self._columns = columns
        self._read_stamp = StampReader(options)
        self._times_s = {"start": math.nan, "end": math.nan}
        self._numbers = array("d")  # the frequency and the level of each point of the hop so far
        self._first_line = 0
        self._shapes: dict[float, tuple[float, int]] = {}  # the step and bins of each hop so far, by first frequency
        self._has_had_decibels = False

    def hops(self) -> Iterator[Hops | Pause]:
        blank_lines = 0  # one ends a hop and two end a sweep, but a spreadsheet adds and drops them
        for numbered in numbered_lines(self._source, self._columns):
            if isinstance(numbered, Pause):
                if blank_lines:
                    yield from self._finish_hop()
                    yield numbered._replace(ends_sweep=blank_lines > 1)
                continue
            number, line = numbered
            line = line.strip(' \t,;"')
            blank_lines = 0 if line else blank_lines + 1
            if line.startswith("#"):
                yield from self._finish_hop()
                if stamp := _STAMP.search(line[:200]):
                    self._note_stamp(number, stamp[1].lower(), stamp[2])
            elif point := self._columns.point(numbered[1]):
                if self._numbers and point[0] == self._numbers[0]:
                    yield from self._finish_hop()
                self._first_line = self._first_line or number
                self._numbers.extend(point)
                if len(self._numbers) > 2 * MAX_BINS:
                    raise BandwatchError(f"a hop has more than the limit of {MAX_BINS:,} bins")
            elif line and not math.isnan(self._times_s["start"]):
                self._source.damage.skip_line(number, "garbled")
        yield from self._finish_hop()

    def _note_stamp(self, number: int, which: str, text: str) -> None:
        time_s = self._read_stamp(re.sub(r'[\s,;"]+', " ", text).replace(" UTC", "Z"))
        if math.isnan(time_s):
            self._source.damage.skip_line(number, "no date and time")
        else:
            self._times_s[which] = time_s

    def _finish_hop(self) -> Iterator[Hops]:
        if not self._numbers:
            return
        frequencies_hz, levels = np.frombuffer(self._numbers).reshape(-1, 2).T
        first_line, self._first_line, self._numbers = self._first_line, 0, array("d")
        shape = self._shape(frequencies_hz)
        if shape is None or math.isnan(start_s := self._times_s["start"]):
            self._source.damage.skip_line(first_line, "a hop without a stamp or even frequencies")
            return
        first_hz, step_hz, bins = shape
        places = (frequencies_hz - first_hz) / step_hz
        is_placed = (abs(places - places.round()) < MAX_OFF_BINS) & (places > -0.5) & (places < bins - 0.5)
        if not is_placed.all():
            self._source.damage.skip_line(first_line + int(is_placed.argmin()), "a frequency out of place")
        levels_db = np.full(bins, np.nan)
        np.fmax.at(levels_db, places[is_placed].round().astype(int), self._in_decibels(levels)[is_placed])
        end_s = max(start_s, self._times_s["end"])
        yield Hops.one(levels_db, first_hz - step_hz / 2, step_hz, time_s=start_s, end_s=end_s, dwell_s=end_s - start_s)

    @np.errstate(all="ignore")
    def _shape(self, frequencies_hz: Floats) -> tuple[float, float, int] | None:
        """The first frequency, step and bins of a hop. One that has lost lines is known by those that it has left."""
        spacing_hz = np.diff(frequencies_hz)
        step_hz = float(np.median(spacing_hz)) if spacing_hz.size else math.nan
        # A point that is not a step from either neighbour is garbled, and may not set the hop's ends.
        is_step = abs(spacing_hz / step_hz - 1) < MAX_OFF_BINS
        sound_hz = frequencies_hz[np.append(is_step, False) | np.append(False, is_step)]
        if not sound_hz.size or step_hz <= 0:
            return None
        first_hz, last_hz = float(sound_hz[0]), float(sound_hz[-1])
        strides = round((last_hz - first_hz) / spacing_hz[is_step].mean())
        if not 0 < strides < len(frequencies_hz) / MIN_FILLED_SHARE:
            return None
        step_hz = (last_hz - first_hz) / strides
        for known_hz in [first_hz] if first_hz in self._shapes else sorted(self._shapes, reverse=True):
            known_step_hz, bins = self._shapes[known_hz]
            is_inside = known_hz <= first_hz and last_hz < known_hz + bins * known_step_hz
            if is_inside and abs(step_hz / known_step_hz - 1) < 0.01:
                return known_hz, known_step_hz, bins
        if not is_plausible(first_hz, step_hz, strides + 1):
            return None
        if len(self._shapes) >= MAX_HOPS // 16:
            self._shapes.clear()
        self._shapes[first_hz] = step_hz, strides + 1
        return first_hz, step_hz, strides + 1

    def _in_decibels(self, levels: Floats) -> Floats:
        """The heading says dB even over linear power. Decibels are negative, unless a baseline was subtracted."""
        self._has_had_decibels |= bool((levels < 0).any())
        return to_decibels(levels) if not self._has_had_decibels or looks_linear(levels) else levels
