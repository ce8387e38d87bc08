"""Simulated leagues and arenas, with their truth."""

import numpy as np
import pandas as pd


def opponents(rng, n_ids, count):
    first = rng.integers(n_ids, size=count)
    return first, (first + rng.integers(1, n_ids, count)) % n_ids


def league(seed=0, n_games=3000):
    """From 2005 to 2024, Alder falls from 1.5 to -1.5 and Birch rises as far. Fir leaves in 2012.
    Home ground is worth 0.6, and a quarter of the games have none."""
    rng, names = np.random.default_rng(seed), np.array(["Alder", "Birch", "Cedar", "Elm", "Fir"])
    days, (home, away) = np.sort(rng.integers(7300, size=n_games)), opponents(rng, 5, n_games)
    strengths = np.array([1.5, -1.5, 0.5, -0.5, 0]) + np.outer(days / 7300, [-3, 3, 0, 0, 0])
    neutral, rows = rng.random(n_games) < 0.25, np.arange(n_games)
    felt = strengths[rows, home] - strengths[rows, away] + 0.6 * ~neutral
    felt += rng.logistic(size=n_games)
    games = {
        "date": pd.Timestamp("2005-01-01") + pd.to_timedelta(days, "D"),
        "home_team": names[home],
        "away_team": names[away],
        "home_score": (felt > 0) * 1,
        "away_score": (felt < 0) * 1,
        "neutral": neutral,
    }
    return pd.DataFrame(games)[(days < 2600) | ((home != 4) & (away != 4))].reset_index(drop=True)


def arena(seed=0, n_votes=3000):
    """Models are worth 0, 0.5, 1 and 1.5. A hundred words add 1, and the worst is wordiest."""
    rng, names = np.random.default_rng(seed), np.array(["ash", "bay", "cob", "dun"])
    a, b = opponents(rng, 4, n_votes)
    words = np.array([500, 400, 300, 200])[[a, b]] + rng.integers(-150, 150, (2, n_votes))
    wins = (a - b) / 2 + (words[0] - words[1]) / 100 > rng.logistic(size=n_votes)
    votes = {"model_a": names[a], "model_b": names[b], "words_a": words[0], "words_b": words[1]}
    return pd.DataFrame(votes | {"winner": np.where(wins, "model_a", "model_b")})


def wandering(n_players, n_games, seed=0):
    """Each player's strength walks over ten years: sides, wins, days, and the last strengths."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 0.12, (n_players, 100))
    paths = rng.normal(size=(n_players, 1)) + steps.cumsum(axis=1)
    days, (first, second) = rng.integers(3650, size=n_games), opponents(rng, n_players, n_games)
    leads = paths[first, days * 100 // 3650] - paths[second, days * 100 // 3650]
    return first, second, leads > rng.logistic(size=n_games), days, paths[:, -1]
