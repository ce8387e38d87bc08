"""The priors that a fit may choose from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._inference.kernels import median_distance
from .._inference.likelihoods import Likelihood
from .._inference.matrices import check_cells, thinned
from .._inference.priors import Kernel, Prior
from .._inference.relevance import learn_scales
from .._inference.selection import MAX_RIVAL_WIDTH, Candidate
from .design import MIN_ANCHORS, Design
from .encoding import centre_and_spread
from .terms import column_groups

# "auto" tries the richer models only within these sizes.
_MAX_RICH_INPUTS, _MAX_PRODUCTS = 300, 600
_FEW_THINGS = 500
# All the answers together typically give a kernel this many times the variance that batches do.
_FULLER = 1.5
_MAX_SEARCH_ANCHORS = 300
# Enough rows to know the typical distance between two.
_SAMPLED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Menu(ABC):
    design: Design

    @abstractmethod
    def candidates(self, likelihood: Likelihood, rng: np.random.Generator) -> Iterator[Candidate]:
        """The plainest first."""

    def for_search(self, likelihood: Likelihood) -> Candidate | None:
        """A prior that stays unsure of things unlike those compared, if the menu has one."""
        return None


@dataclass(frozen=True, eq=False)
class FixedMenu(Menu):
    name: str
    prior: Prior

    def candidates(self, likelihood: Likelihood, rng: np.random.Generator) -> Iterator[Candidate]:
        yield Candidate(self.name, self.prior)


@dataclass(frozen=True, eq=False)
class RadialMenu(Menu):
    name: str
    bandwidth: float | None
    standardize: bool

    def candidates(self, likelihood: Likelihood, rng: np.random.Generator) -> Iterator[Candidate]:
        design = self.design
        check_cells(design.matrix.shape[0], design.inputs.width)
        sample = thinned(design.attributes, _SAMPLED_ROWS).toarray()
        units = 1 / centre_and_spread(sample)[1] if self.standardize else design.inputs.spread
        scales = units / ((self.bandwidth or median_distance(sample * units)) * np.sqrt(2))
        yield Candidate(self.name, design.kernel(scales, likelihood, rng))


class AutomaticMenu(Menu):
    def candidates(self, likelihood: Likelihood, rng: np.random.Generator) -> Iterator[Candidate]:
        design, encoding = self.design, self.design.inputs.encoding
        is_rich = self._allows_richer(likelihood)
        yield Candidate("additive", design.additive + design.own, has_rivals=is_rich)
        if not is_rich:
            return
        if design.inputs.width**2 <= 4 * _MAX_PRODUCTS:
            groups = column_groups(encoding, 2, powers=bool(encoding.numeric.any()))
            n_products = len(groups) - design.inputs.width
            if 0 < n_products <= min(_MAX_PRODUCTS, design.room(likelihood)):
                prior = design.products("and", groups, centred=True)
                yield Candidate("interactions", prior + design.own, charge=1)
        scales, variance = learn_scales(design.attributes, encoding.owners, likelihood, rng)
        # The scales were learned from batches, which cannot see the detail that many answers
        # about a few things reveal.
        is_dense = design.matrix.shape[0] <= min(_FEW_THINGS, len(likelihood) / 2)
        for sharpening in (1, 1.5, 2.25) if is_dense else (1,):
            prior = design.additive + design.kernel(scales * sharpening, likelihood, rng)
            charge = 2 + (encoding.owners.max() + 1) / 4
            variances = None, _FULLER * variance
            yield Candidate("kernel", prior + design.own, charge, variances=variances)

    def for_search(self, likelihood: Likelihood) -> Candidate | None:
        """A kernel of standard width that is exact at the things compared. Tuned on a few
        answers, any model is too sure of the unexplored."""
        if not self._allows_richer(likelihood):
            return None
        attributes = self.design.attributes
        spread = thinned(attributes, _SAMPLED_ROWS).toarray().var(axis=0).sum()
        kernel = Kernel.anchored(
            attributes[np.unique([likelihood.first, likelihood.second])].toarray(),
            np.full(attributes.shape[1], (2 * spread or 1) ** -0.5),
            min(self.design.room(likelihood), _MAX_SEARCH_ANCHORS),
        )
        return Candidate("kernel", Prior.of(kernel))

    def _allows_richer(self, likelihood: Likelihood) -> bool:
        design = self.design
        return (
            design.inputs.encoding.kind != "ids"
            and 0 < design.inputs.width <= _MAX_RICH_INPUTS
            and design.matrix.shape[1] <= MAX_RIVAL_WIDTH
            and len(likelihood) > 0
            and design.room(likelihood) >= MIN_ANCHORS
        )
