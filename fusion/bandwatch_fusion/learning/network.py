"""Training for `nn` and `nn-em`: the network, from many frames of the whole zone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bandwatch.detect.paper.network import ZONE_LEVEL, Network, neighbourhoods
from bandwatch.detect.paper.steps import approximate
from bandwatch.detect.paper.training import fit_network
from bandwatch.detect.robust import quantile
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Mask
from bandwatch_fusion.learning.injection import injected_heights
from bandwatch_fusion.learning.labels import SURE_SCORE, Labels

MOST_ROWS = 20_000  # the network has 71 weights
FALSE_BUDGET = 0.004  # of the clear bins, which leaves room under the gate's limit


def train_network(labels: Labels) -> Network:
    """It is never told a frequency, so it hears a new transmitter as well as a known one."""
    if not labels.is_heard.any():
        raise BandwatchError("there is no channel that two nodes hear")
    inputs, is_signal, is_clear = map(np.concatenate, zip(*_examples(labels), strict=True))
    network = fit_network(inputs, is_signal)
    highest_false = quantile(network.log_odds(inputs[is_clear]), 1 - FALSE_BUDGET)
    return replace(network, output_bias=network.output_bias - max(highest_false, 0))


def _examples(labels: Labels) -> Iterator[tuple[Floats, Mask, Mask]]:
    """Some coefficients of each sweep: the network's inputs, their class, and whether they are clear."""
    evidence, rng = labels.sample.evidence, np.random.default_rng(1)
    share = MOST_ROWS * 2**ZONE_LEVEL / evidence.size
    for at, rows in enumerate(evidence):
        for row, is_signal, is_noise, is_clear in zip(rows, *labels.of_bins(at), strict=True):
            # A zone of faint signals would not teach it strong ones, nor the other way round.
            heights = injected_heights(labels.is_unused & is_clear, rng)
            masks = is_signal | is_noise, is_signal | (heights > 0), is_clear & (heights == 0)
            labelled, signal, clear = (approximate(mask.astype(float), ZONE_LEVEL) for mask in masks)
            chosen = (labelled > 0.99) & (rng.random(len(labelled)) < share)
            # A strong signal makes a coefficient used, however few of its bins it fills.
            is_strong = approximate(row + heights, ZONE_LEVEL) * 2 ** (ZONE_LEVEL / 2) > SURE_SCORE
            is_used = signal > np.where(is_strong, 0.01, 0.5)
            yield neighbourhoods(row + heights)[chosen], is_used[chosen], clear[chosen] > 0.99
