"""What the caller said about a file of choices, and the columns that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._base.validation import one_of
from ...errors import InputError
from .. import cells, spellings
from ..context import covariate_names
from ..options import Options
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
    covariates: Any = None
    time: Any = None
    cluster: Any = None
    attributes: Any = None
    categorical: Any = None
    outcome_means: str | None = None
    bundle_separator: str | None = None
    where: Mapping[Any, Any] | None = None
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        Options(
            bundle_separator=self.bundle_separator, where=self.where, skip_invalid=self.skip_invalid
        )
        if self.outcome_means is not None:
            one_of(self.outcome_means, "outcome_means", ("id", "side"))
        if self.rank is not None and (self.chosen is not None or self.worst is not None):
            raise InputError("give rank=, or chosen= and worst=, but not both")

    def tasks(self, sheet: Sheet) -> list[int]:
        if self.task is None:
            return [at for at in [sheet.find(*spellings.CHOICE_ROLES["task"])] if at is not None]
        is_many = isinstance(self.task, list | tuple)
        return cells.column_list(sheet, self.task if is_many else [self.task], "task")

    def context(self, sheet: Sheet) -> set[int]:
        """The columns that the options name as the context of the answers."""
        names = [*covariate_names(self.covariates), self.time, self.cluster]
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
            listed = [self.attributes] if isinstance(self.attributes, str) else self.attributes
            taken |= {at for name in listed if (at := sheet.find(name)) is not None} - {
                sheet.find("item")
            }
        ruled_out = {"chosen", "worst"} if "rank" in given else set()
        for role in (each for each in roles if each not in given and each not in ruled_out):
            free = (at for at in map(sheet.find, spellings.CHOICE_ROLES[role]) if at not in taken)
            if (at := next((at for at in free if at is not None), None)) is not None:
                named[role] = at
        return named
