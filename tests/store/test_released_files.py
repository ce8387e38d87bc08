"""What a release stored opens whole, and predicts what it predicted then."""

import json
import pickle
import shutil
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from support import ROOT, first_advantage

FIXTURES = ROOT / "tests" / "fixtures"
EXPECTED = json.loads((FIXTURES / "v1" / "expected.json").read_text())
PAIRS = {
    "sets": (
        [{"tent", "stove"}, {"fuel"}, {"lamp", "tent"}],
        [{"lamp"}, {"stove", "lamp"}, {"stove", "fuel"}],
    ),
    "ids": (
        ["Mill Lane", "Tower 12", "Old Bakery"],
        ["Canal House", "Garden Flat", "Harbour View"],
    ),
}


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_stored_model_opens_and_predicts_as_it_did(name):
    expected, model = EXPECTED["models"][name], pl.load(FIXTURES / "v1" / f"{name}.pairlearn")
    first, second = PAIRS[expected["things"]]
    assert model.compare(first, second).tolist() == expected["signs"]
    assert pickle.loads(pickle.dumps(model)).compare(first, second).tolist() == expected["signs"]
    if "chances" in expected:
        assert model.win_probability(first, second) == pytest.approx(expected["chances"])


def test_a_stored_answer_log_opens_whole(tmp_path):
    items = pl.read_items(FIXTURES.parent / "files" / "items.csv")
    learner = pl.ActiveLearner(items, log=shutil.copy(FIXTURES / "v1" / "answers.jsonl", tmp_path))
    assert answers_of(learner) == EXPECTED["answers"]


def test_a_stored_oracle_log_opens_whole(tmp_path):
    oracle = pl.oracles.logged(
        lambda first, second: pytest.fail("asked again"),
        shutil.copy(FIXTURES / "v1" / "oracle.jsonl", tmp_path),
    )
    assert [oracle(set(first), set(second)) for first, second, _ in EXPECTED["oracle"]] == [
        each[2] for each in EXPECTED["oracle"]
    ]


def test_stored_experiment_results_open_whole():
    assert pl.experiments.load(FIXTURES / "v1" / "cells")[
        ["n", "seed", "error"]
    ].to_numpy().tolist() == [[4, 0, 0.25]]


KINDS = FIXTURES / "v1" / "kinds"
RECORDED = json.loads((KINDS / "expected.json").read_text())
# What was recorded for these is the average slope, and not the nearest linear model.
AVERAGED_EFFECTS = ("polynomial", "rbf-table")


def probe(kind):
    read = {"sets": lambda rows: list(map(set, rows)), "table": pd.DataFrame, "array": np.array}
    return read.get(kind, list)(RECORDED["probes"][kind])


def as_recorded(thing):
    return sorted(thing) if isinstance(thing, frozenset) else thing


def answers_of(learner):
    fields = attrgetter("number", "first", "second", "outcome")
    return [list(map(as_recorded, fields(answer))) for answer in learner.answers]


def is_exact(learner):
    return not hasattr(learner.strategy, "repeats")


def check_ranking(learner, recorded):
    """A learner stores its answers, which a noisy strategy fits with the model of the day."""
    places = [recorded.index(as_recorded(thing)) for thing in learner.ranking()]
    distance = pl.metrics.kendall_distance(places, range(len(recorded)))
    assert places[0] == 0 and distance <= (0 if is_exact(learner) else 0.1)


@pytest.mark.filterwarnings("ignore:.*outside the range")
@pytest.mark.parametrize("name", RECORDED["models"])
def test_every_kind_of_model_predicts_as_it_did_also_when_saved_again(name, tmp_path):
    expected, stored = RECORDED["models"][name], pl.load(KINDS / f"{name}.pairlearn")
    stored.save(tmp_path / "again")
    things = probe(expected["things"])
    for model in (stored, pl.load(tmp_path / "again")):
        utility, std = model.utility(things, return_std=True)
        effects = model.effects()[:40]
        assert (model.chosen_, list(effects.term)) == (expected["chosen"], expected["terms"])
        for key, found in {
            "evidence": model.evidence_,
            "advantage": first_advantage(model),
            "utility": utility,
            "std": std,
            "chances": model.win_probability(things[:3], things[3:]),
            "effects": effects.effect.to_numpy(),
            "effect_std": effects["std"].to_numpy(),
        }.items():
            if not (key.startswith("effect") and name in AVERAGED_EFFECTS):
                assert found == pytest.approx(expected[key], abs=1e-9), key


@pytest.mark.parametrize("name", RECORDED["learners"])
def test_a_learner_of_every_strategy_keeps_its_answers_and_its_ranking(name):
    expected, learner = RECORDED["learners"][name], pl.load(KINDS / f"{name}.pairlearn")
    things = probe(expected["things"])
    assert type(learner.strategy).__name__ == expected["strategy"]
    assert answers_of(learner) == expected["answers"]
    check_ranking(learner, expected["ranking"])
    assert learner.compare(things[:3], things[3:]).tolist() == expected["signs"]
    if is_exact(learner):
        assert learner.utility(things) == pytest.approx(expected["utility"], abs=1e-4)
    else:
        assert np.corrcoef(learner.utility(things), expected["utility"])[0, 1] > 0.97


@pytest.mark.parametrize("name", ["exact-ids", "best"])
def test_a_stored_log_of_ids_or_sets_opens_whole(name, tmp_path):
    things, strategy = {
        "exact-ids": ([f"flat {k}" for k in range(14)], pl.strategies.Exact()),
        "best": (
            pl.Sets.from_matrix(
                (np.arange(32)[:, None] >> np.arange(5)) & 1,
                elements=["fuel", "lamp", "map", "stove", "tent"],
            ),
            pl.strategies.Best(),
        ),
    }[name]
    learner = pl.ActiveLearner(things, strategy, log=shutil.copy(KINDS / f"{name}.jsonl", tmp_path))
    assert answers_of(learner) == RECORDED["learners"][name]["answers"]
    check_ranking(learner, RECORDED["learners"][name]["ranking"])
