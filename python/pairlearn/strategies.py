"""How an `ActiveLearner` chooses its questions.

`Sequential`, `Exact` and `Voting` take an item's score to be linear in its features or, with
`ideal_point`, to fall with its distance from an unknown best point. `standardize` measures that
distance in standard deviations of each attribute.

`Sequential` and `Exact` take an `error_rate`: the chance that one answer is wrong. Above 0 they ask
again the few answers that the ranking rests on, until it is wrong with a chance of at most 5%.

`Informative`, `Best`, `Top`, `Balanced` and `Random` expect wrong answers, and fit the model of
`PreferenceModel`. They can show several things at once, have no end of their own, and ask nothing
twice unless `repeats` is on. For bundles they take a `shape`, as `PreferenceModel` does. All but
`Top` also take a space in place of a list.
"""

from dataclasses import dataclass
from typing import Any

from ._base.validation import flag, number, one_of, whole_number
from ._model.shapes import SHAPES
from .errors import InputError
from .features import FeatureMap, _check_auto

__all__ = [
    "Balanced",
    "Best",
    "Exact",
    "Informative",
    "Random",
    "Sequential",
    "Strategy",
    "Top",
    "Voting",
]


@dataclass(frozen=True)
class Strategy:
    """The base of all strategies, for type hints. It is not meant to be subclassed."""

    def _model_options(self) -> dict[str, Any]:
        """For a `PreferenceModel` of the same taste."""
        return {}

    @property
    def _may_repeat(self) -> bool:
        """Whether one person may get a question again."""
        return False


@dataclass(frozen=True, kw_only=True)
class _Geometric(Strategy):
    features: FeatureMap | None = None
    ideal_point: bool = False
    standardize: bool = False

    def __post_init__(self) -> None:
        if self.features is not None and not isinstance(self.features, FeatureMap):
            raise InputError(
                f"features must be None or one of pairlearn.features, not {self.features!r}"
            )
        flag(self.ideal_point, "ideal_point")
        flag(self.standardize, "standardize")

    def _model_options(self) -> dict[str, Any]:
        return {"features": self.features or "auto"}


@dataclass(frozen=True, kw_only=True)
class _Proving(_Geometric):
    error_rate: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "error_rate", number(self.error_rate, "error_rate", "[0, 0.5)"))

    @property
    def _may_repeat(self) -> bool:
        return self.error_rate > 0


@dataclass(frozen=True, kw_only=True)
class Sequential(_Proving):
    """Jamieson and Nowak's Figure 1: place items in random order, asking only ambiguous pairs.

    With `smoothness` s, scores are taken to be at least 1 apart and to have a squared norm of at
    most s in the feature map's kernel (their appendix A.3).
    """

    smoothness: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.smoothness is not None:
            number(self.smoothness, "smoothness", "(0, inf)")
            if self.ideal_point:
                raise InputError("smoothness bounds a linear score: leave ideal_point off")


@dataclass(frozen=True, kw_only=True)
class Exact(_Proving):
    """The same proved ranking as `Sequential`, from about half the questions.

    Each question roughly halves the scores that still agree with the answers.
    """


@dataclass(frozen=True)
class Voting(_Geometric):
    """`Sequential` for an oracle that is sometimes wrong: Jamieson and Nowak's Remark 2.

    An ambiguous pair is decided by comparing both items with `votes` others, or with half of all
    items if that is fewer. The steps of the vote are recalled from the authors' companion paper,
    and not confirmed against it.
    """

    votes: int

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.votes, "votes")


@dataclass(frozen=True, kw_only=True)
class _Bayesian(Strategy):
    features: FeatureMap | str | None = "auto"
    shape: str | None = None
    repeats: bool = False

    def __post_init__(self) -> None:
        _check_auto(self.features)
        flag(self.repeats, "repeats")
        if self.shape is not None:
            one_of(self.shape, "shape", SHAPES)

    def _model_options(self) -> dict[str, Any]:
        return {"features": self.features, "shape": self.shape}

    @property
    def _may_repeat(self) -> bool:
        return self.repeats


@dataclass(frozen=True, kw_only=True)
class Informative(_Bayesian):
    """Learn the whole ranking: ask the pair that is both close and uncertain."""


@dataclass(frozen=True, kw_only=True)
class Best(_Bayesian):
    """Find the best thing: challenge the leader with its likeliest beater or, in a space, ask the
    pair of bundles whose better one is expected to be best."""


@dataclass(frozen=True)
class Top(_Bayesian):
    """Find the best `k` things of a list: ask about those that may fall on either side of the cut.

    The result is `ranking()[:k]`. The order within it, and that of the rest, is rough.
    """

    k: int

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "k", whole_number(self.k, "k", least=1))


@dataclass(frozen=True, kw_only=True)
class Balanced(_Bayesian):
    """Show each person every item or level, and every two together, about equally often.

    This is the usual design of a conjoint or MaxDiff study. It does not depend on the answers.
    """


@dataclass(frozen=True, kw_only=True)
class Random(_Bayesian):
    """Ask random questions, as a yardstick or to collect an unbiased sample."""
