import numpy as np
import pytest
from scipy.special import digamma, polygamma

from bandwatch.detect import chain
from bandwatch.detect.noise import NEPERS_PER_DB, averages_for, mean_offset_db


def textbook_posterior(likelihood, transitions):
    forward, backward = np.empty(likelihood.shape), np.ones(likelihood.shape)
    belief = np.linalg.matrix_power(transitions, 1 << 20)[0]
    for at in range(likelihood.shape[1]):
        belief = belief @ transitions * likelihood[:, at]
        forward[:, at] = belief = belief / belief.sum()
    for at in range(likelihood.shape[1] - 1, 0, -1):
        backward[:, at - 1] = transitions @ (likelihood[:, at] * backward[:, at])
        backward[:, at - 1] /= backward[:, at - 1].sum()
    return forward * backward / (forward * backward).sum(axis=0)


@pytest.mark.parametrize("bins", [1, 2, 3, 64, 1000])
@pytest.mark.parametrize("harshness", [1, 60])
def test_the_tree_gives_what_the_textbook_loop_gives(bins, harshness):
    log_likelihood = np.random.default_rng(bins).uniform(-harshness, 0, (5, bins))
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=0))
    transitions = chain._transitions(1e-4)
    assert chain.posterior(likelihood, transitions) == pytest.approx(
        textbook_posterior(likelihood, transitions), abs=1e-4
    )


def test_chunks_leave_no_seam(monkeypatch):
    evidence = np.random.default_rng(0).normal(size=12_000)
    evidence[chain.CHUNK_BINS - 40 : chain.CHUNK_BINS + 40] += 1
    chunked = chain.occupancy_of_evidence(evidence)
    monkeypatch.setattr(chain, "CHUNK_BINS", len(evidence))
    assert chunked == pytest.approx(chain.occupancy_of_evidence(evidence), abs=1e-3)


def test_a_missing_bin_takes_after_its_neighbours():
    evidence = np.repeat([0.0, 8, 0], 50)
    evidence[[20, 75]] = np.nan
    assert chain.occupancy_of_evidence(evidence)[[20, 75]] == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize("averages", [1, 2, 16, 1000])
def test_noise_statistics_match_the_gamma_distribution(averages):
    spread_db = np.sqrt(polygamma(1, averages)) / NEPERS_PER_DB
    assert averages_for(spread_db) == pytest.approx(averages, rel=0.02)
    assert mean_offset_db(spread_db) == pytest.approx((np.log(averages) - digamma(averages)) / NEPERS_PER_DB, abs=0.01)
