"""Statistics that a few wild numbers do not move. numpy's own take ten times as long on short arrays."""

import numpy as np

from bandwatch.spectrum import Floats

MAD_TO_SIGMA = 1.4826


def quantile(values: Floats, share: float = 0.5) -> float:
    """The value that `share` of the others lie under, NaN apart; 0 if there are none."""
    numbers = values[np.isfinite(values)]
    rank = int(share * len(numbers))
    return float(np.partition(numbers, rank)[rank]) if len(numbers) else 0.0


def robust_spread(deviations: Floats) -> float:
    """The standard deviation about zero that most of the numbers have."""
    return MAD_TO_SIGMA * quantile(np.abs(deviations))
