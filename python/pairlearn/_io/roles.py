"""The first step of reading: each column's role, from the options and the header alone.

The options claim their columns. Then one finder says what the sides are, and one what decides
between them, each from the columns left. A new layout is a new finder.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .._base.labels import listed
from .._base.options import option
from ..errors import InputError
from . import cells, context, spellings, teams
from .columns import as_ids, key
from .grids import NAMED as BY_NAME
from .grids import NUMBERED, Stems, name_alternatives, stems_in, warn_of_strays
from .options import COLUMN_ROLES, SIDES, Options
from .outcomes import FLAGS
from .rows import filters
from .sheet import Sheet
from .spellings import NAMED, SCORES, WINS, Twins

Layout = Literal["winners", "sides", "wide", "long"]

_LAYOUT_NAMES = {
    "winners": "a file of winners and losers",
    "sides": "a file with two named sides",
    "wide": "a file with two columns for each attribute",
    "long": "a file with a row for each profile",
}
# What can decide between two sides, the most direct first.
_DECIDERS = [
    ("first_count", "second_count"),
    ("first_score", "second_score"),
    ("first_wins",),
    ("outcome",),
]
_ROLES = COLUMN_ROLES | {"ties": "outcome"}


@dataclass
class Roles:
    layout: Layout
    columns: dict[str, int]
    """By the option that would name each, or "ties"."""
    guessed: set[str]
    """Those among them that the options did not name."""
    filters: list[int]
    tasks: list[int] = field(default_factory=list)
    attributes: dict[Any, tuple[int, ...]] = field(default_factory=dict)
    """Each one's columns. In a long file that names none, the rows will tell."""
    categorical: set[int] = field(default_factory=set)
    endings: tuple[str, str] | None = None
    reserved: set[int] = field(default_factory=set)
    """The columns of the context that the options name."""
    teams: list[list[int]] = field(default_factory=list)
    """The columns of each side's members, if it has several. The first stands for the side."""

    @property
    def sides(self) -> list[int]:
        """The two columns of names, if the layout has them."""
        return [self.columns[option] for option in SIDES if option in self.columns]

    def by_column(self, sheet: Sheet) -> dict[str, str]:
        roles = dict.fromkeys(self.filters, "filter") | dict.fromkeys(self.tasks, "task")
        roles |= {index: "attribute" for each in self.attributes.values() for index in each}
        roles |= {index: "side" for members in self.teams for index in members}
        roles |= {index: _ROLES[option] for option, index in self.columns.items()}
        return named_roles(sheet, roles)


def named_roles(sheet: Sheet, roles: dict[int, str]) -> dict[str, str]:
    """As `Reading` has them."""
    uses = Counter(map(str, sheet.header))
    return {
        name if name and uses[name] == 1 else f"{name}(column {at + 1})": roles.get(at, "unused")
        for at, name in enumerate(map(str, sheet.header))
    }


def note_roles(whole: dict[str, str], of_part: dict[str, str]) -> None:
    """A column is unused only if no part of the file uses it."""
    whole |= {name: role for name, role in of_part.items() if whole.get(name, "unused") == "unused"}


def decide(sheet: Sheet, options: Options, reserved: set[int], *, need_outcome: bool) -> Roles:
    return _Casting(sheet, options, reserved, need_outcome).roles()


def layout_of(sheet: Sheet, options: Options) -> tuple[Layout, dict[str, int]] | None:
    """By the header, with the columns that show it. None if the options name others."""
    given = (getattr(options, option) for option in options.given & COLUMN_ROLES.keys())
    if any(len(sheet.find_all(name) or ()) != 1 for name in given):
        return None
    casting = _Casting(sheet, options, set(), need_outcome=True)
    return (layout := casting.layout()) and (layout, casting.taken)


class _Casting:
    def __init__(
        self, sheet: Sheet, options: Options, reserved: set[int], need_outcome: bool
    ) -> None:
        sides = {
            x: sorted(sheet.require_all(getattr(options, x), x))
            for x in SIDES
            if x in options.given
        }
        self._teams = list(sides.values()) if any(len(x) > 1 for x in sides.values()) else []
        members = [at for each in self._teams for at in each]
        if self._teams and (len(sides) != 2 or len({*members}) < len(members)):
            raise InputError(f"{sheet.name}: give each of the two sides columns of its own")
        self._context, self._reserved = reserved, reserved | {*members}
        self._sheet, self._options, self._need_outcome = sheet, options, need_outcome
        self._named = {
            option: sides[option][0]
            if option in sides
            else sheet.require(getattr(options, option), option)
            for option in COLUMN_ROLES
            if option in options.given
        }
        self.taken: dict[str, int] = {}
        self._used, self._guessed = {"where", *context.OPTIONS}, set[str]()
        self._filters = filters(sheet, options.where)

    def layout(self) -> Layout | None:
        finders = [
            self._chosen_given,
            self._sides_given,
            self._usual_sides,
            self._winners,
            self._chosen_and_rejected,
            self._game,
        ]
        finders += [self._lone_pair, self._attribute_pairs, self._flagged_rows]
        return next(filter(None, (find() for find in finders)), None)

    def roles(self) -> Roles:
        if (layout := self.layout()) != "long" and not self._named.keys() & {*SIDES}:
            guessed = [self.taken[side] for side in SIDES if side in self.taken]
            paired = [at for each in self._pairs[1].values() for at in each]
            if self._options.attributes is None:
                teams.refuse_more_than_two(
                    self._sheet, guessed or paired or range(len(self._sheet.header))
                )
        if layout is None:
            raise InputError(
                f"{self._sheet.name}: cannot tell the layout from the columns "
                f"{listed(self._sheet.header, 12)}. Name them with {option('winner')} and "
                f"{option('loser')}; or {option('first')}, {option('second')} and "
                f"{option('outcome')}; or {option('chosen')}. For a table of wins, set "
                f"{option('matrix', True)}. For a ranking in each row, read choices with "
                f"{option('ranks', 'items')} or {option('ranks', 'places')}"
            )
        roles = Roles(layout, self.taken, self._guessed, self._filters, reserved=self._context)
        roles.teams = self._teams
        if layout == "long":
            self._describe_rows(roles)
        else:
            self._find_decider(layout)
            self._find_weight(layout)
            self._check_orientation()
        if layout == "wide":
            self._describe_pairs(roles)
        described = {index for each in roles.attributes.values() for index in each}
        if (index := self._find("respondent", *spellings.RESPONDENTS)) not in described - {
            *self._named.values()
        }:
            self._give(respondent=index)
        self._used |= {"bundle_separator"} if layout in ("winners", "sides") else set()
        self._used |= {"outcome_means"} if "outcome" in self.taken else set()
        if self._options.outcome_range is not None and "first_wins" in self.taken:
            self.taken["outcome"] = self.taken.pop("first_wins")
        self._used |= {"outcome_range"} if "outcome" in self.taken else set()
        self._options.uses_only(self._used, self._sheet.name, _LAYOUT_NAMES[layout])
        self._check_one_role_each(roles)
        return roles

    def _check_one_role_each(self, roles: Roles) -> None:
        claims = [*self.taken.items()]
        claims += [("attributes", index) for each in roles.attributes.values() for index in each]
        seen: dict[int, str] = {}
        for keyword, index in claims:
            if (other := seen.setdefault(index, keyword)) != keyword:
                raise InputError(
                    f"{self._sheet.name}: {self._sheet.header[index]!r} cannot be both "
                    f"{option(other)} and {option(keyword)}: a column has one role"
                )

    def _is_free(self, index: int | None) -> bool:
        claimed = *self._named.values(), *self.taken.values(), *self._reserved
        return index is not None and index not in claimed

    def _find(self, option: str, *usual: str) -> int | None:
        if option in self._named:
            return self._named[option]
        return next(filter(self._is_free, map(self._sheet.find, usual)), None)

    def _give(self, **columns: int | None) -> bool:
        """All of them, or none."""
        found = {option: index for option, index in columns.items() if index is not None}
        if len(found) < len(columns):
            return False
        self.taken |= found
        self._used |= found.keys()
        self._guessed |= found.keys() - self._named.keys()
        return True

    def _take(self, option: str, *usual: str) -> bool:
        return self._give(**{option: self._find(option, *usual)})

    def _free_twins(self) -> list[Twins]:
        return [
            each for each in self._twins if self._is_free(each.first) and self._is_free(each.second)
        ]

    @cached_property
    def _twins(self) -> list[Twins]:
        return spellings.twins(dict(enumerate(self._sheet.header)))

    @cached_property
    def _outcome(self) -> int | None:
        """Beside two sides, the column of winners is the outcome."""
        return self._named.get(
            "outcome", self._named.get("winner", self._find("", *spellings.OUTCOMES))
        )

    @property
    def _is_choice(self) -> bool:
        return self._outcome is not None and self._sheet.keys[self._outcome] == "choice"

    # Finders of the sides, in the order in which they are tried.

    def _chosen_given(self) -> Layout | None:
        return "long" if self._take("chosen") else None

    def _sides_given(self) -> Layout | None:
        if not self._named.keys() & {"first", "second"}:
            return None
        sides = {side: self._named.get(side) for side in ("first", "second")}
        self._give(
            **{
                side: self._sheet.require(side, side) if at is None else at
                for side, at in sides.items()
            }
        )
        return "sides"

    def _usual_sides(self) -> Layout | None:
        if "loser" in self._named or self._asks_for_attributes():
            return None
        pairs = ((self._find("", a), self._find("", b)) for a, b in spellings.SIDES)
        return "sides" if any(self._give(first=a, second=b) for a, b in pairs) else None

    def _winners(self) -> Layout | None:
        sheet, named = self._sheet, self._named
        for names in spellings.WINNERS:
            winner, loser = (
                named.get(side, sheet.find(name))
                for side, name in zip(("winner", "loser"), names, strict=True)
            )
            is_plain = names == spellings.WINNERS[0] or not self._pairs[1]
            if is_plain and self._give(winner=winner, loser=loser):
                return "winners"
        return None

    def _chosen_and_rejected(self) -> Layout | None:
        """Unless they flag the best and the worst of several rows."""
        sheet, found = self._sheet, spellings.opposites(self._sheet.keys, "chosen", "rejected")
        words = {x: {*spellings.words_of(sheet.header[x[0]])} - {"chosen"} for x in found}
        found = [
            x for x in found if all(map(self._is_free, x)) and not words[x] & {*SCORES, "rating"}
        ]
        found = [x for x in found if not words[x]] or found
        if not found:
            return None
        sheet.load(found[0])
        if all(key(cell) in ("", *FLAGS) for cell in as_ids(sheet.columns[found[0][0]]).labels):
            return None
        if len(found) > 1:
            ways = (
                f"{option('winner', sheet.header[a])} and {option('loser', sheet.header[b])}"
                for a, b in found
            )
            raise InputError(f"{sheet.name}: say what is to be ranked, with {'; or '.join(ways)}")
        return "winners" if self._give(winner=found[0][0], loser=found[0][1]) else None

    def _game(self) -> Layout | None:
        """Named sides beside other twin columns, such as their scores or their wins."""
        found = self._free_twins()
        if self._asks_for_attributes() or (self._is_choice and self._pairs[1]):
            return None
        names = sorted(
            (each for each in found if each.words <= NAMED), key=lambda each: "id" in each.words
        )
        scored = [each for each in found if each.words & SCORES]
        counted = [each for each in found if each.words & WINS]
        others = [each for each in found if each not in (*names, *scored, *counted)]
        is_decided = (
            self._outcome is not None or self._find("first_wins", *spellings.SHARES) is not None
        )
        is_game = (
            bool(self._named.keys() & {"first_score", "first_count"})
            or not self._pairs[1]
            or (self._need_outcome and not is_decided)
            or bool(scored and names and spellings.are_players(names[0], is_alone=not others))
        )
        if names and is_game:
            self._give(first=names[0].first, second=names[0].second)
        return "sides" if names and is_game else None

    def _lone_pair(self) -> Layout | None:
        pairs = self._pairs[1]
        if len(pairs) != 1 or self._is_choice or self._options.attributes is not None:
            return None
        ((first, second),) = pairs.values()
        self._give(first=first, second=second)
        return "sides"

    def _attribute_pairs(self) -> Layout | None:
        return "wide" if self._pairs[1] else None

    def _flagged_rows(self) -> Layout | None:
        flags = [at for at, name in enumerate(self._sheet.keys) if spellings.CHOSEN.match(name)]
        told = [option for option in ("outcome", "first_wins") if option in self._named]
        if told and (flags or self._options.group is not None):
            self._used.add(told[0])
            flags = [self._named[told[0]]]
        return "long" if len(flags) == 1 and self._give(chosen=flags[0]) else None

    def _asks_for_attributes(self) -> bool:
        wanted = self._options.attributes
        return bool(wanted is not None and _keys(wanted) and _keys(wanted) <= _keys(self._pairs[1]))

    def _stems(self, ending: str) -> dict[str, tuple[Any, int]]:
        """By key, the spelling of each stem that has a column with that ending, and the column."""
        stems = self._all_stems[NUMBERED if ending.isdigit() else BY_NAME]
        found = ((stem, each.get(ending)) for stem, each in stems.items())
        return {key(x): (x, at) for x, at in found if at is not None and self._is_free(at)}

    @cached_property
    def _all_stems(self) -> dict[Any, Stems]:
        return {each: stems_in(self._sheet.header, (), each) for each in (NUMBERED, BY_NAME)}

    @cached_property
    def _pairs(self) -> tuple[tuple[str, str], dict[Any, tuple[int, ...]]]:
        """The endings that pair up most columns, as in price1 and price2, and the pairs by stem."""

        def pairs(endings: tuple[str, str]) -> dict[Any, tuple[int, ...]]:
            first, second = map(self._stems, endings)
            return {
                name: (at, second[stem][1]) for stem, (name, at) in first.items() if stem in second
            }

        endings = max(spellings.ENDINGS, key=lambda each: len(pairs(each)))
        has_third = endings[0] == "1" and self._stems("3").keys() & self._stems("1").keys()
        return endings, {} if has_third and self._sheet.find("choice") is None else pairs(endings)

    # What else the layout needs.

    def _find_decider(self, layout: Layout) -> None:
        named = self._named
        is_named = layout == "sides"
        for options in _DECIDERS:
            if named.keys() >= {*options} and (
                layout != "winners" or named[options[0]] not in self.taken.values()
            ):
                self._give(**{option: named[option] for option in options})
                break
        else:
            outcomes = spellings.OUTCOMES[1:] if layout == "winners" else spellings.OUTCOMES
            if "winner" in named and layout != "winners":
                self._used.add("winner")
                self._give(outcome=named["winner"])
            elif not (
                self._take("first_wins", *spellings.SHARES)
                or self._give(outcome=self._find("", *outcomes))
                or layout == "winners"
                or not self._need_outcome
                or (is_named and self._guess_decider())
            ):
                raise self._undecided()
        if "first_count" in self.taken or (layout == "winners" and "outcome" not in named):
            self._take("ties", *spellings.TIES)

    def _undecided(self) -> InputError:
        sheet, remedy = self._sheet, ""
        sides = [sheet.header[self.taken[x]] for x in ("first", "second") if x in self.taken]
        if sides and not SCORES.isdisjoint(spellings.words_of(sides[0])):
            remedy = f". Name the columns of the sides in {option('first')} and {option('second')}"
        elif sides:
            a, b = [[str(sheet.header[at]) for at in each] for each in self._teams] or sides
            remedy = (
                f". If the first side always won, set {option('winner', a)} and "
                f"{option('loser', b)}"
            )
        return InputError(
            f"{sheet.name} has no column that says who won, among {listed(sheet.header, 12)}: name "
            f"it with {option('outcome')} or {option('first_wins')}, or two with "
            f"{option('first_score')} and {option('second_score')}{remedy}"
        )

    def _guess_decider(self) -> bool:
        return (
            self._guess_twins(WINS, "first_count", "second_count")
            or self._guess_twins(SCORES, "first_score", "second_score")
            or self._take("outcome", *spellings.RARER_OUTCOMES)
            or self._take("first_wins", *spellings.RARER_SHARES)
        )

    def _guess_twins(self, words: set[str], *options: str) -> bool:
        sheet, first, second = self._sheet, self.taken["first"], self.taken["second"]
        found = [each for each in self._free_twins() if each.words & words]
        found = [each for each in found if each.words <= words | NAMED] or found
        rivals = [each for each in self._free_twins() if each.words & SCORES and each not in found]
        if words is WINS and rivals and found:
            found += rivals  # a season's wins so far, or the wins that this row counts
        if not found:
            return False
        sides = [
            spellings.side_of(*(sheet.header[at] for at in members))
            for members in self._teams or ([first], [second])
        ]
        if len(found) > 1 or (
            sides == [None, None]
            and (first > second or not spellings.is_positional(sheet.header[found[0].first]))
        ):
            a, b = (sheet.header[index] for index in found[-1][:2])
            kind = "score" if found[-1].words & SCORES else "count"
            raise InputError(
                f"{sheet.name}: cannot tell which columns decide between the sides. Name them, as "
                f"in {option('first_' + kind, a)} and {option('second_' + kind, b)}"
            )
        pair = found[0][:2][::-1] if sides[0] == 1 or sides[1] == 0 else found[0][:2]
        return self._give(**dict(zip(options, pair, strict=True)))

    def _check_orientation(self) -> None:
        """Home is taken as the first side, which a caller who sees it second may not expect."""
        taken, header = self.taken, self._sheet.header
        if "first" not in self._guessed or spellings.is_positional(header[taken["first"]]):
            return
        told = [taken[option] for option in ("first_score", "first_count") if option in self._named]
        side = spellings.side_of(header[told[0]]) if told else None
        if side == 1 and not spellings.is_positional(header[told[0]]):
            taken["first"], taken["second"] = taken["second"], taken["first"]
        elif taken["first"] > taken["second"] and (
            "first_wins" in taken
            or not isinstance(self._options.outcome_means, str | None)
            or (told and (side is None or spellings.is_positional(header[told[0]])))
        ):
            raise InputError(
                f"{self._sheet.name}: cannot tell which side is the first. Name them, as in "
                f"{option('first', header[taken['second']])} and "
                f"{option('second', header[taken['first']])}"
            )

    def _find_weight(self, layout: Layout) -> None:
        if self._take("weight", "weight") or layout == "wide":
            return
        # Beside counts of wins, a count is their total. Beside flags of the winner it is a weight.
        counted = self.taken.get("first_count")
        if counted is not None and "winner" not in self._sheet.keys[counted]:
            return
        found = [index for index in map(self._sheet.find, spellings.COUNTS) if self._is_free(index)]
        if len(found) > 1 and self._need_outcome:
            names = [self._sheet.header[index or 0] for index in found]
            raise InputError(
                f"{self._sheet.name}: {listed(names)} could each count the answers in a row. Name "
                f"one, as in {option('weight', names[0])}"
            )
        self._give(weight=next(iter(found), None))

    def _describe_pairs(self, roles: Roles) -> None:
        sheet, options, (endings, pairs) = self._sheet, self._options, self._pairs
        first, second = map(self._stems, endings)
        if endings[0] == "1" and (third := self._stems("3").keys() & first.keys()):
            raise InputError(
                f"{sheet.name}: {listed(sorted(third))} has a third side: use read_choices"
            )
        if options.attributes is None:
            if name_alternatives([stem for stem in pairs if "_" in key(stem)]):
                raise InputError(
                    f"{sheet.name}: {listed(pairs)} seem to name the sides, and not attributes: "
                    "use read_choices. If they are attributes, set "
                    f"{option('attributes', [*map(str, pairs)])}"
                )
            odd = first.keys() ^ second.keys()
            warn_of_strays(sheet, sorted((first | second)[stem][1] for stem in odd))

        def picked(given: Any, keyword: str) -> dict[Any, tuple[int, ...]]:
            wanted = _keys(given)
            if unknown := wanted - _keys(pairs):
                raise InputError(
                    f"{sheet.name} has no pair of columns {listed(unknown)} for {option(keyword)}"
                )
            return {stem: pair for stem, pair in pairs.items() if key(stem) in wanted}

        roles.endings = endings
        roles.categorical = {
            at for pair in picked(options.categorical or [], "categorical").values() for at in pair
        }
        roles.attributes = (
            pairs if options.attributes is None else picked(options.attributes, "attributes")
        )
        self._used |= {"attributes", "categorical"}

    def _describe_rows(self, roles: Roles) -> None:
        sheet, options = self._sheet, self._options
        self._take("weight")  # an attribute may well be called "weight", so it must be asked for
        roles.tasks = cells.column_list(sheet, options.group, "group")
        roles.categorical = set(cells.column_list(sheet, options.categorical, "categorical"))
        for index in cells.column_list(sheet, options.attributes, "attributes"):
            roles.attributes[sheet.header[index]] = (index,)
        self._used |= {"group", "attributes", "categorical"}


def _keys(names: Any) -> set[str]:
    if not isinstance(names, str) and not hasattr(names, "__iter__"):
        raise InputError(f"attributes must be a list of column names, not {names!r}")
    return set(map(key, [names] if isinstance(names, str) else names))
