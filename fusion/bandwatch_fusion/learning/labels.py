"""Labels without a user: what a node's sweep holds is told by the other nodes' evidence.

Their noise is not the node's, so its false alarms cannot confirm themselves. Where they hear nothing and the node
itself is sure, the transmitter may be next door, and the bin gets no label.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from bandwatch.detect.chain import occupancy_of_evidence
from bandwatch.detect.channels import CAP_SPREADS, NoiseMeter, channel_scores
from bandwatch.spectrum import Floats, Ints, Mask
from bandwatch_fusion.learning.sample import Sample
from bandwatch_fusion.learning.segments import ON_SCORE, find_segments

OFF_SCORE = 1.5  # between this and ON_SCORE the other nodes are unsure
SURE_SCORE = 4.5  # a node's own noise gets this high in a few of a million places
SURE_WIDTHS = (1, 5, 25)
SWITCHING_ERRORS = 3.0  # standard errors by which a segment must vary more than its noise does
FEWEST_COMMON = 3  # signals that most nodes hear, to judge a node by: a wall may hide one or two
LEAST_COMMON_SHARE = 0.25
EDGE_BINS = 8  # a network places edges no finer: this near a signal, a mark is a blurred edge and no false alarm


class BinLabels(NamedTuple):
    """Of one round, node x bin."""

    is_signal: Mask
    is_noise: Mask
    is_clear: Mask  # noise with no signal near it


@dataclass(frozen=True, eq=False)
class Labels:
    """A sample's segments, and what each node should have said of them. Matrices are round x node x segment."""

    sample: Sample
    starts: Ints
    stops: Ints
    scores: Floats  # the node's own
    is_on: Mask
    is_off: Mask

    @classmethod
    def of(cls, sample: Sample) -> "Labels":
        fused = _combine(sample.evidence.clip(-CAP_SPREADS, CAP_SPREADS))
        is_quiet = np.array([occupancy_of_evidence(row) < 0.5 for row in fused])
        starts, stops = find_segments(fused, sample.grid, _noise_of(fused, is_quiet))
        for start, stop in zip(starts, stops, strict=True):
            is_quiet[:, start:stop] = False
        by_node = sample.evidence.swapaxes(0, 1)
        scores = np.stack([channel_scores(rows, starts, stops, _noise_of(rows, is_quiet)) for rows in by_node], axis=1)
        is_real = _is_transmitter(scores)
        starts, stops, scores = starts[is_real], stops[is_real], scores[..., is_real]
        others = np.stack([_combine(np.delete(scores, node, axis=1)) for node in range(len(by_node))], axis=1)
        is_on = (others > ON_SCORE) & np.isfinite(scores)
        return cls(sample, starts, stops, scores, is_on, (others < OFF_SCORE) & (scores < SURE_SCORE))

    @cached_property
    def is_heard(self) -> Mask:
        """Node x segment: whether the node's own scores, over all rounds, bear out the others' word."""
        return self.scores.sum(axis=0, where=self.is_on) > ON_SCORE * np.sqrt(self.is_on.sum(axis=0))

    @cached_property
    def is_outsider(self) -> Mask:
        """The nodes that hear hardly any of what most others do. Two of them may well agree with each other."""
        is_common = self.is_on.any(axis=0) & (self.is_heard.mean(axis=0) > 0.5)
        common, heard = is_common.sum(axis=1), (is_common & self.is_heard).sum(axis=1)
        return (common >= FEWEST_COMMON) & (heard < LEAST_COMMON_SHARE * common)

    @cached_property
    def is_unused(self) -> Mask:
        """The bins outside every segment."""
        is_unused = np.ones(self.sample.grid.bins, bool)
        for start, stop in zip(self.starts, self.stops, strict=True):
            is_unused[start:stop] = False
        return is_unused

    def of_bins(self, round: int) -> BinLabels:
        """A signal that never reaches a node, or that faulty nodes made up, is no example of a signal for it."""
        evidence = self.sample.evidence[round]
        is_known = np.isfinite(evidence)
        is_on, is_heard = np.zeros((2, *evidence.shape), bool)
        is_noise = is_known & (is_known.sum(axis=0) > 1)
        for segment, bins in enumerate(map(slice, self.starts, self.stops)):
            is_on[:, bins], is_heard[:, bins] = self.is_on[round, :, segment, None], self.is_heard[:, segment, None]
            is_noise[:, bins] &= self.is_off[round, :, segment, None]
        # Signals with a label of their own would otherwise make the node sure of the noise beside them.
        unexplained = np.where(is_noise, evidence, 0)
        for width in SURE_WIDTHS:
            is_noise &= ~maximum_filter1d(uniform_filter1d(unexplained, width) * width**0.5 > SURE_SCORE, width)
        return BinLabels(is_on & is_heard & is_known, is_noise, is_noise & ~maximum_filter1d(is_on, 2 * EDGE_BINS + 1))


def _is_transmitter(scores: Floats) -> Mask:
    """Which segments switch, or are plain to some node. A faint steady one may be a flaw that the receivers share."""
    is_known, fused = np.isfinite(scores), _combine(scores)
    rounds = np.maximum(np.isfinite(fused).sum(axis=0), 1)
    variance = np.nansum((fused - np.nansum(fused, axis=0) / rounds) ** 2, axis=0) / rounds
    mean_scores = scores.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    return (variance > 1 + SWITCHING_ERRORS * np.sqrt(2 / rounds)) | (mean_scores.max(axis=0) > SURE_SCORE)


def _combine(by_node: Floats) -> Floats:
    """The sum over the second axis with the variance of one term, or NaN where there is no term."""
    terms = np.isfinite(by_node).sum(axis=1, dtype=np.float32)
    return np.nansum(by_node, axis=1) / np.sqrt(np.where(terms, terms, np.nan))


def _noise_of(rows: Floats, is_quiet: Mask) -> NoiseMeter:
    noise = NoiseMeter()
    noise.add(np.where(is_quiet, rows.clip(-CAP_SPREADS, CAP_SPREADS), np.nan))
    return noise
