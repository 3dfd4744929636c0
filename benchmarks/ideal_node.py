"""A node that is told its floor. It is many times quicker than the detector, for work that is about fusion alone."""

import numpy as np

from bandwatch.detect.bands import measure_bands
from bandwatch.detect.chain import occupancy
from bandwatch.detect.noise import NEPERS_PER_DB, mean_offset_db
from bandwatch.simulate import Receiver
from bandwatch.spectrum import Decision, Status

STARTS_PER_BIN = 3e-4  # about as wary as the detector is


def decide(receiver: Receiver, time_s: float) -> Decision:
    sweep = receiver.sweep(time_s)
    spread_db = (receiver.averages - 0.5) ** -0.5 / NEPERS_PER_DB
    floor_db = (receiver.floor_db(time_s) - mean_offset_db(spread_db)).astype(np.float32)
    excess_db = sweep.power_db - floor_db
    excess_db[receiver.spur_bins] = np.nan
    probability = occupancy(excess_db, spread_db, starts_per_bin=STARTS_PER_BIN)
    status = (probability > 0.5).astype(np.uint8)
    status[receiver.spur_bins] = np.where(status[receiver.spur_bins], Status.OCCUPIED, Status.SPUR)
    bands = measure_bands(sweep, status == Status.OCCUPIED, probability, floor_db, spread_db)
    return Decision(sweep, status, bands, floor_db, spread_db, "auto")
