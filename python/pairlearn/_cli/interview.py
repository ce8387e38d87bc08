"""Putting a learner's questions to a person in the terminal."""

import math
import shutil
from collections.abc import Callable
from typing import Literal

from .._active import ActiveLearner, Question
from .._data.outcome import Outcome
from .._data.picks import PAIRS, Pick
from .keys import END
from .output import say, side_by_side, wrapped
from .tasks import prompt_for

MOST_KEYS = 9

_OUTCOMES = {
    "1": Outcome.FIRST,
    "left": Outcome.FIRST,
    "2": Outcome.SECOND,
    "right": Outcome.SECOND,
    "t": Outcome.TIE,
    "=": Outcome.TIE,
}
_INDENT = "  "
_QUIT = ("q", END)


class FileLearner(ActiveLearner):
    """The log lies beside its file, so any thing in common shows that they belong together."""

    _MOST_REPLACED = 1.0
    respondent: str | None = None

    @property
    def n_own(self) -> int:
        """The answers of whoever sits at the terminal."""
        return self._study.status.person(self.respondent).n_answers

    def undo_own(self) -> None:
        self._undo_last(self._study.status.person(self.respondent).replies)


def interview(
    learner: FileLearner,
    sides: Callable[[Question], list[list[str]]],
    budget: int | None,
    next_key: Callable[[], str],
) -> bool:
    """Returns False if the person quit."""
    while (budget is None or learner.n_own < budget) and (
        question := learner.ask(learner.respondent)
    ):
        _present(learner, question, sides(question), budget)
        said = _answer(question, next_key)
        if isinstance(said, Outcome | Pick):
            learner.tell(question, said)
        elif said == "quit":
            return False
        elif learner.n_own:
            learner.undo_own()
            say("  undone")
        else:
            say("  nothing to undo")
    return True


def _steps(question: Question) -> list[str]:
    """What each key of an answer picks."""
    count, answer = len(question.alternatives), question.format.answer
    if count > 2 and answer == "ranking":
        return [f"place {place}" for place in range(1, count + 1)]
    return ["best", "worst"] if count > 2 and answer == "best-worst" else ["best"]


def _answer(
    question: Question, next_key: Callable[[], str]
) -> Outcome | Pick | Literal["undo", "quit"]:
    """Within an answer of several keys, undo takes back one."""
    form, steps, picked = question.format, _steps(question), list[int]()
    places = {str(place + 1): place for place in range(len(question.alternatives))}
    while len(picked) < len(steps):
        key = next_key().lower()
        if key in _QUIT:
            return "quit"
        if key == "u" and not picked:
            return "undo"
        if key == "u":
            picked.pop()
            say(f"  {steps[len(picked)]}: taken back")
        elif form == PAIRS and key in _OUTCOMES:
            say(f"  {_OUTCOMES[key]}")
            return _OUTCOMES[key]
        elif key == "n" and form.none:
            say("  none of these")
            return Pick(none=True)
        elif key in places and places[key] not in picked:
            say(f"  {steps[len(picked)]}: {key}")
            picked.append(places[key])
    return form.part_of(Pick(order=picked)) if len(picked) > 1 else Pick(best=picked[0])


def _present(
    learner: FileLearner, question: Question, rows: list[list[str]], budget: int | None
) -> None:
    """A row is a heading and a cell for each side, or else one line of text."""
    total, form = "" if budget is None else f" of {budget}", question.format
    say()
    say(
        f"Question {learner.n_own + 1}{total} ({math.floor(100 * learner.settled)}% "
        f"settled). {prompt_for(form)}"
    )
    width = shutil.get_terminal_size().columns - len(_INDENT)
    notes = [line for row in rows if len(row) == 1 for line in wrapped(row[0], width)]
    for line in side_by_side([row for row in rows if len(row) > 1], width) + notes:
        say(_INDENT + line)
    keys = "1 first, 2 second, t tie"
    if form != PAIRS:
        how = {1: "for the best", 2: "for the best and then the worst"}.get(len(_steps(question)))
        keys = f"1 to {len(question.alternatives)} {how or 'in order'}{', n none' * form.none}"
    say(f"{keys}, u undo, q quit")
