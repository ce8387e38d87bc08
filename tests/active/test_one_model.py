"""A learner's results, its model and the owner's page agree."""

import numpy as np
import pandas as pd
import pytest

import designs
import pairlearn as pl
from pairlearn.strategies import Best, Informative, Random

WORTH = np.linspace(-3, 3, 16)
NAMES = [f"tea{number}" for number in range(16)]


def said(person, first, second, rng):
    """Three people in ten answer in reverse, and close calls are ties."""
    felt = (WORTH[first] - WORTH[second] + rng.logistic()) * (-1 if person < 3 else 1)
    return "tie" if abs(felt) < 0.4 else "first" if felt > 0 else "second"


@pytest.mark.parametrize("kind", [Informative, Best, Random])
@pytest.mark.parametrize("has_attributes", [False, True])
def test_the_ranking_is_that_of_the_model(kind, has_attributes):
    rng = np.random.default_rng(0)
    things = pd.DataFrame({"size": WORTH + rng.normal(0, 2, 16)}) if has_attributes else range(16)
    learner = pl.ActiveLearner(things, kind(), random_state=0)
    for person in np.tile(np.arange(10), 50).tolist():
        question = learner.ask(person)
        learner.tell(question, said(person, question.first, question.second, rng))
    model = learner.model()
    assert learner.ranking() == model.rank(range(16))
    assert learner.utility(range(16)) == pytest.approx(model.utility(range(16)))
    assert model.outcome_probability([7], [8])[0, 1] > 0.02
    assert set(model.respondents_.index[model.respondents_.reliability < 0]) == {0, 1, 2}


def test_random_questions_give_the_model_of_a_plain_fit():
    learner = pl.ActiveLearner(range(16), Random(), random_state=0)
    learner.run(designs.person(WORTH, np.random.default_rng(0)), budget=100)
    plain = pl.PreferenceModel().fit(learner.to_comparisons())
    assert learner.utility(range(16)) == pytest.approx(plain.utility(range(16)), abs=1e-6)


def test_the_best_of_a_space_is_that_of_the_model_for_several_people():
    learner, rng = pl.ActiveLearner(pl.Bundles(8, size=2), random_state=0), np.random.default_rng(0)
    for person in np.tile(np.arange(3, 6), 15).tolist():
        question = learner.ask(person)
        learner.tell(question, said(person, sum(question.first), sum(question.second), rng))
    assert learner.best() == learner.model().best(size=2)
    assert 7 in learner.best().bundle and learner.settled > 0.6


@pytest.mark.parametrize(("flag", "kind"), [("informative", Informative), ("best", Best)])
def test_the_owners_page_is_the_learners(serve, tmp_path, flag, kind):
    server = serve("name\n" + "\n".join(NAMES), "--strategy", flag, "--seed", 0)
    tokens, rng = [server.join() for _ in range(10)], np.random.default_rng(0)
    for person in np.tile(np.arange(10), 30).tolist():
        asked = server.call("/api/question", tokens[person]).body
        first, second = (NAMES.index(asked[side]["label"]) for side in ("first", "second"))
        answer = {"number": asked["number"], "outcome": said(person, first, second, rng)}
        assert server.call("/api/answer", tokens[person], answer).status == 200
    results = server.as_owner("results").body
    server.kill()
    with pl.ActiveLearner(NAMES, kind(), log=tmp_path / "log.jsonl") as learner:
        assert [row["label"] for row in results["ranking"]] == learner.ranking()
        assert results["settled"] == pytest.approx(learner.settled, abs=1e-6)


def test_the_server_asks_close_pairs_and_settles_as_answers_come(serve):
    server = serve("name\n" + "\n".join(NAMES), "--questions", 200, "--repeats", "--seed", 0)
    token, rng = server.join(), np.random.default_rng(0)

    def answer(decide):
        asked = server.call("/api/question", token).body
        first, second = (NAMES.index(asked[side]["label"]) for side in ("first", "second"))
        server.call(
            "/api/answer", token, {"number": asked["number"], "outcome": decide(first, second)}
        )
        return abs(first - second)

    person = designs.person(2 * WORTH, rng)
    gaps = [answer(person) for _ in range(4)]
    assert server.as_owner("results").body["settled"] < 0.3
    gaps += [answer(person) for _ in range(196)]
    # Random pairs are 5.7 places apart on average, give or take 0.4.
    assert np.mean(gaps[100:]) < 3.5
    assert server.as_owner("results").body["settled"] > 0.8


def test_the_best_of_what_is_left_is_settled_after_the_top_retires():
    learner = pl.ActiveLearner(range(12), Best(repeats=True), random_state=0)
    learner.run(pl.oracles.from_function(int), budget=40).retire(range(5, 12))
    assert learner.run(pl.oracles.from_function(int), budget=80).settled > 0.8


def test_people_who_ask_together_get_different_pairs(serve):
    rows = np.random.default_rng(0).normal(size=(1500, 3)).round(2)
    server = serve(
        pd.DataFrame(rows).add_prefix("x").to_csv(index_label="name"), "--strategy", "best"
    )
    asked = [server.call("/api/question", server.join()).body for _ in range(40)]
    assert (
        len({frozenset(each[side]["label"] for side in ("first", "second")) for each in asked})
        == 40
    )
