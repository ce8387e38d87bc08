"""A learner's answers as a fitted `PreferenceModel`."""

from dataclasses import replace

from .. import strategies
from .._base.validation import generator
from .._data.things import Table
from .._preference import PreferenceModel
from .._preference.fitting import fit_table
from .._preference.settings import Settings
from .._study import tables
from .._study.pool import Pool
from .._study.status import Status
from .engine import Engine
from .noisy import NoisyEngine


def model_of(
    engine: Engine | None, status: Status, strategy: strategies.Strategy, seed: int
) -> PreferenceModel:
    """A noisy strategy's is the one behind its own results."""
    tables.require_answers(status)
    options = strategy._model_options()
    if isinstance(engine, NoisyEngine):
        fitted = engine.fitted.with_variables(tables.variables_of(status))
    else:
        things = status.pool.things if isinstance(status.pool, Pool) else None
        items = things if isinstance(things, Table) else None
        table = tables.comparisons_of(status)._answers
        fitted = fit_table(table, items, Settings.of(**options), generator(seed))
        fitted = replace(fitted, are_chosen=True)
    return PreferenceModel._of(fitted, **options, random_state=seed)
