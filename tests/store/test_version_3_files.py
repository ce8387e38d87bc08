"""Files of format version 3, and the oracle log of version 2, open whole.

Run as a script, it writes them into a folder that must not exist yet.
"""

import json
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest

import conjoints
import leagues
import pairlearn as pl
from support import ROOT

FOLDER = ROOT / "tests" / "fixtures" / "v3"
WOODS = ["alder", "birch", "cedar", "elm", "fir"]
VECTORS = np.cos(np.outer(range(1, 6), range(1, 9)))
TEXTS = pl.Texts([f"A tall {name}." for name in WOODS], vectors=VECTORS)
FLATS = pd.DataFrame({"rent": [5.0, 9, 14, 60], "size": [1.0, 2, 3, 2], "area": list("nssn")})
BAGS = [{0}, {1, 2}, {0, 3, 4}, {1, 2, 3, 5}]
PROBES = {
    "league": ["Alder", "Birch", "Cedar", "Elm"],
    "flats": FLATS,
    "products": FLATS,
    "shaped": BAGS,
    "ladder": [0, 7, 20, 59],
    "texts": list(TEXTS)[:4],
    "conjoint": conjoints.products([4.5, 9])[::13],
}
STUDIES = {
    "rankings": (WOODS, {"show": 3, "answer": "ranking"}),
    "best-worst": (conjoints.space(), {"show": 4, "answer": "best-worst", "none": True}),
    "chances": (TEXTS, {}),
}


def figures(model, things):
    found = [
        *model.utility(things, return_std=True),
        model.outcome_probability(things[:2], things[2:]),
        model.covariate_effects()[["effect", "std"]],
        model.respondents_[["answers", "reliability"]],
    ]
    if "drift" in model.chosen_:
        found += model.utility(things, return_std=True, at="2010-06-01")
    if model.respondent_model_ == "tastes":
        found.append(model.utility(things, respondent=model.respondents_.index[1]))
    return np.concatenate([np.ravel(each) for each in found]).tolist()


def contents(learner):
    question = learner.ask()
    frame = learner.to_choices().to_frame().drop(columns="sample_weight", errors="ignore")
    answers = frame.to_csv(lineterminator="\n")
    chances = [getattr(each, "chance", None) for each in learner.answers]
    return [answers, chances, question.number, repr(question.alternatives)]


@pytest.fixture(scope="module")
def expected():
    return json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.filterwarnings("ignore:.*outside")
@pytest.mark.parametrize("name", PROBES)
def test_a_model(name, expected):
    model, (chosen, numbers) = pl.load(FOLDER / f"{name}.pairlearn"), expected[name]
    assert model.chosen_ == chosen
    assert figures(model, PROBES[name]) == pytest.approx(numbers, abs=1e-4)


def test_a_model_keeps_its_peoples_variables():
    groups = pl.load(FOLDER / "conjoint.pairlearn").subgroups("region")["group"]
    assert {*groups} == {"north", "south"}


@pytest.mark.parametrize("name", STUDIES)
def test_a_learner_and_its_log(name, expected, tmp_path):
    things, form = STUDIES[name]
    logged = pl.ActiveLearner(things, log=shutil.copy(FOLDER / f"{name}.jsonl", tmp_path), **form)
    assert contents(logged) == expected[name]
    assert contents(pl.load(FOLDER / f"{name}.pairlearn")) == expected[name]


def test_an_oracles_log(tmp_path):
    with pl.oracles.logged(pytest.fail, shutil.copy(FOLDER / "oracle.jsonl", tmp_path)) as oracle:
        assert (oracle("elm", "fir"), oracle("fir", "elm")) == (0.75, 0.25)


def models(rng):
    def answered(things, worth, count, **options):
        first, second = leagues.opponents(rng, len(worth), count)
        wins = rng.logistic(size=count) < worth[first] - worth[second]
        take = getattr(things, "iloc", things)
        return pl.Comparisons(take[first], take[second], wins, **options)

    def fit(data, **options):
        return pl.PreferenceModel(**options).fit(data)

    league = pd.read_csv(pl.example("league.csv"))[::4]
    league = league.assign(rest=rng.normal(size=len(league)), week=np.arange(len(league)) // 5)
    data = pl.read_comparisons(league, covariates=["rest"], cluster="week")
    yield "league", fit(data, first_advantage=True, drift=True)
    flats = pd.DataFrame({"rent": rng.lognormal(2, 1, 60), "size": rng.uniform(1, 3, 60)})
    flats["area"], flats.loc[0, "rent"] = rng.choice(["n", "s"], 60), 1e4
    worth = (4 * np.sin(3 * flats["size"]) * (flats.area == "n") - np.log(flats.rent)).to_numpy()
    data = answered(flats, worth, 900, respondents=rng.integers(6, size=900))
    yield "flats", fit(data, respondents="reliability")
    yield "products", fit(answered(flats, worth, 200), features=pl.features.Polynomial(2))
    bags = pl.Sets.random(6, 30, random_state=0)
    yield "shaped", fit(answered(bags, np.sqrt(bags.to_matrix() @ range(6)), 60), shape="xos")
    lower = np.arange(59).repeat(10)
    yield "ladder", fit(pl.Comparisons(lower, lower + 1, rng.random(590) < 0.3))
    data = answered(np.array(list(TEXTS), object), np.arange(5.0), 40)
    yield "texts", pl.PreferenceModel().fit(data, items=TEXTS)
    choices, _, people = conjoints.two_groups(0, 6)
    yield "conjoint", pl.PreferenceModel(respondents="tastes").fit(choices, people=people)


def write(rng):
    FOLDER.mkdir()
    expected = {}
    for name, model in models(rng):
        model.save(FOLDER / f"{name}.pairlearn")
        expected[name] = model.chosen_, figures(model, PROBES[name])
    for name, (things, form) in STUDIES.items():
        learner = pl.ActiveLearner(things, log=FOLDER / f"{name}.jsonl", random_state=0, **form)
        for turn in range(6):
            question = learner.ask(respondent=["Ana", "Bo"][turn % 2])
            worths = np.zeros(len(question.alternatives))
            none = 0.5 if form.get("none") else None
            said = conjoints.pick_among(worths, rng, form["answer"], none) if form else 0.75
            learner.tell(question, said)
        learner.skip(learner.ask())
        expected[name] = contents(learner)
        learner.save(FOLDER / f"{name}.pairlearn")
    with pl.oracles.logged(lambda *_: 0.75, FOLDER / "oracle.jsonl") as oracle:
        oracle("elm", "fir")
    (FOLDER / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        write(np.random.default_rng(0))
