"""Functions of graphs."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.labels import in_order, plain
from .._base.types import Floats, RandomState
from .._base.validation import finite_array, generator, is_frame, number, whole_number
from ..errors import InputError
from ._base import Elements, SetFunction


def _adjacency(graph: Any) -> tuple[Floats, list[Hashable]]:
    """The weights and nodes of a matrix or a networkx graph."""
    nodes = None
    if hasattr(graph, "is_directed"):
        import networkx

        nodes = in_order(graph.nodes)
        graph = networkx.to_numpy_array(graph, nodelist=nodes)
    elif is_frame(graph) and set(graph.index) == set(graph.columns):
        nodes, graph = list(graph.index), graph[graph.index]
    elif hasattr(graph, "toarray"):
        graph = graph.toarray()
    weights = finite_array(graph, "graph", ndim=2, negative=False)
    if weights.shape[0] != weights.shape[1]:
        raise InputError(f"graph must be a square matrix, but its shape is {weights.shape}")
    return weights, nodes or list(range(len(weights)))


class _GraphFunction(SetFunction):
    _SYMMETRIC = False

    def __init__(self, graph: Any, *, elements: Elements = None) -> None:
        self.adjacency, nodes = _adjacency(graph)
        if self._SYMMETRIC and (uneven := np.argwhere(self.adjacency != self.adjacency.T)).size:
            raise InputError(
                f"graph must be symmetric, but row {uneven[0, 0]}, column {uneven[0, 1]} differs "
                "from its mirror. Use DirectedCut for a directed graph"
            )
        labels = self._labels(nodes)
        super().__init__(len(labels), labels if elements is None else elements)

    @staticmethod
    def _labels(nodes: list[Hashable]) -> list[Hashable]:
        return nodes

    @classmethod
    def random(
        cls, n_nodes: int, *, density: float = 0.3, random_state: RandomState = None
    ) -> Self:
        """Each edge is present with probability `density`, with a weight uniform in [0, 1)."""
        shape = (whole_number(n_nodes, "n_nodes", least=1),) * 2
        rng = generator(random_state)
        weights = rng.random(shape) * (rng.random(shape) < number(density, "density", "[0, 1]"))
        upper = np.triu(weights, 1)
        return cls(upper + (upper.T if cls._SYMMETRIC else np.tril(weights, -1)))

    def _arcs(self) -> list[tuple[int, int, float]]:
        return [(int(a), int(b), self.adjacency[a, b]) for a, b in np.argwhere(self.adjacency)]


class DirectedCut(_GraphFunction):
    """The weight of the arcs that leave a set of nodes.

    `graph` is an adjacency matrix (row to column), or a networkx graph with optional "weight"s.
    """

    def _build(self) -> _core.SetFunction:
        return _core.SetFunction.directed_cut(len(self.elements), self._arcs())


class Cut(_GraphFunction):
    """The weight of the edges with one end in a set of nodes.

    `graph` is a symmetric adjacency matrix, or a networkx graph with optional "weight"s.
    """

    _SYMMETRIC = True

    def _build(self) -> _core.SetFunction:
        edges = [([a, b], [0, weight, 0]) for a, b, weight in self._arcs() if a < b]
        return _core.SetFunction.terms(len(self.elements), edges)


class TwoSetCut(_GraphFunction):
    """The weight of the arcs from one set of nodes to another, as a function of 2n elements.

    Node v stands for the elements ("from", v) and ("to", v). If the nodes are 0..n-1, those are
    numbered v and n + v instead.
    """

    @staticmethod
    def _labels(nodes: list[Hashable]) -> list[Hashable]:
        if nodes == list(range(len(nodes))):
            return list(range(2 * len(nodes)))
        return [(end, node) for end in ("from", "to") for node in nodes]

    def _build(self) -> _core.SetFunction:
        n_nodes = len(self.adjacency)
        arcs = [([a, n_nodes + b], [0, 0, weight]) for a, b, weight in self._arcs()]
        return _core.SetFunction.terms(len(self.elements), arcs)


class GraphicMatroid(SetFunction):
    """The size of a spanning forest of a set of edges.

    `edges` are pairs of nodes, or a networkx graph. The elements are their positions.
    """

    def __init__(self, edges: Iterable[Any], *, elements: Elements = None) -> None:
        try:
            self.edges = tuple((plain(a), plain(b)) for a, b, *_ in getattr(edges, "edges", edges))
            hash(self.edges)
        except (TypeError, ValueError):
            raise InputError("edges must be pairs of nodes, or a networkx graph") from None
        super().__init__(len(self.edges), elements)

    @classmethod
    def random(
        cls, n_elements: int, *, n_nodes: int | None = None, random_state: RandomState = None
    ) -> Self:
        """Edges between distinct uniform nodes, of which there are n/2 + 2 by default."""
        count, rng = whole_number(n_elements, "n_elements", least=1), generator(random_state)
        nodes = whole_number(count // 2 + 2 if n_nodes is None else n_nodes, "n_nodes", least=2)
        return cls(rng.choice(nodes, 2, replace=False) for _ in range(count))

    def _build(self) -> _core.SetFunction:
        numbers: dict[Hashable, int] = {}
        ends = [numbers.setdefault(node, len(numbers)) for edge in self.edges for node in edge]
        return _core.SetFunction.graphic_rank(
            len(numbers), list(zip(ends[::2], ends[1::2], strict=True))
        )
