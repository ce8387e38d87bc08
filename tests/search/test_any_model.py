"""`best` and `explain` under every kind of model, by every method, beside brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairlearn as pl
from pairlearn._search import best
from pairlearn._search.rules import Rules
from pairlearn.errors import InputError

N = 9
EVERY = pl.Sets.from_matrix((np.arange(2**N)[:, None] >> np.arange(N)) & 1)
ROWS = EVERY.to_matrix()
# Elements 0 and 1 serve the same need.
NEEDS = np.c_[[6, 5, *[0] * 7], np.eye(N)[:, 2:] * np.linspace(4, 1, 7)]
KINDS = {
    "additive": ({"features": None}, ROWS @ np.linspace(-2, 3, N)),
    "additive + size": (
        {},
        ROWS @ np.linspace(0, 1, N) + 4 * np.minimum(EVERY.sizes, 4) - 2 * EVERY.sizes,
    ),
    "monotone": ({"shape": "monotone"}, (ROWS @ np.linspace(0.2, 1, N)) ** 2),
    "xos": ({"shape": "xos"}, 3 * np.maximum(ROWS[:, :4].sum(axis=1), ROWS[:, 4:].sum(axis=1))),
    "submodular": ({"shape": "submodular"}, (ROWS[..., None] * NEEDS).max(axis=1).sum(axis=1)),
}


@pytest.fixture(scope="module")
def models():
    rng, found = np.random.default_rng(0), {}
    a, b = rng.permutation(len(EVERY))[:380].reshape(2, -1)
    for name, (options, values) in KINDS.items():
        wins = rng.logistic(size=len(a)) < 2 * (values[a] - values[b])
        found[name] = pl.PreferenceModel(**options).fit(pl.Comparisons(EVERY[a], EVERY[b], wins))
    assert found["additive + size"].chosen_ == "additive + size"
    return found


@st.composite
def rules(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    costs = rng.integers(-1, 10, N) * 10 ** rng.integers(0, 10, N)
    some = st.sets(st.integers(0, N - 1), max_size=1)
    required = draw(some)
    return {
        "size": draw(st.none() | st.integers(2, 5) | st.just((2, 4))),
        "costs": costs,
        "budget": int(costs @ (rng.random(N) < 0.5)),
        "required": required,
        "forbidden": draw(some) - required,
        "groups": draw(
            st.lists(st.sets(st.integers(0, N - 1), min_size=2, max_size=4), max_size=2)
        ),
    }


def allowed_by(size, costs, budget, required, forbidden, groups):
    smallest, largest = np.broadcast_to((0, N) if size is None else size, 2)
    return (ROWS @ costs <= budget) & [
        smallest <= len(bundle) <= largest
        and required <= bundle
        and not forbidden & bundle
        and all(len(group & bundle) == 1 for group in groups)
        for bundle in EVERY
    ]


def check(model, given_rules, *, must_prove):
    allowed = allowed_by(**given_rules)
    if not allowed.any():
        with pytest.raises(InputError, match="no bundle keeps"):
            model.best(**given_rules)
        return
    found, highest = model.best(**given_rules), model.utility(EVERY[allowed]).max()
    assert found.bundle in set(EVERY[allowed])
    assert found.proved or not must_prove
    assert found.utility == pytest.approx(highest, rel=1e-5 if found.proved else 0.05, abs=1e-9)


@pytest.mark.parametrize("name", KINDS)
@given(given_rules=rules())
def test_listing_equals_brute_force_with_costs_of_any_size(models, name, given_rules):
    check(models[name], given_rules, must_prove=True)


@pytest.mark.parametrize("name", KINDS)
@given(given_rules=rules())
def test_programs_and_climbs_do_too(models, name, given_rules):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rules, "every_bundle", lambda *_: None)
        check(models[name], given_rules, must_prove=name not in ("monotone", "xos"))


def test_one_huge_cost_changes_nothing(models, monkeypatch):
    monkeypatch.setattr(Rules, "every_bundle", lambda *_: None)
    cheap, dear = (
        models["additive"].best(costs=[*np.arange(1.5, N), cost], budget=20)
        for cost in (999, 9_999_999)
    )
    assert cheap == dear and dear.proved


def test_a_search_out_of_time_keeps_the_rules_and_claims_no_proof(models, monkeypatch):
    monkeypatch.setattr(best, "_CHUNK_CELLS", 100)
    found = models["xos"].best(size=4, time_limit=1e-9)
    assert (len(found.bundle), found.proved) == (4, False)


def test_an_explanation_agrees_with_the_utilities(models):
    model = models["submodular"]
    found = model.explain(pl.Bundles(N, size=3))
    bundle = found.best.bundle
    assert found.best == model.best(size=3)
    rests = [bundle - {element} for element in found.elements.element]
    assert found.elements.adds.to_numpy() == pytest.approx(
        found.best.utility - model.utility(rests)
    )
    assert {*found.substitutes.sort_values("overlap").iloc[-1, :2]} == {0, 1}
    assert list(found.runners_up.bundle) == model.rank(EVERY[EVERY.sizes == 3])[1:6]
    assert found.runners_up.chance_better.between(0, 0.6, inclusive="neither").all()
    assert "runners-up" in repr(found)


def test_an_additive_model_has_no_substitutes(models):
    found = models["additive"].explain(size=2)
    assert found.substitutes.empty
    assert (found.elements.low < found.elements.adds).all()
