"""The ask-and-tell loop shared by all strategies."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from .. import strategies
from .._base.labels import distinct_labels, plain
from .._base.progress import progress_bar
from .._base.types import Floats, Ints, PathLike, RandomState, Signs, State
from .._base.validation import generator, is_frame, same_length, warn, whole_number
from .._data.outcome import SIGN, Oracle, Outcome, as_outcome, check_oracle
from .._data.sets import Sets
from .._data.things import Ids, Table, Things, as_things
from .._store import archive
from .._study.events import Added, Answer, Answered, Asked, Listed, Question, Retired, Undone
from .._study.log import open_log
from .._study.pool import Pool
from .._study.study import Study
from ..errors import InputError, StaleQuestionError
from .engine import OPEN, Engine, Pair
from .engines import make_engine
from .follower import Follower
from .stored import learner_parts, learner_state

MAX_BATCH = 250_000
"""Every pair of 700 things."""

P = ParamSpec("P")
R = TypeVar("R")


def _locked(
    method: Callable[Concatenate[ActiveLearner, P], R],
) -> Callable[Concatenate[ActiveLearner, P], R]:
    @functools.wraps(method)
    def locked(self: ActiveLearner, /, *arguments: P.args, **options: P.kwargs) -> R:
        with self._lock:
            return method(self, *arguments, **options)

    return locked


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
        random_state: Seeds the choice of questions. A log that exists keeps its own seed.

    Threads may share a learner.

    >>> import pairlearn as pl
    >>> sizes = [[3.0], [1.0], [4.0], [2.0]]
    >>> learner = ActiveLearner(sizes, pl.strategies.Exact())
    >>> learner.run(pl.oracles.from_function(lambda row: sizes[row][0])).ranking()
    [2, 0, 3, 1]
    >>> learner.n_questions
    1
    """

    _KIND = "ActiveLearner"
    # Lists do gain and lose rows, but a log with this share of them swapped is the wrong one.
    _MOST_REPLACED = 1 / 3

    def __init__(
        self,
        things: Any,
        strategy: strategies.Strategy | None = None,
        *,
        log: PathLike | None = None,
        random_state: RandomState = None,
    ) -> None:
        strategy = strategies.Informative() if strategy is None else strategy
        given, seed = _read(things), int(generator(random_state).integers(2**53))
        self._start(strategy, seed, Study([Listed(1, given)]))
        if log is not None:
            self._study, self._seed = open_log(log, given, seed, self._MOST_REPLACED)
            self._follower = Follower(strategy, self._seed)

    def _start(self, strategy: strategies.Strategy, seed: int, study: Study) -> None:
        self._strategy, self._seed, self._study = strategy, seed, study
        self._follower, self._lock = Follower(strategy, seed), threading.RLock()
        self._follower.engine_for(self._pool)  # what does not suit the strategy fails here

    @property
    def _pool(self) -> Pool:
        return self._study.status.pool

    @property
    def _engine(self) -> Engine:
        return self._follower.engine(self._study.status)

    def _rows_of(self, question: Question | Answer) -> Pair:
        row_of = self._pool.row_of
        return row_of[question.first], row_of[question.second]

    @property
    def strategy(self) -> strategies.Strategy:
        return self._strategy

    @property
    @_locked
    def answers(self) -> tuple[Answer, ...]:
        """Every answer so far, oldest first."""
        return tuple(self._study.status.answers)

    @property
    @_locked
    def n_questions(self) -> int:
        """How many questions have been answered, in this run or an earlier one."""
        return len(self._study.status.answers)

    @property
    @_locked
    def settled(self) -> float:
        """From 0 to 1: the estimated share of pairs whose order is proved or, under a noisy
        strategy, how far the expected share of pairs in the right order has risen above half."""
        return self._engine.settled()

    @_locked
    def ask(self) -> Question | None:
        """The next question, the same until it is answered. None when nothing is left."""
        return next(iter(self._ask(1)), None)

    @_locked
    def ask_batch(self, k: int) -> list[Question]:
        """Up to `k` questions that may be answered in any order, those still waiting first.

        `Sequential` has only one at a time.
        """
        k, n_things = whole_number(k, "k", least=1), len(self._pool.rows)
        k = min(k, max(1, n_things * (n_things - 1) // 2))
        if k > MAX_BATCH and self._engine.lists_every_pair:
            raise InputError(f"a batch is limited to {MAX_BATCH:,} questions, not {k:,}")
        return self._ask(k)

    def _ask(self, count: int) -> list[Question]:
        status = self._study.status
        waiting = [
            question
            for question, _ in status.waiting.values()
            if status.pool.in_play[list(self._rows_of(question))].all()
        ]
        if count > len(waiting):
            rows = list(map(self._rows_of, waiting))
            waiting += self._put(self._follower.engine(status).propose(count - len(waiting), rows))
        return waiting[:count]

    def _put(self, pairs: list[Pair]) -> list[Question]:
        status = self._study.status
        labels = status.pool.labels
        questions = [
            Question(number, labels[first], labels[second])
            for number, (first, second) in enumerate(pairs, status.last_number + 1)
        ]
        if questions:
            self._study.record(*[Asked(*each) for each in enumerate(questions, status.last_id + 1)])
        return questions

    @_locked
    def tell(self, question: Question, outcome: Outcome) -> None:
        """Answer a waiting question. With a log, the answer is on disk when this returns."""
        if not isinstance(question, Question):
            raise InputError(f"question must be a Question from ask, not {question!r}")
        status = self._study.status
        if status.waiting.get(question.number, [None])[0] != question:
            raise StaleQuestionError(
                f"question {question.number} is not waiting for an answer: it was answered "
                "already, withdrawn by undo, or put by another learner"
            )
        answer = Answer(question.number, question.first, question.second, as_outcome(outcome))
        self._study.record(Answered(status.last_id + 1, answer, time.time()))

    @_locked
    def undo(self) -> Question:
        """Take back the last answer and return its question, which is the next one asked."""
        status = self._study.status
        if not status.answers:
            raise InputError("there is no answer to undo")
        answer = status.answers[-1]
        self._study.record(Undone(status.last_id + 1, status.answer_ids[-1]))
        return Question(answer.number, answer.first, answer.second)

    @_locked
    def add(self, things: Any) -> None:
        """Bring in new things, or retired ones again. Known things may be given by their labels.

        The rows of an array are numbered on from the last, unless they were added before.
        """
        pool, given = self._pool, _read(things)
        if isinstance(given, Ids) and isinstance(pool.things, Table):
            given = pool.things[self._member_rows(given, "things")]
        elif isinstance(given, Table) and not given.named:
            given = pool.numbered(given)
        make_engine(pool.adding(given), self._strategy, self._seed)  # refuse before it is logged
        self._study.record(Added(self._study.next_id, given))

    @_locked
    def retire(self, things: Any) -> None:
        """Leave things out of questions and the ranking until `add`. Their answers still count."""
        labels = [self._pool.labels[row] for row in self._member_rows(things, "things")]
        self._study.record(Retired(self._study.next_id, labels))

    def run(self, oracle: Oracle, *, budget: int | None = None) -> Self:
        """Ask the oracle until nothing is left, or there are `budget` answers in all."""
        check_oracle(oracle)
        with self._lock:
            has_end = self._follower.engine_for(self._pool).has_end
        if budget is None and not has_end:
            raise InputError(
                f"{type(self._strategy).__name__} has no end of its own: give a budget"
            )
        limit = np.inf if budget is None else whole_number(budget, "budget")
        with progress_bar("asking", budget) as report:
            while (done := self.n_questions) < limit and (question := self.ask()) is not None:
                self._consult(oracle, question)
                report(done + 1)
        if not has_end and done < limit and len(self._pool.rows) > 2:
            warn(
                f"every pair has been asked, so the run ends at {done:,} answers of {limit:,}: "
                "give the strategy repeats=True to ask pairs again"
            )
        return self

    def _consult(self, oracle: Oracle, question: Question) -> None:
        if self._study.journal is not None:
            with self._lock:
                self._study.journal.require_current()  # before a person spends an answer
        self.tell(question, oracle(question.first, question.second))

    def spot_check(self, oracle: Oracle, k: int) -> SpotCheck:
        """Ask about up to `k` random inferred pairs, to learn whether the model fits.

        The answers are kept like any others. A strategy that trusts its answers warns if one of
        them disagrees.
        """
        check_oracle(oracle)
        k = whole_number(k, "k", least=1)
        with self._lock:
            engine, (first, second) = self._engine, self._unasked_pairs(max(20 * k, 2000))
            signs = engine.compare(first, second)
            inferred, mismatches = np.flatnonzero(signs != OPEN)[:k], []
            for row in inferred:
                self._consult(oracle, *self._put([(first[row], second[row])]))
                if SIGN[(answer := self._study.status.answers[-1]).outcome] != signs[row]:
                    mismatches.append(answer)
        if mismatches and engine.trusts_answers:
            warn(
                f"{len(mismatches)} of {len(inferred)} inferred pairs were answered the other way, "
                "so the model does not fit or an answer was wrong: try strategies.Informative()"
            )
        return SpotCheck(len(inferred), tuple(mismatches))

    def _unasked_pairs(self, count: int) -> tuple[Ints, Ints]:
        status, rows = self._study.status, np.unique(self._pool.rows)
        rng = np.random.default_rng([self._seed, len(status.answers)])
        drawn = rng.choice(len(rows) ** 2, min(2 * count, len(rows) ** 2), replace=False)
        first, second = (rows[side] for side in np.divmod(drawn, max(1, len(rows))))
        put = [*status.answers, *(question for question, _ in status.waiting.values())]
        fresh = (first < second) & ~self._among(put, first, second)
        return first[fresh], second[fresh]

    def _among(self, questions: Iterable[Any], first: Ints, second: Ints) -> Any:
        pairs = {frozenset(self._rows_of(question)) for question in questions}
        return np.array([{a, b} in pairs for a, b in zip(first, second, strict=True)], dtype=bool)

    def _ranked(self) -> tuple[Ints, Floats]:
        """The rows in play, best first, and how far behind each is."""
        rows = self._pool.rows
        behind = -self._follower.checked_engine(self._study.status).standing()[rows]
        order = np.argsort(behind, kind="stable")
        return rows[order], behind[order]

    @_locked
    def ranking(self) -> list[Any]:
        """The things, best first, ties in input order. Until the end it is a best guess."""
        labels = self._pool.labels
        return [labels[row] for row in self._ranked()[0]]

    @_locked
    def to_frame(self) -> Any:
        """The ranking as a DataFrame: `rank`, which tied things share, `thing` and `utility`."""
        import pandas as pd

        (rows, behind), labels = self._ranked(), self._pool.labels
        return pd.DataFrame(
            {
                "rank": np.searchsorted(behind, behind) + 1,
                "thing": pd.Series([labels[row] for row in rows], dtype=object),
                "utility": self._engine.pool_utility()[rows],
            }
        )

    @_locked
    def compare(self, first: Any, second: Any) -> Signs:
        """+1, -1 or 0 for pairs of the things. Exact strategies give 0 unless it is proved."""
        signs = self._engine.compare(*self._pair_rows(first, second))
        return np.where(signs == OPEN, 0, signs).astype(np.int8)

    @_locked
    def evidence(self, first: Any, second: Any) -> list[str]:
        """For each pair of the things: "asked", "inferred", or "open"."""
        a, b = self._pair_rows(first, second)
        unasked = np.where(self._engine.compare(a, b) == OPEN, "open", "inferred")
        return np.where(self._among(self.answers, a, b), "asked", unasked).tolist()

    @_locked
    def utility(self, things: Any) -> Floats:
        """Scores for new rows or sets, or for the learner's own things by their labels.

        Under the exact strategies only their order has a meaning.
        """
        if not isinstance(self._pool.things, Sets) and isinstance(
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
        rows, row_of = [], self._pool.row_of
        for position, member in enumerate(
            as_things(members, name) if is_frame(members) else members
        ):
            try:
                rows.append(row_of[frozenset(member) if isinstance(member, set) else member])
            except (KeyError, TypeError):
                raise InputError(
                    f"{name}: row {position} is {plain(member)!r}, which is not one of the things"
                ) from None
        return np.array(rows, np.int64)

    @_locked
    def close(self) -> None:
        """Release the log for other processes. A later answer takes it back, if it is unchanged."""
        if self._study.journal is not None:
            self._study.journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @_locked
    def save(self, path: PathLike) -> None:
        """Write the things, strategy and answers to a file that `pairlearn.load` opens."""
        archive.write(path, self._KIND, learner_state(self._strategy, self._seed, self._study))

    @classmethod
    def _from_state(cls, state: State) -> Self:
        learner = cls.__new__(cls)
        learner._start(*learner_parts(state))
        return learner

    @_locked
    def __getstate__(self) -> tuple[strategies.Strategy, int, Study]:
        return self._strategy, self._seed, Study(self._study.events, self._study.journal)

    def __setstate__(self, state: tuple[strategies.Strategy, int, Study]) -> None:
        self._start(*state)

    @_locked
    def __repr__(self) -> str:
        return (
            f"<ActiveLearner: {len(self._pool.rows):,} things, {self.n_questions:,} answers, "
            f"{self._strategy}>"
        )


def _read(things: Any) -> Things:
    given = as_things(things, "things")
    if not isinstance(given, Sets):
        distinct_labels(given, "things")
    return given
