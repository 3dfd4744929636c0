"""Gaussian-process regression."""

from collections.abc import Iterable

import numpy as np

from bandwatch.spectrum import Floats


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
