"""What the owner sees: the ranking, how settled it is, and the respondents."""

import statistics
import warnings
from typing import Any, NamedTuple

import numpy as np

from .. import _report as html
from .._active import exports
from .._base.text import name_of
from .._data.things import Ids
from .._preference import PreferenceModel, standings, summary
from .._study.pool import Pool
from .._study.region import Region
from .mirror import Mirror

# Of the bundles that were shown, so many are ranked.
_MAX_BUNDLES = 200
# Enough pairs to know their average certainty within a per cent or two.
_SAMPLED_PAIRS = 4000


class Results(NamedTuple):
    figures: dict[str, Any]
    """As JSON."""
    sections: list[html.Html]


def results(mirror: Mirror) -> Results:
    status, ground = mirror.status, mirror.status.pool
    events, model, sections = status.counted_events(), None, list[html.Html]()
    with warnings.catch_warnings(record=True, action="always") as caught:
        if events:
            data = exports.comparisons_of(events, ground)
            model = exports.fitted_model(data, ground, mirror.strategy, mirror.seed)
        table = _ranking(model, ground)
        if model is not None:
            shown = html.table(
                table.drop(columns="std"), "In logits, with 95% intervals", plotted="utility"
            )
            sections = [html.section("Ranking", shown), *summary.effects(model)]
    if cautions := dict.fromkeys(str(each.message) for each in caught or []):
        sections.append(html.section("Cautions", html.bullets(cautions)))
    figures = {
        "answers": len(events),
        "excluded_answers": len(status.answered) - len(events),
        "settled": 0.0 if model is None else _settled(table),
        "ranking": table.to_dict("records"),
        "respondents": _respondents(mirror, model),
    }
    return Results(figures, sections)


def _ranking(model: PreferenceModel | None, ground: Pool | Region) -> Any:
    import pandas as pd

    labels = [ground.labels[row] for row in ground.rows] if isinstance(ground, Pool) else []
    if model is None or (isinstance(ground, Pool) and not labels):
        columns = dict.fromkeys(["std", "low", "high"])
        table = pd.DataFrame(
            {"rank": 1, "thing": pd.Series(labels, dtype=object), "utility": 0.0} | columns
        )
    else:
        things = Ids.read(labels, "things") if labels else model._fitted.things
        table = standings.leaderboard_table(model._fitted, *model._ordered(things), "logit", 0.95)
        table = table if labels else table.head(_MAX_BUNDLES)
    table["thing"] = [name_of(each, " + ") for each in table["thing"]]
    return table.rename(columns={"thing": "label"})


def _settled(table: Any) -> float:
    """The expected share of pairs in the right order, scaled so that guessing is 0."""
    from scipy.special import erf

    if len(table) < 2:
        return 1.0
    means, spreads, rng = (
        table["utility"].to_numpy(),
        table["std"].to_numpy(),
        np.random.default_rng(0),
    )
    first = rng.integers(len(table), size=_SAMPLED_PAIRS)
    second = (first + rng.integers(1, len(table), size=_SAMPLED_PAIRS)) % len(table)
    doubts = np.maximum(np.hypot(spreads[first], spreads[second]), np.finfo(float).eps)
    return float(erf(np.abs(means[first] - means[second]) / (np.sqrt(2) * doubts)).mean())


def _respondents(mirror: Mirror, model: PreferenceModel | None) -> list[dict[str, Any]]:
    judged = {} if model is None else model.respondents_.drop(columns="answers").to_dict("index")
    unjudged = {"reliability": None, "flagged": False, "reason": ""}
    return [
        {
            "name": name_of(name),
            "answers": person.n_answers,
            "seconds": statistics.median(mirror.seconds[name]) if mirror.seconds[name] else None,
            "excluded": person.is_excluded,
            **{str(key): value for key, value in judged.get(name, unjudged).items()},
        }
        for name, person in mirror.status.people.items()
        if name is not None
    ]
