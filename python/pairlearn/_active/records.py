"""Questions, answers, and the log that keeps them."""

from dataclasses import dataclass
from typing import Any

from .._base.labels import from_json, to_json
from .._base.types import PathLike, State
from .._data.outcome import Outcome
from .._data.things import Things, fingerprint
from .._store.journal import Journal
from ..errors import FileFormatError


@dataclass(frozen=True)
class Question:
    """Which is better, `first` or `second`? Questions are numbered from 1."""

    number: int
    first: Any
    second: Any


@dataclass(frozen=True)
class Answer:
    """A question and its outcome."""

    number: int
    first: Any
    second: Any
    outcome: Outcome


def answer_record(answer: Answer) -> State:
    sides = {"first": to_json(answer.first), "second": to_json(answer.second)}
    return {"number": answer.number, **sides, "outcome": answer.outcome.value}


def answer_from_record(record: State) -> Answer:
    first, second = from_json(record["first"]), from_json(record["second"])
    return Answer(int(record["number"]), first, second, Outcome(record["outcome"]))


def open_log(path: PathLike, things: Things, seed: int) -> tuple[Journal, int, list[Answer]]:
    """Open or start a log. Returns it with the seed and the answers that it holds."""
    journal, answers = Journal(path, "pairlearn-answer-log", 1), list[Answer]()
    header = {"things": fingerprint(things), "n_things": len(things), "seed": seed}
    members = set(things)

    def replay(record: State) -> None:
        nonlocal seed
        if "format" in record:
            if record["things"] != header["things"]:
                raise FileFormatError(
                    f"{journal.path} holds answers about other items ({record['n_things']} of "
                    "them), or their attributes have changed: restore them, or start a new log"
                )
            seed = int(record["seed"])
        elif "undo" in record:
            answers.pop()
        else:
            answers.append(answer_from_record(record))
            if not {answers[-1].first, answers[-1].second} <= members:
                raise ValueError("an answer is about an unknown thing")

    journal.open(header, replay)
    return journal, seed, answers
