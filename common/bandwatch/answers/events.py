"""Following bands from sweep to sweep, to give each transmission its start and end."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bandwatch.answers.cadence import Cadence
from bandwatch.answers.ranges import Range
from bandwatch.answers.segments import occupied_bandwidth
from bandwatch.answers.times import exact_time
from bandwatch.detect.bands import LOWEST_SNR
from bandwatch.detect.noise import over_noise
from bandwatch.spectrum import Band, Decision, Status

ESTABLISHED_SWEEPS = 3  # a younger track that runs into another was only a piece of it
SUDDEN_WIDENING = 4.0  # a strong band this much wider than what was there is a new transmission on top of it
SUDDEN_STEP_DB = 12.0  # a band that changes so much in width, and this much in level, is another signal
FADING_SPREADS = 10.0  # a signal whose peak is lower can dip under the threshold without going off
FADING_SWEEPS = 5  # and is given so many sweeps to come back
MAX_UNKNOWN_SWEEPS = 20  # an event is not carried across more sweeps in which its range was unknown


class Event(NamedTuple):
    """One transmission, from the start of the first sweep that had it to the end of the last."""

    start_s: float
    stop_s: float
    start_hz: float  # its occupied bandwidth in the sweep that had its peak
    stop_hz: float
    peak_db: float
    snr_db: float  # the best of any sweep

    @property
    def duration_s(self) -> float:
        return self.stop_s - self.start_s

    def to_dict(self) -> dict[str, Any]:
        return {
            "start": exact_time(self.start_s),
            "duration_s": round(self.duration_s, 6),
            "start_hz": round(self.start_hz),
            "stop_hz": round(self.stop_hz),
            "peak_db": round(self.peak_db, 1),
            "snr_db": round(self.snr_db, 1),
        }


@dataclass(slots=True, eq=False)
class _Track:
    start_s: float
    stop_s: float
    start_hz: float  # where it was last seen
    stop_hz: float
    core: Range  # its occupied bandwidth at its peak
    level_db: float  # its peak when it was last seen
    peak_db: float = -math.inf
    snr_db: float = -math.inf
    seen: int = 0  # in how many sweeps
    absent: int = 0  # in how many sweeps since
    is_fading: bool = False

    def extend(self, bands: list[Band], stop_s: float, decision: Decision, is_alone: bool) -> None:
        """Add the pieces in which it came in one sweep. Levels that it shares with another track do not count."""
        self.start_hz, self.stop_hz, self.stop_s = bands[0].start_hz, bands[-1].stop_hz, stop_s
        self.seen, self.absent, self.is_fading = self.seen + 1, 0, True
        self.level_db = max(band.peak_db for band in bands)
        for band in bands:
            self.is_fading &= _is_weak(band, decision.spread_db)
            if is_alone or self.seen <= ESTABLISHED_SWEEPS:
                self.snr_db = max(self.snr_db, band.snr_db)
                if band.peak_db > self.peak_db:
                    self.peak_db, self.core = band.peak_db, _core(decision, self.start_hz, self.stop_hz)

    def overlap_hz(self, band: Band) -> float:
        return min(self.stop_hz, band.stop_hz) - max(self.start_hz, band.start_hz)

    def likeness(self, band: Band) -> float:
        return self.overlap_hz(band) / (max(self.stop_hz, band.stop_hz) - min(self.start_hz, band.start_hz))

    def resembles(self, band: Band, spread_db: float) -> bool:
        widening = band.width_hz / (self.stop_hz - self.start_hz)
        if 1 / SUDDEN_WIDENING <= widening <= SUDDEN_WIDENING:
            return True
        is_on_top = widening > 1 and self.seen >= ESTABLISHED_SWEEPS and not _is_weak(band, spread_db)
        return not is_on_top and abs(band.peak_db - self.level_db) < SUDDEN_STEP_DB

    def may_go_on(self, decision: Decision) -> bool:
        """Whether it may still be on the air, though this decision lacks it."""
        known = decision.status[decision.grid.touching(self.start_hz, self.stop_hz)] <= Status.OCCUPIED.value
        if 2 * known.sum() <= len(known):
            return self.absent <= MAX_UNKNOWN_SWEEPS
        return self.is_fading and self.absent <= FADING_SWEEPS


def _core(decision: Decision, start_hz: float, stop_hz: float) -> Range:
    bins = decision.grid.touching(start_hz, stop_hz)
    power = over_noise(decision.sweep.power_db[bins] - decision.floor_db[bins], decision.spread_db)
    return occupied_bandwidth(decision.grid, bins, np.fmax(power - 1, LOWEST_SNR))


def _is_weak(band: Band, spread_db: float) -> bool:
    return band.peak_db - band.floor_db < FADING_SPREADS * spread_db


class EventTracker:
    """Turns one stream of decisions into events. A gap in the stream ends them all."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._cadence = Cadence()

    @property
    def open(self) -> list[Event]:
        """The events that have not ended."""
        return [self._event(track) for track in self._tracks]

    def close(self) -> list[Event]:
        """End them."""
        events, self._tracks = self.open, []
        return events

    def add(self, decision: Decision) -> list[Event]:
        """Take the next decision, and give the events that it shows to have ended."""
        ended = self.close() if self._cadence.add(decision.sweep) else []
        pieces: dict[_Track, list[Band]] = {}
        covered: set[_Track] = set()
        sharing: set[_Track] = set()
        for band, tracks in zip(decision.bands, self._tracks_under(decision.bands), strict=True):
            owner = _owner(band, tracks, decision)
            pieces.setdefault(owner, []).append(band)
            for track in tracks:
                if track is not owner and 2 * track.overlap_hz(band) >= track.stop_hz - track.start_hz:
                    covered.add(track)
                    if track.seen >= ESTABLISHED_SWEEPS:
                        sharing.add(owner)

        waiting = []
        for track in self._tracks:
            if track in pieces or (track in covered and track.seen < ESTABLISHED_SWEEPS):
                continue
            track.absent += track not in covered
            if track in covered or track.may_go_on(decision):
                waiting.append(track)
            else:
                ended.append(self._event(track))
        for track, bands in pieces.items():
            track.extend(bands, decision.time_s + self._cadence.sweep_s, decision, track not in sharing)
        self._tracks = [*pieces, *waiting]
        return ended

    def _tracks_under(self, bands: tuple[Band, ...]) -> list[list[_Track]]:
        starts_hz, stops_hz = [band.start_hz for band in bands], [band.stop_hz for band in bands]
        under: list[list[_Track]] = [[] for _ in bands]
        for track in self._tracks:
            for index in range(bisect_right(stops_hz, track.start_hz), bisect_left(starts_hz, track.stop_hz)):
                under[index].append(track)
        return under

    def _event(self, track: _Track) -> Event:
        # How long a sweep takes may not have been known yet at the first one.
        stop_s = track.stop_s if track.stop_s > track.start_s else track.start_s + self._cadence.sweep_s
        return Event(track.start_s, stop_s, *track.core, track.peak_db, track.snr_db)


def _owner(band: Band, tracks: list[_Track], decision: Decision) -> _Track:
    """The track that a band continues, or a new one."""
    if tracks:
        best = tracks[0] if len(tracks) == 1 else max(tracks, key=lambda track: track.likeness(band))
        if best.resembles(band, decision.spread_db):
            return best
    return _Track(decision.time_s, decision.time_s, band.start_hz, band.stop_hz, band[:2], band.peak_db)
