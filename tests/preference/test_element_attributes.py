"""Sets whose elements have attributes, in a fit, a learner and the command."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from pairlearn import features, strategies
from pairlearn._cli import main
from pairlearn._data.sets import pack
from pairlearn._model.terms import Drawn
from pairlearn.errors import InputError

N_SEEN = 30


class Club:
    """Of its 40 players, only the first 30 are ever in a team that is compared."""

    def __init__(self, seed=0, own=0.2):
        self.rng = rng = np.random.default_rng(seed)
        self.names = [f"p{number:02}" for number in range(40)]
        columns = {"height": rng.normal(180, 10, 40), "foot": np.resize(["left", "right"], 40)}
        self.items = items = pd.DataFrame(columns, index=self.names)
        self.worth = (items.height - 180) / 10 + (items.foot == "left") + own * rng.normal(size=40)
        self.oracle = pl.oracles.from_function(self.value)

    def value(self, team):
        return self.worth[sorted(team)].sum()

    def teams(self, count, among=slice(N_SEEN)):
        names = self.names[among]
        return [frozenset(self.rng.choice(names, 3, replace=False).tolist()) for _ in range(count)]

    def results(self, count):
        first, second = self.teams(count), self.teams(count)
        leads = np.subtract(list(map(self.value, first)), list(map(self.value, second)))
        return first, second, (leads + self.rng.logistic(size=count) > 0).astype(int)

    def matches(self, count, **context):
        return pl.Comparisons(*self.results(count), **context)

    def agreement_on_newcomers(self, model):
        teams = self.teams(100, slice(N_SEEN, None))
        return np.corrcoef(model.utility(teams), list(map(self.value, teams)))[0, 1]


@pytest.fixture(scope="module")
def fitted():
    club = Club()
    return club, pl.PreferenceModel().fit(club.matches(600), items=club.items)


def test_elements_that_were_never_seen_have_a_worth(fitted):
    club, model = fitted
    assert club.agreement_on_newcomers(model) > 0.9


def test_an_element_keeps_the_worth_that_its_attributes_do_not_explain():
    club = Club(own=2)
    model = pl.PreferenceModel().fit(club.matches(1500), items=club.items)
    means, deviations = model.utility([{name} for name in club.names], return_std=True)
    assert np.corrcoef(means[:N_SEEN], club.worth[:N_SEEN])[0, 1] > 0.97
    assert deviations[N_SEEN:].min() > 2 * np.median(deviations[:N_SEEN])


def test_a_fixed_prior_gives_the_fit_of_a_table_with_the_attributes_summed():
    from scipy.optimize import minimize

    club = Club()
    (*sides, wins), heights = club.results(100), club.items[["height"]]
    model = pl.PreferenceModel(features=features.Linear(), prior_scale=0.3)
    model.fit(pl.Comparisons(*sides, wins), items=heights)
    scores = (heights - heights.mean()) / heights.std(ddof=0)
    rows = np.hstack([np.eye(40), scores])
    first, second = (
        pl.Sets.from_iterables(side, elements=club.names).to_matrix() @ rows for side in sides
    )
    leads = (first - second) * (2 * wins - 1)[:, None]
    mode = minimize(lambda w: np.logaddexp(0, -leads @ w).sum() + w @ w / 0.18, np.zeros(41)).x
    assert model.utility([{name} for name in club.names]) == pytest.approx(rows @ mode, abs=0.1)


def test_effects_have_each_elements_whole_worth_and_then_the_attributes(fitted):
    club, model = fitted
    table = model.effects().set_index("term")
    alone = model.utility([{name} for name in club.names])
    assert table.effect[club.names].to_numpy() == pytest.approx(alone)
    truths = {"height": 0.1, "foot=left": 0.5, "foot=right": -0.5}
    assert list(table.kind[list(truths)]) == ["attribute", "level", "level"]
    for term, truth in truths.items():
        assert table.low[term] < truth < table.high[term] < table.low[term] + abs(truth)


def test_a_worth_may_be_a_curve_in_an_attribute():
    club = Club(own=0)
    club.items = pd.DataFrame({"fans": np.exp(2 * club.worth)})
    model = pl.PreferenceModel().fit(club.matches(300), items=club.items)
    assert club.agreement_on_newcomers(model) > 0.95


def test_elements_may_be_texts(tmp_path):
    club = Club(own=0)
    vectors = np.column_stack([club.worth, club.rng.normal(size=(40, 3))])
    model = pl.PreferenceModel().fit(club.matches(400), items=pl.Texts(club.names, vectors=vectors))
    model.save(tmp_path / "model")
    assert club.agreement_on_newcomers(pl.load(tmp_path / "model")) > 0.85
    assert set(model.effects().kind) == {"element"}


@pytest.mark.parametrize("given", [features.Interactions(2), features.RBF()], ids=str)
def test_a_named_feature_map_gets_the_attributes_too(given):
    club = Club()
    model = pl.PreferenceModel(features=given).fit(club.matches(200), items=club.items)
    assert club.agreement_on_newcomers(model) > 0.85
    assert "height" in set(model.effects().term)


@pytest.mark.parametrize("options", [{"respondents": "tastes"}, {"drift": True}, {"loss": "hinge"}])
def test_it_goes_with_the_other_options(options):
    club = Club()
    context = {"times": np.arange(200)} if "drift" in options else {"respondents": [*"abcde"] * 40}
    model = pl.PreferenceModel(**options).fit(club.matches(200, **context), items=club.items)
    assert club.agreement_on_newcomers(model) > 0.85


def test_the_best_bundle_is_that_of_a_search_of_all_and_may_hold_newcomers(fitted):
    club, model = fitted
    pairs = list(map(frozenset, itertools.combinations(club.names, 2)))
    assert model.best(size=2).bundle == pairs[model.utility(pairs).argmax()]
    newcomers = [frozenset([name]) for name in club.names[N_SEEN:]]
    found = model.best(pl.Bundles(club.names[N_SEEN:], size=1))
    assert found.bundle == newcomers[model.utility(newcomers).argmax()]


def test_a_saved_model_scores_the_same_and_a_report_shows_the_attributes(fitted, tmp_path):
    club, model = fitted
    model.save(tmp_path / "model")
    for again in pl.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(again.effects(), model.effects())
    small = pl.PreferenceModel().fit(club.matches(60), items=club.items)
    small.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "height" in page and "left" in page and "p39" in page


def test_what_cannot_work_is_refused_by_name(fitted):
    club, model = fitted
    data, space = club.matches(50), pl.Bundles(club.names, size=3)
    short = club.items.drop("p03")
    with pytest.raises(InputError, match="not in the index of items: 'stranger'"):
        model.utility([{"p01", "stranger"}])
    for call, message in [
        (lambda: pl.PreferenceModel().fit(data, items=short), "index of items: 'p03'"),
        (lambda: pl.ActiveLearner(space, items=short), "index of items: 'p03'"),
        (lambda: pl.ActiveLearner(data.first, items=short), "index of items: 'p03'"),
        (lambda: pl.PreferenceModel().fit(data, items=club.items[[]]), "no attributes"),
        (lambda: pl.PreferenceModel(shape="xos").fit(data, items=club.items), "a shape cannot"),
        (lambda: pl.ActiveLearner(space, strategies.Best(shape="xos"), items=short), "a shape"),
        (lambda: pl.ActiveLearner(data.first, strategies.Exact(), items=short), "Exact cannot"),
        (lambda: pl.ActiveLearner(club.names, items=club.items), "sets or Bundles"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_additive_draws_add_up_their_members():
    rng = np.random.default_rng(0)
    worths, flags = rng.normal(size=(5, 70)), rng.random((20, 70)) < 0.2
    assert Drawn.additive(worths).utilities(pack(flags)) == pytest.approx(flags @ worths.T)


def test_a_search_of_a_space_finds_a_good_bundle_in_few_questions():
    club = Club()
    space = pl.Bundles(club.names[:N_SEEN], size=4)
    learner = pl.ActiveLearner(space, items=club.items, random_state=0).run(club.oracle, budget=15)
    worths = club.worth[:N_SEEN]
    best, average = worths.nlargest(4).sum(), 4 * worths.mean()
    assert learner.best().bundle <= set(worths.index)
    assert best - club.value(learner.best().bundle) < 0.15 * (best - average)
    assert 0.5 < learner.settled <= 1
    assert learner.explain().best == learner.best()
    assert club.agreement_on_newcomers(learner.model()) > 0.8


@pytest.mark.parametrize("is_space", [False, True])
def test_a_learner_resumes_from_a_log_or_a_file_as_if_it_had_not_stopped(is_space, tmp_path):
    club = Club()
    things = pl.Bundles(club.names, size=3) if is_space else list(dict.fromkeys(club.teams(60)))

    def learner(**options):
        return pl.ActiveLearner(things, items=club.items, random_state=0, **options)

    whole = learner().run(club.oracle, budget=10)
    with learner(log=tmp_path / "log").run(club.oracle, budget=6) as half:
        half.save(tmp_path / "saved")
    with learner(log=tmp_path / "log") as resumed:
        for each in resumed, pl.load(tmp_path / "saved"):
            assert each.run(club.oracle, budget=10).answers == whole.answers
            assert club.agreement_on_newcomers(each) > 0.6


def test_a_log_that_is_resumed_without_its_items_says_so(tmp_path):
    club, log = Club(), tmp_path / "log"
    teams = list(dict.fromkeys(club.teams(20)))
    pl.ActiveLearner(teams, items=club.items, log=log).run(club.oracle, budget=2).close()
    with pytest.warns(pl.PairlearnWarning, match="started with items="):
        pl.ActiveLearner(teams, log=log).close()


def test_a_learner_takes_new_sets_only_if_their_elements_have_rows():
    club = Club()
    learner = pl.ActiveLearner(club.teams(20), items=club.items).run(club.oracle, budget=5)
    with pytest.raises(InputError, match="index of items: 'stranger'"):
        learner.add([{"stranger"}])
    learner.add([{"p38", "p39"}])
    assert {"p38", "p39"} in learner.ranking() and len(learner.ranking()) == 21


def test_the_command_fits_bundles_with_items(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    club = Club()
    *sides, wins = club.results(200)
    first, second = (["+".join(sorted(team)) for team in x] for x in sides)
    matches = pd.DataFrame({"first": first, "second": second, "outcome": wins})
    matches.to_csv("matches.csv", index=False)
    club.items.to_csv("players.csv", index_label="name")
    command = "fit matches.csv --bundles + --outcome-means 1,0 --items players.csv -o model --json"
    assert main(command.split()) == 0
    found = json.loads(capsys.readouterr().out)
    effects = {row["term"]: row["effect"] for row in found["effects"]}
    assert effects["height"] == pytest.approx(0.1, abs=0.04) and "p39" in effects
    assert found["cross_validated_accuracy"] > 0.7
    assert club.agreement_on_newcomers(pl.load("model")) > 0.85
