"""Shaped values and spaces: accuracy, regret, the wait for a question, and the gradient."""

import time

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import pairlearn as pl
import real_data
import workloads
from memory import peak_in_new_process
from pairlearn import _core, strategies
from pairlearn._model.likelihood import LOGIT
from reference import shapes
from support import data_path

# The seed can decide whether categories get a shape, which is worth 1.5 points.
ACCURACIES = {"coverage": 94, "facility": 94, "xos": 94, "categories": 94}
ACCURACIES |= {"additive": 97.8, "global_synergy": 98.4, "local_synergy": 95.4}


@pytest.mark.parametrize("name", ACCURACIES)
def test_recorded(figure, name):
    scores, chosen = [], []
    for seed in range(3):
        train, unseen = workloads.recorded(getattr(workloads, name), seed, 1000)
        model = pl.PreferenceModel().fit(train)
        scores.append(100 * real_data.accuracy(model, unseen))
        chosen.append(model.chosen_)
    figure(f"{name} {chosen}, unseen pairs", np.mean(scores), "%", least=ACCURACIES[name])


def test_search(figure):
    regrets = [[workloads.regret(f, seed, 100) for seed in range(20)] for f in workloads.FAMILIES]
    for family, row in zip(workloads.FAMILIES, regrets, strict=True):
        figure(f"regret, {family.__name__} (seeds 0-5: {np.mean(row[:6]):.3f})", np.mean(row))
    figure("mean regret after 100 questions", np.mean(regrets), most=0.065)


def email_network():
    """Each person's attributes, and a function from groups to how many people they reach: the mean
    of 20 fixed runs, in which one who hears from k people heeds each with a chance of 1/k."""
    senders, recipients = np.loadtxt(data_path("email_network") / "edges.txt", dtype=np.int32).T
    count, rng = 1005, np.random.default_rng(0)
    sent, received = (np.bincount(each, minlength=count) for each in (senders, recipients))
    reached = []
    for is_live in rng.random((20, len(senders))) < 1 / received[recipients]:
        edges = np.ones(is_live.sum()), (senders[is_live], recipients[is_live])
        distances = shortest_path(sparse.csr_array(edges, shape=(count, count)), unweighted=True)
        reached.append(sparse.csr_array(np.isfinite(distances)))
    reach = sparse.hstack(reached, format="csr")
    onward = np.bincount(senders, sent[recipients], count)

    def influence(groups):
        return np.diff((sparse.csr_array(groups.to_matrix()) @ reach).indptr) / 20

    return np.column_stack([sent, received, onward]), influence


@pytest.mark.filterwarnings("ignore:.*nothing was learned about")
@pytest.mark.parametrize(("n_answers", "least"), [(100, 81), (1000, 83), (10_000, 92)])
def test_attributes_of_elements(figure, n_answers, least):
    (attributes, influence), scores = email_network(), {"ids": [], "attributes": []}
    for seed in range(3):
        rng, parts = np.random.default_rng(seed), []
        for count in (n_answers, 3000):
            a, b = (pl.Sets.random(1005, count, sizes=10, random_state=rng) for _ in range(2))
            parts.append((a, b, np.sign(influence(a) - influence(b))))
        (first, second, signs), (a, b, truth) = parts
        data = pl.Comparisons(first, second, (signs + 1) / 2)
        for name, items in {"ids": None, "attributes": attributes}.items():
            model = pl.PreferenceModel().fit(data, items=items)
            scores[name].append(100 * pl.metrics.accuracy(model.compare(a, b), truth).overall)
    figure(f"email, {n_answers:,} answers, by ids", by_ids := np.mean(scores["ids"]), "%")
    found = np.mean(scores["attributes"])
    figure(f"email, {n_answers:,} answers, with attributes", found, "%", least=max(least, by_ids))


def shop(n_elements):
    """A budget for about a tenth of the elements, and five groups of ten."""
    costs = np.random.default_rng(0).integers(5, 100, n_elements)
    groups = np.arange(50).reshape(5, 10)
    return pl.Bundles(n_elements, costs=costs, budget=4 * n_elements, groups=groups)


def waits(things, n_elements, n_questions=100):
    person = pl.oracles.from_function(pl.functions.XOS.random(n_elements, random_state=0))
    learner, times = pl.ActiveLearner(things, strategies.Best(), random_state=0), []
    for _ in range(n_questions):
        start = time.perf_counter()
        question = learner.ask()
        times.append(time.perf_counter() - start)
        learner.tell(question, person(question.first, question.second))
    return learner, 1000 * np.array(times)


@pytest.mark.timed
def test_waiting_time(figure):
    medians = []
    for n_elements in (200, 2000):
        learner, times = waits(shop(n_elements), n_elements)
        start = time.perf_counter()
        learner.best()
        figure(f"{n_elements:,} elements, best()", time.perf_counter() - start, " s")
        medians.append(np.median(times))
        figure(f"{n_elements:,} elements: longest {times.max():.0f} ms, median", medians[-1], " ms")
    figure("median wait for 2,000 elements over 200", medians[1] / medians[0], "x", most=15)


def short_search(n_elements):
    return lambda: waits(shop(n_elements), n_elements, 20)[0].best()


@pytest.mark.parametrize("n_elements", [200, 2000])
@pytest.mark.timed
def test_memory(figure, n_elements):
    peak = peak_in_new_process(short_search, n_elements)
    figure(f"{n_elements:,} elements, peak memory", peak, " MB")


@pytest.mark.filterwarnings("ignore:.*nothing was learned about")
@pytest.mark.parametrize(("n_answers", "least"), [(100, 10), (1000, 4)])
def test_gradient(race, figure, n_answers, least):
    data, family = workloads.recorded(workloads.xos, 0, n_answers)[0], ((0.4, 16), (1, 16), True)
    sets, rows = pl.Sets.concatenate([data.first, data.second]), np.arange(len(data))
    wins = rows, rows + len(data), np.ones(len(data)), []
    answers, chains = (
        _core.ShapedAnswers(sets._words, 30, 24, wins, len(data), LOGIT.native),
        _core.Chains([family], 30, 0, 0),
    )
    position, matrix = np.array(chains.gradient(answers, 1)[0]), sets.to_matrix() * 1.0
    ours, theirs = race(
        lambda: chains.gradient(answers, 300),
        lambda: [
            shapes.loss_and_gradient(position, family, matrix, 24, wins, len(data))
            for _ in range(300)
        ],
        rounds=15,
    )
    figure(f"gradient for {n_answers:,} answers, against NumPy", theirs / ours, "x", least=least)


def test_two_threads(race, figure):
    train = workloads.recorded(workloads.facility, 0, 1000)[0]
    two, one = (pl.PreferenceModel(shape="submodular", n_jobs=count) for count in (2, 1))
    ours, theirs = race(lambda: two.fit(train), lambda: one.fit(train), rounds=2)
    figure("a shaped fit on two threads", theirs / ours, "x", least=1.1)
