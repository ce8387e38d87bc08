"""What the caller said about a file of choices, and the columns that follow from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..._base.options import option
from ..._base.validation import one_of
from ...errors import InputError
from .. import cells, spellings
from ..columns import key
from ..context import covariate_names
from ..options import Options
from ..rows import filters
from ..sheet import Sheet

ANSWERS = ("chosen", "worst", "rank")


@dataclass(frozen=True)
class ChoiceOptions:
    """None leaves a column to be found by its usual names."""

    task: Any = None
    respondent: Any = None
    chosen: Any = None
    worst: Any = None
    rank: Any = None
    none: Any = None
    item: Any = None
    weight: Any = None
    sample_weight: Any = None
    covariates: Any = None
    time: Any = None
    cluster: Any = None
    attributes: Any = None
    categorical: Any = None
    outcome_means: Any = None
    ranks: str | None = None
    blank: Any = None
    design: Any = None
    bundle_separator: str | None = None
    where: Mapping[Any, Any] | None = None
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        Options(
            bundle_separator=self.bundle_separator, where=self.where, skip_invalid=self.skip_invalid
        )
        if self.outcome_means is not None and not isinstance(self.outcome_means, list | tuple):
            one_of(self.outcome_means, "outcome_means", ("id", "side"))
        if self.ranks is not None:
            one_of(self.ranks, "ranks", ("items", "places"))
            for other in ("chosen", "worst", "design", "item"):
                if getattr(self, other) is not None:
                    raise InputError(
                        f"the options {option('ranks')} and {option(other)} are for different "
                        "layouts"
                    )
        if self.rank is not None and (self.chosen is not None or self.worst is not None):
            raise InputError(
                f"give {option('rank')}, or {option('chosen')} and {option('worst')}, but not both"
            )

    @property
    def blank_words(self) -> list[str]:
        is_many = isinstance(self.blank, Collection) and not isinstance(self.blank, str)
        words = self.blank if is_many else [self.blank] * (self.blank is not None)
        return list(map(cells.as_text, words))

    @property
    def wanted(self) -> set[str]:
        """The attributes that are asked for."""
        if not isinstance(self.attributes, Collection | None):
            raise InputError(f"attributes must be a list of column names, not {self.attributes!r}")
        names = [self.attributes] if isinstance(self.attributes, str) else self.attributes
        return set(map(key, () if names is None else names))

    def listed_outcomes(self, count: int, kind: str) -> dict[str, int] | None:
        """The place in `outcome_means` of each word that it lists."""
        if isinstance(self.outcome_means, str | None):
            return None
        groups = [x if isinstance(x, list | tuple) else [x] for x in self.outcome_means]
        found = {cells.as_code(word): at for at, words in enumerate(groups) for word in words}
        if len(groups) != count or len({*found.values()}) < count:
            raise InputError(f"outcome_means must list {count} values, one for each {kind}")
        return found

    def listed_answers(self, sheet: Sheet) -> dict[str, list[int]]:
        """By role, the columns that the options give, one for each task."""
        given = {"chosen": self.chosen, "worst": self.worst}
        return {role: sheet.require_all(x, role) for role, x in given.items() if x is not None}

    def named(self, sheet: Sheet) -> list[int]:
        """The columns that the options give a role other than the answer's."""
        given = {"respondent": self.respondent, "weight": self.weight}
        found = [sheet.require(name, role) for role, name in given.items() if name is not None]
        return found + filters(sheet, self.where)

    def tasks(self, sheet: Sheet) -> list[int]:
        if self.task is None:
            return [at for at in [sheet.find(*spellings.CHOICE_ROLES["task"])] if at is not None]
        is_many = isinstance(self.task, list | tuple)
        return cells.column_list(sheet, self.task if is_many else [self.task], "task")

    def context(self, sheet: Sheet) -> set[int]:
        """The columns that the options name as the context of the answers."""
        names = [*covariate_names(self.covariates), self.time, self.cluster, self.sample_weight]
        return {at for name in names if name is not None and (at := sheet.find(name)) is not None}

    def columns(self, sheet: Sheet, *, strict: bool = True) -> dict[str, int]:
        """By role, but for the task. Unless `strict`, a name that is no column is passed over."""
        roles = [role for role in spellings.CHOICE_ROLES if role != "task"]
        given = {role: name for role in roles if (name := getattr(self, role)) is not None}
        named = {
            role: sheet.require(name, role)
            for role, name in given.items()
            if strict or sheet.find(name) is not None
        }
        if len({*named.values()}) < len(named):
            raise InputError(f"{sheet.name}: one column is named for two roles, but can have one")
        taken = {*named.values(), *self.tasks(sheet)}
        taken |= self.context(sheet)
        if self.attributes is not None:
            taken |= {at for name in self.wanted - {"item"} if (at := sheet.find(name)) is not None}
        ruled_out = {"chosen", "worst"} if "rank" in given else set()
        for role in (each for each in roles if each not in given and each not in ruled_out):
            free = (at for at in map(sheet.find, spellings.CHOICE_ROLES[role]) if at not in taken)
            if (at := next((at for at in free if at is not None), None)) is not None:
                named[role] = at
        if not named.keys() & {*ANSWERS} and not given.keys() & {*ANSWERS}:
            ends = spellings.BEST_AND_WORST[:2]
            pairs = [x for words in ends for x in spellings.opposites(sheet.keys, *words)]
            if len(pairs) == 1 and taken.isdisjoint(pairs[0]):
                named["chosen"], named["worst"] = pairs[0]
        return named
