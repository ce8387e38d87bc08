"""`rank`: ask a person in the terminal."""

import math
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from .. import strategies
from .._active import ActiveLearner, Question
from .._base.text import name_of, printable
from .._base.validation import whole_number
from .._data.outcome import Outcome
from .._io import read_items
from ..errors import InputError
from .commands import refuse_to_replace
from .keys import END, keyboard
from .output import aligned, options_for, say, show

STRATEGIES: dict[str, Callable[..., strategies.Strategy]] = {
    "informative": strategies.Informative,
    "exact": strategies.Exact,
    "best": strategies.Best,
}
_ANSWERS = {
    "1": Outcome.FIRST,
    "left": Outcome.FIRST,
    "2": Outcome.SECOND,
    "right": Outcome.SECOND,
    "t": Outcome.TIE,
    "=": Outcome.TIE,
}
_QUIT = ("q", END)


class _FileLearner(ActiveLearner):
    """The log lies beside its file, so any thing in common shows that they belong together."""

    _MOST_REPLACED = 1.0


def rank(arguments: Namespace) -> int:
    log = arguments.log or f"{arguments.file}.answers.jsonl"
    refuse_to_replace(log, arguments.file)
    items = read_items(arguments.file, **options_for(read_items, arguments))
    name = arguments.strategy or ("informative" if items.shape[1] or arguments.repeats else "exact")
    if name == "exact" and arguments.repeats:
        raise InputError("--repeats needs --strategy informative or best: exact asks a pair once")
    strategy = STRATEGIES[name](**({"repeats": True} if arguments.repeats else {}))
    budget = None if arguments.budget is None else whole_number(arguments.budget, "--budget")
    if budget is None and name != "exact":
        # What sorting would need, or less where few attributes describe many items.
        sorting = math.ceil(math.lgamma(len(items) + 1) / math.log(2))
        budget = min(sorting, 20 + 10 * items.shape[1]) if items.shape[1] else sorting
    things = items if items.shape[1] else items.index
    with _FileLearner(things, strategy, log=log, random_state=arguments.seed) as learner:
        if name == "exact":
            say("This sorts exactly and trusts every answer.")
            say("If your judgement may vary, use --strategy informative.")
        if learner.n_questions:
            say(f"Resuming with {_answers(learner)} from {log}.")
        try:
            with keyboard() as next_key:
                finished = _interview(learner, items, budget, next_key)
        except KeyboardInterrupt:
            say()
            say(f"Stopped. {_answers(learner)} saved in {log}; run this again to go on.")
            return 130
        say()
        if finished:
            more = "" if name == "exact" else " Every pair has been asked; --repeats asks again."
            more = " A higher --budget asks more." if learner.ask() is not None else more
            say(f"Finished with {_answers(learner)}, saved in {log}.{more}")
        else:
            say(f"{_answers(learner)} saved in {log}; run this again to go on. So far:")
        summary = {
            "finished": finished,
            "questions": learner.n_questions,
            "settled": learner.settled,
        }
        show(learner.to_frame()[["rank", "thing"]], arguments.format, "ranking", summary)
    return 0


def _answers(learner: ActiveLearner) -> str:
    return f"{learner.n_questions} answer{'s' * (learner.n_questions != 1)}"


def _interview(
    learner: ActiveLearner, items: Any, budget: int | None, next_key: Callable[[], str]
) -> bool:
    """Returns False if the person quit."""
    while (budget is None or learner.n_questions < budget) and (question := learner.ask()):
        _present(learner, question, items, budget)
        while (key := next_key().lower()) not in (*_ANSWERS, "u", *_QUIT):
            pass
        if key in _QUIT:
            return False
        if key != "u":
            learner.tell(question, _ANSWERS[key])
            say(f"  {_ANSWERS[key]}")
        elif learner.n_questions:
            learner.undo()
            say("  undone")
        else:
            say("  nothing to undo")
    return True


def _present(learner: ActiveLearner, question: Question, items: Any, budget: int | None) -> None:
    sides = question.first, question.second
    rows = [["", f"[1] {sides[0]}", f"[2] {sides[1]}"]]
    rows += [
        [str(name), *(f"    {name_of(column[side])}" for side in sides)]
        for name, column in items.items()
    ]
    total = "" if budget is None else f" of {budget}"
    say()
    say(
        f"Question {learner.n_questions + 1}{total} ({math.floor(100 * learner.settled)}% "
        "settled). Which is better?"
    )
    for line in aligned([list(map(printable, row)) for row in rows], [False] * 3):
        say(f"  {line}")
    say("1 first, 2 second, t tie, u undo, q quit")
