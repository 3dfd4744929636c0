"""Decisions and reports with known contents."""

import numpy as np

from bandwatch.detect.bands import measure_bands
from bandwatch.spectrum import Decision, Grid, Status, Sweep
from bandwatch.wire import Event, Health, Report, pack_decision

HEALTH = Health(gain_db=28.0, floor_db=-61.5, sweep_s=1.0, observed_ratio=0.1, cpu_celsius=55.0, model="auto-000123")


def decision_from(power_db, floor_db, status, spread_db=0.2, grid=None, time_s=1.7e9):
    grid = grid or Grid.regular(88e6, 10e3, len(power_db), 256)
    sweep = Sweep(time_s, grid, np.asarray(power_db, np.float32), None, 1.0, 0.1, 28.0)
    status, floor_db = np.asarray(status, np.uint8), np.asarray(floor_db, np.float32)
    occupied = status == Status.OCCUPIED
    bands = measure_bands(sweep, occupied, occupied * 0.97, floor_db, spread_db)
    return Decision(sweep, status, bands, floor_db, spread_db, "auto", "auto-000123")


def busy_decision(bins=2048, bands=50, seed=0):
    """A drooping, rough floor, and rounded signals of 1 to 40 dB that fill a third of it."""
    rng = np.random.default_rng(seed)
    floor_db = -60 - 5 * np.linspace(-1, 1, 256)[np.arange(bins) % 256] ** 2 + rng.normal(0, 0.05, bins)
    power_db, status = floor_db + rng.normal(0, 0.2, bins), np.zeros(bins)
    for band in range(bands):
        start, width = band * (bins // bands) + rng.integers(10), rng.integers(3, 25)
        status[start : start + width] = Status.OCCUPIED
        power_db[start : start + width] += rng.uniform(1, 40) * np.hanning(width + 2)[1:-1]
    return decision_from(power_db, floor_db, status)


def report_of(decision, number=0, run=2**62, **fields):
    times = {"time_s": decision.time_s, "wall_s": decision.time_s, "monotonic_s": 1234.5}
    return Report(run=run, number=number, packed=pack_decision(decision), **times | {"health": HEALTH} | fields)


def eventful_report():
    return report_of(busy_decision(128, 3), events=(Event("overload", "the receiver clips", 1.5),), peak_held=True)
