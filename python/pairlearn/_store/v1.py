"""The reader of format version 1, as written by pairlearn 0.1.0.

It turns plain data into the plain data of version 2 and imports none of the package's types, so
no redesign touches it. A later format adds a step after this one.
"""

from typing import Any

_BLOCK_KINDS = {
    "Columns": "columns",
    "Products": "products",
    "Projected": "projected",
    "Kernel": "kernel",
}


def upgrade_model(kind: str, state: dict[str, Any]) -> dict[str, Any]:
    """The two comparators of sets are laid out the same in both."""
    if kind == "ActiveLearner":
        listed = {"id": 1, "event": "listed", "things": state["things"]}
        events = [listed, *_answered(state["answers"], first_id=2)]
        return {"strategy": state["strategy"], "seed": state["seed"], "events": events}
    if kind != "PreferenceModel":
        return state
    return {"options": state["options"], "fit": _preference_fit(state["fit"])}


def _preference_fit(fit: dict[str, Any]) -> dict[str, Any]:
    tally, posterior = fit["tally"], fit["posterior"]
    prior = [{"kind": _BLOCK_KINDS[each["kind"]], **each["fields"]} for each in posterior["blocks"]]
    if fit["has_own_weights"]:
        prior[-1]["kind"] = "own"
    return {
        "things": fit["things"],
        "choices": {
            "shown": [tally["first"], tally["second"]],
            "wins": [tally["wins"], tally["totals"] - tally["wins"]],
        },
        "items": fit["items"],
        "owners": fit["things"] if fit["has_own_weights"] else None,
        "inputs": fit["inputs"],
        "posterior": {
            "prior": prior,
            "weights": posterior["weights"],
            "variances": posterior["variances"],
            "root": posterior["root"],
        },
        "name": fit["name"],
        "evidence": fit["evidence"],
    }


def _answered(answers: Any, first_id: int) -> list[dict[str, Any]]:
    return [
        {"id": serial, "event": "answered", **answer, "time": None}
        for serial, answer in enumerate(answers, first_id)
    ]


class AnswerLog:
    """The answers that stand after the lines of an `ActiveLearner`'s log."""

    def __init__(self) -> None:
        self._answers: dict[tuple[int, str], dict[str, Any]] = {}

    def read(self, line: dict[str, Any]) -> None:
        """A line that was written twice counts once. If they differ, the later was acknowledged."""
        if "undo" in line:
            named = (key for key in reversed(self._answers) if key[0] == line["undo"])
            self._answers.pop(next(named, (0, "")), None)
            return
        answer = {key: line[key] for key in ("number", "first", "second", "outcome")}
        if answer["outcome"] not in ("first", "second", "tie"):
            raise ValueError(f"{answer['outcome']!r} is not an outcome")
        self._answers[int(line["number"]), repr([line["first"], line["second"]])] = answer

    def labels(self) -> list[Any]:
        return [each[side] for each in self._answers.values() for side in ("first", "second")]

    def records(self, first_id: int) -> list[dict[str, Any]]:
        return _answered(self._answers.values(), first_id)
