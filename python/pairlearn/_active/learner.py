"""The ask-and-tell loop shared by all strategies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from .. import strategies
from .._base.labels import distinct_labels, plain
from .._base.progress import progress_bar
from .._base.types import Floats, Ints, PathLike, RandomState, Signs, State
from .._base.validation import generator, is_frame, same_length, warn, whole_number
from .._data.outcome import SIGN, Oracle, Outcome, as_outcome, check_oracle
from .._data.sets import Sets
from .._data.things import Ids, as_things, things_from_state, things_state
from .._store import archive
from .._store.journal import Journal
from ..errors import InputError, StaleQuestionError
from .engine import OPEN, Engine, Pair
from .engines import make_engine
from .records import Answer, Question, answer_from_record, answer_record, open_log


@dataclass(frozen=True)
class SpotCheck:
    """The result of asking about inferred pairs. It is true when every answer agreed."""

    n_checked: int
    mismatches: tuple[Answer, ...]

    def __bool__(self) -> bool:
        return not self.mismatches


class ActiveLearner:
    """Rank things by choosing which comparisons to ask.

    Args:
        things: `Sets`, a table of attributes, or ids.
        strategy: One of `pairlearn.strategies`. None means `Informative()`.
        log: A file that holds every answer before `tell` returns. An existing one is resumed.
        random_state: Seeds the choice of questions. None takes the log's seed, if there is one.

    >>> import pairlearn as pl
    >>> sizes = [[3.0], [1.0], [4.0], [2.0]]
    >>> learner = ActiveLearner(sizes, pl.strategies.Exact())
    >>> learner.run(pl.oracles.from_function(lambda row: sizes[row][0])).ranking()
    [2, 0, 3, 1]
    >>> learner.n_questions
    1
    """

    _KIND = "ActiveLearner"

    def __init__(
        self,
        things: Any,
        strategy: strategies.Strategy | None = None,
        *,
        log: PathLike | None = None,
        random_state: RandomState = None,
    ) -> None:
        self._strategy = strategies.Informative() if strategy is None else strategy
        if not isinstance(self._strategy, strategies.Strategy):
            raise InputError(
                f"strategy must be one of pairlearn.strategies, like Exact(), not {strategy!r}"
            )
        self._things = as_things(things, "things")
        self._shown = list(self._things)
        if not isinstance(self._things, Sets):
            distinct_labels(self._shown, "things")
        self._row_of = {thing: row for row, thing in reversed(list(enumerate(self._shown)))}
        self._seed = int(generator(random_state).integers(2**53))
        self._answers: list[Answer] = []
        self._journal: Journal | None = None
        if log is not None:
            self._journal, logged_seed, self._answers = open_log(log, self._things, self._seed)
            self._seed = logged_seed if random_state is None else self._seed
        # Each waiting question, with how many answers there were when it was put.
        self._waiting: dict[Question, int] = {}
        self._last_number = max((answer.number for answer in self._answers), default=0)
        self._start_engine()

    def _start_engine(self) -> None:
        self._lagging_engine: Engine = make_engine(self._things, self._strategy, self._seed)
        self._n_told = 0

    @property
    def _engine(self) -> Engine:
        """The engine, told of every answer. Telling it late keeps `tell` safe from Ctrl-C."""
        engine, told = self._lagging_engine, self._n_told
        self._n_told = -1  # if interrupted, start again
        if told < 0:
            engine.reset()
        misfits = [
            answer.number
            for answer in self._answers[max(told, 0) :]
            if not engine.tell(*self._rows_of(answer), SIGN[answer.outcome])
        ]
        self._n_told = len(self._answers)
        if misfits:
            warn(
                f"the answer to question {misfits[0]} contradicts the earlier ones under this "
                "model. It is kept, but the ranking ignores it: try strategies.Informative()"
            )
        return engine

    def _rows_of(self, question: Question | Answer) -> Pair:
        return self._row_of[question.first], self._row_of[question.second]

    @property
    def strategy(self) -> strategies.Strategy:
        return self._strategy

    @property
    def answers(self) -> tuple[Answer, ...]:
        """Every answer so far, oldest first."""
        return tuple(self._answers)

    @property
    def n_questions(self) -> int:
        """How many questions have been answered, in this run or an earlier one."""
        return len(self._answers)

    @property
    def settled(self) -> float:
        """From 0 to 1: the estimated share of pairs whose order is proved or, under a noisy
        strategy, how far the expected share of pairs in the right order has risen above half."""
        return self._engine.settled()

    def ask(self) -> Question | None:
        """The next question, the same until it is answered. None when nothing is left."""
        return next(iter(self.ask_batch(1)), None)

    def ask_batch(self, k: int) -> list[Question]:
        """Up to `k` questions that may be answered in any order, those still waiting first.

        `Sequential` has only one at a time.
        """
        missing = whole_number(k, "k", least=1) - len(self._waiting)
        if missing > 0:
            for pair in self._engine.propose(missing, list(map(self._rows_of, self._waiting))):
                self._put(pair)
        return list(self._waiting)[:k]

    def _put(self, pair: Pair) -> Question:
        self._last_number += 1
        question = Question(self._last_number, self._shown[pair[0]], self._shown[pair[1]])
        self._waiting[question] = len(self._answers)
        return question

    def tell(self, question: Question, outcome: Outcome) -> None:
        """Answer a waiting question. With a log, the answer is on disk when this returns."""
        if not isinstance(question, Question):
            raise InputError(f"question must be a Question from ask, not {question!r}")
        if question not in self._waiting:
            raise StaleQuestionError(
                f"question {question.number} is not waiting for an answer: it was answered "
                "already, withdrawn by undo, or put by another learner"
            )
        answer = Answer(question.number, question.first, question.second, as_outcome(outcome))
        if self._journal is not None:
            self._journal.append(answer_record(answer))
        self._answers.append(answer)
        del self._waiting[question]

    def undo(self) -> Question:
        """Take back the last answer and return its question, which is the next one asked."""
        if not self._answers:
            raise InputError("there is no answer to undo")
        if self._journal is not None:
            self._journal.append({"undo": self._answers[-1].number})
        self._n_told = -1
        answer = self._answers.pop()
        question, count = Question(answer.number, answer.first, answer.second), len(self._answers)
        still_valid = {each: when for each, when in self._waiting.items() if when <= count}
        self._waiting = {question: count, **still_valid}
        self._last_number = max(
            [each.number for each in self._answers] + [each.number for each in self._waiting]
        )
        return question

    def run(self, oracle: Oracle, *, budget: int | None = None) -> Self:
        """Ask the oracle until nothing is left, or there are `budget` answers in all."""
        check_oracle(oracle)
        if budget is None and not self._lagging_engine.has_end:
            raise InputError(
                f"{type(self._strategy).__name__} has no end of its own: give a budget"
            )
        limit = np.inf if budget is None else whole_number(budget, "budget")
        with progress_bar("asking", budget) as report:
            while len(self._answers) < limit and (question := self.ask()) is not None:
                self._consult(oracle, question)
                report(len(self._answers))
        return self

    def _consult(self, oracle: Oracle, question: Question) -> None:
        if self._journal is not None:
            self._journal.require_current()
        self.tell(question, oracle(question.first, question.second))

    def spot_check(self, oracle: Oracle, k: int) -> SpotCheck:
        """Ask about up to `k` random inferred pairs, to learn whether the model fits.

        The answers are kept like any others. A strategy that trusts its answers warns if one of
        them disagrees.
        """
        check_oracle(oracle)
        k, engine, start = whole_number(k, "k", least=1), self._engine, len(self._answers)
        first, second = self._unasked_pairs(max(20 * k, 2000))
        signs = engine.compare(first, second)
        mismatches = []
        for row in np.flatnonzero(signs != OPEN)[:k]:
            self._consult(oracle, self._put((first[row], second[row])))
            if SIGN[self._answers[-1].outcome] != signs[row]:
                mismatches.append(self._answers[-1])
        n_checked = len(self._answers) - start
        if mismatches and engine.trusts_answers:
            warn(
                f"{len(mismatches)} of {n_checked} inferred pairs were answered the other way, so "
                "the model does not fit or an answer was wrong: try strategies.Informative()"
            )
        return SpotCheck(n_checked, tuple(mismatches))

    def _unasked_pairs(self, count: int) -> tuple[Ints, Ints]:
        rows = np.array(sorted(self._row_of.values()), np.int64)
        rng = np.random.default_rng([self._seed, len(self._answers)])
        drawn = rng.choice(len(rows) ** 2, min(2 * count, len(rows) ** 2), replace=False)
        first, second = (rows[side] for side in np.divmod(drawn, max(1, len(rows))))
        fresh = (first < second) & ~self._among([*self._answers, *self._waiting], first, second)
        return first[fresh], second[fresh]

    def _among(self, questions: Iterable[Any], first: Ints, second: Ints) -> Any:
        pairs = {frozenset(self._rows_of(question)) for question in questions}
        return np.array([{a, b} in pairs for a, b in zip(first, second, strict=True)], dtype=bool)

    def ranking(self) -> list[Any]:
        """The things, best first, ties in input order. Until the end it is a best guess."""
        return [self._shown[row] for row in np.argsort(-self._engine.standing(), kind="stable")]

    def to_frame(self) -> Any:
        """The ranking as a DataFrame: `rank`, which tied things share, `thing` and `utility`."""
        import pandas as pd

        behind = -self._engine.standing()
        order = np.argsort(behind, kind="stable")
        ranks, things = (
            np.searchsorted(behind[order], behind[order]) + 1,
            pd.Series(self.ranking(), dtype=object),
        )
        return pd.DataFrame(
            {"rank": ranks, "thing": things, "utility": self._engine.pool_utility()[order]}
        )

    def compare(self, first: Any, second: Any) -> Signs:
        """+1, -1 or 0 for pairs of the things. Exact strategies give 0 unless it is proved."""
        signs = self._engine.compare(*self._pair_rows(first, second))
        return np.where(signs == OPEN, 0, signs).astype(np.int8)

    def evidence(self, first: Any, second: Any) -> list[str]:
        """For each pair of the things: "asked", "inferred", or "open"."""
        a, b = self._pair_rows(first, second)
        unasked = np.where(self._engine.compare(a, b) == OPEN, "open", "inferred")
        return np.where(self._among(self._answers, a, b), "asked", unasked).tolist()

    def utility(self, things: Any) -> Floats:
        """Scores for new rows or sets, or for the learner's own things by their labels.

        Under the exact strategies only their order has a meaning.
        """
        if not isinstance(self._things, Sets) and isinstance(
            things := as_things(things, "things"), Ids
        ):
            return self._engine.pool_utility()[self._member_rows(things, "things")]
        return self._engine.utility(things)

    def _pair_rows(self, first: Any, second: Any) -> tuple[Ints, Ints]:
        a, b = self._member_rows(first, "first"), self._member_rows(second, "second")
        same_length(first=a, second=b)
        return a, b

    def _member_rows(self, members: Any, name: str) -> Ints:
        if isinstance(members, str | set | frozenset) or not isinstance(members, Iterable):
            raise InputError(f"{name} must be a batch of things: put a single one in a list")
        rows = []
        for position, member in enumerate(
            as_things(members, name) if is_frame(members) else members
        ):
            try:
                rows.append(self._row_of[frozenset(member) if isinstance(member, set) else member])
            except (KeyError, TypeError):
                raise InputError(
                    f"{name}: row {position} is {plain(member)!r}, which is not one of the things"
                ) from None
        return np.array(rows, np.int64)

    def close(self) -> None:
        """Release the log for other processes. A later answer takes it back, if it is unchanged."""
        if self._journal is not None:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def save(self, path: PathLike) -> None:
        """Write the things, strategy and answers to a file that `pairlearn.load` opens."""
        options = {
            field.name: getattr(self._strategy, field.name) for field in fields(self._strategy)
        }
        options["features"] = archive.features_state(options["features"])
        state = {
            "things": things_state(self._things),
            "strategy": {"name": type(self._strategy).__name__, "options": options},
            "seed": self._seed,
            "answers": list(map(answer_record, self._answers)),
        }
        archive.write(path, self._KIND, state)

    @classmethod
    def _from_state(cls, state: State) -> Self:
        kinds = {name: getattr(strategies, name) for name in strategies.__all__}
        options = dict(state["strategy"]["options"])
        options["features"] = archive.features_from_state(options["features"])
        learner = cls(
            things_from_state(state["things"]), kinds[state["strategy"]["name"]](**options)
        )
        learner._seed, learner._answers = (
            state["seed"],
            list(map(answer_from_record, state["answers"])),
        )
        for answer in learner._answers:
            learner._rows_of(answer)  # an answer about an unknown thing is damage
            learner._last_number = max(learner._last_number, answer.number)
        learner._start_engine()
        return learner

    def __getstate__(self) -> State:
        return {name: value for name, value in self.__dict__.items() if name != "_lagging_engine"}

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(state)
        self._start_engine()

    def __repr__(self) -> str:
        return (
            f"<ActiveLearner: {len(self._shown):,} things, {len(self._answers):,} answers, "
            f"{self._strategy}>"
        )
