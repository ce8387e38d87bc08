"""From the tidy table, with a row for each alternative, to `Choices`."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..._base.labels import listed
from ..._base.numbers import amounts
from ..._base.options import option
from ..._base.types import Bools, Floats, Ints
from ..._base.validation import warn
from ..._data.choices import SHOWN_TWICE, Choices, shown_twice, task_numbers
from ..._data.levels import Complain, levels_of, places_of
from ..._data.things import Ids, Things
from ...errors import InputError
from .. import cells, outcomes, spellings
from ..columns import cell_at, codes_of, key
from ..context import covariates_by_row
from ..exports import CATEGORICAL, NUMERIC, declared, own_name
from ..pairs import table_of, things_of
from ..places import ranks_in
from ..rows import Faults, filters
from ..sheet import Sheet
from ..tasks import attributes_among, varies, warn_of_idle
from . import codes
from .options import ANSWERS, ChoiceOptions

_ROLES = dict.fromkeys(ANSWERS, "outcome") | {"weight": "count"}


class TidyReader:
    def __init__(self, sheet: Sheet, options: ChoiceOptions, *, needs_answers: bool) -> None:
        self._sheet, self._options, self._needs_answers = sheet, options, needs_answers
        self._at, self._keys = options.columns(sheet), options.tasks(sheet)
        self._filters = filters(sheet, options.where)
        self._categorical = cells.column_list(sheet, options.categorical, "categorical")
        self._position = self._find_position()
        self._attributes: list[int] = []
        self._ignored: list[int] = []
        self._has_zero_rows = False
        self._covariates = cells.column_list(sheet, options.covariates, "covariates")

    @property
    def roles(self) -> dict[int, str]:
        roles = dict.fromkeys(self._filters, "filter") | dict.fromkeys(self._keys, "task")
        roles |= {at: _ROLES.get(role, role) for role, at in self._at.items()}
        roles |= {at: "kinds" for at in self._declarations if at is not None}
        roles |= {} if self._position is None else {self._position: "position"}
        return (
            roles
            | dict.fromkeys(self._attributes, "attribute")
            | dict.fromkeys(self._covariates, "covariate")
        )

    @property
    def _declarations(self) -> list[int | None]:
        return [self._sheet.find(x) for x in (CATEGORICAL, NUMERIC) if declared(self._sheet, x)]

    def _find_position(self) -> int | None:
        """Numbers or letters say where an alternative stood. Names would be an attribute."""
        sheet = self._sheet
        wanted = cells.column_list(sheet, self._options.attributes, "attributes")
        wanted += [*self._options.context(sheet), *self._categorical]
        for at in map(sheet.find, spellings.POSITIONS):
            if at is not None and at not in (*self._at.values(), *self._keys, *wanted):
                column = sheet.columns[at]
                labels = map(cells.as_text, column.labels) if isinstance(column, Ids) else ()
                stated = [each for each in labels if key(each) not in ("", *spellings.NONE_WORDS)]
                if all(each.removesuffix(".0").isdecimal() or len(each) == 1 for each in stated):
                    return at
        return None

    def choices(self) -> Choices:
        sheet, faults = self._sheet, Faults(self._sheet, skip=self._options.skip_invalid)
        by = self._names("respondent")
        keys = [cells.names(sheet, at, allow_blank=True) for at in self._keys]
        tasks = self._tasks = task_numbers(*keys, by)

        def complain(at_fault: Bools, reason: str, problem: str) -> None:
            faults.add(at_fault[tasks], reason, lambda _: f"in this task, {_for_files(problem)}")

        for at in self._keys:
            faults.add_gaps(at)
        self._guess_weight()
        none = (
            self._flags("none", faults) == 1 if "none" in self._at else np.zeros(len(sheet), bool)
        )
        chosen, worst, ranks = self._answers(faults)
        if not (chosen is None and worst is None and ranks is None):
            levels_of(tasks, chosen, worst, ranks, complain)
        self._find_attributes(none)
        if (is_empty := self._empty_rows(none)).any():
            self._find_attributes(none := none | is_empty)
        complain(
            np.bincount(tasks, none) > 1, "in a task with several nones", "several rows are none"
        )
        if not self._attributes:
            self._check_items(none, complain)
        if "weight" in self._at:
            is_gap = cells.gaps(sheet.columns[self._at["weight"]], numeric=True)
            complain(
                np.bincount(tasks, is_gap) > 0, "in a task with no weight", "a weight is missing"
            )
        for at in self._covariates:
            is_gap, name = cells.gaps(sheet.columns[at]) & ~none, repr(sheet.header[at])
            complain(
                np.bincount(tasks, is_gap) > 0, f"in a task with no {name}", f"{name} is blank"
            )
        if not isinstance(faults.settle(), slice):
            return self.choices()
        warn_of_idle(sheet, self._categorical, [*self._attributes, *self._at.values()])
        labels = keys[0] if len(keys) == 1 else Ids.read(task_numbers(*keys), "task")
        return Choices(
            self._things(~none)[np.maximum(np.cumsum(~none) - 1, 0)],
            labels,
            chosen=chosen,
            worst=worst,
            ranks=ranks,
            none=none,
            respondents=by,
            positions=None
            if self._position is None
            else self._places(sheet.columns[self._position]),
            weights=outcomes.counts(sheet, self._at["weight"]) if "weight" in self._at else None,
            covariates=covariates_by_row(sheet, self._covariates, none)
            if self._covariates
            else None,
        )

    def _guess_weight(self) -> None:
        """A column called that is an attribute if it differs within tasks."""
        at = self._sheet.find("weight")
        is_free = "weight" not in self._at and at not in (*self._at.values(), *self._keys)
        if at is not None and is_free and not varies(self._sheet.columns[at], self._tasks):
            self._at["weight"] = at

    def _names(self, role: str) -> Ids | None:
        at = self._at.get(role)
        return None if at is None else cells.names(self._sheet, at, allow_blank=True)

    def _places(self, column: Any) -> Ints:
        if isinstance(column, Ids):
            texts = [(len(text) or np.inf, text) for text in map(cells.as_text, column.labels)]
            column = (
                np.argsort(sorted(range(len(texts)), key=texts.__getitem__))[column.codes] * 1.0
            )
        return places_of(self._tasks, column)

    def _flags(self, role: str, faults: Faults) -> Floats:
        """1 and 0. In one column for both best and worst, also -1."""
        sheet, tasks, column = self._sheet, self._tasks, self._names(role)
        assert column is not None
        flags = outcomes.translated(column, lambda cell: outcomes.MARKS.get(cell, np.nan))
        if role != "none" and not varies(column, tasks):
            # Every row of a task names its answer.
            for at in (self._at.get("item"), self._position, sheet.find(*spellings.POSITIONS)):
                if at is not None:
                    both = Ids.joined(column, cells.names(sheet, at, allow_blank=True))
                    is_named = np.equal(*both.relabelled(key).codes.reshape(2, -1))
                    if 2 * is_named.sum() > tasks.max() + 1:
                        return is_named * 1.0
        is_odd = np.isnan(flags) | ((flags < 0) & (role != "chosen" or "worst" in self._at))
        label = sheet.header[self._at[role]]
        faults.add(
            (np.bincount(tasks, is_odd) > 0)[tasks],
            f"in a task with no {label!r}",
            lambda row: (
                f"{label!r} must be 1 or 0, yes or no, true or false, but in this task one is "
                f"{cell_at(column, int(np.argmax(is_odd & (tasks == tasks[row]))))!r}"
            ),
        )
        return flags

    def _answers(self, faults: Faults) -> tuple[Bools | None, Bools | None, Floats | None]:
        sheet, at = self._sheet, self._at
        if self._needs_answers and not at.keys() & {*ANSWERS}:
            raise InputError(
                f"{sheet.name} has no column that says what was picked: name it with "
                f"{option('chosen')}, {option('worst')} or {option('rank')}"
            )
        flags = self._flags("chosen", faults) if "chosen" in at else None
        chosen = None if flags is None else flags == 1
        worst = self._flags("worst", faults) == 1 if "worst" in at else None
        if worst is None and flags is not None and (flags < 0).any():
            worst = flags < 0
        if "rank" not in at:
            return chosen, worst, None
        if chosen is None and worst is None:
            return None, None, ranks_in(sheet, at["rank"], self._tasks, faults)
        ranks = cells.attribute_with_blanks(sheet, at["rank"], np.ones(len(sheet), bool), False)
        # Beside flags, "rank" is either the fuller answer or an attribute.
        agrees = (
            not isinstance(ranks, Ids) and chosen is not None and np.array_equal(ranks == 1, chosen)
        )
        if agrees and self._options.chosen is None and worst is None:
            self._ignored.append(at.pop("chosen"))
            return None, None, np.asarray(ranks)
        self._ignored += [at["rank"]] * agrees
        del at["rank"]
        return chosen, worst, None

    def _find_attributes(self, none: Bools) -> None:
        sheet, options, tasks, item = self._sheet, self._options, self._tasks, self._at.get("item")
        found = cells.column_list(sheet, options.attributes, "attributes")
        if clashes := {*found} & {*self._at.values(), *self._keys} - {item}:
            name = sheet.header[min(clashes)]
            raise InputError(f"{sheet.name}: {name!r} has another role, so it is no attribute")
        if options.attributes is None and options.item is None and options.bundle_separator is None:
            taken = {*self._at.values(), *self._keys, *self._ignored, *options.context(sheet)}
            taken |= set() if self._position is None else {self._position}
            by = self._at.get("respondent")
            found = attributes_among(sheet, tasks, taken, self._categorical, ~none, by)
            if item is not None:
                items = codes_of(sheet.columns[item])
                tells_more = any(varies(sheet.columns[at], items, ~none) for at in found)
                found = [item, *found] * tells_more
        elif options.item is not None and found:
            found = list(dict.fromkeys([self._at["item"], *found]))
        if not found and item is None:
            raise InputError(
                f"{sheet.name} has no attribute that differs within a task. If a column names the "
                f"alternatives, give it as {option('item')}"
            )
        self._attributes = found

    def _empty_rows(self, none: Bools) -> Bools:
        sheet = self._sheet
        if "none" in self._at or not self._attributes:
            return np.zeros_like(none)
        columns = [sheet.columns[at] for at in self._attributes]
        is_empty = np.all([cells.gaps(column, numeric=True) for column in columns], 0)
        if not is_empty.any() and (is_zero := codes.zero_rows(columns, self._tasks)).any():
            warn(
                f"{sheet.place(int(is_zero.argmax()))}: a row of zeros in every task is read as "
                '"none of these". To say so, flag such rows in a column named none'
            )
            self._has_zero_rows = True
            return is_zero
        for row in np.flatnonzero(is_empty)[:1]:
            warn(
                f'{sheet.place(row)}: a row with no attributes is read as "none of these". To say '
                "so, flag such rows in a column named none"
            )
        return is_empty

    def _check_items(self, none: Bools, complain: Complain) -> None:
        sheet, tasks, at = self._sheet, self._tasks, self._at["item"]
        if self._options.bundle_separator is None:
            is_gap = cells.gaps(sheet.columns[at]) & ~none
            complain(np.bincount(tasks, is_gap) > 0, "in a task with no item", "an item is missing")
            items = cells.names(sheet, at, allow_blank=True)[~none]
            complain(
                shown_twice(tasks[~none], items.codes, tasks.max() + 1),
                "in a task with repeats",
                SHOWN_TWICE,
            )

    def _level_codes(self, rows: Bools) -> list[int]:
        """The attributes to read as categories. Sawtooth numbers the levels, and "none" is 0."""
        sheet, options = self._sheet, self._options
        position = None if self._position is None else sheet.keys[self._position]
        is_likely = self._has_zero_rows or position == "concept" or options.design is not None
        if not is_likely or options.categorical is not None or any(self._declarations):
            return []
        coded = [at for at in self._attributes if codes.are_level_codes(sheet.columns[at][rows])]
        names = [str(sheet.header[at]) for at in coded]
        if coded and self._has_zero_rows:
            warn(
                f"{sheet.name}: {listed(names)} are read as codes of levels. If some are numbers, "
                f"list only the others in {option('categorical')}"
            )
            return coded
        if coded:
            warn(
                f"{sheet.name}: {listed(names)} are read as numbers. If they are codes of levels, "
                f"set {option('categorical', names)}"
            )
        return []

    def _things(self, rows: Bools) -> Things:
        sheet, item = self._sheet, self._at.get("item")
        if not self._attributes:
            part = sheet.only(rows, [self._at["item"]])
            names = cells.names(part, self._at["item"], allow_blank=True)
            return things_of(part, names, self._options.bundle_separator)
        named = {*self._categorical, item, *self._level_codes(rows)}
        numeric = declared(sheet, NUMERIC) - named
        named |= declared(sheet, CATEGORICAL) | numeric
        columns: dict[Hashable, Ids | Floats] = {}
        for at in self._attributes:
            name = own_name(sheet.header[sheet.require(sheet.header[at], "attributes")])
            columns[name] = column = cells.attribute_with_blanks(sheet, at, rows, at in named)
            if at in numeric and isinstance(column, Ids):
                columns[name] = amounts(name, column.labels)[column.codes]
        return table_of(columns, int(rows.sum()))


def _for_files(problem: str) -> str:
    for advice, for_files in [
        ("say who answered", f"name the columns in {option('task')} and {option('respondent')}"),
        ("add a row for it, flagged in none", f"set {option('none', 0)}"),
        ("same task and respondent", "same task and respondent, and pass any filter together"),
    ]:
        problem = problem.replace(advice, for_files)
    return problem
