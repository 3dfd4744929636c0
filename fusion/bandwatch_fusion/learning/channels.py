"""Training for `auto`: the zone's channels, and a classifier that spends the false-alarm budget on them."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy.special import logit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression

from bandwatch.detect.channels import LEAST_THRESHOLD, MAX_CHANNELS, Channels
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Ints, Mask
from bandwatch_fusion.learning.labels import Labels
from bandwatch_fusion.learning.segments import ON_SCORE

FALSE_BUDGET = 0.00085  # of the empty bins; with the untrained detector's own this stays under 0.2%
FAINTEST_DB = 0.2  # a receiver's floor is no truer than this, and identical receivers err alike
FADING = 0.5  # of a channel's usage, in each training that does not see it
LEAST_USAGE, MOST_USAGE = 0.01, 0.9  # a rarer channel is forgotten, and a steady one may yet stop
IMAGINED_OFF_ROWS = 8  # for each channel, so that there is noise to learn from even if all are steady
MOST_ROWS = 50_000
LEAST_SLOPE = 0.1
PRICES = np.arange(-5, 50, 0.02).tolist()  # of a falsely marked bin, as log odds


def train_channels(labels: Labels, incumbent: Channels | None = None) -> Channels:
    """A model from a sample's labels. The incumbent's channels that the sample lacks stay, and fade."""
    grid = labels.sample.grid
    shared = _shared_segments(labels)
    if not (len(shared) or (incumbent and len(incumbent.usage))):
        raise BandwatchError("there is no channel that two nodes hear")
    scores, is_on, is_off = labels.scores[..., shared], labels.is_on[..., shared], labels.is_off[..., shared]
    ons, offs = is_on.sum(axis=(0, 1)), is_off.sum(axis=(0, 1))
    # A row for each channel: its start and stop, its usage and its strength.
    table = np.column_stack(
        [
            grid.low_hz[labels.starts[shared]],
            grid.high_hz[labels.stops[shared] - 1],
            np.clip(ons / (ons + offs), LEAST_USAGE, MOST_USAGE),
            scores.sum(axis=(0, 1), where=is_on) / ons,
        ]
    )
    table = np.concatenate([table, _fading(incumbent, table[:, 0], table[:, 1])]) if incumbent else table
    start_hz, stop_hz, usage, strength = table.T
    widths = np.maximum(grid.centre_hz.searchsorted(stop_hz) - grid.centre_hz.searchsorted(start_hz), 1)
    slope, offsets = _fit(np.column_stack([logit(usage), np.log(np.maximum(strength, 1))]), scores, is_on, is_off)

    empty_bins = np.isfinite(labels.sample.evidence).any(axis=(0, 1)).sum() - widths @ usage

    def is_affordable(threshold: Floats) -> bool:
        """Both in ideal noise and in the sample, whose channels may be less quiet when off."""
        ideal = ndtr(-threshold)
        seen = (is_off & (scores > threshold[: len(shared)])).sum(axis=(0, 1)) / np.maximum(offs, 1)
        costs = widths * (1 - usage)
        return bool(max(costs @ ideal, costs[: len(shared)] @ seen) <= FALSE_BUDGET * empty_bins)

    threshold = _thresholds(slope, offsets, widths, is_affordable)
    log_odds = np.maximum(slope * threshold + offsets, 0)
    kept = np.argsort(-usage)[:MAX_CHANNELS]
    kept = kept[np.argsort(start_hz[kept])]
    return Channels(
        start_hz[kept], stop_hz[kept], threshold[kept], log_odds[kept], np.array(slope), usage[kept], strength[kept]
    )


def _shared_segments(labels: Labels) -> Ints:
    """Those that a second node confirms. What one node alone reports may be a fault, and is no use to the others."""
    rounds_on = np.maximum(labels.is_on.sum(axis=0), 1)
    mean_scores = labels.scores.sum(axis=0, where=labels.is_on) / rounds_on
    second_best = np.sort(mean_scores * np.sqrt(rounds_on), axis=0)[-2]
    height_db = mean_scores.max(axis=0) * np.nanmedian(labels.sample.spread_db) / np.sqrt(labels.stops - labels.starts)
    return np.flatnonzero((second_best > ON_SCORE) & (height_db > FAINTEST_DB))


def _fading(incumbent: Channels, start_hz: Floats, stop_hz: Floats) -> Floats:
    is_unseen = stop_hz.searchsorted(incumbent.start_hz, "right") == start_hz.searchsorted(incumbent.stop_hz)
    usage = np.minimum(incumbent.usage, MOST_USAGE) * FADING
    table = np.column_stack([incumbent.start_hz, incumbent.stop_hz, usage, incumbent.strength])
    return table[is_unseen & (usage >= LEAST_USAGE)]


def _fit(traits: Floats, scores: Floats, is_on: Mask, is_off: Mask) -> tuple[float, Floats]:
    """The log odds of a signal are slope x score + the channel's offset, which follows from its traits."""
    if not is_on.any():
        return 1.0, traits[:, 0] - ON_SCORE
    rounds, nodes, channels = (index[:: 1 + len(index) // MOST_ROWS] for index in np.nonzero(is_on | is_off))
    imagined = ndtri((np.arange(IMAGINED_OFF_ROWS) + 0.5) / IMAGINED_OFF_ROWS)
    inputs = np.column_stack(
        [
            np.concatenate([scores[rounds, nodes, channels], np.tile(imagined, len(traits))]),
            np.concatenate([traits[channels], traits.repeat(len(imagined), axis=0)]),
        ]
    )
    targets = np.pad(is_on[rounds, nodes, channels], (0, len(inputs) - len(rounds)))
    classifier = LogisticRegression().fit(inputs, targets)
    (slope, *weights), (bias,) = classifier.coef_[0], classifier.intercept_
    return max(float(slope), LEAST_SLOPE), traits @ weights + bias


def _thresholds(slope: float, offsets: Floats, widths: Ints, is_affordable: Callable[[Floats], bool]) -> Floats:
    """The lowest within the budget. A false alarm costs the channel's width, so a wider one needs better odds."""

    def at(price: float) -> Floats:
        return np.maximum((np.maximum(price + np.log(widths), 0) - offsets) / slope, LEAST_THRESHOLD)

    return at(PRICES[bisect_left(PRICES[:-1], True, key=lambda price: is_affordable(at(price)))])
