"""`rank`: ask a person in the terminal."""

import math
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import strategies
from .._active import ActiveLearner, Question
from .._base.text import name_of
from .._base.validation import number, whole_number
from .._data.picks import PAIRS
from .._data.vectors import holds_vectors
from .._io import read_items
from .._io.items import written_cells
from ..errors import InputError
from .bundles import BundleStudy, has_rules, read_elements
from .interview import MOST_KEYS, FileLearner, interview
from .judge import Judge
from .keys import keyboard
from .output import dialect_of, options_for, say, show
from .paths import check_outputs
from .tasks import ProfileStudy, has_levels, note_change_of_format, task_format
from .texts import embedded, listed_texts

STRATEGIES: dict[str, Callable[..., strategies.Strategy]] = {
    "informative": strategies.Informative,
    "exact": strategies.Exact,
    "best": strategies.Best,
    "balanced": strategies.Balanced,
}
ERROR_RATE = 0.02
"""The share of answers that an exact sort expects to be slips, of a person or a model judge."""
# With an embedding, this many put about five pairs in six in the right order.
_QUESTIONS_A_TEXT = 2


class _ListStudy:
    def __init__(self, items: Any, written: Any = None) -> None:
        self._written = written or {}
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

    def _cell(self, thing: Any, name: Any) -> str:
        return self._written.get(thing, {}).get(str(name)) or name_of(self._items[name][thing])

    def sides(self, question: Question) -> list[list[str]]:
        shown = question.alternatives
        return [["", *(f"[{place}] {each}" for place, each in enumerate(shown, 1))]] + [
            [str(name), *(f"    {self._cell(each, name)}" for each in shown)]
            for name in self._items
        ]

    def describe(self, thing: Any) -> str:
        cells = [f"{name}: {self._cell(thing, name)}" for name in self._items]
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
        if arguments.error_rate is not None:
            raise InputError("--error-rate needs --strategy exact: the others learn the noise")
        return kind(repeats=arguments.repeats, shape=arguments.shape)
    if has_rules(arguments):
        raise InputError("bundles need --strategy best or informative: exact needs a list")
    if arguments.levels:
        raise InputError("levels need --strategy balanced, best or informative: exact needs a list")
    if arguments.repeats:
        raise InputError("--repeats needs --strategy informative or best: exact has --error-rate")
    error_rate = ERROR_RATE if arguments.error_rate is None else arguments.error_rate
    return kind(error_rate=number(error_rate, "--error-rate", "[0, 0.5)"))


def cells_of(items: Any, arguments: Namespace) -> Any:
    """As they were written. Only numbers can have lost anything."""
    if items.select_dtypes("number").columns.empty:
        return {}
    return written_cells(arguments.file, dialect_of(arguments), arguments.id)


def _study(arguments: Namespace) -> BundleStudy | ProfileStudy | _ListStudy:
    if has_levels(arguments):
        return ProfileStudy(arguments)
    if arguments.text is not None:
        return _TextStudy(arguments)
    if has_rules(arguments):
        return BundleStudy(read_elements(arguments), arguments)
    items = read_items(arguments.file, **options_for(read_items, arguments))
    return _ListStudy(items, cells_of(items, arguments))


def rank(arguments: Namespace) -> int:
    is_search = has_rules(arguments)
    log = arguments.log or f"{arguments.file}.{'bundles' if is_search else 'answers'}.jsonl"
    check_outputs({}, [arguments.file], log=log)
    if arguments.top is not None and (arguments.strategy or is_search):
        raise InputError("--top is a strategy for a list: leave out --strategy and any rules")
    form = task_format(arguments)
    if form != PAIRS and arguments.judge is not None:
        raise InputError("--judge compares two at a time: leave out --show, --answer and --none")
    if form.show > MOST_KEYS:
        raise InputError(f"the terminal shows at most {MOST_KEYS} at once, a key for each")
    judge, study = Judge.of(arguments), _study(arguments)
    name = arguments.strategy or study.default_strategy
    expects_noise = arguments.repeats or judge or arguments.top is not None or form != PAIRS
    if name == "exact" and expects_noise and not arguments.strategy:
        name = "informative"
    budget = None if name == "exact" else study.n_questions
    if budget and not arguments.levels:  # a task of several says more than a pair
        budget = math.ceil(2 * budget / form.show)
    if arguments.budget is not None:
        budget = whole_number(arguments.budget, "--budget")
    kind = STRATEGIES[name]
    if arguments.top is not None:
        kind = partial(strategies.Top, whole_number(arguments.top, "--top", least=1))
    strategy = make_strategy(kind, arguments)
    options: Any = {"log": log, "random_state": arguments.seed} | form._asdict()
    with FileLearner(study.things, strategy, **options) as learner:
        note_change_of_format(learner._study.status, form)
        learner.respondent = arguments.respondent or None
        if isinstance(strategy, strategies.Exact):
            if strategy.error_rate:
                say("This sorts exactly, and asks some pairs again to catch a slip.")
            else:
                say("This sorts exactly and trusts every answer.")
            say("If your judgement may vary, use --strategy informative.")
        if learner.n_questions:
            say(f"Resuming with {_answers(learner)} from {log}.")
        try:
            if judge is None:
                with keyboard() as next_key:
                    finished = interview(learner, study.sides, budget, next_key)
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
        if finished and name == "exact" and _is_blocked_by_skips(learner):
            finished = False
            say(f"{_answers(learner)} saved in {log}. Skips leave the order unproved. So far:")
        elif (
            finished
            and not learner.n_questions
            and is_search
            and learner.ask(learner.respondent) is None
        ):
            say("Only one bundle keeps the rules, so there is nothing to ask.")
        elif finished:
            noun = "pair" if form == PAIRS else "task"
            more = "" if name == "exact" else f" Every {noun} has been asked; --repeats asks again."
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


def _is_blocked_by_skips(learner: FileLearner) -> bool:
    has_skips = bool(learner._study.status.person(learner.respondent).skips.tasks)
    return has_skips and learner.settled < 1 and learner.ask(learner.respondent) is None


def _answers(learner: ActiveLearner) -> str:
    return f"{learner.n_questions} answer{'s' * (learner.n_questions != 1)}"
