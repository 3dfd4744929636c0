"""Merging the decisions between two reports, so that a metered link misses no signal."""

from dataclasses import replace

import numpy as np

from bandwatch.detect.bands import measure_bands
from bandwatch.spectrum import Decision, Status


class PeakHold:
    """A bin is occupied if it ever was, and free only if it always was. All decisions must share one grid."""

    def __init__(self, first: Decision) -> None:
        self.count = 0
        self.grid = first.grid
        self._last = first
        self._status = first.status.copy()
        self._power_db = first.sweep.power_db.copy()
        self._floor_db = first.floor_db
        self._confidence = np.zeros(first.grid.bins, np.float32)
        self._dwell_s = self._floor_jump_db = 0.0
        self._time_s = first.time_s
        self.add(first)

    def add(self, decision: Decision) -> None:
        self.count += 1
        self._last = decision
        np.copyto(self._status, decision.status, where=(self._status == Status.FREE.value) | decision.occupied)
        np.fmax(self._power_db, decision.sweep.power_db, out=self._power_db)
        self._floor_db = np.where(np.isnan(decision.floor_db), self._floor_db, decision.floor_db)
        for band in decision.bands:
            confidence = self._confidence[self.grid.touching(band.start_hz, band.stop_hz)]
            np.maximum(confidence, band.confidence, out=confidence)
        self._dwell_s += decision.sweep.dwell_s or 0.0
        self._floor_jump_db += decision.floor_jump_db

    def merged(self, duration_s: float) -> Decision:
        """One decision, as of a slow sweep that began with the first and lasted `duration_s`."""
        last = self._last
        if self.count == 1:
            return last
        sweep = replace(
            last.sweep,
            time_s=self._time_s,
            power_db=self._power_db,
            duration_s=duration_s,
            dwell_s=self._dwell_s or None,
        )
        occupied = self._status == Status.OCCUPIED.value
        bands = measure_bands(sweep, occupied, self._confidence, self._floor_db, last.spread_db)
        return Decision(
            sweep, self._status, bands, self._floor_db, last.spread_db, last.method, last.model, self._floor_jump_db
        )
