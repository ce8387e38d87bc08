"""The model for recorded, noisy answers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np

from .._base.labels import listed
from .._base.types import Floats, RandomState, Signs, State
from .._base.validation import flag, generator, number, one_of, same_length, warn
from .._data.comparisons import Comparisons
from .._data.things import Things, joined
from .._design.maps import interpret
from .._inference.posterior import win_probability
from .._search.best import BestBundle, Rules, best_bundle
from .._store.learner import Learner
from ..errors import InputError
from ..features import FeatureMap, _check_auto
from . import fitting
from .diagnostics import Diagnostics, names_of
from .effects import effects_table, interval_columns
from .fitted import Batch, Fitted

if TYPE_CHECKING:
    import pandas as pd


class PreferenceModel(Learner[Fitted]):
    """Learn utilities from recorded comparisons that may contradict each other.

    The chance that a thing wins is the logistic of its lead in utility. Regularisation and noise
    level are set from the training data.

    Args:
        features: "auto" chooses among additive, interaction and kernel models by marginal
            likelihood, and `chosen_` says which. Or one of `pairlearn.features`.
        loss: "logistic", or "hinge" for RankSVM.
        first_advantage: Learn a bonus for the first side, such as the home team. `compare` and
            `win_probability` then depend on the order of their arguments.
        prior_scale: The prior standard deviation of a weight, in logits. None learns it.
        random_state: Seeds the samples that the kernel model takes.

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
        prior_scale: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.features = features
        self.loss = loss
        self.first_advantage = first_advantage
        self.prior_scale = prior_scale
        self.random_state = random_state

    def fit(self, data: Comparisons, *, items: Any = None) -> Self:
        """Learn from `data`. For comparisons between ids, `items` may give attributes by id."""
        if not isinstance(data, Comparisons):
            raise InputError(
                f"data must be Comparisons, not {type(data).__name__}: see read_comparisons"
            )
        _check_auto(self.features)
        scale = self.prior_scale
        self._fit = fitting.fit(
            data,
            items,
            interpret(self.features),
            hinge=one_of(self.loss, "loss", ("logistic", "hinge")) == "hinge",
            advantage=flag(self.first_advantage, "first_advantage"),
            prior_scale=None if scale is None else number(scale, "prior_scale", "[1e-6, 1e6]"),
            # Sampling only saves time, so an unseeded fit need not vary.
            rng=generator(0 if self.random_state is None else self.random_state),
        )
        return self

    @property
    def chosen_(self) -> str:
        """The model in use: "additive", "interactions", "kernel", or the feature map given,
        followed by " + ladder" if things met only their near equals."""
        return self._fitted.name

    @property
    def evidence_(self) -> dict[str, float]:
        """Each model's log marginal likelihood, less a charge for tuning. The highest was chosen.
        Very wide models have none."""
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
        variances = (batch.unknown[a] + batch.unknown[b]) * (a != b)
        for rows in posterior.chunks(len(a)):
            used, sides = np.unique([a[rows], b[rows]], return_inverse=True)
            features, (left, right) = posterior.features(batch.inputs[used]), sides.reshape(2, -1)
            missed = posterior.unexpressed(features)
            variances[rows] += posterior.variance(features[left] - features[right]) + (
                missed[left] + missed[right]
            ) * (left != right)
        margins, threshold = self._margins(batch), self._fitted.tie_threshold
        wins, losses = (
            win_probability(side - threshold, variances) for side in (margins, -margins)
        )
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
        *,
        size: int | None = None,
        costs: Any = None,
        budget: float | None = None,
        required: Iterable[Hashable] = (),
        forbidden: Iterable[Hashable] = (),
        groups: Iterable[Iterable[Hashable]] = (),
    ) -> BestBundle:
        """The bundle of highest utility that keeps the rules.

        It has exactly `size` elements, costs at most `budget` (`costs` by label, or in the order
        of the elements), and has exactly one element of each of the `groups`.
        """
        fitted = self._fitted
        if fitted.inputs.encoding.kind != "sets":
            raise InputError("best needs a model of sets: for ids or attributes, use rank")
        rules = Rules.of(
            fitted.inputs.encoding.labels, size, costs, budget, required, forbidden, groups
        )
        bundle, proved = best_bundle(fitted.posterior, rules)
        return BestBundle(bundle, float(self.utility([bundle])[0]), proved)

    @staticmethod
    def _fit_from_state(state: State) -> Fitted:
        return Fitted.from_state(state)


def _warn_never_met(pair: Things) -> None:
    warn(
        f"{listed(names_of(pair))} are in groups that were never compared with each other, so "
        "their order is a guess: see diagnostics_.groups"
    )
