"""Heavy tails, so that one star is not shrunk to the level of its field.

Student's t is a mixture of normals of several variances. Each weight gets the one normal prior
that gives it the same mean as the mixture would, given what the rest of the model says of it.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Floats, Ints

# The mixture's variances, as multiples of the term's. The widest is 32 standard deviations.
_MULTIPLES = 4.0 ** np.arange(-1, 6)


def _shares(bulk: float, outlying: float, freedom: float) -> Floats:
    """A bulk of one variance, and a share of wider ones that thin out as under Student's t."""
    tail = (bulk < _MULTIPLES) * _MULTIPLES ** (-freedom / 2)
    return (1 - outlying) * (bulk == _MULTIPLES) + outlying * tail / tail.sum()


# The evidence weighs three shapes: nearly normal, a level field with a few stars, and one with
# weights of every size. All have about the same typical weight, so they can share a variance.
_SHARES = np.array([_shares(1, 0.002, 1), _shares(1, 0.03, 0.5), _shares(1 / 4, 0.5, 1.5)])
_CHANCES = np.array([0.35, 0.15, 0.5])
# A weight of which the answers say less than this share of what its prior says is left to that.
_UNINFORMED = 1e-9
# A weight that may or may not lie in the tail can be more uncertain than any normal prior would
# leave it. Its prior is widened by at most this, which is nearly flat.
_WIDEST = 10
# Such a weight's posterior is lopsided, so a symmetric interval counts that doubt twice.
_LOPSIDED = 2


class Tilted(NamedTuple):
    stretches: Floats
    """For each weight, its normal prior's variance as a multiple of the term's."""
    squares: float
    learned: float
    """The two sums of MacKay's rule, averaged over the mixture."""
    gain: float
    """In nats: the evidence under the mixture, less that under the normal priors given."""
    move: float
    """The most that a weight will move, in standard deviations."""
    widths: Floats
    """The stretches that would match each weight's variance, and not its mean."""


def tilted(
    weights: Floats, variances: Floats, stretches: Floats, unit: float, runs: Ints | None = None
) -> Tilted:
    """From the weights' posterior under normal priors, whose variances are `unit * stretches`.
    Given the lengths of `runs`, the weights of each share one of the mixture's variances."""
    weights, variances = weights / np.sqrt(unit), variances / unit
    # What the answers say of each weight, with its own prior taken out (its cavity).
    precisions, pulls = np.maximum(1 / variances - 1 / stretches, _UNINFORMED), weights / variances
    kept = 1 / (1 + np.outer(_MULTIPLES, precisions))
    spreads = kept * _MULTIPLES[:, None]
    # Differences of spreads, in a form that does not cancel where answers are very many.
    shortfalls = (_MULTIPLES[-1] - _MULTIPLES)[:, None] * kept * kept[-1]
    if runs is None:
        likelihoods, peaks = np.sqrt(kept) * np.exp(shortfalls * (pulls**2 / -2)), np.zeros(1)
    else:
        joint = np.add.reduceat(np.log(kept) - shortfalls * pulls**2, runs.cumsum() - runs, 1) / 2
        likelihoods = np.exp(joint - (peaks := joint.max(axis=0)))
    by_shape = _SHARES @ likelihoods
    logs = np.log(by_shape).sum(axis=1) + peaks.sum() + np.log(_CHANCES)
    total = np.logaddexp.reduce(logs)
    chances = likelihoods * ((_SHARES.T * np.exp(logs - total)) @ (1 / by_shape))
    chances = chances if runs is None else chances.repeat(runs, axis=1)

    def mean(values: Floats) -> Floats:
        return np.einsum("ij,ij->j", chances, values)

    spread, share_kept = mean(spreads), mean(kept)
    shortfall = (_MULTIPLES[-1] - stretches) * variances / stretches * kept[-1]
    given = (np.log(variances / stretches) - pulls**2 * shortfall).sum() / 2
    wider = spread + _LOPSIDED * pulls**2 * mean((spreads - spread) ** 2)
    return Tilted(
        spread / share_kept,
        float(unit * mean(spreads * kept) @ pulls**2),
        float((1 - share_kept).sum()),
        float(total - given),
        float(np.abs(pulls * (spread - variances) / np.sqrt(variances)).max(initial=0)),
        1 / np.maximum(1 / wider - precisions, share_kept / spread / _WIDEST),
    )
