"""A bounded, random sample of sweeps' bands. It tells what counts per bin cannot: what happened in the same sweep."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bandwatch.answers.ranges import Range, edges_of
from bandwatch.spectrum import Band, Decision

MAX_BANDS = 10_000  # some 3 MB; a share of time is then exact or within a few per cent of itself


class Sighted(NamedTuple):
    """What the sample says of one range."""

    sweeps: float  # an estimate of the sweeps in which a band had its centre there
    is_sure: bool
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
        """The ranges ascend."""
        starts_hz, stops_hz = edges_of(ranges)
        sweeps = np.zeros(len(ranges), int)
        heard_by: list[dict[str, float]] = [{} for _ in ranges]
        for _, bands in self._kept:
            lows_hz, highs_hz = edges_of(band[:2] for band in bands)
            for band, first, stop in zip(
                bands, stops_hz.searchsorted(lows_hz, "right"), starts_hz.searchsorted(highs_hz), strict=True
            ):
                for heard in heard_by[first:stop] if band.heard_by else ():
                    heard |= {node: max(snr_db, heard.get(node, snr_db)) for node, snr_db in band.heard_by.items()}
            centres_hz = (lows_hz + highs_hz) / 2
            sweeps += centres_hz.searchsorted(starts_hz) < centres_hz.searchsorted(stops_hz)
        for count, heard in zip(sweeps.tolist(), heard_by, strict=True):
            yield Sighted(count / self._share, self._share == 1 or count >= 30, heard)
