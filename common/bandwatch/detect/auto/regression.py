"""Gaussian-process regression, and the robust spread that it needs."""

from collections.abc import Iterable

import numpy as np

from bandwatch.spectrum import Floats

MAD_TO_SIGMA = 1.4826


def robust_spread(deviations: Floats) -> float:
    """The standard deviation about zero that most of the numbers have, NaN apart; 0 if there are none."""
    sizes = np.abs(deviations[np.isfinite(deviations)])
    return MAD_TO_SIGMA * float(np.median(sizes)) if sizes.size else 0.0


def likeliest(priors: Iterable[Floats], values: Floats, variances: Floats) -> Floats:
    """The prior covariance under which the values are most likely. An infinite variance marks a value as not seen."""
    seen = np.flatnonzero(np.isfinite(variances))

    def surprise(prior: Floats) -> float:
        covariance = prior[seen][:, seen] + np.diag(variances[seen])
        return np.linalg.slogdet(covariance)[1] + values[seen] @ np.linalg.solve(covariance, values[seen])

    return min(priors, key=surprise)


def regress(prior: Floats, values: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The posterior mean and variance at every point."""
    seen = np.flatnonzero(np.isfinite(variances))
    rows = prior[seen]
    gains = np.linalg.solve(rows[:, seen] + np.diag(variances[seen]), rows)
    return values[seen] @ gains, np.maximum(prior.diagonal() - (rows * gains).sum(axis=0), 0)
