"""Over many designs, intervals cover and stated chances come true about as often as stated."""

import numpy as np
import pytest
from scipy.special import expit

import designs
import pairlearn as pl

N = 30


def chosen_questions(skill, rng):
    learner = pl.ActiveLearner(range(N), random_state=0).run(designs.person(skill, rng), budget=200)
    rows = [(each.first, each.second, each.outcome) for each in learner.answers]
    return pl.Comparisons(*map(list, zip(*rows, strict=True)))


def playing(pairing):
    def design(skill, rng):
        pairs = pairing(rng)
        return pl.Comparisons(*pairs, designs.play(skill, *pairs, rng))

    return design


def at_random(per_thing):
    def pairing(rng):
        first = np.tile(np.arange(N), per_thing)
        return first, (first + rng.integers(1, N, len(first))) % N

    return playing(pairing)


DESIGNS = {
    "random": (1.0, at_random(20)),
    "ladder": (2.0, playing(lambda rng: designs.ladder(N, 2, 30))),
    "star": (
        1.0,
        playing(lambda rng: (np.full(435, N // 2), np.delete(range(N), N // 2).repeat(15))),
    ),
    "chosen questions": (1.5, chosen_questions),
    "few answers": (1.0, at_random(2)),
    "no signal": (0.0, at_random(10)),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_calibration(name):
    (spread, design), (first, second) = DESIGNS[name], np.triu_indices(N, 1)
    covered, stated, true = [], [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        skill = np.sort(rng.normal(0, spread, N))
        model = pl.PreferenceModel().fit(design(skill, rng))
        covered.append(designs.coverage(model, range(N), skill))
        chance, truth = model.win_probability(first, second), expit(skill[first] - skill[second])
        stated.append(np.maximum(chance, 1 - chance))
        true.append(np.where(chance > 0.5, truth, 1 - truth))
    assert np.mean(covered) >= 0.88
    stated, true = np.concatenate(stated), np.concatenate(true)
    for part in np.array_split(np.argsort(stated), 3):
        assert stated[part].mean() == pytest.approx(true[part].mean(), abs=0.08)
