"""A study's answers as tables: `Comparisons`, and the long layout of `Choices`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data.choices import Choices
from .._data.comparisons import Comparisons
from .._data.outcome import Outcome
from .._data.picks import Pick
from .._data.things import Things
from .._data.variables import Variables
from ..errors import InputError
from .events import Answer, Answered, first_wins
from .region import Region
from .status import Status


class Slot(NamedTuple):
    """One alternative of an answered task."""

    event: Answered
    task: int
    position: int
    thing: Any
    """None for "none of these"."""
    rank: int | None
    """A worst that was picked has the last one."""
    weight: float


def _ranks(answer: Answer) -> Iterator[tuple[Sequence[int | None], float]]:
    """With their weights: a chance is a part of a win and a part of a loss."""
    if isinstance(answer.outcome, Pick):
        pick, count = answer.outcome, len(answer.alternatives) + answer.format.none
        order: Iterable[int | None] = pick.order or [count - 1 if pick.none else pick.best]
        ranks = {place: rank for rank, place in enumerate(order, 1)} | {pick.worst: count}
        yield list(map(ranks.get, range(count))), 1.0
    elif answer.chance is None and answer.outcome == Outcome.TIE:
        yield (1, 1), 1.0
    else:
        share = first_wins(answer)
        yield from (each for each in [((1, None), share), ((None, 1), 1 - share)] if each[1])


def slots_of(events: Iterable[Answered]) -> list[Slot]:
    tasks = ((event, *each) for event in events for each in _ranks(event.answer))
    return [
        Slot(event, task, position, thing, rank, weight)
        for task, (event, ranks, weight) in enumerate(tasks, 1)
        for position, (thing, rank) in enumerate(
            zip([*event.answer.alternatives, None], ranks, strict=False), 1
        )
    ]


def answer_columns(slots: list[Slot]) -> dict[str, list[Any]]:
    """As `Choices` takes them: flags, unless there is a ranking or a tie."""
    outcomes: list[Any] = [slot.event.answer.outcome for slot in slots if slot.position == 1]
    ranks = [slot.rank for slot in slots]
    if any(each.order if isinstance(each, Pick) else each == Outcome.TIE for each in outcomes):
        return {"ranks": ranks}
    worst = [int(rank not in (None, 1)) for rank in ranks]
    chosen = {"chosen": [int(rank == 1) for rank in ranks]}
    return chosen | {"worst": worst} if any(worst) else chosen


def has_tasks(events: Iterable[Answered]) -> bool:
    return any(isinstance(event.answer.outcome, Pick) for event in events)


def variables_of(status: Status) -> Variables:
    """All that people gave, whether or not a model may keep it."""
    variables: Variables = {}
    for by, person in status.people.items():
        for name, value in person.variables.items():
            variables.setdefault(name, {})[by] = value
    return variables


def require_answers(status: Status) -> list[Answered]:
    if not status.counted:
        raise InputError("there are no answers yet, or all are excluded")
    return status.counted


def _things(labels: list[Any], status: Status) -> Things:
    """Rows of a table are given by their labels."""
    if isinstance(ground := status.pool, Region):
        return ground.space._modelled(ground.sets_of(labels))
    return ground.things._by_label()[np.array(list(map(ground.key_of, labels)))]


def _respondents(events: Iterable[Answered]) -> list[Hashable]:
    return ["" if event.respondent is None else event.respondent for event in events]


def comparisons_of(status: Status) -> Comparisons:
    if has_tasks(events := require_answers(status)):
        raise InputError("these are answers to tasks of several, and not pairs: use to_choices()")
    answers = [event.answer for event in events]
    sides = [answer.first for answer in answers], [answer.second for answer in answers]
    first, second = (_things(side, status) for side in sides)
    shares = [first_wins(answer) for answer in answers]
    data = Comparisons(first, second, shares, respondents=_respondents(events))
    return data._changed(partial(replace, variables=variables_of(status)))


def choices_of(status: Status) -> Choices:
    slots = slots_of(require_answers(status))
    is_none = np.array([slot.thing is None for slot in slots])
    things = _things([slot.thing for slot in slots if slot.thing is not None], status)
    data = Choices(
        things[np.cumsum(~is_none) - 1],
        [slot.task for slot in slots],
        **answer_columns(slots),
        none=is_none,
        respondents=_respondents(slot.event for slot in slots),
        weights=[slot.weight for slot in slots],
    )
    return data._changed(partial(replace, variables=variables_of(status)))
