"""Writes the simulated answers that ship with the package. The manual states their truths."""

import itertools

import numpy as np
import pandas as pd

import pairlearn as pl

Rng = np.random.Generator


def opponents(rng: Rng, n_things: int, count: int) -> np.ndarray:
    return np.argsort(rng.random((count, n_things)))[:, :2].T


def arena(rng: Rng, count: int = 1200) -> pd.DataFrame:
    names, (a, b) = np.array(["alder", "birch", "cedar", "dogwood"]), opponents(rng, 4, count)
    words = 500 - 100 * np.array([a, b]) + rng.integers(-150, 150, (2, count))
    a_wins = (a - b) / 2 + (words[0] - words[1]) / 100 > rng.logistic(size=count)
    votes = {"model_a": names[a], "model_b": names[b]}
    votes["winner"] = np.where(a_wins, "model_a", "model_b")
    return pd.DataFrame(votes).assign(words_a=words[0], words_b=words[1])


def league(rng: Rng, count: int = 1500) -> pd.DataFrame:
    teams, (a, b) = np.array(["Alder", "Birch", "Cedar", "Elm"]), opponents(rng, 4, count)
    years, neutral = np.sort(rng.uniform(0, 20, count)), rng.random(count) < 0.25
    strength = np.array([1.5, -1.5, 0.5, -0.5]) + np.outer(years, [-0.15, 0.15, 0, 0])
    lead = strength[np.arange(count), a] - strength[np.arange(count), b] + 0.6 * ~neutral
    return pd.DataFrame(
        {
            "date": (pd.Timestamp("2005") + pd.to_timedelta(365 * years, "D")).date,
            "home": teams[a],
            "away": teams[b],
            "result": np.where(lead > rng.logistic(size=count), "H", "A"),
            "neutral": neutral * 1,
        }
    )


def pizzas(rng: Rng, count: int = 600) -> pd.DataFrame:
    toppings = np.array(["basil", "ham", "olives", "pineapple", "anchovies"])
    has = rng.random((2, 2 * count, 5)) < 0.45
    has = has[:, has.any(axis=2).all(axis=0) & (has[0] != has[1]).any(axis=1)][:, :count]
    worth = has @ [1, 0.8, 0.4, -0.6, -0.4] + 2 * has[..., 3] * (has[..., 1] - 1.0 * has[..., 4])
    names = np.array([["+".join(toppings[row]) for row in side] for side in has])
    first_wins = worth[0] - worth[1] > rng.logistic(size=count)
    winners, losers = np.where(first_wins, names, names[::-1])
    return pd.DataFrame({"winner": winners, "loser": losers})


def coffee(rng: Rng) -> pd.DataFrame:
    levels = {"roast": ["light", "dark"], "size": ["small", "large"], "price": [3.0, 4.5, 6.0]}
    products = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    tasks = []
    for person, region in enumerate(["north", "south"] * 30, 1):
        dark = rng.normal(1.5 * (region == "south") - 0.5, 1)
        for task in range(1, 11):
            shown = products.iloc[rng.choice(len(products), 3, replace=False)]
            worth = dark * (shown.roast == "dark") + (shown["size"] == "large") - 0.6 * shown.price
            pick = np.argmax(np.r_[worth, -2] + rng.gumbel(size=4))
            rows = shown.reset_index(drop=True).reindex(range(4))
            rows = rows.assign(none=[0, 0, 0, 1], chosen=(np.arange(4) == pick) * 1)
            tasks.append(rows.assign(respondent=person, region=region, task=task))
    return pd.concat(tasks)[["respondent", "region", "task", *levels, "none", "chosen"]]


def ballots(rng: Rng, count: int = 60) -> pd.DataFrame:
    venues = ["Lisbon", "Oslo", "Prague", "Turin"]
    ranks = (-rng.gumbel([1.2, -0.8, 0.3, 0], size=(count, 4))).argsort().argsort() + 1
    return pd.DataFrame(ranks, columns=[f"Where next? [{venue}]" for venue in venues])


def tasting(rng: Rng, n_each: int = 40) -> pd.DataFrame:
    teas = np.array(["assam", "ceylon", "darjeeling", "keemun", "oolong", "sencha"])
    raters = np.repeat(np.arange(8), n_each)
    (a, b), gains = opponents(rng, 6, len(raters)), np.array([1, 1, 1, 0, 1, 1, -1, 1])
    left_wins = gains[raters] * (a - b) > rng.logistic(size=len(raters))
    votes = {"rater": [f"r{each + 1}" for each in raters], "left": teas[a], "right": teas[b]}
    return pd.DataFrame(votes | {"winner": np.where(left_wins, teas[a], teas[b])})


if __name__ == "__main__":
    for simulate in (arena, league, pizzas, coffee, ballots, tasting):
        path = pl.example("gear.csv").with_name(f"{simulate.__name__}.csv")
        simulate(np.random.default_rng(0)).to_csv(path, index=False)
