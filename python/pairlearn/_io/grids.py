"""Headers that have a column for each alternative and attribute, such as price1 or bus_fare."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase

from .._base.labels import listed
from .._base.options import option
from .._base.validation import warn
from . import spellings
from .cells import as_code
from .columns import key
from .sheet import Sheet

_OF_ALTERNATIVES = "|".join(sorted({*spellings.POSITIONS, *spellings.NAMED, "product", "p"}))
NUMBERED, NUMBER_FIRST, NAMED, NAME_FIRST, LETTERED, LETTER_FIRST = (
    re.compile(pattern)
    for pattern in (
        r"(?P<stem>.*[^\d\s._-])[\s._-]*(?P<alt>\d{1,5})",  # price2
        r"[^\d]*?(?P<alt>\d{1,5})[\s._-]+(?P<stem>.+)",  # alt2_price
        r"(?P<stem>.*[^\s._-])[\s._-]+(?P<alt>[^\s._-]+)",  # price.bus
        r"(?P<alt>[^\s._-]+)[\s._-]+(?P<stem>.+)",  # bus_price
        r"(?P<stem>.*[a-z])(?P<alt>[A-Z])",  # priceB
        rf"(?i:{_OF_ALTERNATIVES})[\s._-]*(?P<alt>[A-Z])[\s._-]+(?P<stem>.+)",  # Option B price
    )
)
# As in alt2, A_x or option_b_x.
_MARKED = re.compile(rf"(?:(?:{_OF_ALTERNATIVES})_?)?(\d+|[a-z])(_.+)?")
Stems = dict[Hashable, dict[str, int]]
"""For each attribute, each alternative's column."""


@dataclass(frozen=True)
class Grid:
    alternatives: list[str]
    stems: Stems
    strays: list[int] = field(default_factory=list)
    """Columns, such as kids2, that only look like its own."""

    @property
    def columns(self) -> set[int]:
        return {at for each in self.stems.values() for at in each.values()}

    @property
    def partition(self) -> set[frozenset[int]]:
        return {frozenset(each.values()) for each in self.stems.values()}

    @property
    def is_ordinal(self) -> bool:
        return are_ordinal(self.alternatives)

    def find(self, *names: object) -> Hashable:
        return next((stem for name in names for stem in self.stems if key(stem) == key(name)), None)


def are_ordinal(alternatives: Collection[str]) -> bool:
    """Numbers or letters say where an alternative stood. Names say what it was."""
    return all(each.isdecimal() or len(each) == 1 for each in alternatives)


def name_alternatives(stems: Collection[Hashable]) -> bool:
    """Whether they count 1, 2 or A, B, as what is left of alt1_x1 and alt2_x1 does."""
    marks = {match and match[1] for match in map(_MARKED.fullmatch, map(key, stems))}
    counted = {str(at + 1) for at in range(len(marks))}, {*ascii_lowercase[: len(marks)]}
    return len(marks) > 1 and marks in counted


def in_order(alternatives: Collection[str]) -> list[str]:
    is_ordinal = are_ordinal(alternatives)
    return sorted(alternatives, key=lambda each: (len(each), each) if is_ordinal else ())


def stems_in(header: Sequence[Hashable], taken: Collection[int], pattern: re.Pattern[str]) -> Stems:
    stems, spelled = Stems(), dict[str, str]()
    for at, label in enumerate(header):
        if at not in taken and (match := pattern.fullmatch(str(label))):
            stem = spelled.setdefault(key(match["stem"]), match["stem"])
            stems.setdefault(stem, {})[as_code(match["alt"])] = at
    return stems


def grids(
    header: Sequence[Hashable], taken: Collection[int], wanted: Collection[str] = ()
) -> list[Grid]:
    """The ways to read the header, the fullest first. `wanted` attributes are never strays."""
    found = []
    for pattern in (NUMBERED, NUMBER_FIRST, NAMED, NAME_FIRST, LETTERED, LETTER_FIRST):
        stems = stems_in(header, taken, pattern)
        if not (sets := Counter(frozenset(each) for each in stems.values() if len(each) > 1)):
            continue
        usual = max(sets, key=lambda each: (sets[each], len(each)))
        kept = {stem: each for stem, each in stems.items() if each.keys() <= usual}
        lone = [
            stem
            for stem, each in kept.items()
            if len(each) == 1 and are_ordinal(usual) and key(stem) not in wanted
        ]
        strays = [at for stem in lone for at in kept.pop(stem).values()]
        alternatives = dict.fromkeys(alt for each in kept.values() for alt in each)
        found.append(Grid(in_order(alternatives), kept, strays))
    return sorted(found, key=lambda grid: -len(grid.columns))


def warn_of_strays(sheet: Sheet, strays: list[int]) -> None:
    if strays:
        warn(
            f"{sheet.name}: {listed(sheet.header[at] for at in strays)} is for one alternative "
            "only, so it is unused. If it is an attribute, read choices and list it with the "
            f"others, without its number, in {option('attributes')}"
        )
