"""Learning how far each node's crystal is off, so that its signals line up with the others'."""

from statistics import median_low

import numpy as np

from bandwatch.spectrum import Decision, Floats, Ints
from bandwatch_fusion.combine.round import Round

MAX_PPM = 150.0  # between two dongles without a compensated crystal
MAX_STEPS = 32  # offsets tried on each side
SHARP_SNR_DB = 3.0  # noise moves the edges of fainter bands
MATCH_BINS = 0.6  # the centres of one signal in two receivers differ by half a bin from rounding alone
MIN_SIGNALS = 3  # fewer could be different transmitters on neighbouring channels
ENOUGH_SIGNALS = 24  # more tell nothing new
MIN_GAIN = 1.25  # in matches, before a node is moved
MIN_NODES = 3  # of two, nothing says which is right, so what each hears stays where it heard it
LONGEST_WAIT_ROUNDS = 16  # crystals drift slowly; the first checks come sooner


def _matches(ascending_hz: Floats, centres_hz: Floats, slack_hz: float) -> Ints:
    return ascending_hz.searchsorted(centres_hz + slack_hz) - ascending_hz.searchsorted(centres_hz - slack_hz)


def _best_step_ppm(own_hz: Floats, everyone_hz: Floats, bin_hz: float) -> float:
    """The offset that lays a node's signals best over the others' signals, if many of them agree on it."""
    step_ppm = max(1e6 * bin_hz / own_hz[-1] / 2, MAX_PPM / MAX_STEPS)
    steps_ppm = np.arange(2, MAX_PPM // step_ppm + 1) * step_ppm  # one step is within the noise of a band's edges
    tried_ppm = np.append(0, np.column_stack([steps_ppm, -steps_ppm]))
    moved_hz = np.outer(1 - tried_ppm / 1e6, own_hz)
    slack_hz = MATCH_BINS * max(bin_hz, step_ppm * own_hz[-1] / 1e6)
    matches = _matches(everyone_hz, moved_hz, slack_hz) - _matches(own_hz, moved_hz, slack_hz)
    totals = matches.sum(axis=1)
    best = int(totals.argmax())
    if totals[best] < MIN_GAIN * totals[0] or int(np.count_nonzero(matches[best])) < max(MIN_SIGNALS, len(own_hz) / 3):
        return 0.0
    # Neighbouring steps may match equally well, and the truth lies between them.
    is_best = (totals == totals[best]) & (abs(tried_ppm - tried_ppm[best]) < 2.5 * step_ppm)
    return float(tried_ppm[is_best].mean())


class Tuning:
    """The nodes' offsets from the median node. One that reads frequencies high has a positive offset."""

    def __init__(self) -> None:
        self.offsets_ppm: dict[str, float] = {}
        self._centres_hz: dict[str, set[float]] = {}  # of what each node has heard sharply since the last check
        self._rounds = 0

    def forget(self, node: str) -> None:
        self.offsets_ppm.pop(node, None)
        self._centres_hz.pop(node, None)

    def update(self, round: Round) -> None:
        bin_hz = min(decision.grid.spans[0].bin_hz for decision in round.decisions)
        if len(round.nodes) < MIN_NODES or round.grid.stop_hz * MAX_PPM / 1e6 < bin_hz:
            return
        for node, decision in zip(round.nodes, round.decisions, strict=True):
            centres_hz = self._centres_hz.setdefault(node, set())
            if len(centres_hz) < ENOUGH_SIGNALS:
                # The highest frequencies show an offset best.
                sharp = [band for band in decision.bands if band.snr_db >= SHARP_SNR_DB and band.start_hz > 0]
                centres_hz.update(band.centre_hz for band in sharp[-ENOUGH_SIGNALS:])
        self._rounds += 1
        if self._rounds % LONGEST_WAIT_ROUNDS == 0 or self._rounds.bit_count() == 1:
            self._check(dict(zip(round.nodes, round.decisions, strict=True)))

    def _signals_hz(self, node: str, bin_hz: float) -> Floats:
        """The node's signals with its offset taken out. Centres within two bins of each other are one signal."""
        centres_hz = np.sort(list(self._centres_hz[node]))
        signal = (np.diff(centres_hz, prepend=-np.inf) > 2 * bin_hz).cumsum() - 1
        return np.bincount(signal, centres_hz) / np.bincount(signal) * (1 - self.offsets_ppm.get(node, 0) / 1e6)

    def _check(self, decisions: dict[str, Decision]) -> None:
        bins_hz = {node: decision.grid.spans[0].bin_hz for node, decision in decisions.items()}
        signals_hz = {node: self._signals_hz(node, bin_hz) for node, bin_hz in bins_hz.items()}
        signals_hz = {node: own_hz for node, own_hz in signals_hz.items() if len(own_hz) >= MIN_SIGNALS}
        if len(signals_hz) < MIN_NODES:
            return
        offsets_ppm = {node: self.offsets_ppm.get(node, 0.0) for node in signals_hz}
        everyone_hz = np.sort(np.concatenate(list(signals_hz.values())))
        for node, own_hz in signals_hz.items():
            step_ppm = _best_step_ppm(own_hz, everyone_hz, bins_hz[node])
            if step_ppm and abs(offsets_ppm[node] + step_ppm) <= MAX_PPM:
                offsets_ppm[node] += step_ppm
                signals_hz[node] = own_hz * (1 - step_ppm / 1e6)
                everyone_hz = np.sort(np.concatenate(list(signals_hz.values())))
        middle_ppm = median_low(offsets_ppm.values())
        self.offsets_ppm |= {node: offset_ppm - middle_ppm for node, offset_ppm in offsets_ppm.items()}
        self._centres_hz = {}
