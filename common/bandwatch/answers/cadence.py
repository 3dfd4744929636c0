"""The rhythm of a stream of sweeps: how often they come, and where they stopped coming."""

from collections import deque
from statistics import median_low
from typing import NamedTuple

from bandwatch.spectrum import Sweep

REMEMBERED_STEPS = 15
GAP_PERIODS = 3.0  # one late sweep is no gap


class Gap(NamedTuple):
    """A time in which nobody listened."""

    start_s: float
    stop_s: float


class Cadence:
    """Watches the stamps of sweeps. Several sweeps may share one, as where a file has whole seconds only."""

    def __init__(self) -> None:
        self._steps_s: deque[float] = deque(maxlen=REMEMBERED_STEPS)
        self._periods_s: deque[float] = deque(maxlen=REMEMBERED_STEPS)
        self._last_s: float | None = None
        self._sharing = 0
        self.period_s = 0.0  # the usual time from sweep to sweep lately; 0 until it is known
        self.sweep_s = 0.0  # how long the last sweep took: what it says itself, or else the period

    def add(self, sweep: Sweep) -> Gap | None:
        """Take the next sweep, and give the gap before it, if there was one. Time that runs back gives an empty gap."""
        gap = None
        if self._last_s is not None and (step_s := sweep.time_s - self._last_s):
            usual_s = max(median_low(self._steps_s or [abs(step_s)]), self.sweep_s)
            if step_s < 0:
                gap = Gap(sweep.time_s, sweep.time_s)
            else:
                if step_s > GAP_PERIODS * usual_s:
                    gap = Gap(self._last_s + usual_s, sweep.time_s)
                self._steps_s.append(step_s)
                self._periods_s.append(step_s / self._sharing)
                self.period_s = median_low(self._periods_s)
            self._sharing = 0
        self._sharing += 1
        self._last_s = sweep.time_s
        self.sweep_s = sweep.duration_s or self.period_s
        return gap
