"""The shaped model's loss and its gradient in the elements' worths, in plain NumPy."""

import numpy as np
from scipy.special import expit


def valuation(position, family, n):
    """From standard normal numbers: a dictionary of the model's parts."""
    (shared, sizes, powers), rows = np.split(position[:-n].reshape(-1, 16), [3])
    (p_low, p_high), (q_low, q_high), signed = family
    contrast, plain = np.exp(1.25 + 0.4 * shared[10]), signed * np.exp(-4 + 1.5 * shared[5])
    shares = expit(-3.2 + 1.5 * shared[2] + contrast * rows[:, :15])
    return {
        "p": p_low * (p_high / p_low) ** expit(1.5 * shared[0] + 0.3 * powers[:15]),
        "q": q_low * (q_high / q_low) ** expit(-1.5 + 3 * shared[1]),
        "worths": shares * np.exp(np.exp(-1.5 + 0.7 * shared[4]) * position[-n:, None]),
        "log_slopes": contrast * (1 - shares),
        "needs": np.exp(0.4 * sizes[:15] - np.exp(-2.1 + shared[3]) * np.arange(15)),
        "plain": plain * (shared[6] + rows[:, 15]),
        "size": 3 * plain * shared[7],
        "scale": np.exp(1.8 + 1.1 * shared[8]),
        "threshold": np.exp(-0.7 + 1.5 * shared[9]),
    }


def evaluate(parts, sets, n_typical):
    """Utilities, with what their gradient needs."""
    table = np.maximum(parts["worths"] ** parts["p"], np.exp(-60))  # as single precision needs
    sums = sets @ table + 1e-300
    served = np.exp(parts["q"] * (np.log(sums) / parts["p"] + np.log(parts["needs"])))
    totals = served.sum(axis=1) + 1e-300
    norms = totals ** (1 / parts["q"])
    values = norms + sets @ parts["plain"] + parts["size"] * np.log1p(sets.sum(axis=1))
    typical = values[:n_typical]
    spread = np.sqrt(typical.var() + 1e-6 * (typical.mean() ** 2 + 1e-3))
    return parts["scale"] / spread * values, (table, sums, served, totals, norms, values, spread)


def loss_and_gradient(position, family, sets, n_typical, pairs, n_won):
    """The pairs from `n_won` on are ties. The effects of their covariates end the position."""
    (winners, losers, weights, covariates), count = pairs, len(sets)
    position, effects = np.split(position, [len(position) - len(covariates)])
    parts = valuation(position, family, sets.shape[1])
    utilities, (table, sums, served, totals, norms, values, spread) = evaluate(
        parts, sets, n_typical
    )
    threshold = parts["threshold"] * (n_won < len(weights))
    leads = utilities[winners] - utilities[losers]
    margins = leads + sum(effect * each for effect, each in zip(effects, covariates, strict=True))
    wins = expit(margins - threshold)
    losses, slopes = np.logaddexp(0, threshold - margins), wins - 1
    if threshold:
        defeats = expit(-margins[n_won:] - threshold)
        losses[n_won:] = -np.log(1 - wins[n_won:] - defeats)
        slopes[n_won:] = wins[n_won:] - defeats
    loss, slopes = weights @ losses, weights * slopes
    pulls = np.bincount(winners, slopes, count) - np.bincount(losers, slopes, count)
    pulls *= parts["scale"] / spread
    typical = values[:n_typical]
    pulls[:n_typical] -= (slopes @ leads) / spread**2 * (typical - typical.mean()) / n_typical
    by_table = sets.T @ ((pulls * norms / totals)[:, None] * served / sums)
    return loss, by_table * (table - np.exp(-60)) * parts["log_slopes"]
