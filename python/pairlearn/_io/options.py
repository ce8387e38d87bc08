"""What the caller said about the columns and rows of a file of comparisons."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any

from .._base.options import option
from .._base.validation import finite_array, flag
from ..errors import InputError
from .rows import Each

COLUMN_ROLES = {
    "winner": "side",
    "loser": "side",
    "first": "side",
    "second": "side",
    "outcome": "outcome",
    "first_wins": "outcome",
    "chosen": "outcome",
    "first_score": "score",
    "second_score": "score",
    "first_count": "count",
    "second_count": "count",
    "weight": "count",
    "respondent": "respondent",
}
"""The options that each name one column, and the role that they give it."""
SIDES = ("first", "second", "winner", "loser")
"""Each of them may list the columns of a team."""


@dataclass(frozen=True)
class Options:
    """None leaves a column to be found by its usual names."""

    winner: Any = None
    loser: Any = None
    first: Any = None
    second: Any = None
    outcome: Any = None
    first_wins: Any = None
    chosen: Any = None
    first_score: Any = None
    second_score: Any = None
    first_count: Any = None
    second_count: Any = None
    weight: Any = None
    sample_weight: Any = None
    respondent: Any = None
    covariates: Any = None
    neutral: Any = None
    time: Any = None
    cluster: Any = None
    group: Any = None
    attributes: Any = None
    categorical: Any = None
    outcome_means: Any = None
    outcome_range: Any = None
    bundle_separator: str | None = None
    matrix: bool = False
    where: Mapping[Any, Any] | None = None
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        flag(self.matrix, "matrix")
        flag(self.skip_invalid, "skip_invalid")
        separator = self.bundle_separator
        if separator is not None and not (isinstance(separator, str) and separator):
            raise InputError(f"bundle_separator must be text such as '+', not {separator!r}")
        if self.where is not None and not isinstance(self.where, Mapping):
            raise InputError(f"where must be {{column: value}}, not {self.where!r}")
        if self.outcome_range is not None:
            ends = finite_array(self.outcome_range, "outcome_range")
            if ends.shape != (2,) or ends[0] == ends[1]:
                raise InputError(
                    f"outcome_range must be two different numbers, not {self.outcome_range!r}"
                )
            object.__setattr__(self, "outcome_range", tuple(ends.tolist()))
            if self.outcome_means is not None:
                raise InputError(
                    f"give {option('outcome_range')} or {option('outcome_means')}, but not both"
                )
        for pair in [("first_score", "second_score"), ("first_count", "second_count")]:
            if len(self.given & {*pair}) == 1:
                raise InputError(f"give both {option(pair[0])} and {option(pair[1])}, or neither")

    @property
    def given(self) -> set[str]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        flags = {name for name in ("matrix", "skip_invalid") if not values[name]}
        return {name for name, value in values.items() if value is not None} - flags

    def uses_only(self, used: Collection[str], name: object, layout: str) -> None:
        """Refuses the other options, since whoever gave one expects another reading."""
        if unused := self.given - {*used, "skip_invalid"}:
            is_split = any(isinstance(each, Each) for each in (self.where or {}).values())
            keyword = "by" if min(unused) == "where" and is_split else min(unused)
            raise InputError(
                f"{name}: {option(keyword)} cannot be used with {layout}: leave it out"
            )
