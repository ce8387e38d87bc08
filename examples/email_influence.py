"""Learn which of two groups of people spreads a message further, from a slow simulation.

The network is SNAP's email-Eu-core: who wrote to whom among 1,005 members of a European research
institution (Stanford Network Analysis Project; Yin, Benson, Leskovec and Gleich, 2017; Leskovec,
Kleinberg and Faloutsos, 2007). Set PAIRLEARN_DATA to the folder that holds email_network/edges.txt.
"""

import os
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import pairlearn as pl

N_RUNS, N_CANDIDATES, GROUP_SIZE = 20, 60, 6

folder = Path(os.environ.get("PAIRLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"))
path = folder / "email_network" / "edges.txt"
if not path.exists():
    sys.exit(f"{path} is missing: set PAIRLEARN_DATA")

edges = np.loadtxt(path, dtype=np.int32)
senders, recipients = edges[edges[:, 0] != edges[:, 1]].T
n_people, rng = edges.max() + 1, np.random.default_rng(0)

# The weighted independent cascade: one who hears from k people heeds each with a chance of 1/k.
# All groups meet the same runs, so a difference between two of them is not the luck of a draw.
chances = 1 / np.bincount(recipients)[recipients]
runs = sparse.block_diag(
    [
        sparse.coo_array((np.ones(live.sum()), (senders[live], recipients[live])), (n_people,) * 2)
        for live in rng.random((N_RUNS, len(chances))) < chances
    ],
    format="csr",
)


def influence(group: frozenset[int]) -> float:
    """How many people the group reaches, on average over the runs."""
    starts = [run * n_people + person for run in range(N_RUNS) for person in group]
    return float(np.isfinite(dijkstra(runs, indices=starts, min_only=True)).sum() / N_RUNS)


def random_groups(count: int) -> pl.Sets:
    """Drawn from the people who write to the most others."""
    candidates = np.argsort(-np.bincount(senders), kind="stable")[:N_CANDIDATES].tolist()
    drawn = pl.Sets.random(N_CANDIDATES, count, sizes=GROUP_SIZE, random_state=rng)
    return pl.Sets.from_matrix(drawn.to_matrix(), elements=candidates)


# Influence is not linear in the members, so the fit may warn of pairs that it leaves undecided.
comparator = pl.LandmarkComparator(random_state=0)
comparator.fit(random_groups(600), pl.oracles.from_function(influence), workers=2)
print(comparator)

unseen = random_groups(300)
truth = np.array([influence(group) for group in unseen])
a, b = rng.integers(len(unseen), size=(2, 20_000))
scores = {
    name: pl.metrics.accuracy(learner.compare(unseen[a], unseen[b]), truth[a] - truth[b])
    for name, learner in {"separators": comparator, "model": comparator.model()}.items()
}
for name, score in scores.items():
    print(f"{name}: {score.decided:.1%} decided, {score.among_decided:.1%} of those right")
