"""Finding sweeps that repeat another: from nodes that share a receiver or a recording, or from one that is stuck.

Labels rest on each sweep having noise of its own. A copy would confirm that noise as a signal.
"""

import numpy as np

from bandwatch.detect.channels import CAP_SPREADS
from bandwatch.spectrum import Floats, Mask

COMPARED_BINS = 512
COPY_CORRELATION = 0.9  # signals and ripple make separate sweeps alike, but not from each bin to the next


def find_copies(evidence: Floats) -> Mask:
    """Round x node: the sweeps whose noise an earlier one of the sample has too."""
    rows = evidence.reshape(-1, evidence.shape[-1])
    bins = np.arange(1, rows.shape[1], 1 + rows.shape[1] // COMPARED_BINS)
    pairs = np.stack([rows[:, bins], rows[:, bins - 1]])
    steps = np.where((abs(pairs) < CAP_SPREADS).all(axis=0), pairs[0] - pairs[1], 0)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True) + 1e-9
    return np.tril(steps @ steps.T, -1).max(axis=1).reshape(evidence.shape[:2]) > COPY_CORRELATION
