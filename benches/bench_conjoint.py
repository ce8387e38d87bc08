"""Tasks of several, balanced designs, subgroups and product lines."""

import numpy as np
import pandas as pd
import pytest

import conjoints
import pairlearn as pl


def test_best_worst_tasks_against_pairs(figure):
    seeds = range(100, 112)
    pairs = np.mean([conjoints.maxdiff_error(seed, 100, 600) for seed in seeds])
    fours = [conjoints.maxdiff_error(seed, 100, 300, show=4, answer="best-worst") for seed in seeds]
    figure(
        "100 ids: misordered after 300 best-worst tasks, against 600 pairs",
        np.mean(fours),
        most=pairs,
    )


def favourites_foreseen(seed, strategy, show):
    """The share of new tasks of four in which a person's true favourite is predicted."""
    rng = np.random.default_rng(seed)
    people, products = (
        [conjoints.Person(rng) for _ in range(240)],
        conjoints.products([4.5, 6, 7.5, 9, 10.5]),
    )
    model = conjoints.fielded(people, strategy=strategy, show=show, seed=seed).model()
    tasks, hits = rng.random((200, len(products))).argsort(axis=1)[:, :4], []
    for name, person in enumerate(people):
        truth = np.array(list(map(person.worth, products.to_dict("records"))))
        found = model.utility(products, respondent=name)
        hits.append(truth[tasks].argmax(axis=1) == found[tasks].argmax(axis=1))
    return np.mean(hits)


def test_balanced_tasks(figure):
    balanced, at_random, pairs = (
        np.mean([favourites_foreseen(seed, strategy(), show) for seed in range(100, 104)])
        for strategy, show in [
            (pl.strategies.Balanced, 4),
            (pl.strategies.Random, 4),
            (pl.strategies.Balanced, 2),
        ]
    )
    figure(
        "favourites foreseen from balanced tasks of four, against random ones",
        balanced,
        least=at_random,
    )
    figure(f"the same: points gained over balanced pairs ({pairs:.3f})", 100 * (balanced - pairs))


def test_subgroups(figure):
    found, averaged = [], []
    for seed in range(100, 112):
        choices, _, table = conjoints.two_groups(seed, 240)
        model = pl.PreferenceModel().fit(choices, people=table)
        found.append(conjoints.gap_errors(model.subgroups("region")))
        means = model.part_worths().groupby(table.region).mean().diff().loc["south"]
        averaged.append(means["size=large"] - means["size=small"])
    gaps, held = zip(*found, strict=True)
    figure("a true gap of 1 between subgroups", np.mean(gaps), least=0.85, most=1.15)
    figure("the same, from the means of part-worths", np.mean(averaged))
    figure("intervals of gaps that cover", np.mean(held), least=0.9)


@pytest.fixture(scope="module")
def thousand_people():
    rng = np.random.default_rng(0)
    return conjoints.fielded([conjoints.Person(rng) for _ in range(1000)], none=True).model()


@pytest.mark.parametrize("objective", ["share", "revenue", "reach"])
def test_best_line(race, figure, thousand_people, objective):
    model, products = thousand_people, conjoints.products(np.linspace(4.5, 10.5, 42))[:1000]
    rivals, found = pd.DataFrame(products.iloc[[210, 800]]), {}
    ours, theirs = race(
        lambda: found.update(line=model.best_line(products, 3, rivals=rivals, objective=objective)),
        lambda: model.shares(products),
        rounds=2,
    )
    name = f"best line by {objective}, 3 of 1,000 for 1,000 people (proved: {found['line'].proved})"
    figure(f"{name}: {ours:.1f} s over one call of shares", ours / theirs, "x", most=10)
