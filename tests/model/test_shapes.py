"""The shaped model's loss, gradient and draws, beside a NumPy twin."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import pairlearn as pl
from pairlearn import _core
from pairlearn._data.observations import Observations
from pairlearn._model.likelihood import LOGIT
from pairlearn._model.shapes import ShapeDraws, ShapeProblem, families
from pairlearn._model.shapes.sampling import Schedule
from reference import shapes

FAMILIES = [families.widest(shape, additive=False) for shape in (None, "submodular", "xos")]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n", "n_ties"), [(5, 0), (70, 4)])
def test_loss_and_gradient_agree_with_the_twin_and_its_differences(family, n, n_ties):
    rng, sets = (
        np.random.default_rng(n),
        pl.Sets.random(n, 40, sizes="uniform-size", random_state=1),
    )
    pairs = *rng.integers(40, size=(2, 60)), rng.random(60), list(rng.normal(size=(2, 60)))
    answers = _core.ShapedAnswers(sets._words, n, 12, pairs, 60 - n_ties, LOGIT.native)
    chains = _core.Chains([family], n, 2, 0).advanced(answers, Schedule(n_burn_in=30), 0, 1)[0]
    position, loss, gradient = map(np.array, chains.gradient(answers, 2))

    def twin(at):
        return shapes.loss_and_gradient(at, family, sets.to_matrix() * 1.0, 12, pairs, 60 - n_ties)

    checked = np.r_[:80, -n - 2 : 0]
    steps = 1e-6 * np.eye(len(position))[checked]
    differences = [(twin(position + step)[0] - twin(position - step)[0]) / 2e-6 for step in steps]
    assert loss == pytest.approx(twin(position)[0], rel=1e-4)
    assert gradient[checked] == pytest.approx(differences, rel=0.01, abs=0.01)
    assert gradient[48 : -n - 2].reshape(n, 16)[:, :15] == pytest.approx(
        twin(position)[1], abs=0.01
    )


def test_draws_agree_with_importance_sampling_from_the_prior():
    every = pl.Sets.from_matrix((np.arange(1, 8)[:, None] >> np.arange(3)) & 1)
    first, second, family = np.array([0, 2, 3, 4]), np.array([1, 3, 0, 5]), FAMILIES[1]
    rng = np.random.default_rng(0)
    prior = np.array(
        [
            shapes.evaluate(shapes.valuation(z, family, 3), every.to_matrix() * 1.0, 7)[0]
            for z in rng.standard_normal((8000, 99))
        ]
    )
    weights = softmax(np.log(expit(prior[:, first] - prior[:, second])).sum(axis=1))
    pairs = Observations.summing((first, second), np.ones(4), np.ones(4), 7, ties=False)
    problem, schedule = (
        ShapeProblem(every._words, 3, pairs, every._words, LOGIT),
        Schedule(50, 50, 1000, 10),
    )
    drawn = problem.advance(problem.chains([family] * 4, 0), schedule, rng)[1].drawn
    exact, sampled = (
        expit(each[:, None] - each[:, :, None]) for each in (prior, drawn.utilities(every._words).T)
    )
    assert sampled.mean(axis=0) == pytest.approx(np.tensordot(weights, exact, 1), abs=0.03)


def test_chains_that_disagree_draw_a_warning():
    sets, rng = pl.Sets.random(8, 200, random_state=0), np.random.default_rng(0)
    first, second = np.split(np.arange(200), 2)

    def sample(weights):
        wins = (sets[first].to_matrix() @ weights > sets[second].to_matrix() @ weights) * 1.0
        pairs = Observations.summing((first, second), wins, np.ones(100), 200, ties=False)
        problem = ShapeProblem(sets._words, 8, pairs, sets._words[:24], LOGIT)
        return problem.advance(problem.chains([FAMILIES[0]] * 2, 0), Schedule(300, 5, 20, 20), rng)[
            1
        ]

    rising, falling = sample(np.arange(8) + 1), sample(8 - np.arange(8))
    rising.for_results()
    with pytest.warns(pl.PairlearnWarning, match="chains disagree"):
        ShapeDraws.joined([rising, falling]).for_results()
