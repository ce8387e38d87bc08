"""Each likelihood of pairs against finite differences. A new one joins by being defined."""

import numpy as np
import pytest

from pairlearn._data.tally import Tally
from pairlearn._inference.likelihoods import Likelihood, Picks

STEP = 1e-5
OF_PAIRS = [kind for kind in Likelihood.__subclasses__() if kind is not Picks]


@pytest.mark.parametrize("kind", OF_PAIRS, ids=lambda kind: kind.__name__)
def test_derivatives_agree_with_finite_differences(kind):
    rng = np.random.default_rng(0)
    first, second = rng.integers(6, size=300), 6 + rng.integers(6, size=300)
    shares, weights = rng.choice([0, 0.5, 1], 300), rng.uniform(0.5, 2, 300)
    likelihood = kind(Tally.of_pairs(first, second, shares, weights, 12))
    margins = rng.normal(0, 1.5, len(likelihood))
    slopes, curvatures = likelihood.derivatives(margins)
    assert curvatures.min() >= 0 < curvatures.max()

    steps = STEP * np.eye(len(margins))
    rises = [likelihood.loss(margins + step) - likelihood.loss(margins - step) for step in steps]
    assert slopes == pytest.approx(np.array(rises) / (2 * STEP), abs=1e-6)

    above, below = likelihood.derivatives(margins + STEP), likelihood.derivatives(margins - STEP)
    assert curvatures == pytest.approx((above[0] - below[0]) / (2 * STEP), abs=1e-6)
    falls = (below[1] - above[1]) / (2 * STEP)
    assert likelihood.flattening(margins) * curvatures == pytest.approx(falls, abs=1e-6)
