"""`fit`, `compare` and `best`."""

import os
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import numpy as np

from .. import features
from .._active import ActiveLearner
from .._base.files import as_path
from .._base.text import printable
from .._data.comparisons import Comparisons
from .._data.outcome import FROM_SIGN
from .._data.sets import Sets
from .._data.things import Ids, Table, Things
from .._io import read_comparisons, read_items
from .._io.comparisons import read_pairs
from .._io.opening import Dialect
from .._io.options import Options
from .._loading import load
from .._preference import PreferenceModel
from .._search.spaces import Bundles
from .._study.region import Region
from ..errors import InputError
from .bundles import costs_of
from .output import options_for, say, show
from .validation import cross_validate

FEATURES: dict[str, Any] = {
    "auto": "auto",
    "linear": features.Linear(),
    "interactions": features.Interactions(2),
    "rbf": features.RBF(standardize=True),
}


def refuse_to_replace(output: str | None, *inputs: str | None) -> None:
    if output is not None and as_path(output).exists():
        for path in filter(None, inputs):
            if as_path(path).exists() and os.path.samefile(as_path(output), as_path(path)):
                raise InputError(
                    f"{output} is an input, and will not be replaced: choose another name"
                )


def fit(arguments: Namespace) -> None:
    refuse_to_replace(arguments.output, arguments.file, arguments.items)
    data = read_comparisons(arguments.file, **options_for(read_comparisons, arguments))
    items = (
        None
        if arguments.items is None
        else read_items(arguments.items, decimal=arguments.decimal, encoding=arguments.encoding)
    )

    def fitted(training: Comparisons) -> PreferenceModel:
        model = PreferenceModel(
            features=FEATURES[arguments.features],
            first_advantage=arguments.first_advantage,
            shape=arguments.shape,
            prior_scale=arguments.prior_scale,
            n_jobs=arguments.jobs,
        )
        return model.fit(training, items=items)

    model = fitted(data)
    if arguments.output is not None:
        model.save(arguments.output)
    accuracy = None if arguments.no_cv else cross_validate(data, fitted)
    assert data.reading is not None
    notes = [*repr(data.reading).split("\n"), f"{len(data):,} comparisons, {model.chosen_} model"]
    notes += [] if accuracy is None else [f"cross-validated accuracy: {accuracy:.1%}"]
    notes += [f"first side's advantage: {model.first_advantage_:.3f}"] * arguments.first_advantage
    if (ties := model._fitted.choices.ties) is not None:
        notes.append(f"ties: {ties.sum():,.10g} (if 0.5 is an even share of wins, use --no-ties)")
    summary: dict[str, Any] = {
        "comparisons": len(data),
        "model": model.chosen_,
        "first_advantage": model.first_advantage_,
        "cross_validated_accuracy": accuracy,
        "reading": asdict(data.reading) | {"n_used": data.reading.n_used},
    }
    diagnostics, fit = model.diagnostics_, model._fitted
    if isinstance(data._sides, Ids):
        name, table = "ranking", model.to_frame()
    else:
        name, table = "effects", model.effects().drop(columns=["first", "second"])
    # Where most bundles or profiles occur once, each has a one-sided record, which says nothing.
    things_recur = name == "ranking" or fit.choices.n_answers >= len(fit.things)
    if not things_recur:
        diagnostics = type(diagnostics)([], [], [], diagnostics.cycles)
    if things_recur or diagnostics.cycles:
        notes += repr(diagnostics).split("\n")
    show(table, arguments.format, name, summary | {"diagnostics": asdict(diagnostics)})
    if arguments.format is None:
        print("", *map(printable, notes), sep="\n")
    elif arguments.format == "csv":
        for note in notes:
            say(note)


def _known_labels(model: Any) -> tuple[Any, bool]:
    """The model's ids or elements, and whether it compares sets."""
    if isinstance(model, ActiveLearner):
        if isinstance(ground := model._ground, Region):
            return ground.elements, isinstance(ground.space, Bundles)
        things = ground.things
    elif isinstance(model, PreferenceModel):
        things = model._fitted.things if model._fitted.items is None else model._fitted.items
    else:
        return model.elements_, True
    return (things.elements, True) if isinstance(things, Sets) else (list(things), False)


def _respelled(things: Things, labels: Any) -> Things:
    """A file holds text, but a model made in Python may have labels such as numbers."""
    spelled = {str(label): label for label in labels}
    if isinstance(things, Sets):
        return Sets._of(
            things._words, tuple(spelled.get(str(each), each) for each in things.elements)
        )
    return (
        things.relabelled(lambda each: spelled.get(each, each))
        if isinstance(things, Ids)
        else things
    )


def compare(arguments: Namespace) -> None:
    import pandas as pd

    model = load(arguments.model)
    labels, of_sets = _known_labels(model)
    if of_sets and arguments.bundle_separator is None:
        arguments.bundle_separator = "+"
    options = Options(**options_for(Options, arguments))
    dialect = Dialect(**options_for(Dialect, arguments))
    first, second = (
        _respelled(side, labels) for side in read_pairs(arguments.file, options, dialect)
    )
    sides: dict[str, Any] = (
        {"pair": np.arange(len(first)) + 1}
        if isinstance(first, Table)
        else {"first": list(first), "second": list(second)}
    )
    table = pd.DataFrame(sides)
    table["winner"] = [
        FROM_SIGN[sign].value if sign else "undecided"
        for sign in model.compare(first, second).tolist()
    ]
    if isinstance(model, PreferenceModel):
        table["first_wins"] = model.win_probability(first, second)
    show(table, arguments.format, "pairs")


def best(arguments: Namespace) -> None:
    import pandas as pd

    model = load(arguments.model)
    if not isinstance(model, PreferenceModel):
        raise InputError(f"best needs a model from 'pairlearn fit', not a {type(model).__name__}")
    spelled = {str(label): label for label in _known_labels(model)[0]}

    def elements(names: Any) -> list[Any]:
        return [spelled.get(name, name) for name in names]

    costs = None
    if arguments.costs is not None:
        prices = costs_of(read_items(arguments.costs), None, arguments.costs)
        costs = dict(zip(elements(prices.index), prices, strict=True))
    found = model.best(
        size=arguments.size,
        costs=costs,
        budget=arguments.budget,
        required=set(elements(arguments.required)),
        forbidden=set(elements(arguments.forbidden)),
        groups=map(elements, arguments.one_of),
    )
    show(pd.DataFrame([found]), arguments.format, "best")
