"""What a learner adds to a run of questions: tasks of several things, and its own warnings."""

import inspect
from collections.abc import Callable
from typing import Any

from .._base.labels import listed
from .._base.validation import warn
from .._data.picks import Pick, TaskFormat
from .._study.events import Question
from .._study.status import Status
from ..errors import OracleError
from ..oracles._running import Run


def check_takes(oracle: Callable[..., Any], form: TaskFormat) -> None:
    try:
        if form.show > 2:
            inspect.signature(oracle).bind(*range(form.show))
    except TypeError:
        raise OracleError(
            f"a task shows {form.show} things, so the oracle must take that many arguments and "
            "return a Pick, as those from oracles.from_function do"
        ) from None


def as_asked(question: Question, said: Any) -> Any:
    """An oracle may answer any task with a whole order, of which the task keeps its part."""
    return question.format.part_of(said) if isinstance(said, Pick) else said


def warn_of_skips(run: Run[Question], status: Status, *, is_unproved: bool) -> None:
    skips = status.person(None).skips
    if is_unproved and skips.tasks:
        warn(
            f"skipped questions leave some of the order unproved{run.excuse}: retire the "
            "things that cannot be judged, or use strategies.Informative()"
        )
    elif run.n_skips and (unjudged := skips.unjudged(status.answered)):
        warn(
            f"{run.about_skips}. No question about {listed(unjudged)} was answered, so its "
            "place is a guess"
        )
