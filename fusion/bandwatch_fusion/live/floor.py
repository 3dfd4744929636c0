"""Noticing that a node's noise floor has risen."""

import math

FOLLOW_S = 3600.0  # the usual floor follows drift with the time of day, and an interferer stands out for a while


class FloorWatch:
    """Compares one receiver's floor with its usual one. Another gain or range starts it afresh."""

    def __init__(self, min_rise_db: float, min_duration_s: float) -> None:
        self._min_rise_db, self._min_duration_s = min_rise_db, min_duration_s
        self._setup: object = None
        self._usual_db = self._seen_s = 0.0
        self._risen_s = math.inf  # since when
        self._is_told = False

    def rise_db(self, floor_db: float, setup: object, monotonic_s: float) -> float | None:
        """The rise, once for each time that it has lasted long enough."""
        if setup != self._setup:
            self._setup, self._usual_db, self._seen_s, self._is_told = setup, floor_db, monotonic_s, False
        rise_db = floor_db - self._usual_db
        self._usual_db += rise_db * min(1.0, (monotonic_s - self._seen_s) / FOLLOW_S)
        self._seen_s = monotonic_s
        self._risen_s = min(self._risen_s, monotonic_s) if rise_db >= self._min_rise_db else math.inf
        self._is_told &= rise_db > self._min_rise_db / 2
        if self._is_told or monotonic_s - self._risen_s < self._min_duration_s:
            return None
        self._is_told = True
        return rise_db
