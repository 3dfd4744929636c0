"""Scenes laid out in bins, for tests of the default detector."""

from dataclasses import replace

import numpy as np

from bandwatch import Detector, Grid
from bandwatch.simulate import Receiver, Scene, Transmitter

BIN_HZ = 18_750.0
HOPPED = Grid.regular(433e6, BIN_HZ, 2048, hop_bins=128)
ONE_HOP = Grid.regular(868e6, 2e3, 1024, hop_bins=1024)


def signal(first, stop, snr_db, grid=HOPPED, **more):
    return Transmitter(grid.low_hz[first], grid.high_hz[stop - 1], snr_db, **more)


def receiver(*transmitters, grid=HOPPED, seed=0, averages=256, **more):
    return Receiver(Scene(transmitters, seed), grid, averages=averages, **more)


def decide(sweeps):
    detector = Detector()
    return [detector.detect(sweep) for sweep in sweeps]


def occupied(decisions):
    return np.array([decision.occupied for decision in decisions])


def raised(sweep, by_db):
    return replace(sweep, power_db=sweep.power_db + by_db)
