"""People's values of bundles, with a known truth. Shared with the benchmarks.

Each family takes a generator and gives the number of elements and a function of 0/1 rows.
"""

from itertools import combinations

import numpy as np
from scipy import ndimage

import pairlearn as pl


def additive(rng):
    weights = rng.random(30)
    return 30, lambda rows: rows @ weights


def coverage(rng):
    meets = rng.random((30, 12)) < 0.15
    weights = rng.random(12)
    return 30, lambda rows: (rows @ meets) @ weights


def facility(rng):
    worths = rng.random((30, 5)) ** 3
    return 30, lambda rows: np.sum([(rows * each).max(axis=1) for each in worths.T], axis=0)


def xos(rng):
    uses = rng.random((4, 30)) ** 3
    return 30, lambda rows: (uses @ rows.T).max(axis=0)


def categories(rng):
    kinds = rng.integers(6, size=30)
    worths = (kinds[:, None] == np.arange(6)) * rng.random((30, 1))
    return 30, lambda rows: ((rows @ worths) ** 0.5).sum(axis=1)


def global_synergy(rng):
    """After Goeree and Holt (2010): each wanted licence beyond the first adds 20% to all."""
    prices = rng.uniform(0, 20, 18)
    wanted = rng.permutation(18) < 12
    return 18, lambda rows: (rows @ (prices * wanted)) * (0.8 + 0.2 * rows[:, wanted].sum(axis=1))


def local_synergy(rng):
    """After Scheffel, Ziegler and Bichler (2012): licences on a grid gain from being connected."""
    prices = rng.uniform(3, 9, 18)

    def value(row):
        regions = ndimage.label(row.reshape(3, 6))[0].ravel()
        return (prices * row) @ (1 + 3.2 / (1 + np.exp(10 - np.bincount(regions)[regions])))

    return 18, lambda rows: np.array(list(map(value, rows)))


FAMILIES = [additive, coverage, facility, xos, categories, global_synergy, local_synergy]


def true_answers(n, value, count, rng):
    """Random pairs of 3 to 10 elements, less the ties."""

    def side():
        sizes = rng.integers(3, 11, size=(count, 1))
        return rng.random((count, n)).argsort(axis=1) < sizes

    first, second = side(), side()
    lead = value(first) - value(second)
    data = pl.Comparisons(pl.Sets.from_matrix(first), pl.Sets.from_matrix(second), lead > 0)
    return data[np.abs(lead) > 1e-9]


def recorded(family, seed, count, n_unseen=20_000):
    """Answers to learn from, and unseen ones."""
    rng = np.random.default_rng(seed)
    n, value = family(rng)
    unseen = true_answers(n, value, n_unseen, rng)
    return true_answers(n, value, count, rng), unseen


def regret(family, seed, n_questions, size=6, strategy=None):
    """Of a search with noise of 0.2 s.d. in each valuation: 0 at the best, 1 at the average."""
    rng = np.random.default_rng(seed)
    n, value = family(rng)
    members = np.fromiter(combinations(range(n), size), (np.int8, size))
    every = np.zeros((len(members), n), dtype=bool)
    every[np.arange(len(members))[:, None], members] = True
    values = value(every)
    noise = 0.2 * values.std()

    def worth(bundle):
        return value(np.isin(np.arange(n), list(bundle))[None])[0]

    person = pl.oracles.from_function(lambda bundle: worth(bundle) + noise * rng.normal())
    learner = pl.ActiveLearner(pl.Bundles(n, size=size), strategy, random_state=seed)
    found = learner.run(person, budget=n_questions).best().bundle
    return (values.max() - worth(found)) / (values.max() - values.mean())


def embedded_field(n_things, width, seed=0):
    """Vectors whose spectrum decays as those of texts do, and worth of which they explain half."""
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((n_things, width), np.float32) / np.arange(1, width + 1) ** 0.5
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    explained = vectors @ rng.normal(size=width)
    worth = 2.5 * (explained / explained.std() + rng.normal(size=n_things)) / 2**0.5
    return vectors, worth - worth.mean()


def logistic_judge(worth, seed=0, lean=0.0):
    rng, outcomes = np.random.default_rng(seed), (pl.Outcome.SECOND, pl.Outcome.FIRST)
    return lambda a, b: outcomes[int(worth[a] - worth[b] + lean > rng.logistic())]


def run_in_batches(learner, oracle, budget, size=32):
    while (left := budget - learner.n_questions) > 0:
        for question in learner.ask_batch(min(size, left)):
            learner.tell(question, oracle(question.first, question.second))
    return learner
