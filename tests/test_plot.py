import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import pairlearn as pl
from pairlearn import plot

matplotlib.use("Agg")
NAMES = ["$5 or $x^", "_hidden", "a very long name " * 6, "tab\there", "plain"]


@pytest.fixture(autouse=True)
def nothing_is_clipped():
    yield
    for figure in map(pyplot.figure, pyplot.get_fignums()):
        figure.draw_without_rendering()
        content, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert min(content.x0, content.y0, width - content.x1, height - content.y1) >= 0
    pyplot.close("all")


@pytest.fixture(scope="module")
def model():
    a, b = (pl.Sets.random(5, 400, random_state=seed).to_matrix() for seed in (0, 1))
    lead = (a * 1 - b) @ [1, 2, 3, 4, 5] + 6 * (a[:, :2].all(axis=1) * 1 - b[:, :2].all(axis=1))
    data = pl.Comparisons(*(pl.Sets.from_matrix(side, elements=NAMES) for side in (a, b)), lead > 0)
    return pl.PreferenceModel(features=pl.features.Interactions(2)).fit(data[lead != 0])


def test_ranking(model):
    assert list(plot.ranking(model, top=7).lines[0].get_xdata()) == list(
        model.to_frame().utility[:7]
    )


def test_effects(model):
    assert list(plot.effects(model).lines[0].get_xdata()) == sorted(
        model.effects().effect, reverse=True
    )


def test_interactions(model):
    assert plot.interactions(model).images[0].get_array().argmax() == 1
    with pytest.raises(pl.errors.InputError, match="no interactions"):
        plot.interactions(pl.PreferenceModel().fit(pl.Comparisons(["a"], ["b"], 1)))


def test_learning_curve():
    runs = pd.DataFrame(
        {
            "questions": [10, 10, 20] * 2,
            "error": [1, 3, 1, 4, 4, 2],
            "name": np.repeat(NAMES[:2], 3),
        }
    )
    ax = plot.learning_curve(runs, by="name")
    assert [list(line.get_ydata()) for line in ax.lines] == [[2, 1], [4, 2]]
    assert len(ax.get_legend().texts) == 2


def test_landmark_pairs():
    comparator = pl.LandmarkComparator(random_state=0).fit(
        pl.Sets.random(9, 200, random_state=0), pl.oracles.from_function(len)
    )
    bars = plot.landmark_pairs(comparator).collections[0].get_segments()
    assert [list(bar[:, 0]) for bar in bars] == comparator.to_frame()[
        ["lower", "upper"]
    ].to_numpy().tolist()


def test_the_preference_map_peaks_at_the_ideal_point():
    items = pd.DataFrame(
        np.random.default_rng(0).random((24, 2)),
        columns=NAMES[:2],
        index=[f"$item {k}$" for k in range(24)],
    )
    nearness = -((items - [0.2, 0.7]) ** 2).sum(axis=1)
    learner = pl.ActiveLearner(items, pl.strategies.Exact(ideal_point=True)).run(
        pl.oracles.from_function(nearness.get)
    )
    mesh = plot.preference_map(learner, items).collections[0]
    assert list(mesh.get_coordinates().reshape(-1, 2)[mesh.get_array().argmax()]) == pytest.approx(
        [0.2, 0.7], abs=0.06
    )
    assert list(learner.to_frame().thing) == learner.ranking()


def test_explanation():
    sets = pl.Sets.from_matrix(np.arange(32)[:, None] >> np.arange(5) & 1, elements=NAMES)
    values = (sets.to_matrix()[:, :2] * [5, 4]).max(axis=1) + sets.to_matrix()[:, 2:] @ [2, 1, 0.5]
    a, b = np.triu_indices(32, 1)
    data = pl.Comparisons(sets[a], sets[b], values[a] > values[b])
    found = pl.PreferenceModel(features=pl.features.Interactions(2)).fit(data).explain(size=2)
    ax = plot.explanation(found)
    assert ax.lines[0].get_xdata().tolist() == found.elements.adds.tolist()
    assert ax.child_axes[0].get_yticklabels()[0].get_text() == "_hidden"
