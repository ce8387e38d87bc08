"""Hierarchical Bayes in NumPy, the standard for choice studies, as a yardstick."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import invwishart

Floats = NDArray[np.float64]


class Tasks(NamedTuple):
    x: Floats  # (task, alternative, feature)
    offset: Floats  # (task, alternative): 0, or -inf where not on offer
    pick: NDArray[np.intp]
    person: NDArray[np.intp]


def prepare(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Tasks, Tasks]:
    """For sorted tasks of one size. MaxDiff also trains on the worst of the remaining items."""
    frame = pd.concat([train, test]).sort_index()
    (width,) = frame.groupby(["respondent", "task"]).size().unique()
    attributes = frame.drop(columns=["respondent", "task", "chosen", "worst"], errors="ignore")
    table = pd.get_dummies(attributes, drop_first=True).astype(float).fillna(0.0)
    # The priors expect weights near 1, so a price is in hundreds.
    features = table.to_numpy() / np.where(table.columns == "price", 100, 1)
    people = pd.factorize(frame["respondent"])[0]

    def pack(rows: pd.DataFrame, column: str) -> Tasks:
        x = features[rows.index].reshape(-1, width, features.shape[1])
        pick = rows[column].to_numpy().reshape(-1, width).argmax(axis=1)
        offset = np.zeros(x.shape[:2])
        if column == "worst":
            x, offset = -x, np.where(rows["chosen"], -np.inf, 0.0).reshape(-1, width)
        return Tasks(x, offset, pick, people[rows.index][::width])

    stages = [pack(train, column) for column in ("chosen", "worst") if column in frame]
    return Tasks(*map(np.concatenate, zip(*stages, strict=True))), pack(test, "chosen")


def _probabilities(tasks: Tasks, beta: Floats) -> Floats:
    per_task = beta[tasks.person] if beta.ndim == 2 else beta[None]
    return softmax((tasks.x @ per_task[..., None])[..., 0] + tasks.offset, axis=1)


def _log_likelihoods(tasks: Tasks, beta: Floats) -> Floats:
    return np.log(_probabilities(tasks, beta)[np.arange(len(tasks.pick)), tasks.pick])


def _pooled_coefficients(train: Tasks) -> Floats:
    picked = train.x[np.arange(len(train.pick)), train.pick].sum(axis=0)

    def loss(beta: Floats) -> tuple[float, Floats]:
        expected = np.einsum("ta,tak->k", _probabilities(train, beta), train.x)
        return -_log_likelihoods(train, beta).mean(), (expected - picked) / len(train.pick)

    return minimize(loss, np.zeros(len(picked)), jac=True, method="BFGS", tol=1e-7).x


def hierarchical_bayes(train: Tasks, test: Tasks, steps: int = 6000, seed: int = 0) -> Floats:
    """Posterior-mean held-out probabilities, with the first half of the chain discarded.

    beta_i ~ N(mu, Sigma), mu flat, Sigma ~ inverse-Wishart(k + 3, (k + 3) I). Each person's
    random-walk proposal follows their posterior curvature and is tuned only during burn-in.
    """
    rng = np.random.default_rng(seed)
    n, k, burn = max(train.person.max(), test.person.max()) + 1, train.x.shape[2], steps // 2
    beta, sigma, scale = np.tile(_pooled_coefficients(train), (n, 1)), np.eye(k), np.ones(n)
    current = np.bincount(train.person, _log_likelihoods(train, beta), n)
    total = np.zeros(test.offset.shape)
    for step in range(steps):
        mu = rng.multivariate_normal(beta.mean(axis=0), sigma / n, method="cholesky")
        scatter = (k + 3) * np.eye(k) + (beta - mu).T @ (beta - mu)
        sigma = np.atleast_2d(invwishart.rvs(k + 3 + n, scatter, random_state=rng))
        precision = np.linalg.inv(sigma)
        if step <= burn and step % 100 == 0:
            p = _probabilities(train, beta)[..., None]
            centred = train.x - (p * train.x).sum(axis=1, keepdims=True)
            curvature = np.tile(precision, (n, 1, 1))
            np.add.at(curvature, train.person, (p * centred).transpose(0, 2, 1) @ centred)
            root = np.linalg.cholesky(np.linalg.inv(curvature)) * 2.38 / np.sqrt(k)
        trial = beta + scale[:, None] * (root @ rng.standard_normal((n, k, 1)))[..., 0]
        proposed = np.bincount(train.person, _log_likelihoods(train, trial), n)
        prior_change = -0.5 * ((trial - beta) @ precision * (trial + beta - 2 * mu)).sum(axis=1)
        accept = np.log(rng.random(n)) < proposed - current + prior_change
        beta[accept], current[accept] = trial[accept], proposed[accept]
        if step < burn:
            scale *= np.exp(0.02 * (accept - 0.25))
        else:
            total += _probabilities(test, beta)
    return total / (steps - burn)
