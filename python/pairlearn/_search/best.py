"""The best bundle under a model: by integer program, enumeration or local search."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, compress, islice
from math import comb
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._base.labels import distinct_labels, listed
from .._base.types import Bools, Floats, Labels
from .._base.validation import finite_array, number, whole_number
from .._inference.posterior import Posterior
from ..errors import InputError, PairlearnError

_MAX_ENUMERATED = 300_000
_SOLVER_SECONDS = 10.0
_N_STARTS = 24


class BestBundle(NamedTuple):
    bundle: frozenset[Any]
    utility: float
    proved: bool
    """Whether no bundle that keeps the rules has a higher utility under the model."""


@dataclass(frozen=True, eq=False)
class Rules:
    """A bundle keeps the rules if its product with each row is within that row's bounds."""

    elements: Labels
    rows: Floats
    bounds: list[tuple[float, float]]
    required: Bools
    free: Bools
    size: int | None

    @classmethod
    def of(
        cls,
        elements: Labels,
        size: Any,
        costs: Any,
        budget: Any,
        required: Any,
        forbidden: Any,
        groups: Any,
    ) -> Rules:
        def flags(labels: Iterable[Hashable], name: str) -> Bools:
            chosen = set(distinct_labels(labels, name))
            if unknown := chosen - set(elements):
                raise InputError(f"{name} has the unknown element {listed(unknown)}")
            return np.array([element in chosen for element in elements])

        needed, banned = flags(required, "required"), flags(forbidden, "forbidden")
        if (needed & banned).any():
            raise InputError(
                f"{listed(compress(elements, needed & banned))} is both required and forbidden"
            )
        limits: list[tuple[Any, float, float]] = [
            (needed, needed.sum(), needed.sum()),
            (banned, 0, 0),
        ]
        limits += [(flags(group, "groups"), 1, 1) for group in groups]
        if size is not None:
            size = whole_number(size, "size", most=len(elements))
            limits.append((np.ones(len(elements)), size, size))
        if (costs is None) != (budget is None):
            raise InputError("costs and budget go together: give both or neither")
        if costs is not None:
            prices = _prices(costs, elements, banned)
            unit = np.abs(prices).max() or 1
            # The nudge lets 0.1 + 0.2 fit a budget of 0.3.
            limits.append((prices / unit, -np.inf, number(budget, "budget") / unit + 1e-12))
        rows = np.array([row for row, *_ in limits], dtype=np.float64)
        return cls(
            elements,
            rows,
            [(float(a), float(b)) for _, a, b in limits],
            needed,
            ~needed & ~banned,
            size,
        )

    def kept_by(self, bundles: Bools) -> Bools:
        (least, most), products = np.transpose(self.bounds), bundles @ self.rows.T
        return ((least <= products) & (products <= most)).all(axis=1)


def _prices(costs: Any, elements: Labels, banned: Bools) -> Floats:
    if hasattr(costs, "keys"):
        if missing := [element for element in compress(elements, ~banned) if element not in costs]:
            raise InputError(f"costs lacks {listed(missing)}")
        costs = [dict(costs).get(element, 0) for element in elements]
    prices = finite_array(costs, "costs")
    if len(prices) != len(elements):
        raise InputError(f"costs has {len(prices)} values, but there are {len(elements)} elements")
    return prices


def best_bundle(posterior: Posterior, rules: Rules) -> tuple[frozenset[Any], bool]:
    """The bundle, and whether it is proved best."""
    from scipy import sparse

    def utilities(bundles: Bools) -> Floats:
        return posterior.utilities(sparse.csr_array(bundles.astype(np.float64)))

    def best_of(bundles: Bools) -> Bools:
        """The best that keeps the rules, as a matrix of one row or none."""
        kept = bundles[rules.kept_by(bundles)]
        return kept[[utilities(kept).argmax()]] if len(kept) else kept

    n_elements, n_free = len(rules.elements), int(rules.free.sum())
    sizes = range(n_free + 1) if rules.size is None else [rules.size - int(rules.required.sum())]
    count = 2**n_free if rules.size is None else comb(n_free, sizes[0]) if sizes[0] >= 0 else 0
    if count <= (1000 if posterior.prior.is_additive else _MAX_ENUMERATED):
        found, proved = np.empty((0, n_elements), dtype=bool), True
        for bundles in _all_bundles(rules, sizes if count else []):
            found = best_of(np.vstack([found, bundles]))
    elif posterior.prior.is_additive:
        found, proved = _solve(posterior.weights[:n_elements], rules)
    else:
        # Each start is the best bundle for the model's slopes at a random one.
        flips, starts = np.eye(n_elements, dtype=bool), []
        for base in (
            np.random.default_rng(0).random((_N_STARTS, n_elements))
            < np.linspace(0, 1, _N_STARTS)[:, None]
        ):
            starts.append(_solve(utilities(base | flips) - utilities(base & ~flips), rules)[0])
        found, proved = best_of(np.vstack([_climb(start, best_of) for start in starts])), False
    if not len(found):
        raise InputError(
            "no bundle keeps all the rules: loosen size, budget, required, forbidden or groups"
        )
    return frozenset(compress(rules.elements, found[0])), proved


def _all_bundles(rules: Rules, sizes: Iterable[int]) -> Iterator[Bools]:
    for size in sizes:
        choices = combinations(np.flatnonzero(rules.free).tolist(), size)
        while chunk := list(islice(choices, 8192)):
            bundles = np.tile(rules.required, (len(chunk), 1))
            np.put_along_axis(bundles, np.array(chunk, np.int64), True, axis=1)
            yield bundles


def _solve(values: Floats, rules: Rules) -> tuple[Bools, bool]:
    """The best bundle for additive values, as a matrix of one row or none."""
    scaled = values / (np.abs(values).max() or 1)
    # A solver's tolerance can let it overspend a little; the second try leaves room for that.
    for slack in (0, 1e-5):
        bounds = [(least, most - slack * (least < most)) for least, most in rules.bounds]
        chosen, proved = _core.best_choice(scaled, rules.rows, bounds, _SOLVER_SECONDS) or (
            None,
            False,
        )
        found = np.array([] if chosen is None else chosen, dtype=bool).reshape(-1, len(values))
        if rules.kept_by(found).all() and (proved or len(found)):
            return found, proved and not slack
    raise PairlearnError(
        "the solver found no bundle that keeps the rules, nor showed that none does"
    )


def _climb(bundle: Bools, best_of: Any) -> Bools:
    """Add, drop or swap one element while that helps."""
    flips = np.eye(bundle.shape[1], dtype=bool)
    for _ in range(10 * bundle.size):
        swaps = (flips[bundle[0]][:, None] | flips[~bundle[0]]).reshape(-1, len(flips))
        better = best_of(np.vstack([bundle, bundle ^ flips, bundle ^ swaps]))
        if np.array_equal(better, bundle):
            break
        bundle = better
    return bundle
