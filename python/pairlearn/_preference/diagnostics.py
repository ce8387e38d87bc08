"""Weak spots in a set of comparisons."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.labels import listed
from .._base.types import Ints
from .._data.choices import Choices
from .._data.things import Table, Things

_MAX_CYCLES = 20


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """What the comparisons cannot tell. A row of attributes is named by a tuple of its values."""

    groups: list[list[Any]]
    """Groups never compared with each other, even indirectly, largest first. Empty if all met."""
    never_won: list[Any]
    never_lost: list[Any]
    cycles: list[list[Any]]
    """Up to 20 circles, in which each thing beat the next more often than it lost to it."""

    def __repr__(self) -> str:
        lines = []
        if self.groups:
            shown = "; ".join(listed(group) for group in self.groups[:5])
            lines.append(
                f"{len(self.groups):,} groups were never compared with each other: {shown}"
            )
        for label, things in [("never won", self.never_won), ("never lost", self.never_lost)]:
            lines += [f"{label}: {listed(things)}"] if things else []
        lines += [
            "cycle: " + " > ".join(map(repr, [*cycle, cycle[0]])) for cycle in self.cycles[:3]
        ]
        return "\n".join(lines) or "no separate groups, one-sided records or cycles"


def _graph(tails: Ints, heads: Ints, weights: Any, size: int) -> Any:
    from scipy import sparse

    return sparse.csr_array((weights, (tails, heads)), shape=(size, size))


def components(choices: Choices, n_things: int) -> Ints:
    from scipy.sparse.csgraph import connected_components

    graph = _graph(choices.shown[0], choices.shown[1], np.ones(len(choices)), n_things)
    return connected_components(graph, directed=False)[1].astype(np.int64)


def diagnose(things: Things, choices: Choices) -> Diagnostics:
    names = list(things)
    if isinstance(things, Table) and things.columns:
        cells = (
            each.tolist() if isinstance(each, np.ndarray) else each
            for each in things.columns.values()
        )
        names = list(zip(*cells, strict=True))
    (first, second), (wins, losses) = choices.shown, choices.wins
    beat = _graph(first, second, wins, len(names)) + _graph(second, first, losses, len(names))
    won, lost = beat.sum(axis=1) > 0, beat.sum(axis=0) > 0
    groups: dict[int, list[Any]] = {}
    for name, group in zip(names, components(choices, len(names)).tolist(), strict=True):
        groups.setdefault(group, []).append(name)
    return Diagnostics(
        groups=sorted(groups.values(), key=len, reverse=True) if len(groups) > 1 else [],
        never_won=[names[row] for row in np.flatnonzero(~won)],
        never_lost=[names[row] for row in np.flatnonzero(~lost)],
        cycles=[[names[row] for row in cycle] for cycle in _cycles(beat > beat.T)],
    )


def _cycles(graph: Any) -> list[list[int]]:
    """A shortest cycle through one thing of each strongly connected part."""
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    parts = connected_components(graph, connection="strong")[1]
    _, starts, sizes = np.unique(parts, return_index=True, return_counts=True)
    cycles = []
    for start in np.sort(starts[sizes > 1])[:_MAX_CYCLES]:
        order, previous = breadth_first_order(graph, start)
        cycle = [order[graph[:, [start]].toarray()[order, 0].argmax()]]
        while cycle[-1] != start:
            cycle.append(previous[cycle[-1]])
        cycles.append(cycle[::-1])
    return cycles
