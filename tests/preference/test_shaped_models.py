"""Values with a shape, and the size of a set."""

import os
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
import real_data
import workloads
from pairlearn import functions
from pairlearn.errors import InputError
from support import first_advantage, posix_only, start_python

N = 7
EVERY = pl.Sets.from_matrix((np.arange(2**N)[:, None] >> np.arange(N)) & 1)
CHECKS = {
    "monotone": [functions.check_monotone],
    "xos": [functions.check_monotone, functions.check_subadditive],
    "submodular": [functions.check_monotone, functions.check_submodular],
}


def answers(values, count, seed=0, advantage=0, threshold=0):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(len(EVERY), size=(2, count))
    felt = values[a] - values[b] + advantage + rng.logistic(size=count)
    shares = (felt > threshold) / 2 + (felt > -threshold) / 2
    return pl.Comparisons(EVERY[a], EVERY[b], shares)[a != b]


@pytest.mark.filterwarnings("ignore::pairlearn.PairlearnWarning")
@pytest.mark.parametrize("count", [40, 260])
@pytest.mark.parametrize("shape", CHECKS)
def test_the_shape_is_true_of_the_fit_even_if_not_of_the_answers(shape, count):
    values = EVERY.sizes**2 / 4 - 4 * EVERY.to_matrix()[:, 0]
    model = pl.PreferenceModel(shape=shape).fit(answers(values, count))
    utility = dict(zip(EVERY, model.utility(EVERY), strict=True))
    assert (model.chosen_, utility[frozenset()]) == (shape, 0)
    for check in CHECKS[shape]:
        assert (found := check(utility.__getitem__, elements=N)) and found.exhaustive


@pytest.mark.parametrize("family", [workloads.facility, workloads.xos])
def test_a_shape_is_found_unaided(family):
    train, unseen = workloads.recorded(family, 50, 1000, 3000)
    model = pl.PreferenceModel(n_jobs=2).fit(train)
    assert model.chosen_ == "shaped"
    assert real_data.accuracy(model, unseen) > 0.93


def test_the_choice_of_a_shape_does_not_hang_on_the_seed():
    for family, name in [(workloads.categories, "shaped"), (workloads.additive, "additive")]:
        train = workloads.recorded(family, 0, 1000, 10)[0]
        models = (pl.PreferenceModel(n_jobs=2, random_state=seed).fit(train) for seed in range(4))
        assert {model.chosen_ for model in models} == {name}


def test_ties_and_an_advantage_are_learned_and_saved_and_threads_change_nothing(tmp_path):
    values = 4 * np.sqrt(EVERY.to_matrix() @ np.arange(1, N + 1) / 4)
    data = answers(values, 600, advantage=1, threshold=0.8)
    one, two = (
        pl.PreferenceModel(shape="submodular", first_advantage=True, n_jobs=count).fit(data)
        for count in (1, 2)
    )
    two.save(tmp_path / "model")
    pd.testing.assert_frame_equal(pl.load(tmp_path / "model").to_frame(), one.to_frame())
    assert first_advantage(one) == pytest.approx(1, abs=0.35)
    assert one.outcome_probability([{1}], [{1}])[0] == pytest.approx([0.55, 0.31, 0.14], abs=0.08)
    mean, std = one.utility(EVERY, return_std=True)
    assert np.mean(np.abs(mean - mean.mean() - values + values.mean()) < 2 * std) > 0.85


@pytest.mark.parametrize(
    ("curve", "name"),
    [
        (lambda sizes: sizes, "additive"),
        (lambda sizes: 2 * np.minimum(sizes, 2), "additive + size"),
    ],
)
def test_the_size_of_a_team_counts_even_for_players_never_seen(curve, name, tmp_path):
    rng = np.random.default_rng(0)
    skill, sizes = rng.normal(0, 0.3, 400), rng.integers(1, 7, size=(2, 1200))
    teams = [[set(rng.choice(400, size, replace=False)) for size in side] for side in sizes]
    first, second = (np.array([skill[list(team)].sum() for team in side]) for side in teams)
    lead = first - second + 2 * (curve(sizes[0]) - curve(sizes[1]))
    pl.PreferenceModel().fit(pl.Comparisons(*teams, rng.logistic(size=1200) < lead)).save(
        tmp_path / "m"
    )
    model = pl.load(tmp_path / "m")
    assert model.chosen_ == name
    assert model.effects().effect.mean() == pytest.approx(2 if name == "additive" else 0.7, abs=0.4)
    with pytest.warns(pl.PairlearnWarning, match="never seen"):
        assert model.win_probability([{-1, -2, -3}], [{-4}])[0] > 0.8


def test_length_scales_do_not_stand_in_for_the_skills_of_many_players():
    rng = np.random.default_rng(1)
    skill, sizes = rng.normal(2, 1, 400), rng.integers(1, 7, size=(2, 1200))
    teams = [[set(rng.choice(400, size, replace=False)) for size in side] for side in sizes]
    first, second = (np.array([skill[list(team)].sum() for team in side]) for side in teams)
    data = pl.Comparisons(*teams, rng.logistic(size=1200) < first - second)
    effects = pl.PreferenceModel().fit(data).effects()
    truth = skill[effects.term.astype(int)]
    assert ((effects.low < truth) & (truth < effects.high)).mean() > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "round"}, "shape must be one of"),
        ({"shape": "xos", "features": pl.features.RBF()}, "features must be"),
        ({"shape": "xos", "loss": "hinge"}, "leave out"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        pl.PreferenceModel(**options).fit(pl.Comparisons([{1}], [{2}], 1))


def test_a_shape_needs_bundles():
    with pytest.raises(InputError, match="about bundles"):
        pl.PreferenceModel(shape="xos").fit(pl.Comparisons([1], [2], 1))


@posix_only
def test_ctrl_c_stops_the_chains():
    code = """
        import pairlearn as pl
        from pairlearn._model.shapes import halving, sampling
        halving._FULL = sampling.Schedule(n_burn_in=10**12)
        run = sampling.ShapeProblem.advance
        sampling.ShapeProblem.advance = lambda *given: print() or run(*given)
        try:
            pl.PreferenceModel(shape="submodular", n_jobs=2).fit(pl.Comparisons([{1}], [{2}], 1))
        except KeyboardInterrupt:
            print("stopped")
    """
    with start_python(code) as child:
        child.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.3)
        os.kill(child.pid, signal.SIGINT)
        assert child.stdout.read() == "stopped\n"
