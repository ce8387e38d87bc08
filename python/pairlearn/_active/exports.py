"""A learner's answers as a fitted `PreferenceModel`."""

from .. import strategies
from .._data.things import Table
from .._preference import PreferenceModel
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
    model = PreferenceModel(**strategy._model_options(), random_state=seed)
    if isinstance(engine, NoisyEngine):
        model._fit = engine.fitted
        model._fit.keep_variables(tables.variables_of(status))
        return model
    things = status.pool.things if isinstance(status.pool, Pool) else None
    items = things if isinstance(things, Table) else None
    return model.fit(tables.comparisons_of(status), items=items)
