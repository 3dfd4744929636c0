"""From log odds to probabilities, without scipy, which a node does not load."""

import numpy as np

from bandwatch.spectrum import Floats


def probability_of(log_odds: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2
