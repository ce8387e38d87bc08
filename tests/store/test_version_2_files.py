"""Files of format version 2 open whole, and predict what they predicted when written."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from support import ROOT

FOLDER = ROOT / "tests" / "fixtures" / "v2"
GEAR = ["lamp", "map", "stove", "tent"]
FLATS = pd.DataFrame(
    {"rent": [9.5, 14, 11, 8, 16], "area": list("nssnn"), "year": 2024}, index=list("abcde")
)
BAGS = [{"lamp"}, {"map", "tent"}, {"stove", "tent"}, {"lamp", "map", "stove"}]
PROBES = {"ladder": [0, 7, 20, 29], "ties": FLATS[:4], "size": BAGS, "shaped": BAGS}
THINGS = {
    "ids": ["a", 2, ("c", 3), 4.5],
    "table": FLATS[:4],
    "sets": BAGS,
    "bundles": pl.Bundles(
        GEAR, size=(1, 3), costs=[1, 2, 3, 4.5], budget=8, forbidden=["map"], groups=[GEAR[2:]]
    ),
    "profiles": pl.Profiles(
        {"roof": ["hard", "soft"], "doors": [2, 4, 5]}, forbidden=[{"doors": 5}]
    ),
}


def predictions(model, things):
    chances = model.outcome_probability(things[:2], things[2:])
    return np.r_[np.ravel(model.utility(things, return_std=True)), chances.ravel()].tolist()


def personal_predictions(model, name):
    things = FLATS[:3] if name == "tastes" else [0, 1, 2]
    own = model.utility(things, return_std=True, respondent="p1")
    chances = model.outcome_probability(things[:2], things[1:], respondents=["p0", "p1"])
    people = model.respondents_[["answers", "reliability"]]
    return np.r_[own[0], chances.ravel(), people.to_numpy().ravel()].tolist()


def contents(learner, name):
    def text(thing):
        return repr(sorted(thing) if isinstance(thing, frozenset) else thing)

    question = learner.ask()
    return {
        "answers": [[a.number, text(a.first), text(a.second), a.outcome] for a in learner.answers],
        "open": [question.number, text(question.first), text(question.second)],
        "things": None if name in ("bundles", "profiles") else sorted(map(text, learner.ranking())),
    }


@pytest.fixture(scope="module")
def expected():
    return json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", PROBES)
def test_a_model(name, expected):
    model = pl.load(FOLDER / f"{name}.pairlearn")
    assert model.chosen_ == expected[name]["chosen"]
    assert predictions(model, PROBES[name]) == pytest.approx(
        expected[name]["predictions"], abs=1e-9
    )


@pytest.mark.parametrize("name", ["reliability", "tastes"])
def test_a_model_of_respondents(name, expected):
    model = pl.load(FOLDER / f"{name}.pairlearn")
    assert model.respondent_model_ == name
    assert personal_predictions(model, name) == pytest.approx(expected[name], abs=1e-5)


@pytest.mark.parametrize("name", THINGS)
def test_a_learner_and_its_log(name, expected, tmp_path):
    logged = pl.ActiveLearner(THINGS[name], log=shutil.copy(FOLDER / f"{name}.jsonl", tmp_path))
    assert contents(logged, name) == expected[name]
    assert contents(pl.load(FOLDER / f"{name}.pairlearn"), name) == expected[name]
