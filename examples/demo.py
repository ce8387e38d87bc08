"""Learn a generated coverage function from comparisons, and score it on unseen pairs."""

import time

import numpy as np

import pairlearn as pl

rng = np.random.default_rng(0)
f = pl.functions.Coverage(rng.random((50, 200)) < 0.04, rng.integers(1, 1000, 200))
sets, first, second = (
    pl.Sets.random(50, 20_000, sizes="uniform-size", random_state=rng) for _ in range(3)
)

start = time.perf_counter()
comparator = pl.LandmarkComparator(random_state=rng).fit(sets, pl.oracles.from_function(f))
seconds = time.perf_counter() - start

score = pl.metrics.accuracy(comparator.compare(first, second), f(first) - f(second))
print(f"held-out accuracy  {score.overall:.1%}")
print(f"share decided      {score.decided:.1%}")
print(f"questions          {comparator.n_queries_:,}")
print(f"time               {seconds:.2f} s")
