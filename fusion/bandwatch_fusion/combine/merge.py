"""Folding two sweeps of one node into one word, for a node that is faster than its zone's rounds."""

from dataclasses import replace

import numpy as np

from bandwatch.detect.bands import measure_bands
from bandwatch.spectrum import Decision, Floats, Status

CERTAIN = 0.9999  # as good as 1, which spares most bands the look-up
LEAST_CONFIDENCE = 0.501  # a band is more likely than not, however its confidence was rounded on the way


def confidence_by_bin(decision: Decision) -> Floats:
    """The confidence of the band over each bin, and 0 outside the bands."""
    confidence = decision.occupied.astype(np.float32)
    for band in decision.bands:
        if band.confidence < CERTAIN:
            confidence[decision.grid.touching(band.start_hz, band.stop_hz)] = max(band.confidence, LEAST_CONFIDENCE)
    return confidence


def merge(earlier: Decision, later: Decision) -> Decision:
    """What either saw is occupied, at its louder level, and only what both saw free is free.

    All other bins keep the later sweep's level, so that the evidence still has unit variance in noise.
    """
    earlier_db = later.floor_db + (earlier.sweep.power_db - earlier.floor_db)
    is_kept = earlier.occupied & ~(later.occupied & (later.sweep.power_db > earlier_db))
    sweep = replace(later.sweep, power_db=np.where(is_kept, earlier_db, later.sweep.power_db))
    floor_db = later.floor_db
    if (is_lost := is_kept & np.isnan(earlier_db)).any():
        sweep.power_db[is_lost] = earlier.sweep.power_db[is_lost]
        floor_db = np.where(is_lost, earlier.floor_db, floor_db)
    status = np.where(is_kept | later.free, earlier.status, later.status)
    confidence = np.maximum(confidence_by_bin(earlier), confidence_by_bin(later))
    bands = measure_bands(sweep, status == Status.OCCUPIED.value, confidence, floor_db, later.spread_db)
    jump_db = earlier.floor_jump_db + later.floor_jump_db
    return replace(later, sweep=sweep, status=status, bands=bands, floor_db=floor_db, floor_jump_db=jump_db)
