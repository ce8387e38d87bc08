"""The model for recorded, noisy answers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, RandomState, Signs, State
from .._base.validation import flag, generator, number, one_of, same_length, thread_count, warn
from .._data.comparisons import Comparisons
from .._data.things import Things, joined
from .._design.maps import interpret
from .._inference.posterior import interval_columns
from .._inference.shapes import SHAPES
from .._search.best import SECONDS, BestBundle, Search
from .._search.explanation import Explanation, explain, find_best
from .._search.spaces import Bundles
from .._store.learner import Learner
from ..errors import InputError
from ..features import FeatureMap, _check_auto
from . import fitting
from .diagnostics import Diagnostics, names_of
from .effects import effects_table
from .fitted import Batch, Fitted

if TYPE_CHECKING:
    import pandas as pd


class PreferenceModel(Learner[Fitted]):
    """Learn utilities from recorded comparisons that may contradict each other.

    The chance that a thing wins is the logistic of its lead in utility. Regularisation and noise
    level are set from the training data.

    Args:
        features: "auto" chooses among additive, interaction, kernel and shaped models, and
            `chosen_` says which. Or one of `pairlearn.features`.
        loss: "logistic", or "hinge" for RankSVM.
        first_advantage: Learn a bonus for the first side, such as the home team. `compare` and
            `win_probability` then depend on the order of their arguments.
        shape: For bundles, "monotone", "submodular" or "xos", which is then true of the utility.
        prior_scale: The prior standard deviation of a weight, in logits. None learns it.
        n_jobs: Threads for the sampler's chains, or -1 for every core.
        random_state: Seeds the samples that the kernel and shaped models take.

    >>> data = Comparisons(["tea", "tea", "cocoa"], ["coffee", "cocoa", "coffee"], [1, 1, 1])
    >>> PreferenceModel().fit(data).rank(["coffee", "cocoa", "tea"])
    ['tea', 'cocoa', 'coffee']
    """

    _KIND = "PreferenceModel"

    def __init__(
        self,
        *,
        features: FeatureMap | str | None = "auto",
        loss: str = "logistic",
        first_advantage: bool = False,
        shape: str | None = None,
        prior_scale: float | None = None,
        n_jobs: int = 1,
        random_state: RandomState = None,
    ) -> None:
        self.features = features
        self.loss = loss
        self.first_advantage = first_advantage
        self.shape = shape
        self.prior_scale = prior_scale
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, data: Comparisons, *, items: Any = None) -> Self:
        """Learn from `data`. For comparisons between ids, `items` may give attributes by id."""
        if not isinstance(data, Comparisons):
            raise InputError(
                f"data must be Comparisons, not {type(data).__name__}: see read_comparisons"
            )
        _check_auto(self.features)
        scale = self.prior_scale
        options = fitting.Options(
            interpret(self.features),
            hinge=one_of(self.loss, "loss", ("logistic", "hinge")) == "hinge",
            advantage=flag(self.first_advantage, "first_advantage"),
            prior_scale=None if scale is None else number(scale, "prior_scale", "[1e-6, 1e6]"),
            shape=None if self.shape is None else one_of(self.shape, "shape", SHAPES),
            n_jobs=thread_count(self.n_jobs),
        )
        # Sampling only approximates, so an unseeded fit need not vary.
        rng = generator(0 if self.random_state is None else self.random_state)
        self._fit = fitting.fit(data, items, options, rng)
        return self

    @property
    def chosen_(self) -> str:
        """The model in use: "additive", "interactions", "kernel", "shaped", or the shape or feature
        map given. " + size" follows for a curve in the size of a set, and " + ladder" if things met
        only their near equals."""
        return self._fitted.name

    @property
    def evidence_(self) -> dict[str, float]:
        """Each model's log marginal likelihood, less a charge for tuning. The highest was chosen,
        unless a shaped model beat it on held-out pairs. Shaped and very wide models have none."""
        return dict(self._fitted.evidence)

    @property
    def first_advantage_(self) -> float:
        """The first side's bonus in utility; 0 unless asked for."""
        return self._fitted.posterior.advantage

    @property
    def diagnostics_(self) -> Diagnostics:
        return self._fitted.diagnostics

    @overload
    def utility(self, things: Any, *, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def utility(self, things: Any, *, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def utility(self, things: Any, *, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Utilities in logits: a lead of 1 wins 73% of the time.

        Only differences have a meaning, so the standard deviation is that of a thing's lead over
        the average of the things compared.
        """
        batch = self._fitted.batch(things, "things")
        return (self._means(batch), self._deviations(batch)) if return_std else self._means(batch)

    def _means(self, batch: Batch) -> Floats:
        return self._fitted.posterior.utilities(batch.inputs)[batch.rows]

    def _deviations(self, batch: Batch) -> Floats:
        posterior, variances = self._fitted.posterior, []
        for rows in posterior.chunks(batch.inputs.shape[0]):
            features = posterior.features(batch.inputs[rows])
            variances.append(
                posterior.variance(features, self._fitted.average_features)
                + posterior.unexpressed(features)
            )
        return np.sqrt(np.concatenate(variances) + batch.unknown)[batch.rows]

    def compare(self, first: Any, second: Any) -> Signs:
        """+1 where the first thing is expected to win, -1 where the second is, else 0."""
        batch = self._pairs(first, second)
        return np.sign(self._margins(batch)).astype(np.int8)

    def win_probability(self, first: Any, second: Any) -> Floats:
        """The chance that the first thing wins, allowing for what is uncertain. A tie is half."""
        first_wins, tie, _ = self.outcome_probability(first, second).T
        return first_wins + tie / 2

    def outcome_probability(self, first: Any, second: Any) -> Floats:
        """A row for each pair: the chances that the first wins, of a tie, and that the second wins.

        A model that saw no tie predicts none.
        """
        batch, posterior = self._pairs(first, second), self._fitted.posterior
        a, b = np.split(batch.rows, 2)
        unknown, margins = (batch.unknown[a] + batch.unknown[b]) * (a != b), self._margins(batch)
        (wins, losses), threshold = np.empty((2, len(a))), self._fitted.tie_threshold
        for rows in posterior.chunks(len(a)):
            used, sides = np.unique([a[rows], b[rows]], return_inverse=True)
            features, (left, right) = posterior.features(batch.inputs[used]), sides.reshape(2, -1)
            missed = posterior.unexpressed(features)
            extra = unknown[rows] + (missed[left] + missed[right]) * (left != right)
            leads = features[left] - features[right]
            wins[rows], losses[rows] = posterior.chances(leads, margins[rows], extra, threshold)
        return np.column_stack([wins, np.maximum(1 - wins - losses, 0) * (threshold > 0), losses])

    def _margins(self, batch: Batch) -> Floats:
        first, second = np.split(self._means(batch), 2)
        # Things that the answers cannot tell apart differ by rounding alone.
        lead = np.where(np.abs(first - second) > 1e-9, first - second, 0)
        return lead + self._fitted.posterior.advantage

    def _pairs(self, first: Any, second: Any) -> Batch:
        fitted = self._fitted
        a, b = fitted.describer.read(first, "first"), fitted.describer.read(second, "second")
        same_length(first=a, second=b)
        if type(a) is not type(b):
            raise InputError("first and second must both be ids, or both be tables")
        batch = fitted.batch(joined(a, b), "first or second")
        for row in np.flatnonzero(fitted.never_met(batch))[:1]:
            _warn_never_met(batch.things[row + np.array([0, len(a)])])
        return batch

    def rank(self, things: Any) -> list[Any]:
        """The things, best first, ties in input order."""
        batch, order = self._ordered(things)
        shown = list(batch.things)
        return [shown[row] for row in order]

    def _ordered(self, things: Any) -> tuple[Batch, Any]:
        batch = self._fitted.batch(things, "things")
        for grouping in self._fitted.strangers.groupings(batch.things, batch.inputs, batch.rows):
            groups, rows = np.unique(grouping, return_index=True)
            if (groups >= 0).sum() > 1:
                _warn_never_met(batch.things[rows[-2:]])
                break
        return batch, np.argsort(-self._means(batch).round(9), kind="stable")

    def to_frame(self, things: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """The ranking, with columns `rank`, `thing`, `utility`, `std`, `low` and `high`.

        By default it covers the items, or else all things that were compared.
        """
        import pandas as pd

        fitted, level = self._fitted, number(level, "level", "(0, 1)")
        if things is None:
            things = fitted.things if fitted.items is None else fitted.items.index
        batch, order = self._ordered(things)
        means, deviations = self._means(batch)[order], self._deviations(batch)[order]
        head = {
            "rank": np.arange(len(order)) + 1,
            "thing": pd.Series(list(batch.things[order]), dtype=object),
            "utility": means,
        }
        return pd.DataFrame(head | interval_columns(means, deviations, level))

    def effects(self, *, level: float = 0.95) -> pd.DataFrame:
        """What each element, attribute, level and pair of them does to utility, on average.

        Columns:
            term: A readable name, such as "tent", "district=north" or "tent & stove".
            kind: "element", "attribute", "level", "item", "interaction" or "advantage".
            first, second: The term's own name and None, or an interaction's two parts.
            effect: For an element, with it less without. For a numeric attribute, per unit. For
                a level or an item, its lead over the average. For an interaction, how much one
                part's effect grows with the other.
            std, low, high: Its standard deviation, and an interval of the given `level`.
        """
        return effects_table(self._fitted, number(level, "level", "(0, 1)"))

    def best(
        self,
        space: Bundles | None = None,
        *,
        size: int | tuple[int, int] | None = None,
        costs: Any = None,
        budget: float | None = None,
        required: Iterable[Hashable] = (),
        forbidden: Iterable[Hashable] = (),
        groups: Iterable[Iterable[Hashable]] = (),
        time_limit: float = SECONDS,
    ) -> BestBundle:
        """The bundle of highest utility in a space, or under the rules that `Bundles` takes.

        A model keeps no rules, even if it came from a learner over a space. After `time_limit`
        seconds it returns the best found, with `proved` false.
        """
        rules = size, costs, budget, required, forbidden, groups
        found = find_best(*self._search(space, rules, time_limit))[0]
        self.utility([found.bundle])  # warns of elements that were never compared
        return found

    def explain(
        self,
        space: Bundles | None = None,
        *,
        size: int | tuple[int, int] | None = None,
        costs: Any = None,
        budget: float | None = None,
        required: Iterable[Hashable] = (),
        forbidden: Iterable[Hashable] = (),
        groups: Iterable[Iterable[Hashable]] = (),
        time_limit: float = SECONDS,
    ) -> Explanation:
        """As `best`, with what each element adds, what could stand in, and the runners-up."""
        rules = size, costs, budget, required, forbidden, groups
        explanation = explain(*self._search(space, rules, time_limit))
        self.utility([explanation.best.bundle])
        return explanation

    def _search(self, space: Any, rules: tuple[Any, ...], seconds: float) -> tuple[Search, Bundles]:
        encoding = self._fitted.inputs.encoding
        if encoding.kind != "sets":
            raise InputError(
                "best needs a model of sets: for ids or attributes use rank, or the learner's best"
            )
        given = Bundles._unchecked(encoding.labels, *rules)
        if space is not None and not isinstance(space, Bundles):
            raise InputError(f"space must be Bundles, not {space!r}: give other rules by name")
        if space is not None and given._rules(encoding.labels).limits:
            raise InputError("give a space or rules, not both")
        space = given if space is None else space
        return Search(self._fitted.posterior, space._rules(encoding.labels), seconds), space

    @staticmethod
    def _fit_from_state(state: State) -> Fitted:
        return Fitted.from_state(state)


def _warn_never_met(pair: Things) -> None:
    warn(
        f"{listed(names_of(pair))} are in groups that were never compared with each other, so "
        "their order is a guess: see diagnostics_.groups"
    )
