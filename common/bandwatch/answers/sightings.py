"""A bounded, random sample of sweeps' bands. It tells what counts per bin cannot: what happened in the same sweep."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bandwatch.answers.ranges import Range, edges_of
from bandwatch.answers.usage import FIRM_CONFIDENCE
from bandwatch.spectrum import Band, Decision

MAX_BANDS = 10_000  # some 3 MB
SURE_SWEEPS = 100  # a count from a sample is then good to a tenth


class Sighted(NamedTuple):
    """What the sample says of one range."""

    sweeps: float  # in how many a band had its centre there; 0 if the sample is too small to tell
    firm_sweeps: float  # the same, of the bands that were no false alarms
    heard_by: dict[str, float]


class Sightings:
    def __init__(self) -> None:
        self._kept: list[tuple[float, tuple[Band, ...]]] = []  # each sweep with its lot, from 0 to 1
        self._share = 1.0  # the lots under this are kept
        self._bands = 0
        self._lots = random.Random(0)

    def add(self, decision: Decision) -> None:
        if not decision.bands or (lot := self._lots.random()) >= self._share:
            return
        self._kept.append((lot, decision.bands))
        self._bands += len(decision.bands)
        while self._bands > MAX_BANDS and len(self._kept) > 1:
            self._share /= 2
            self._kept = [(lot, bands) for lot, bands in self._kept if lot < self._share]
            self._bands = sum(len(bands) for _, bands in self._kept)

    def of(self, ranges: Sequence[Range]) -> Iterator[Sighted]:
        """What was seen in each range."""
        seen = [(band, lot) for lot, bands in self._kept for band in bands]
        seen.sort(key=lambda pair: pair[0].centre_hz)
        centres_hz = [band.centre_hz for band, _ in seen]
        fused = [band for band, _ in seen if band.heard_by]
        lows_hz, highs_hz = edges_of(band[:2] for band in fused)
        for start_hz, stop_hz in ranges:
            inside = seen[bisect_left(centres_hz, start_hz) : bisect_left(centres_hz, stop_hz)]
            firm = {lot for band, lot in inside if band.confidence >= FIRM_CONFIDENCE}
            heard_by: dict[str, float] = {}
            for index in ((lows_hz < stop_hz) & (start_hz < highs_hz)).nonzero()[0]:
                heard_by |= {node: max(db, heard_by.get(node, db)) for node, db in fused[index].heard_by.items()}
            yield Sighted(self._estimate(len({lot for _, lot in inside})), self._estimate(len(firm)), heard_by)

    def _estimate(self, sampled: int) -> float:
        return sampled / self._share if self._share == 1 or sampled >= SURE_SWEEPS else 0.0
