"""Decisions with known contents, and recordings to run the command on."""

import numpy as np

from bandwatch import Decision, Detector, Grid, Status, Sweep
from bandwatch.answers.tally import UsageTally
from bandwatch.detect.bands import measure_bands
from bandwatch.formats.writer import format_rtl_power
from bandwatch.simulate import NO_FLAWS, Receiver, Scene

NOON_S = 1772452800.0  # 2026-03-02 12:00 UTC
FLOOR_DB = -40.0
GRID = Grid.regular(100e6, 10e3, 200)
LETTERS = {".": "FREE", "#": "OCCUPIED", "?": "MISSING", "s": "SPUR", "o": "OVERLOAD", "_": "UNOBSERVED"}


def decided(grid, status, snr_db=20.0, time_s=NOON_S, confidence=1.0, **about):
    """A decision without noise, whose occupied bins have this SNR."""
    status = np.asarray(status, np.uint8)
    occupied = status == Status.OCCUPIED
    floor_db = np.full(grid.bins, FLOOR_DB)
    power_db = floor_db + occupied * 10 * np.log10(1 + 10 ** (np.asarray(snr_db) / 10))
    power_db[np.isin(status, [Status.MISSING, Status.UNOBSERVED])] = np.nan
    sweep = Sweep(time_s, grid, power_db, **about)
    bands = measure_bands(sweep, occupied, occupied * confidence, floor_db, 0.2)
    return Decision(sweep, status, bands, floor_db, 0.2, "test")


def drawn(*rows, start_hz=100e6, bin_hz=10e3, start_s=NOON_S, period_s=1.0, **about):
    """One decision for each row of LETTERS."""
    grid = Grid.regular(start_hz, bin_hz, len(rows[0]))
    return [
        decided(grid, [Status[LETTERS[letter]] for letter in row], time_s=start_s + index * period_s, **about)
        for index, row in enumerate(rows)
    ]


def on_air(time_s, *signals, grid=GRID, **about):
    """A decision with signals given as (first bin, stop bin, SNR in dB). Where they overlap, their powers add."""
    power = np.zeros(grid.bins)
    for start, stop, snr_db in signals:
        power[start:stop] += 10 ** (np.asarray(snr_db) / 10)
    return decided(grid, power > 0, 10 * np.log10(power + 1e-9), NOON_S + time_s, **about)


def usages_of(decisions, channel_hz=0.0):
    tally = UsageTally(channel_hz)
    for decision in decisions:
        tally.add(decision)
    return tally.usages


def simulated(transmitters, sweeps, grid=GRID, period_s=1.0, start_s=NOON_S):
    return Receiver(Scene(tuple(transmitters), seed=1), grid, flaws=NO_FLAWS).sweeps(sweeps, start_s, period_s)


def detected(*arguments, **keywords):
    return map(Detector().detect, simulated(*arguments, **keywords))


def record(path, sweeps):
    path.write_text("".join(map(format_rtl_power, sweeps)))
    return path
