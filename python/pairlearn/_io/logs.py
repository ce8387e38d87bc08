"""pairlearn's own logs as comparisons. The file is only read, so a study may still be running."""

import json
import re
from pathlib import Path
from typing import Any

from .._base.labels import from_json
from .._base.types import State
from .._data.comparisons import Comparisons
from .._data.outcome import SIGN, Outcome
from .._data.reading import Reading
from .._data.things import Ids, Things, as_things
from .._store import v1
from .._store.archive import check_format
from .._study import log
from .._study.records import event_from_record
from .._study.region import Region
from .._study.study import Status
from ..errors import FileFormatError, InputError

OPENING = re.compile(rb'(\xef\xbb\xbf)?\{"format": "pairlearn-(answer|oracle)-log"')
_VERSIONS = {log.FORMAT: log.VERSION, "pairlearn-oracle-log": 1}
_TAKEN_BACK = "undone or repeated"


def read_log(content: bytes, path: Path) -> Comparisons:
    """A row is an answer. Things with attributes are known by their ids."""
    lines, records, skipped = content.split(b"\n"), dict[int, State](), dict[str, list[int]]()
    number = 1
    try:
        header = json.loads(lines[0])
        check_format(header, header["format"], _VERSIONS[header["format"]], path)
        for number, line in enumerate(lines[1:], 2):
            if number == len(lines) and line.strip() and not _is_whole(line):
                skipped["cut short"] = [number]
            elif line.strip():
                records[number] = json.loads(line)
        status, standing = Status(), dict[int, State]()
        old, seen = v1.AnswerLog(), dict[str, int]()
        for number, record in records.items():
            if "format" in record or "landmarks" in record:
                continue
            if header["format"] != log.FORMAT:
                standing[number] = record
            elif header["version"] == 1:
                old.read(record)
            elif seen.setdefault(json.dumps(record), number) == number:
                status.apply(event_from_record(record))
        answers = {number: record for number, record in records.items() if "outcome" in record}
        if header["format"] == log.FORMAT and header["version"] == 1:
            line_of = {_identity(record): number for number, record in answers.items()}
            standing = {line_of[_identity(record)]: record for record in old.records(1)}
        elif header["format"] == log.FORMAT:
            ids = set(status.answer_ids)
            standing = {
                n: each
                for n, each in answers.items()
                if each["id"] in ids and seen[json.dumps(each)] == n
            }
        sides = [
            [from_json(each[side]) for each in standing.values()] for side in ("first", "second")
        ]
        shares = [(SIGN[Outcome(each["outcome"])] + 1) / 2 for each in standing.values()]
    except FileFormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FileFormatError(f"{path}, line {number} is damaged ({error!r})") from error
    if not standing:
        raise InputError(f"{path} holds no answers yet")
    first, second = (_things(side, status) for side in sides)
    by = [from_json(each.get("respondent", "")) for each in standing.values()]
    data = Comparisons(
        first, second, shares, respondents=by if any(each != "" for each in by) else None
    )
    if gone := [number for number in answers if number not in standing]:
        skipped[_TAKEN_BACK] = gone
    data._reading = Reading(len(answers) + ("cut short" in skipped), {}, skipped)
    return data


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _identity(record: State) -> str:
    return json.dumps([record[name] for name in ("number", "first", "second", "outcome")])


def _things(labels: list[Any], status: Status) -> Things:
    if isinstance(ground := status.pool, Region):
        return ground.space._modelled(ground.sets_of(labels))[0]
    return (
        as_things(labels, "things")
        if isinstance(labels[0], frozenset)
        else Ids.read(labels, "things")
    )
