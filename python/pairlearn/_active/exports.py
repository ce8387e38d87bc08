"""A learner's answers as `Comparisons`, and as a fitted `PreferenceModel`."""

from collections.abc import Sized

import numpy as np

from .. import strategies
from .._data.comparisons import Comparisons
from .._data.outcome import share_of
from .._data.things import Table, Things
from .._preference import PreferenceModel
from .._study.events import Answered
from .._study.pool import Pool
from .._study.region import Region
from .._study.status import Status
from ..errors import InputError
from .engine import Engine
from .noisy import NoisyEngine


def comparisons_of(events: list[Answered], ground: Pool | Region) -> Comparisons:
    """Rows of a table are given by their labels."""
    require_answers(answers := [event.answer for event in events])
    sides = [answer.first for answer in answers], [answer.second for answer in answers]
    first: Things
    second: Things
    if isinstance(ground, Region):
        first, second = (ground.space._modelled(ground.sets_of(side))[0] for side in sides)
    else:
        things = ground.things.index if isinstance(ground.things, Table) else ground.things
        first, second = (things[np.array(list(map(ground.key_of, side)))] for side in sides)
    names = ["" if event.respondent is None else event.respondent for event in events]
    shares = [share_of(answer.outcome, answer.chance) for answer in answers]
    return Comparisons(first, second, shares, respondents=None if {*names} == {""} else names)


def require_answers(answers: Sized) -> None:
    if not len(answers):
        raise InputError("there are no answers yet, or all are excluded")


def model_of(
    engine: Engine | None, status: Status, strategy: strategies.Strategy, seed: int
) -> PreferenceModel:
    """A noisy strategy's is the one behind its own results."""
    require_answers(status.counted)
    model = PreferenceModel(**strategy._model_options(), random_state=seed)
    if isinstance(engine, NoisyEngine):
        model._fit = engine.fitted
        return model
    things = status.pool.things if isinstance(status.pool, Pool) else None
    items = things if isinstance(things, Table) else None
    return model.fit(comparisons_of(status.counted, status.pool), items=items)
