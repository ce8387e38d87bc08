"""The shaped model's loss, gradient and draws, beside a NumPy twin."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import pairlearn as pl
from pairlearn import _core
from pairlearn._data.tally import Tally
from pairlearn._inference.priors import Drawn
from pairlearn._inference.shapes import Sample, Task, families
from pairlearn._inference.shapes.sample import Schedule
from reference import shapes

FAMILIES = [families.widest(shape, additive=False) for shape in (None, "submodular", "xos")]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n", "n_ties"), [(5, 0), (70, 4)])
def test_loss_and_gradient_agree_with_the_twin_and_its_differences(family, n, n_ties):
    rng, sets = (
        np.random.default_rng(n),
        pl.Sets.random(n, 40, sizes="uniform-size", random_state=1),
    )
    wins = *rng.integers(40, size=(2, 60)), rng.random(60), rng.choice([-1.0, 0, 1], 60)
    answers = _core.ShapedAnswers(sets._words, n, 12, wins, n_ties)
    chains = _core.Chains([family], n, 0).advanced(answers, Schedule(n_settling=30), 0, 1)[0]
    position, loss, gradient = map(np.array, chains.gradient(answers, 2))

    def twin(at):
        return shapes.loss_and_gradient(at, family, sets.to_matrix() * 1.0, 12, wins, n_ties)

    checked = np.r_[:80, -n:0]
    steps = 1e-6 * np.eye(len(position))[checked]
    differences = [(twin(position + step)[0] - twin(position - step)[0]) / 2e-6 for step in steps]
    assert loss == pytest.approx(twin(position)[0], rel=1e-4)
    assert gradient[checked] == pytest.approx(differences, rel=0.01, abs=0.01)
    assert gradient[48:-n].reshape(n, 16)[:, :15] == pytest.approx(twin(position)[1], abs=0.01)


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
    tally = Tally.of_pairs(first, second, np.ones(4), np.ones(4), 7)
    task, schedule = Task(every._words, 3, tally, every._words), Schedule(50, 50, 1000, 10)
    drawn = task.advance(_core.Chains([family] * 4, 3, 0), schedule, rng)[1].drawn
    exact, sampled = (
        expit(each[:, None] - each[:, :, None]) for each in (prior, drawn.utilities(every._words).T)
    )
    assert sampled.mean(axis=0) == pytest.approx(np.tensordot(weights, exact, 1), abs=0.03)


def test_chains_that_disagree_draw_a_warning():
    sets, rng = pl.Sets.random(8, 200, random_state=0), np.random.default_rng(0)
    first, second = np.split(np.arange(200), 2)

    def sample(weights):
        wins = (sets[first].to_matrix() @ weights > sets[second].to_matrix() @ weights) * 1.0
        tally = Tally.of_pairs(first, second, wins, np.ones(100), 200)
        task = Task(sets._words, 8, tally, sets._words[:24])
        return task.advance(_core.Chains([FAMILIES[0]] * 2, 8, 0), Schedule(300, 5, 20, 20), rng)[1]

    rising, falling = sample(np.arange(8) + 1), sample(8 - np.arange(8))
    rising.warn_if_disputed()
    with pytest.warns(pl.PairlearnWarning, match="chains disagree"):
        Sample(rising.task, Drawn.joined([rising.drawn, falling.drawn]), 4).warn_if_disputed()
