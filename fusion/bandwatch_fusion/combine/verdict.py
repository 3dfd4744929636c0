"""From a rule's probabilities to a fused decision. Whatever the rule says, what nobody can vouch for is not free."""

import numpy as np
from numpy.typing import NDArray

from bandwatch.detect.bands import LOWEST_SNR, measure_bands
from bandwatch.detect.noise import NEPERS_PER_DB, mean_offset_db
from bandwatch.spectrum import Decision, Floats, Mask, Status, Sweep
from bandwatch_fusion.combine.round import Round
from bandwatch_fusion.combine.rules import Ruling

HEARD_SPREADS = 2.0  # in a band that is known to be there, noise alone sums to this in one node of forty
MAX_NEPERS = 60.0  # 260 dB, whose sum over any band fits a float32


def _status(round: Round, heeded: Mask, ruling: Ruling, is_stale: Mask, is_unseen: Mask) -> NDArray[np.uint8]:
    is_vouched = heeded.any(axis=0)
    status = np.where(np.isnan(ruling.probability), Status.DISPUTED, Status.FREE).astype(np.uint8)
    if ruling.doubt is not None:
        status = np.where(ruling.doubt, ruling.doubt, status)
    status[is_unseen] = Status.STALE
    status[(round.status == Status.SPUR.value).any(axis=0)] = Status.SPUR
    status[ruling.probability > 0.5] = Status.OCCUPIED
    if not is_vouched.all():
        # The nodes' own reason, if they have one. Else only nodes that are not believed, or are silent, cover the bin.
        theirs = round.status[:, ~is_vouched]
        reason = theirs.max(axis=0, initial=Status.UNOBSERVED)
        reason[(reason == Status.UNOBSERVED.value) & is_stale[~is_vouched]] = Status.STALE
        reason[(theirs <= Status.OCCUPIED.value).any(axis=0)] = Status.DISPUTED
        status[~is_vouched] = reason
    return status


def _mean_over_nodes(levels_db: Floats) -> Floats:
    if len(levels_db) and np.isfinite(mean_db := levels_db.mean(axis=0)).all():
        return mean_db
    is_level = np.isfinite(levels_db)
    with np.errstate(invalid="ignore"):
        return np.where(is_level, levels_db, 0).sum(axis=0) / is_level.sum(axis=0, dtype=np.float32)


def _hearers(round: Round, heeded: Mask, occupied: Mask) -> tuple[list[dict[str, float]], Floats]:
    """For each band, the SNR at the nodes that hear it. For each occupied bin, its height at the best placed node."""
    starts, stops = round.grid.runs(occupied)
    widths = stops - starts
    firsts, at = widths.cumsum() - widths, occupied.nonzero()[0]
    known = heeded.take(at, axis=1)
    excess_db = np.where(known, round.excess_db.take(at, axis=1), np.nan)
    offset_db = np.array([[mean_offset_db(spread_db)] for spread_db in round.spread_db.tolist()], np.float32)
    # `fmax` turns what is not known into no power at all.
    over_noise = np.fmax(np.exp(np.minimum((excess_db - offset_db) * NEPERS_PER_DB, MAX_NEPERS)), 0)
    by_bin = over_noise - known, round.evidence.take(at, axis=1) * known, round.occupied.take(at, axis=1) & known, known
    power, evidence, own_bins, bins = np.add.reduceat(np.array(by_bin, np.float32), firsts, axis=2)
    snr_db = 10 * np.log10(np.maximum(power / np.maximum(bins, 1), LOWEST_SNR))
    strength = np.where(bins, evidence / np.sqrt(np.maximum(bins, 1)), -np.inf)
    is_heard = (own_bins > 0) | (strength >= np.minimum(strength.max(axis=0), HEARD_SPREADS))
    heard_by: list[dict[str, float]] = [{} for _ in starts]
    rows, bands = is_heard.nonzero()
    for row, band, level_db in zip(rows.tolist(), bands.tolist(), snr_db[is_heard].tolist(), strict=True):
        heard_by[band][round.nodes[row]] = level_db
    loudest_db = excess_db[power.argmax(axis=0).repeat(widths), np.arange(len(at))]
    if np.isnan(loudest_db).any():
        loudest_db = np.where(np.isnan(loudest_db), np.nan_to_num(np.fmax.reduce(excess_db)), loudest_db)
    return heard_by, loudest_db


def fused_decision(round: Round, ruling: Ruling, is_stale: Mask, is_unseen: Mask, rule_name: str) -> Decision:
    """The floor is the nodes' mean floor. A band stands as high above it as at the node that hears it best.

    Silent nodes cover the bins in `is_stale`. Those in `is_unseen` held a signal whose hearers no longer look.
    """
    heeded = round.known if ruling.heeded is None else round.known & ruling.heeded
    ignored = round.known > heeded
    status = _status(round, heeded, ruling, is_stale, is_unseen)
    occupied = status == Status.OCCUPIED.value
    floor_db, excess_db = (
        _mean_over_nodes(round.floor_db),
        _mean_over_nodes(np.where(ignored, np.nan, round.excess_db) if ignored.any() else round.excess_db),
    )
    heard_by: list[dict[str, float]] = []
    if occupied.any():
        heard_by, excess_db[occupied] = _hearers(round, heeded, occupied)
    sweeps = [decision.sweep for decision in round.decisions]
    sweep = Sweep(
        round.time_s,
        round.grid,
        floor_db + excess_db,
        duration_s=min((one.duration_s for one in sweeps if one.duration_s), default=None),
        dwell_s=min((one.dwell_s for one in sweeps if one.dwell_s), default=None),
        gain_db=sweeps[0].gain_db if len({one.gain_db for one in sweeps}) == 1 else None,
    )
    spread_db = float(round.spread_db.mean()) if sweeps else 1.0
    measured = measure_bands(sweep, occupied, ruling.probability, floor_db, spread_db)
    bands = tuple(band._replace(heard_by=nodes) for band, nodes in zip(measured, heard_by, strict=True))
    model = "+".join(sorted({decision.model for decision in round.decisions})) or "untrained"
    jumps_db = [one.floor_jump_db for one, is_new in zip(round.decisions, round.is_new, strict=True) if is_new]
    return Decision(sweep, status, bands, floor_db, spread_db, rule_name, model, sum(jumps_db) / max(len(sweeps), 1))
