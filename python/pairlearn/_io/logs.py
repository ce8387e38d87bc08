"""pairlearn's own logs as comparisons. The file is only read, so a study may still be running."""

import json
import re
from pathlib import Path
from typing import Any

from .._base.labels import from_json
from .._base.types import State
from .._data.comparisons import Comparisons
from .._data.outcome import outcome_and_chance, said_in, share_of
from .._data.reading import Reading
from .._data.things import Ids, Things, as_things
from .._store import v1
from .._store.archive import check_format
from .._study import log
from .._study.records import event_from_record
from .._study.region import Region
from .._study.status import Status
from ..errors import FileFormatError, InputError
from ..oracles._logged import ORACLE_LOG

OPENING = re.compile(rb'(\xef\xbb\xbf)?\{"format": "pairlearn-(answer|oracle)-log"')
_VERSIONS = {log.FORMAT: log.VERSION, ORACLE_LOG[0]: ORACLE_LOG[1]}
_Lines = dict[int, State]


def read_log(content: bytes, path: Path) -> Comparisons:
    """A row is an answer. Things with attributes are known by their ids."""
    status = Status()
    try:
        records, torn = _records(content, path)
        answers = {line: record for line, record in records.items() if "outcome" in record}
        header, standing = records[1], answers
        if header["format"] == log.FORMAT:
            is_old = header["version"] == 1
            standing = _standing_in_v1(records) if is_old else _standing(records, status)
        aside = [
            line
            for line, each in standing.items()
            if status.person(from_json(each.get("respondent"))).is_excluded
        ]
        kept = (
            [standing[line] for line in sorted(standing.keys() - set(aside))]
            if aside
            else list(standing.values())
        )
        sides = [[from_json(each[side]) for each in kept] for side in ("first", "second")]
        shares = [share_of(*outcome_and_chance(said_in(each))) for each in kept]
        by = [from_json(each.get("respondent", "")) for each in kept]
    except FileFormatError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise FileFormatError(f"{path} is damaged ({error!r})") from error
    if not kept:
        raise InputError(f"{path} holds no answers{' that are not excluded' if aside else ' yet'}")
    first, second = (_things(side, status) for side in sides)
    data = Comparisons(first, second, shares, respondents=by if set(by) != {""} else None)
    skipped = {"undone or repeated": sorted(answers.keys() - standing.keys()), "cut short": torn}
    skipped["by excluded respondents"] = aside
    data._reading = Reading(
        len(answers) + len(torn), {}, {why: at for why, at in skipped.items() if at}
    )
    return data


def _records(content: bytes, path: Path) -> tuple[_Lines, list[int]]:
    """Also the last line, if it is torn."""
    lines, records, torn = content.split(b"\n"), _Lines(), []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records[number] = json.loads(line)
        except (ValueError, RecursionError):
            if number < len(lines):
                raise FileFormatError(f"{path}, line {number} is damaged") from None
            torn.append(number)
    check_format(records[1], records[1]["format"], _VERSIONS[records[1]["format"]], path)
    return records, torn


def _standing(records: _Lines, status: Status) -> _Lines:
    """The answers that were not undone, after the events are applied to `status`."""
    once = {json.dumps(record): line for line, record in reversed(records.items())}
    events = {
        line: records[line] for line in sorted(once.values()) if "format" not in records[line]
    }
    for record in events.values():
        status.apply(event_from_record(record))
    ids = {event.id for event in status.answered}
    return {line: each for line, each in events.items() if "outcome" in each and each["id"] in ids}


def _standing_in_v1(records: _Lines) -> _Lines:
    def identity(record: State) -> str:
        return json.dumps([record[name] for name in ("number", "first", "second", "outcome")])

    old = v1.AnswerLog()
    for record in records.values():
        if "format" not in record:
            old.read(record)
    line_of = {identity(record): line for line, record in records.items() if "outcome" in record}
    return {line_of[identity(record)]: record for record in old.records(1)}


def _things(labels: list[Any], status: Status) -> Things:
    if isinstance(ground := status.pool, Region):
        return ground.space._modelled(ground.sets_of(labels))[0]
    return (
        as_things(labels, "things")
        if isinstance(labels[0], frozenset)
        else Ids.read(labels, "things")
    )
