"""Every kind of model and log that commit e3439f6 wrote still gives what it gave then."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from support import ROOT, first_advantage

FOLDER = ROOT / "tests" / "fixtures" / "v2" / "kinds"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
CARS = pd.DataFrame(
    {"price": [9.5, 14, 11, 8, 16, 12.5], "body": list("abcabc"), "fuel": list("xyxyyx")},
    index=[f"car{number}" for number in range(6)],
)
PROBES = {
    "ids": [0, 1, 2, 3],
    "items": list(CARS.index[:4]),
    "table": CARS[:4],
    "sets": [{0}, {1, 2}, {0, 2, 3}, {1, 3}],
    "profiles": CARS[["body", "fuel"]][:4],
}


def figures(model, things, has_none):
    """All that depends on a stored part."""
    people = model.respondents_
    first = people.index[0] if len(people) else None
    task = pl.Choices(things, [0] * 4, respondents=None if first is None else [first] * 4)
    found = {
        "utility": model.utility(things, return_std=True),
        "own utility": model.utility(things, return_std=True, respondent=first),
        "outcomes": model.outcome_probability(things[:2], things[2:]),
        "own outcomes": model.outcome_probability(things[:2], things[2:], respondents=first),
        "choices": model.choice_probability(task),
        "shares": model.shares(things, none=has_none).share,
        "effects": model.effects()[["effect", "std"]][-12:],
        "votes": np.sort(model.leaderboard().votes)[-5:],
        "respondents": people[["answers", "reliability"]],
        "advantage": first_advantage(model),
        "overruled": model.diagnostics_.overruled,
    }
    return {name: np.ravel(np.asarray(each, float)).tolist() for name, each in found.items()}


@pytest.mark.filterwarnings("ignore::pairlearn.PairlearnWarning")
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_opens_and_can_be_saved_again(name, tmp_path):
    expected, model = EXPECTED["models"][name], pl.load(FOLDER / f"{name}.pairlearn")
    model.save(tmp_path / "again")
    for each in (model, pl.load(tmp_path / "again")):
        assert [each.chosen_, each.respondent_model_] == expected["kind"]
        found = figures(each, PROBES[expected["probes"]], "none" in name)
        for figure, values in expected["figures"].items():
            # Draws through a sparse factor may take other random numbers.
            error = 0.02 if "wide" in name and figure in ("choices", "shares") else 1e-5
            if (name, figure) == ("space-of-profiles", "effects"):
                error = 0.5  # recorded as average slopes, and not as the nearest linear model
            assert found[figure] == pytest.approx(values, abs=error), figure


@pytest.mark.parametrize("name", EXPECTED["served"])
def test_a_served_study_goes_on(name, serve, tmp_path):
    expected = EXPECTED["served"][name]
    shutil.copy(FOLDER / f"{name}.jsonl", tmp_path / "log.jsonl")
    server = serve(expected["items"], *expected["flags"])
    assert server.links["key"] == expected["key"]
    question = server.call("/api/question", expected["token"]).body
    assert {name: question[name] for name in expected["question"]} == expected["question"]
    assert server.as_owner("answers.csv").content.decode() == expected["answers.csv"]
    results = server.as_owner("results").body
    assert [results["answers"], results["excluded_answers"]] == expected["counts"]
    assert [each["name"] for each in results["respondents"]] == expected["respondents"]
