"""Following one receiver: level each sweep, run the chain over it, and refit the floor now and then."""

import numpy as np

from bandwatch.detect.auto.floor import FloorFitter
from bandwatch.detect.auto.levelling import Leveller, Levelling
from bandwatch.detect.auto.memory import Memory
from bandwatch.detect.auto.scatter import Scatter
from bandwatch.detect.chain import occupancy
from bandwatch.detect.method import Estimate
from bandwatch.spectrum import Floats, Mask, Sweep

RIPPLES = 10.0  # a wide signal must stand five ripples high, and the chain's limit is half of its faintest rung
LEAST_SPREAD_DB = 0.1  # however long a cheap receiver averages, a single bin is no surer than this
SURE_FLOOR_DB = 1.5  # where the floor is less sure than this, and than the noise, a quiet bin is unknown
JUMP_DB = 1.0  # drift between two sweeps is well under this
REFIT_SWEEPS = 256  # the wait between fits doubles from one sweep up to this
REFIT_S = 300.0  # or this, as a receiver warms up over minutes
REFIT_SHARE = 0.03  # of the bins: a change this large is not left until the next fit
SETTLED_SWEEPS = 16  # the noise's spread and the number of signals are averages over this many
STARTS_PER_BIN = (1e-4, 0.02)  # an empty band must still hear a first signal, and a busy one must not feed on itself
CAUTION = 4.0  # the chain is told that signals are this much rarer than they are, which keeps false alarms rare
WIDEST_SIGNAL_HZ = 20e6  # in a narrower band, a floor that leaps up may be one signal that fills it
PATIENCE_SWEEPS = 5  # so nothing is free for this many sweeps,
PATIENCE_S = 2.0  # and for longer than a packet lasts
SURE_SIGNAL_DB = 10.0  # meanwhile, a leap this high is occupied and a lower one is unknown


class Tracker:
    def __init__(self, first: Sweep) -> None:
        self._fitter = FloorFitter(first.grid)
        self._level_db = self._settled_db = 0.0  # of the latest sweep, and of the latest that was taken for floor
        self._starts_per_bin = 3 * STARTS_PER_BIN[0]
        self._raised_s: list[float] = []  # the times of the latest sweeps, while they all lie far above the floor
        self._start(first)

    def _start(self, sweep: Sweep) -> None:
        self._is_fitted = np.isfinite(sweep.power_db)
        self._floor = self._fitter.fit(sweep.power_db.astype(float) - self._level_db, self._is_fitted * 1.0)
        self._scatter = self._floor.scatter
        self._memory, self._leveller = Memory(sweep.grid), Leveller(sweep.grid)
        self._gain_db = sweep.gain_db
        self._sweeps, self._next_fit, self._fitted_s = 0, 2, sweep.time_s

    def _refit(self, time_s: float, wait: int) -> None:
        level_db, weights = self._memory.spectrum()
        old, self._floor, self._is_fitted = self._floor, self._fitter.fit(level_db, weights), np.isfinite(level_db)
        self._leveller.refitted(float(np.std((self._floor.level_db - old.level_db)[self._floor.is_quiet])))
        self._memory.accept(self._floor.is_quiet)
        self._next_fit, self._fitted_s = self._sweeps + min(wait, REFIT_SWEEPS), time_s

    def detect(self, sweep: Sweep) -> Estimate:
        is_seen = np.isfinite(sweep.power_db)
        power_db = np.where(is_seen, sweep.power_db, 0)
        levelling, jump_db = self._follow(sweep, power_db, is_seen)
        floor, scatter = self._floor, self._scatter
        floor_db = floor.level_db + levelling.shift_db
        excess_db = power_db - floor_db
        probability = occupancy(
            np.where(is_seen & ~floor.is_spur, excess_db - floor.doubt_db, np.nan),
            max(scatter.spread_db, LEAST_SPREAD_DB),
            faintest_db=max(floor.faintest_db, RIPPLES * self._leveller.ripple_db),
            bins_per_sample=scatter.bins_per_sample,
            starts_per_bin=self._starts_per_bin,
        )
        is_busy = probability > 0.5
        # The odds of what was found do not share the chain's caution.
        np.divide(CAUTION * probability, 1 + (CAUTION - 1) * probability, out=probability, where=is_busy)
        if self._raised_s:
            # Only a high leap with no new signal on top, whose splatter it might be, is surely a signal itself.
            is_signal = self._level_db - self._settled_db > SURE_SIGNAL_DB and not (is_busy & floor.is_quiet).any()
            probability[~is_busy] = 0.99 if is_signal else np.nan
            floor_db = floor_db - is_signal * (self._level_db - self._settled_db)
        else:
            self._learn(sweep, power_db - levelling.level_db, excess_db, is_seen & ~is_busy, is_seen & is_busy)
            probability[~is_busy & (floor.doubt_db > max(SURE_FLOOR_DB, scatter.spread_db))] = np.nan
        return Estimate(probability, floor_db, scatter.spread_db, jump_db, floor.is_spur & ~is_busy)

    def _level(self, power_db: Floats, is_seen: Mask) -> Levelling:
        is_floor = self._floor.is_quiet & is_seen
        return self._leveller.level(power_db - self._floor.level_db, is_floor, self._scatter, self._settled_db)

    def _follow(self, sweep: Sweep, power_db: Floats, is_seen: Mask) -> tuple[Levelling, float]:
        """Bring the floor up to date with this sweep. Also gives how far it jumped, if it did."""
        levelling = self._level(power_db, is_seen)
        self._level_db = levelling.level_db
        jump_db = self._level_db - self._settled_db
        has_jumped = abs(jump_db) > JUMP_DB + 5 * self._scatter.spread_db / np.sqrt(len(power_db))
        is_same_gain = sweep.gain_db == self._gain_db
        if has_jumped and jump_db > 0 and is_same_gain and self._may_be_signal(sweep):
            return levelling, 0.0
        self._settled_db = self._level_db
        self._raised_s.clear()

        is_new = is_seen > self._is_fitted
        is_wrong = is_new if levelling.is_sunk is None else is_new | (levelling.is_sunk & is_seen)
        if has_jumped or not is_same_gain:
            self._start(sweep)
            levelling = self._level(power_db, is_seen)
        elif self._sweeps and np.count_nonzero(is_wrong) > REFIT_SHARE * len(power_db):
            self._memory.replace(power_db - levelling.level_db, is_wrong)
            self._refit(sweep.time_s, wait=2)
            levelling = self._level(power_db, is_seen)
        return levelling, jump_db if has_jumped else 0.0

    def _may_be_signal(self, sweep: Sweep) -> bool:
        self._raised_s.append(sweep.time_s)
        lasted_s = sweep.time_s - self._raised_s[0]
        is_brief = len(self._raised_s) <= PATIENCE_SWEEPS or 0 < lasted_s < PATIENCE_S
        return is_brief and sweep.grid.covered_hz <= WIDEST_SIGNAL_HZ

    def _learn(self, sweep: Sweep, levelled_db: Floats, excess_db: Floats, is_quiet: Mask, is_busy: Mask) -> None:
        self._sweeps += 1
        share = 1 / min(self._sweeps + 1, SETTLED_SWEEPS)
        self._scatter = self._scatter.pooled(Scatter.of(excess_db, is_quiet & ~self._floor.is_spur), 1 - share)
        starts_per_bin = np.count_nonzero(is_busy[1:] > is_busy[:-1]) / len(is_busy) / CAUTION
        least, most = STARTS_PER_BIN
        self._starts_per_bin += (min(max(starts_per_bin, least), most) - self._starts_per_bin) * share
        newly_steady = self._memory.add(levelled_db, is_quiet, is_busy, 4 * self._scatter.spread_db)
        is_due = self._sweeps >= self._next_fit or sweep.time_s - self._fitted_s > REFIT_S
        if is_due or newly_steady > REFIT_SHARE * len(is_busy):
            self._refit(sweep.time_s, wait=self._sweeps)
