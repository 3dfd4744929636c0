"""Training the paper's network. This imports scikit-learn, so a node never imports it."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier

from bandwatch.detect.flat import FEWEST_BINS
from bandwatch.detect.paper import steps
from bandwatch.detect.paper.network import Network
from bandwatch.errors import BandwatchError
from bandwatch.spectrum import Floats, Mask

NEURONS = 10  # the paper gives no size; this is the default of MATLAB, which it used
WEIGHT_PENALTY = 0.01  # keeps the boundary midway between the classes


def em_limits(rescaled: Floats, seed: int = 0) -> tuple[float, float]:
    """L1 and L2: as many spreads inside each of two fitted Gaussians as keeps them in order, from three down."""
    mixture = GaussianMixture(2, covariance_type="spherical", random_state=seed).fit(rescaled[:, None])
    (signal, signal_spread), (noise, noise_spread) = sorted(
        zip(mixture.means_.ravel(), np.sqrt(mixture.covariances_), strict=True)
    )
    limits = [(signal + spreads * signal_spread, noise - spreads * noise_spread) for spreads in (3, 2, 1, 0)]
    return next((float(low), float(high)) for low, high in limits if low <= high)


def fit_network(inputs: Floats, is_signal: Mask, seed: int = 0) -> Network:
    if is_signal.all() or not is_signal.any():
        raise BandwatchError("training needs both a transmission and noise")
    classifier = MLPClassifier((NEURONS,), "tanh", solver="lbfgs", alpha=WEIGHT_PENALTY, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(inputs, is_signal)
    (hidden_weights, output_weights), (hidden_biases, output_bias) = classifier.coefs_, classifier.intercepts_
    return Network(hidden_weights, hidden_biases, output_weights[:, 0], output_bias.reshape(()))


def train_on_frame(power_db: Floats, threshold: float | None, level: int = 3, seed: int = 0) -> Network:
    """Teach a network one frame's coefficients, split at a threshold or, without one, between EM's limits."""
    power_db = power_db[np.isfinite(power_db)].astype(float)
    if len(power_db) < max(FEWEST_BINS, 2 << level) or np.ptp(coefficients := steps.approximate(power_db, level)) == 0:
        raise BandwatchError("the frame is too short or too flat to train on")
    rescaled = steps.rescale(coefficients)
    if threshold is None:
        threshold = np.random.default_rng(seed).uniform(*em_limits(rescaled, seed))
    return fit_network(rescaled[:, None], rescaled < threshold, seed)
