"""Learn which of two protein variants is brighter, from comparisons alone.

The data are 8,192 measured combinations of 13 mutations (Poelwijk, Socolich and Ranganathan,
2019). Set PAIRLEARN_DATA to the folder that holds poelwijk_fluorescence/values.csv.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import pairlearn as pl

folder = Path(os.environ.get("PAIRLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"))
path = folder / "poelwijk_fluorescence" / "values.csv"
if not path.exists():
    sys.exit(f"{path} is missing: set PAIRLEARN_DATA")

table = pd.read_csv(path)
brightness = table.pop("fitness").to_numpy()
variants = pl.Sets.from_matrix(table)
oracle = pl.oracles.from_function(dict(zip(variants, brightness, strict=True)).get)

rng = np.random.default_rng(0)
seen, unseen = np.split(rng.permutation(len(variants)), [2000])
comparator = pl.LandmarkComparator(
    features=pl.features.Interactions(2), n_landmarks=30, random_state=rng
)
comparator.fit(variants[seen], oracle)

a, b = rng.choice(unseen, (2, 20_000))
score = pl.metrics.accuracy(
    comparator.compare(variants[a], variants[b]), brightness[a] - brightness[b]
)
print(comparator)
print(f"unseen pairs: {score.decided:.1%} decided, {score.among_decided:.1%} of those right")
