"""Accuracy figures that take too long for the tests."""

import networkx as nx
import numpy as np

import pairlearn as pl
from pairlearn import functions, oracles, theory
from support import held_out


def test_karate_club_cut(figure):
    f = functions.Cut(nx.karate_club_graph())
    comparator = theory.comparator_for(
        "cut", 34, n_landmarks=100, n_jobs=2, random_state=0
    ).comparator
    comparator.fit(pl.Sets.random(34, 20_000, random_state=1), oracles.from_function(f))
    score = held_out(comparator, f, pl.Sets.random(34, 100_000, random_state=2))
    figure("karate club cut, 20,000 sets, 100 landmarks", score.overall, least=0.97)


def test_flipped_answers(figure):
    scores = []
    for rng in map(np.random.default_rng, range(10)):
        f = functions.Additive.random(30, random_state=rng)
        oracle = oracles.noisy(oracles.from_function(f), flip=0.05, random_state=rng)
        comparator = pl.LandmarkComparator(n_landmarks=60, tolerance=0.15, random_state=rng)
        comparator.fit(pl.Sets.random(30, 20_000, random_state=rng), oracle)
        scores.append(held_out(comparator, f, pl.Sets.random(30, 40_000, random_state=rng)).overall)
    figure("additive with 5% flips, mean of 10 seeds", np.mean(scores), least=0.95)
