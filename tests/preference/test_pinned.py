"""Results move only on purpose."""

import json

import pytest

import pinned

STORED = json.loads(pinned.STORE.read_text())


@pytest.mark.parametrize("name", pinned.STUDIES)
def test_a_study_gives_its_stored_results(name):
    found, stored = pinned.results(name, pinned.fit(name)), STORED[name]
    assert found["model"] == stored["model"]
    # A sampler's path turns on the last bits of a sum, which differ between machines.
    is_sampled = "tastes" in stored["model"] or "submodular" in stored["model"]
    slack = max(stored["std"]) / 3 if is_sampled else 1e-3
    for column in "utility", "std", "covariates":
        assert found[column] == pytest.approx(stored[column], abs=slack)


def test_a_learner_gives_its_stored_results():
    found, stored = pinned.learner_results(), STORED["learner"]
    assert found["utility"] == pytest.approx(stored["utility"], abs=1e-3)
    assert found["settled"] == pytest.approx(stored["settled"], abs=0.02)
