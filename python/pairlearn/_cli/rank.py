"""`rank`: ask a person in the terminal."""

import math
import shutil
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import strategies
from .._active import ActiveLearner, Question
from .._base.text import name_of
from .._base.validation import whole_number
from .._data.outcome import Outcome
from .._data.things import holds_vectors
from .._io import read_items
from ..errors import InputError
from .bundles import BundleStudy, has_rules, read_elements
from .judge import Judge
from .keys import END, keyboard
from .output import options_for, refuse_to_replace, say, show, side_by_side, wrapped
from .texts import embedded, listed_texts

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
# With an embedding, this many put about five pairs in six in the right order.
_QUESTIONS_A_TEXT = 2
_INDENT = "  "
_QUIT = ("q", END)


class _FileLearner(ActiveLearner):
    """The log lies beside its file, so any thing in common shows that they belong together."""

    _MOST_REPLACED = 1.0
    respondent: str | None = None

    @property
    def n_own(self) -> int:
        """The answers of whoever sits at the terminal."""
        return self._study.status.person(self.respondent).n_answers

    def undo_own(self) -> None:
        self._undo_last(self._study.status.person(self.respondent).replies)


class _ListStudy:
    def __init__(self, items: Any) -> None:
        self._items = items[[name for name in items if not holds_vectors(items[name])]]
        self.things, width = items if items.shape[1] else items.index, items.shape[1]
        self.default_strategy = "informative" if width else "exact"
        self._are_numbered = bool(width) and all(str(each).isdigit() for each in items.index)
        # What sorting would need, or less where few attributes describe many items.
        self.n_questions = _sorting(len(items))
        if width > self._items.shape[1]:
            self.n_questions = min(self.n_questions, _QUESTIONS_A_TEXT * len(items))
        elif width:
            self.n_questions = min(self.n_questions, 20 + 10 * width)

    def sides(self, question: Question) -> list[list[str]]:
        sides = question.first, question.second
        return [["", f"[1] {sides[0]}", f"[2] {sides[1]}"]] + [
            [str(name), *(f"    {name_of(column[side])}" for side in sides)]
            for name, column in self._items.items()
        ]

    def describe(self, thing: Any) -> str:
        cells = [f"{name}: {name_of(column[thing])}" for name, column in self._items.items()]
        if not cells and self._are_numbered:
            raise InputError("the items are only numbers, so the judge would have nothing to read")
        return "\n".join([str(thing), *cells])

    def _as_listed(self, ranking: Any) -> Any:
        return ranking

    def report(self, learner: ActiveLearner, form: str | None, summary: dict[str, Any]) -> None:
        strategy = learner.strategy
        count = strategy.k if isinstance(strategy, strategies.Top) else None
        table = self._as_listed(learner.to_frame()[:count])
        if isinstance(strategy, strategies.Exact):  # its scores only stand for the order
            table = table.drop(columns="utility")
        show(table, form, "ranking", summary)


class _TextStudy(_ListStudy):
    def __init__(self, arguments: Namespace) -> None:
        self._rows = listed_texts(arguments)
        super().__init__(self._rows.drop_duplicates("text").set_index("text")[[]])
        self.things, self.default_strategy = embedded(self._rows, arguments), "informative"
        self.n_questions = min(self.n_questions, _QUESTIONS_A_TEXT * len(self._items))

    def _as_listed(self, ranking: Any) -> Any:
        """A row for each id, if the file has them."""
        if "thing" not in self._rows:
            return ranking
        table = ranking.rename(columns={"thing": "text"}).merge(self._rows, on="text")
        return table[["rank", "thing", "utility", "text"]]


def _sorting(n_things: int) -> int:
    return math.ceil(math.lgamma(n_things + 1) / math.log(2))


def make_strategy(
    kind: Callable[..., strategies.Strategy], arguments: Namespace
) -> strategies.Strategy:
    if kind is not strategies.Exact:
        return kind(repeats=arguments.repeats, shape=arguments.shape)
    if has_rules(arguments):
        raise InputError("bundles need --strategy best or informative: exact needs a list")
    if arguments.repeats:
        raise InputError("--repeats needs --strategy informative or best: exact asks a pair once")
    return kind()


def _study(arguments: Namespace) -> BundleStudy | _ListStudy:
    if arguments.text is not None:
        return _TextStudy(arguments)
    if has_rules(arguments):
        return BundleStudy(read_elements(arguments), arguments)
    return _ListStudy(read_items(arguments.file, **options_for(read_items, arguments)))


def rank(arguments: Namespace) -> int:
    is_search = has_rules(arguments)
    log = arguments.log or f"{arguments.file}.{'bundles' if is_search else 'answers'}.jsonl"
    refuse_to_replace(log, arguments.file)
    if arguments.top is not None and (arguments.strategy or is_search):
        raise InputError("--top is a strategy for a list: leave out --strategy and any rules")
    judge, study = Judge.of(arguments), _study(arguments)
    name = arguments.strategy or study.default_strategy
    expects_noise = arguments.repeats or judge or arguments.top is not None
    if name == "exact" and expects_noise and not arguments.strategy:
        name = "informative"
    budget = None if name == "exact" else study.n_questions
    if arguments.budget is not None:
        budget = whole_number(arguments.budget, "--budget")
    kind = STRATEGIES[name]
    if arguments.top is not None:
        kind = partial(strategies.Top, whole_number(arguments.top, "--top", least=1))
    strategy = make_strategy(kind, arguments)
    with _FileLearner(study.things, strategy, log=log, random_state=arguments.seed) as learner:
        learner.respondent = arguments.respondent or None
        if name == "exact":
            say("This sorts exactly and trusts every answer.")
            say("If your judgement may vary, use --strategy informative.")
        if learner.n_questions:
            say(f"Resuming with {_answers(learner)} from {log}.")
        try:
            if judge is None:
                with keyboard() as next_key:
                    finished = _interview(learner, study.sides, budget, next_key)
            else:
                judge.answer(learner, budget, study.describe)
                finished = True
        except KeyboardInterrupt:
            say()
            if judge is not None:
                judge.account(learner)
            say(f"Stopped. {_answers(learner)} saved in {log}; run this again to go on.")
            return 130
        say()
        if (
            finished
            and not learner.n_questions
            and is_search
            and learner.ask(learner.respondent) is None
        ):
            say("Only one bundle keeps the rules, so there is nothing to ask.")
        elif finished:
            more = "" if name == "exact" else " Every pair has been asked; --repeats asks again."
            more = (
                " A higher --budget asks more."
                if learner.ask(learner.respondent) is not None
                else more
            )
            say(f"Finished with {_answers(learner)}, saved in {log}.{more}")
        else:
            say(f"{_answers(learner)} saved in {log}; run this again to go on. So far:")
        summary = {
            "finished": finished,
            "questions": learner.n_questions,
            "settled": learner.settled,
        }
        if judge is not None:
            summary |= judge.account(learner) | {"lean": judge.lean(learner)}
        study.report(learner, arguments.format, summary)
    return 0


def _answers(learner: ActiveLearner) -> str:
    return f"{learner.n_questions} answer{'s' * (learner.n_questions != 1)}"


def _interview(
    learner: _FileLearner,
    sides: Callable[[Question], list[list[str]]],
    budget: int | None,
    next_key: Callable[[], str],
) -> bool:
    """Returns False if the person quit."""
    while (budget is None or learner.n_own < budget) and (
        question := learner.ask(learner.respondent)
    ):
        _present(learner, sides(question), budget)
        while (key := next_key().lower()) not in (*_ANSWERS, "u", *_QUIT):
            pass
        if key in _QUIT:
            return False
        if key != "u":
            learner.tell(question, _ANSWERS[key])
            say(f"  {_ANSWERS[key]}")
        elif learner.n_own:
            learner.undo_own()
            say("  undone")
        else:
            say("  nothing to undo")
    return True


def _present(learner: _FileLearner, rows: list[list[str]], budget: int | None) -> None:
    """A row is a heading and a cell for each side, or else one line of text."""
    total = "" if budget is None else f" of {budget}"
    say()
    say(
        f"Question {learner.n_own + 1}{total} ({math.floor(100 * learner.settled)}% "
        "settled). Which is better?"
    )
    width = shutil.get_terminal_size().columns - len(_INDENT)
    notes = [line for row in rows if len(row) == 1 for line in wrapped(row[0], width)]
    for line in side_by_side([row for row in rows if len(row) > 1], width) + notes:
        say(_INDENT + line)
    say("1 first, 2 second, t tie, u undo, q quit")
