"""A learner's answers as `Comparisons`, and as a fitted `PreferenceModel`."""

import numpy as np

from .. import strategies
from .._data.answers import Answers
from .._data.comparisons import Comparisons
from .._data.outcome import SIGN
from .._data.sets import Sets
from .._data.things import Table, Things
from .._preference import PreferenceModel
from .._preference.fitting import of_sample
from .._study.events import Answer, Answered
from .._study.pool import Pool
from .._study.region import Region
from ..errors import InputError
from .inventing import InventingEngine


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
    shares = [(SIGN[answer.outcome] + 1) / 2 for answer in answers]
    return Comparisons(first, second, shares, respondents=None if {*names} == {""} else names)


def require_answers(answers: list[Answer]) -> None:
    if not answers:
        raise InputError("there are no answers yet, or all are excluded")


def fitted_model(
    data: Comparisons, ground: Pool | Region, strategy: strategies.Strategy, seed: int
) -> PreferenceModel:
    model = PreferenceModel(**strategy._model_options(), random_state=seed)
    things = ground.things if isinstance(ground, Pool) else None
    return model.fit(data, items=things if isinstance(things, Table) else None)


def model_of_space(
    engine: InventingEngine, region: Region, strategy: strategies.Strategy
) -> PreferenceModel:
    """It holds the learner's own draws, so the two agree."""
    model, sample = PreferenceModel(**strategy._model_options()), engine.result
    things, encoding = region.space._modelled(Sets._of(sample.task.sets, region.elements))
    model._fit = of_sample(sample, Answers(things, sample.task.tally), encoding, model.shape)
    return model
