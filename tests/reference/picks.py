"""Plackett and Luce's model by listing orders, and a conditional logit by a general optimiser."""

from itertools import permutations, product

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp


def _picked(order, left, odds):
    chance, left = 1.0, set(left)
    for slot in order:
        chance *= odds[slot] / sum(odds[each] for each in left)
        left.remove(slot)
    return chance


def chance_of(levels, utilities):
    """The best levels in turn from all, and then the worst in turn from what is left."""
    slots, chance = range(len(levels)), 1.0
    for sign, left in [(1, slots), (-1, [each for each in slots if levels[each] >= 0])]:
        steps = sorted({sign * level for level in levels if sign * level < 0})
        groups = [[each for each in slots if sign * levels[each] == step] for step in steps]
        orders = (sum(parts, ()) for parts in product(*map(permutations, groups)))
        chance *= sum(_picked(order, left, np.exp(sign * utilities)) for order in orders)
    return chance


def conditional_logit(columns, tasks, chosen):
    """The weights of highest likelihood, and their covariance, from differences of the gradient."""
    rows = [np.flatnonzero(tasks == task) for task in np.unique(tasks)]

    def loss(weights):
        utilities = columns @ weights
        totals = np.array([logsumexp(utilities[each]) for each in rows])
        chances = np.exp(utilities - totals[np.unique(tasks, return_inverse=True)[1]])
        return totals.sum() - utilities @ chosen, (chances - chosen) @ columns

    best = minimize(loss, np.zeros(columns.shape[1]), jac=True, method="BFGS", tol=1e-8).x
    steps = 1e-5 * np.eye(len(best))
    hessian = [(loss(best + step)[1] - loss(best - step)[1]) / 2e-5 for step in steps]
    return best, np.linalg.inv(hessian)


def ranking_derivatives(utilities):
    """For things in the order of a ranking: its loss, gradient and Hessian, pick by pick."""
    count = len(utilities)
    loss, gradient, hessian = 0.0, np.zeros(count), np.zeros((count, count))
    for pick in range(count - 1):
        total = logsumexp(utilities[pick:])
        chances = np.r_[np.zeros(pick), np.exp(utilities[pick:] - total)]
        loss += total - utilities[pick]
        gradient += chances - (np.arange(count) == pick)
        hessian += np.diag(chances) - np.outer(chances, chances)
    return loss, gradient, hessian


def ranking_posterior(rankings, count, scale):
    """The mode and covariance of utilities under a normal prior, by Newton's method."""
    utilities = np.zeros(count)
    for _ in range(12):
        gradient, hessian = utilities / scale**2, np.eye(count) / scale**2
        for ranking in rankings:
            _, slopes, curvatures = ranking_derivatives(utilities[ranking])
            gradient[ranking] += slopes
            hessian[np.ix_(ranking, ranking)] += curvatures
        utilities = utilities - np.linalg.solve(hessian, gradient)
    return utilities, np.linalg.inv(hessian)
