"""The reader of format version 1, as released in commit 5d1ebe4.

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
    """The two comparators of sets, and a saved `ActiveLearner`, are laid out the same in both."""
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
