"""The usual names of columns. A new spelling goes here, and nowhere else."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from .._data.own_columns import CLUSTER, SAMPLE_WEIGHT
from .columns import key

SIDES = [("first", "second"), ("left", "right"), ("a", "b"), ("model_a", "model_b")]
WINNERS = [
    ("winner", "loser"),
    ("winning_team", "losing_team"),
    *((f"winner_{end}", f"loser_{end}") for end in ("name", "text", "id")),
]
OUTCOMES = ("winner", "outcome", "choice", "chosen", "result", "preferred")
RARER_OUTCOMES = ("label", "preference", "verdict", "vote", "selected", "ftr", "ft", "score")
"""Taken only for named sides that nothing else decides."""
SHARES = ("first_wins",)
RARER_SHARES = ("result1", "result_1")
CHOSEN = re.compile("chosen|selected|choice$")
TIES = ("ties", "draws", "tie", "draw", "is_tie", "is_draw", "winner_tie", "n_ties", "n_draws")
COUNTS = ("weights", "count", "counts", "n", "freq", "frequency", "votes")
_PEOPLE = ("respondent", "worker", "rater", "judge", "annotator", "participant", "voter", "person")
RESPONDENTS = (
    *(name + end for name in _PEOPLE for end in ("", "_id", "id")),
    *("resp_id", "respid", "sys_respnum"),
)
ROW_IDS = (*RESPONDENTS, "responseid", "response_id", "caseid", "case_id", "id")
"""Where a row is a person."""
CHOICE_ROLES = {
    "task": ("task", "task_id", "taskid", "choice_set", "choice_id", "choiceid", "chid", "trial"),
    "respondent": RESPONDENTS,
    "chosen": ("chosen", "choice", "selected", "best", "most"),
    "worst": ("worst", "least"),
    "rank": ("rank", "ranking"),
    "none": ("none", "none_of_these", "no_choice", "opt_out"),
    "item": ("item",),
    "weight": (),  # found by its cells too, since an attribute may well be called that
}
CONTEXT = {
    "neutral": ("neutral", "neutral_ground", "neutral_site", "neutral_venue", "is_neutral"),
    "time": ("date", "timestamp", "tstamp", "datetime", "match_date", "game_date"),
    "cluster": ("prompt", "prompt_id", "question_id", CLUSTER),
    "sample_weight": (SAMPLE_WEIGHT, "sample_weights", "sampling_weight", "survey_weight"),
}
POSITIONS = ("position", "alt", "alt_id", "alternative", "concept", "profile", "option")
AVAILABLE = ("av", "avail", "available")
NONE_WORDS = ("none", "none_of_these", "none_of_them", "neither", "no_choice", "opt_out", "nothing")
BEST_AND_WORST = [("best", "worst"), ("most", "least"), ("b", "w")]
ATTRIBUTES = {
    *("price", "cost", "co", "fare", "fee", "time", "tt", "ivt", "wait", "brand", "size"),
    *(*AVAILABLE, "chosen", "choice", "rank"),
}
"""No alternative is called so."""
DESIGN_TASKS = (*CHOICE_ROLES["task"], "set", "question", "scenario", "card", "choice_situation")
# Of runners and ballots.
UNFINISHED = {"dnf", "dsq", "dq", "disq", "disqualified", "ret", "retired", "r", "nc", "otl", "ocs"}
UNFINISHED |= {"did_not_finish", "bfd", "ufd", "dne", "nsc", "pu", "f", "ur", "wd", "withdrawn"}
UNSTARTED = {"dns", "dnc", "dnq", "did_not_start"}
SPOILED = {"undervote", "overvote", "under_vote", "over_vote", "skipped", "no_selection"}
UNRANKED = {"", "_", "n/a", "unranked", "not_ranked"}
ENDINGS = [("1", "2"), *SIDES[:3]]
"""Of the two columns of an attribute."""

# The words of a name that say which side it is about, as in home_score, TeamB or player1_goals.
_MARKS = [
    *ENDINGS,
    *(("home", away) for away in ("away", "visitor", "visiting", "road")),
    ("white", "black"),
]
_MARK_WORDS = {word for pair in _MARKS for word in pair} | {"third", "c", "d"}
_ABBREVIATIONS = {"fthg": "home_goals", "ftag": "away_goals"}
PLAYERS = {"team", "player", "club", "fighter"}
"""Things that play games, whose scores are outcomes whatever else the file says about them."""
NAMED = PLAYERS | {"name", "id", "model", "item", "side", "option", "candidate", "system", "bot"}
SCORES = {"score", "scores", "goal", "goals", "points", "pts", "runs", "result"}
WINS = {"win", "wins", "won", "winner", "votes", "count", "counts", "n", "num"}
# Wider rows are tables of attributes, and not worth searching for the sides of a game.
_WIDEST_GAME = 500


class Twins(NamedTuple):
    """Two columns whose names differ only in the side."""

    first: int
    second: int
    words: frozenset[str]


def words_of(label: Hashable) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _ABBREVIATIONS.get(key(label), str(label)))
    # In one letter case, HomeTeam has nothing between its words.
    return re.findall(r"home|away|[^\W\d_]+|\d+", spaced.casefold())


def side_of(*labels: Hashable) -> int | None:
    """0 or 1, if a word that all the names have says."""
    words = set.intersection(*({*words_of(label)} for label in labels))
    sides = {side for marks in _MARKS for side, mark in enumerate(marks) if mark in words}
    return sides.pop() if len(sides) == 1 else None


def is_positional(label: Hashable) -> bool:
    """Whether a name puts its side first or second, as 1 and A do, and home and white do not."""
    return any(mark in words_of(label) for marks in ENDINGS for mark in marks)


def are_players(names: Twins, *, is_alone: bool) -> bool:
    """Whether scores beside these names are a game's. A product's may be a review's."""
    return names.words <= PLAYERS or (is_alone and not names.words & {"model", "item", "option"})


def marks_in(label: Hashable) -> tuple[list[str], frozenset[str]]:
    """The words of a name that number it or give its side, and the others."""
    words = words_of(label)
    marks = [word for word in words if word.isdecimal() or word in _MARK_WORDS]
    return marks, frozenset(words) - {*marks}


def opposites(keys: Sequence[str], one: str, other: str) -> list[tuple[int, int]]:
    """Columns whose names differ only in starting, or ending, with those words."""
    at = {name: index for index, name in enumerate(keys)}
    return [
        (index, at[twin])
        for name, index in at.items()
        if (twin := re.sub(f"^{one}|(?<=_){one}$", other, name, count=1)) != name and twin in at
    ]


def twins(labels: dict[int, Hashable], more: Sequence[tuple[str, str]] = ()) -> list[Twins]:
    names = {tuple(words_of(label)): index for index, label in labels.items()}
    return [
        Twins(index, names[other], frozenset(words[:place] + words[place + 1 :]))
        for words, index in names.items()
        for place, word in enumerate(words)
        for first, second in (*_MARKS, *more)
        if word == first and (other := (*words[:place], second, *words[place + 1 :])) in names
    ]


def is_header(row: list[str]) -> bool:
    keys = set(map(key, row))
    if len(keys - {""}) < 2:
        return False
    if any({*pair} <= keys for pair in [*WINNERS, *SIDES[:2]]) or keys & {*OUTCOMES, *SHARES}:
        return True
    if opposites(list(keys), "chosen", "rejected"):
        return True
    found = twins(dict(enumerate(row))) if len(row) < _WIDEST_GAME else []
    is_decided = any(each.words & (SCORES | WINS) for each in found) or keys & {
        *RARER_OUTCOMES,
        *RARER_SHARES,
    }
    return bool(is_decided) and any(each.words <= NAMED for each in found)
