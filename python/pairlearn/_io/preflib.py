"""PrefLib's ordinal formats: `# KEY: value` lines, then `count: order` with ties in braces."""

import re
from collections import Counter
from pathlib import Path

from .._base.validation import warn
from .._data.comparisons import Comparisons
from ..errors import FileFormatError, InputError
from .sources import decode, read_bytes

SUFFIXES = (".soc", ".soi", ".toc", ".toi")
MAX_PAIRS = 20_000_000

_PLACE = r"\d{1,9}|\{(?:\d{1,9}(?:,\d{1,9})*)?\}"
_ORDER = re.compile(rf"(\d{{1,15}}):((?:{_PLACE})(?:,(?:{_PLACE}))*)?", re.ASCII)


def read_preflib(path: Path, encoding: str | None) -> Comparisons:
    """Alternatives that a voter left out are not compared."""
    names: dict[int, str] = {}
    orders, counts, stated, n_pairs = [], [], None, 0
    for number, line in enumerate(decode(read_bytes(path), path, encoding).splitlines(), 1):
        if named := re.match(r"\s*#\s*ALTERNATIVE NAME (\d{1,9})\s*:(.*)", line, re.I):
            names[int(named[1])] = named[2].strip() or named[1]
        elif voters := re.match(r"\s*#\s*NUMBER VOTERS\s*:\s*(\d{1,18})", line, re.I):
            stated = int(voters[1])
        elif line.strip() and not line.lstrip().startswith("#"):
            if not (order := _ORDER.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line.strip()))):
                raise FileFormatError(
                    f"{path}, line {number}: expected 'count: order', as in '3: 1,{{2,4}},3'"
                )
            places = [
                [int(each) for each in re.findall(r"\d+", place)]
                for place in re.findall(_PLACE, order[2] or "")
            ]
            ranked = [each for place in places for each in place]
            if len(set(ranked)) < len(ranked) or (names and not names.keys() >= set(ranked)):
                raise FileFormatError(
                    f"{path}, line {number}: an alternative is repeated or has no name"
                )
            n_pairs += len(ranked) * (len(ranked) - 1) // 2
            if n_pairs > MAX_PAIRS:
                raise InputError(f"{path} holds more than the limit of {MAX_PAIRS:,} pairs")
            orders.append(places)
            counts.append(int(order[1]))
    if stated not in (None, sum(counts)):
        warn(f"{path} says that it has {stated} voters, but lists {sum(counts)}. Is it cut short?")
    uses = Counter(names.values())
    ids = {each: name if uses[name] == 1 else f"{name} ({each})" for each, name in names.items()}
    rankings = [
        [[ids.get(each, str(each)) for each in place] for place in order] for order in orders
    ]
    return Comparisons.from_rankings(rankings, weights=counts)
