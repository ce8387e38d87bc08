"""`rank --judge`: a language model answers in place of a person."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from .. import oracles
from .._active import ActiveLearner
from .._base.validation import whole_number
from .._data.outcome import Oracle, Outcome
from .._preference.diagnostics import about_lean
from ..errors import InputError, OracleError
from ..oracles._adapters import judge_of
from .output import say

_FLAGS = ("prompt", "base_url", "workers", "timeout", "max_skips")


class _Describing:
    """Shows the judge what a person would see of each thing."""

    def __init__(self, oracle: Oracle, describe: Callable[[Any], str]) -> None:
        self._oracle, self._describe, self._pairlearn_judge = oracle, describe, judge_of(oracle)

    def __call__(self, first: Any, second: Any) -> Outcome | float:
        return self._oracle(self._describe(first), self._describe(second))


class Judge:
    def __init__(self, arguments: Namespace) -> None:
        if arguments.prompt is None:
            raise InputError('--judge needs --prompt, such as "Which joke is funnier?"')
        if arguments.respondent:
            raise InputError("--respondent is for people: give each judge a --log of its own")
        workers = 1 if arguments.workers is None else arguments.workers
        self._workers = whole_number(workers, "--workers", least=1)
        self._max_skips = arguments.max_skips
        timeout = {} if arguments.timeout is None else {"timeout": arguments.timeout}
        self._oracle = oracles.language_model(
            arguments.prompt, arguments.judge, arguments.base_url, **timeout
        )

    @classmethod
    def of(cls, arguments: Namespace) -> "Judge | None":
        if arguments.judge is not None:
            return cls(arguments)
        for name in _FLAGS:
            if getattr(arguments, name) is not None:
                raise InputError(f"--{name.replace('_', '-')} needs --judge")
        return None

    def answer(
        self, learner: ActiveLearner, budget: int | None, describe: Callable[[Any], str]
    ) -> None:
        oracle = self._oracle
        try:
            learner.run(
                _Describing(oracle, describe),
                budget=budget,
                workers=self._workers,
                max_skips=self._max_skips,
            )
        except OracleError as error:
            kept = f"{learner.n_questions:,} answers are kept; calls made: {oracle.calls:,}"
            raise OracleError(f"{error}. {kept}") from None

    def account(self, learner: ActiveLearner) -> dict[str, Any]:
        """What this run spent, and the skips of the whole log."""
        oracle, status = self._oracle, learner._study.status
        n_skips = len(status.replies) - len(status.answered)
        say(
            f"The judge took {oracle.calls:,} calls, {oracle.prompt_tokens:,} prompt tokens and "
            f"{oracle.completion_tokens:,} completion tokens. Questions skipped: {n_skips:,}."
        )
        return {
            "calls": oracle.calls,
            "prompt_tokens": oracle.prompt_tokens,
            "completion_tokens": oracle.completion_tokens,
            "skipped": n_skips,
        }

    @staticmethod
    def lean(learner: ActiveLearner) -> float:
        lean = learner.model()._fitted.lean if learner._study.status.counted else 0.0
        for line in about_lean(lean) or ["lean to one side cannot be measured from these answers"]:
            say(f"The judge's {line}.")
        return lean
