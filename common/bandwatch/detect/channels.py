"""What `auto` learns: a zone's channels, and a classifier on the evidence summed over each.

A detector that must search for a signal's edges needs more evidence than one that knows them. The classifier only adds
detections, so no model can make a node miss what it would have found.
"""

from dataclasses import dataclass

import numpy as np

from bandwatch.detect.auto import Auto
from bandwatch.detect.method import Estimate
from bandwatch.detect.odds import probability_of
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Grid, Ints, Sweep

MAX_CHANNELS = 4096
LEAST_THRESHOLD = 2.0  # however busy a channel is, the sweep itself must show a signal
CAP_SPREADS = 3.0  # for each bin, so that one strong line cannot carry a whole channel
BLOCK_BINS = 2 ** np.arange(7)  # the widths at which the noise is measured
NOISE_MEMORY = 0.95  # about twenty sweeps
PRIOR_BLOCKS = 2.0  # how much the assumption of white noise counts before any is measured
IDLE_SCORE, IDLE_MEAN = 1.0, -0.288  # a lower score is taken for noise, and noise cut off there has this mean
SAG_SWEEPS = 15  # idle ones, over which a channel's sag is averaged
SAGS = (-0.3, 1.0)  # any lower would wear a faint carrier away, and any higher might never be undone
MOST_PROBABLE = 0.99  # the labels that taught the classifier are no surer than this


@dataclass(frozen=True, eq=False)
class Channels:
    """One entry for each channel, but for the slope. A score is summed evidence, in units of its noise."""

    start_hz: Floats
    stop_hz: Floats
    threshold: Floats  # the score from which the channel is occupied
    log_odds: Floats  # of a signal, at that score
    slope: Floats  # of the log odds against the score
    usage: Floats  # the share of time in use, which fades in each training that does not see the channel
    strength: Floats  # the usual score when in use

    def __post_init__(self) -> None:
        columns = self.start_hz, self.stop_hz, self.threshold, self.log_odds, self.usage, self.strength
        if {column.shape for column in columns} != {(self.start_hz.size,)} or self.slope.shape != ():
            raise BandwatchError("the model's channels do not fit together")
        edges_hz = np.column_stack([self.start_hz, self.stop_hz]).ravel()
        if len(self.start_hz) > MAX_CHANNELS or (np.diff(edges_hz) < 0).any():
            raise BandwatchError(f"a model has up to {MAX_CHANNELS:,} channels, ascending and apart")
        if self.slope <= 0 or (self.threshold < LEAST_THRESHOLD).any() or (self.log_odds < 0).any():
            raise BandwatchError("the model would call a channel occupied without evidence")

    def bins(self, grid: Grid) -> tuple[Ints, Ints]:
        """The first and one-past-last bins whose centres lie in each channel."""
        return grid.centre_hz.searchsorted(self.start_hz), grid.centre_hz.searchsorted(self.stop_hz)


class NoiseMeter:
    """Measures how much means of evidence vary in noise: more than white noise's, given a window or a rough floor."""

    def __init__(self) -> None:
        self._squares = np.zeros(len(BLOCK_BINS))
        self._blocks = np.zeros(len(BLOCK_BINS))

    def add(self, quiet: Floats) -> None:
        """Take in one row of evidence or several, with NaN where there may be a signal."""
        self._squares *= NOISE_MEMORY
        self._blocks *= NOISE_MEMORY
        for octave in range(len(BLOCK_BINS)):
            means = quiet[np.isfinite(quiet)]
            self._squares[octave] += means @ means
            self._blocks[octave] += len(means)
            quiet = (quiet[..., :-1:2] + quiet[..., 1::2]) / 2

    def spread_of_sum(self, bins: Ints) -> Floats:
        """Never less than white noise gives, nor than narrower blocks imply."""
        measured = (self._squares * BLOCK_BINS + PRIOR_BLOCKS) / (self._blocks + PRIOR_BLOCKS)
        excess = np.maximum.accumulate(np.maximum(measured, 1))
        bins = np.maximum(bins, 1)
        return np.sqrt(bins * np.interp(bins, BLOCK_BINS, excess) * np.maximum(bins / BLOCK_BINS[-1], 1))


def channel_scores(evidence: Floats, starts: Ints, stops: Ints, noise: NoiseMeter) -> Floats:
    """Each channel's summed evidence in units of its noise, along the last axis. NaN unless most bins are known."""
    is_known = np.isfinite(evidence)
    running = np.zeros((2, *evidence.shape[:-1], evidence.shape[-1] + 1))
    running[0, ..., 1:] = np.where(is_known, evidence.clip(-CAP_SPREADS, CAP_SPREADS), 0)
    running[1, ..., 1:] = is_known
    np.cumsum(running, axis=-1, out=running)
    sums, known_bins = running[..., stops] - running[..., starts]
    return np.where(2 * known_bins > stops - starts, sums / noise.spread_of_sum(known_bins), np.nan)


class Sag:
    """How far under zero each channel scores when idle, as the floor rises under a signal too faint to notice."""

    def __init__(self, bins: int) -> None:
        self._of_bin = np.zeros(bins + 1)  # and not of each channel, so that it outlasts a model

    def correct(self, scores: Floats, middles: Ints, lengths: Ints) -> Floats:
        """Lift this sweep's scores, and learn from them. `lengths` are those of the gaps and channels in turn."""
        sags = np.zeros(len(lengths))
        scores = scores + (before := self._of_bin[middles])
        sags[1::2] = before + np.where(scores < IDLE_SCORE, IDLE_MEAN - scores, 0) / SAG_SWEEPS
        self._of_bin[:-1] = sags.clip(*SAGS).repeat(lengths)
        return scores


class ChannelWatch:
    """Adds a model's detections to one receiver's estimates."""

    def __init__(self) -> None:
        self._noise = NoiseMeter()
        self._sag: Sag | None = None

    def refine(self, sweep: Sweep, estimate: Estimate, channels: Channels) -> Estimate:
        evidence = (sweep.power_db - estimate.floor_db) / estimate.spread_db
        if estimate.spurs is not None:
            evidence[estimate.spurs] = np.nan
        starts, stops = channels.bins(sweep.grid)
        # Each channel is followed by the gap to the next, and the first entry is the gap before them all.
        lengths = np.diff(np.column_stack([starts, stops]).ravel(), prepend=0, append=sweep.grid.bins)
        is_gap = (np.arange(len(lengths)) % 2 == 0).repeat(lengths)
        self._noise.add(np.where(is_gap & (estimate.probability < 0.5), evidence, np.nan))

        self._sag = self._sag or Sag(sweep.grid.bins)
        scores = channel_scores(evidence, starts, stops, self._noise)
        margins = self._sag.correct(scores, (starts + stops) // 2, lengths) - channels.threshold
        probabilities = np.minimum(probability_of(channels.log_odds + channels.slope * margins), MOST_PROBABLE)
        added = np.zeros(len(lengths))
        added[1::2] = np.where(margins > 0, probabilities, 0)
        return estimate._replace(probability=np.maximum(estimate.probability, added.repeat(lengths)))


class AutoWithChannels:
    """The default method. Without a model it is `Auto` alone."""

    def __init__(self) -> None:
        self._auto = Auto()
        self._watch = ChannelWatch()

    def detect(self, sweep: Sweep, channels: Channels | None = None) -> Estimate:
        estimate = self._auto.detect(sweep)
        return self._watch.refine(sweep, estimate, channels) if channels else estimate
