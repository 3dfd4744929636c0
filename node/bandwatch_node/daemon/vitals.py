"""Watching the receiver, for the node's health and its events."""

from pathlib import Path

import numpy as np

from bandwatch.spectrum import Decision, Status
from bandwatch.units import format_hz
from bandwatch.wire import Health
from bandwatch.wire.framing import MAX_TEXT
from bandwatch_node.clock import monotonic
from bandwatch_node.daemon.journal import Journal, one_line

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")  # the CPU's on a Pi, in thousandths of a degree
THERMOMETER_EVERY_S = 10.0


class Vitals:
    def __init__(self, journal: Journal) -> None:
        self.fault = ""
        self._journal = journal
        self._last: Decision | None = None
        self._sweep_s: float | None = None
        self._last_began_s: float | None = None
        self._overloads = 0
        self._was_overloaded = False
        self._cpu_celsius: float | None = None
        self._thermometer_due_s = 0.0

    def note_fault(self, cause: str) -> None:
        fault = one_line(cause)[:MAX_TEXT]
        if fault != self.fault:
            self._journal.note("receiver_down", f"the receiver is down, and is being retried: {fault}")
        self.fault, self._last_began_s = fault, None

    def note_decision(self, decision: Decision, began_s: float) -> None:
        if self.fault:
            self._journal.note("receiver_up", "the receiver works again")
        flags = decision.sweep.flags
        overloaded = np.flatnonzero(flags == Status.OVERLOAD.value) if flags is not None else np.empty(0, int)
        if len(overloaded) and not self._was_overloaded:
            low_hz, high_hz = decision.grid.low_hz[overloaded[0]], decision.grid.high_hz[overloaded[-1]]
            self._journal.note("overload", f"the receiver clips between {format_hz(low_hz)} and {format_hz(high_hz)}")
        if decision.floor_jump_db:
            self._journal.note("floor_jump", f"the noise floor jumped by {decision.floor_jump_db:+.1f} dB")
        self._was_overloaded = len(overloaded) > 0
        self._overloads += self._was_overloaded
        # From one start to the next, as the pause between sweeps goes unobserved too.
        period_s = 0.0 if self._last_began_s is None else began_s - self._last_began_s
        self._sweep_s = max(period_s, decision.sweep.duration_s or 0.0) or None
        self.fault, self._last, self._last_began_s = "", decision, began_s

    def health(self) -> Health:
        """The part of the node's health that concerns its hardware."""
        if self.fault or not self._last:
            return Health(fault=self.fault, overloads=self._overloads, cpu_celsius=self._read_thermometer())
        sweep = self._last.sweep
        return Health(
            gain_db=None if sweep.gain_db is None else float(sweep.gain_db),
            floor_db=self._last.mean_floor_db(),
            sweep_s=self._sweep_s and float(self._sweep_s),
            observed_ratio=min(float(sweep.dwell_s / self._sweep_s), 1.0) if sweep.dwell_s and self._sweep_s else None,
            overloads=self._overloads,
            cpu_celsius=self._read_thermometer(),
        )

    def _read_thermometer(self) -> float | None:
        if monotonic() >= self._thermometer_due_s:
            self._thermometer_due_s = monotonic() + THERMOMETER_EVERY_S
            try:
                celsius = int(THERMOMETER.read_text()) / 1000
                self._cpu_celsius = celsius if -100 < celsius < 200 else None  # a dead sensor gives absurd values
            except (OSError, ValueError):
                self._cpu_celsius = None
        return self._cpu_celsius
