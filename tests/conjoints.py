"""A simulated conjoint study with a known truth: people, their answers, and its file of levels."""

import itertools

import numpy as np
import pandas as pd

import pairlearn as pl

LEVELS = {
    "brand": ["Cedar", "Alder", "Birch", "Dogwood"],
    "size": ["small", "large"],
    "packaging": ["Compostable", "Aluminium tin", "Paper bag"],
    "price": ["$4.50", "$6.00", "$7.50", "$9.00", "$10.50"],
}
LEVELS_FILE = "attribute,level\n" + "".join(
    f"{name},{level}\n" for name, levels in LEVELS.items() for level in levels
)
MEANS = {"Alder": 1, "Cedar": -0.5, "Dogwood": -0.5, "large": 0.5, "Compostable": 0.6}
SLOPE, NONE = -0.4, -2.0


def space(**options):
    return pl.Profiles(LEVELS, numeric=["price"], **options)


def products(prices):
    rows = itertools.product(*list(LEVELS.values())[:3], prices)
    return pd.DataFrame(rows, columns=list(LEVELS))


class Person:
    def __init__(self, rng, spread=0.8, **shifts):
        self.rng, self.slope = rng, SLOPE + rng.normal(0, spread / 8)
        self.none = NONE + rng.normal(0, spread)
        self.worths = {
            level: MEANS.get(level, 0) + shifts.get(level, 0) + rng.normal(0, spread)
            for levels in list(LEVELS.values())[:3]
            for level in levels
        }

    def worth(self, profile):
        price = float(str(profile["price"]).lstrip("$"))
        return self.slope * price + sum(self.worths[profile[name]] for name in list(LEVELS)[:3])

    def pick(self, profiles, answer="best", none=False):
        return pick_among(
            [*map(self.worth, profiles)], self.rng, answer, self.none if none else None
        )


def pick_among(worths, rng, answer, none=None):
    felt = worths + rng.gumbel(size=len(worths))
    if none is not None and none + rng.gumbel() > felt.max():
        return pl.Pick(none=True)
    if answer == "ranking":
        return pl.Pick(order=np.argsort(-felt))
    dislikes = rng.gumbel(size=len(worths)) - worths
    dislikes[felt.argmax()] = -np.inf
    return pl.Pick(best=felt.argmax(), worst=dislikes.argmax() if answer == "best-worst" else None)


def fielded(people, n_tasks=12, strategy=None, show=4, seed=0, **form):
    learner = pl.ActiveLearner(
        space(), strategy or pl.strategies.Balanced(), show=show, random_state=seed, **form
    )
    for name, person in enumerate(people):
        for question in learner.ask_batch(n_tasks, respondent=name):
            learner.tell(question, person.pick(question.alternatives, **form))
    return learner


def two_groups(seed, count, **form):
    """The second likes the large size more, by 1. Also the people, and a table of their groups."""
    rng = np.random.default_rng(seed)
    people = [Person(rng, large=each % 2) for each in range(count)]
    table = pd.DataFrame({"region": ["north", "south"] * (count // 2)})
    return fielded(people, seed=seed, **form).to_choices(), people, table


def gap_errors(subgroups):
    """The gap in liking for the large size, and whether each term's interval holds its true gap."""
    gaps = subgroups[subgroups.group == "south"].set_index("term")
    truth = pd.Series({"size=large": 0.5, "size=small": -0.5}).reindex(gaps.index, fill_value=0)
    gaps, truth = (each.drop("none of these", errors="ignore") for each in (gaps, truth))
    is_held = (gaps.gap_low <= truth) & (truth <= gaps.gap_high)
    return gaps.gap["size=large"] - gaps.gap["size=small"], is_held.to_numpy()


def maxdiff_error(seed, n_items, budget, **form):
    """The share of pairs that are misordered after so many chosen questions."""
    rng = np.random.default_rng(seed)
    worth, learner = (
        rng.normal(0, 2, n_items),
        pl.ActiveLearner(range(n_items), random_state=seed, **form),
    )
    answer = form.get("answer", "best")
    learner.run(lambda *shown: pick_among(worth[list(shown)], rng, answer), budget=budget)
    return pl.metrics.kendall_distance(learner.utility(range(n_items)), worth)
