"""Laplace's approximation against quadrature, on a problem with two weights."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, log_expit, softmax

from pairlearn._data.tally import Tally
from pairlearn._inference.likelihoods import Logistic
from pairlearn._inference.posterior import Posterior
from pairlearn._inference.priors import Columns, Prior
from pairlearn._inference.problem import Belief
from pairlearn._inference.selection import Candidate, select


@pytest.mark.parametrize("seed", range(3))
def test_mean_spread_and_draws_agree_with_quadrature(seed):
    rng = np.random.default_rng(seed)
    things = rng.normal(size=(30, 2)) @ [[1, 0.6], [0, 0.8]]
    first, second = rng.integers(30, size=(2, 400))
    leads = things[first] - things[second]
    wins = (rng.random(400) < expit(leads @ [0.8, -0.5])) * 1.0
    likelihood = Logistic(Tally.of_pairs(first, second, wins, np.ones(400), 30))
    candidate = Candidate("additive", Prior.of(Columns(0, 2)))
    selection = select([candidate], sparse.csr_array(things), likelihood, belief=Belief())
    posterior = Posterior.of(selection.solution)

    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 161)] * 2), axis=-1).reshape(-1, 2)
    fit = log_expit((grid @ leads.T) * (2 * wins - 1)).sum(axis=1)
    mass = softmax(fit - (grid**2).sum(axis=1) / (2 * posterior.variances[0]))
    utilities = grid @ things.T
    mean = mass @ utilities
    spread = np.sqrt(mass @ (utilities - mean) ** 2)

    # The mode of a skewed posterior lies a little off its mean.
    assert (np.abs(posterior.mean(things) - mean) < 0.15 * spread).all()
    assert np.sqrt(posterior.variance(things)) == pytest.approx(spread, rel=0.02)
    draws = things @ posterior.weight_draws
    assert (np.abs(draws.mean(axis=1) - mean) < 0.2 * spread).all()
    assert draws.std(axis=1) == pytest.approx(spread, rel=0.04)
