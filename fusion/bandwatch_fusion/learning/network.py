"""Training for `nn` and `nn-em`: the network, from many frames of the whole zone."""

import numpy as np

from bandwatch.detect.paper.network import ZONE_LEVEL, Network, neighbourhoods
from bandwatch.detect.paper.steps import approximate
from bandwatch.detect.paper.training import fit_network
from bandwatch_fusion.learning.labels import Labels

MOST_ROWS = 20_000  # the network has 71 weights


def train_network(labels: Labels) -> Network:
    """It is never told a frequency, so it hears a new transmitter as well as a known one."""
    evidence = labels.sample.evidence
    rng = np.random.default_rng(0)
    share = MOST_ROWS * 2**ZONE_LEVEL / evidence.size
    inputs, targets = [], []
    for at, rows in enumerate(evidence):
        for row, is_signal, is_noise in zip(rows, *labels.of_bins(at), strict=True):
            signal, noise = (approximate(mask.astype(float), ZONE_LEVEL) for mask in (is_signal, is_noise))
            chosen = np.isclose(signal + noise, 1) & (rng.random(len(signal)) < share)
            inputs.append(neighbourhoods(np.nan_to_num(row))[chosen])
            targets.append(signal[chosen] > noise[chosen])
    return fit_network(np.concatenate(inputs), np.concatenate(targets))
