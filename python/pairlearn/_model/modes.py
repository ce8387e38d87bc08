"""The smoothest modes of the graph of who met whom: its Laplacian's lowest eigenvectors."""

from collections.abc import Callable

import numpy as np

from .._base.types import Floats, Ints, Matrix
from .._data.observations import Observations

# A mode's prior variance falls with the fourth power of its number, so later ones add little.
_N_MODES, _SPARE_MODES, _ITERATIONS = 48, 16, 3
# In a graph whose smoothest mode costs more than this share of the mean degree, all things are
# near each other, and an independent prior does well.
_WELL_MIXED = 0.3
# A pair that met less than this share of the usual number of times may have met by chance.
_RARE = 0.2
# A thing with this many times the usual number of opponents may be a yardstick that meets anyone,
# like a baseline bot. At most one thing in so many is taken for one, and at most a few in all.
_HUB_OPPONENTS, _THINGS_A_HUB, _MAX_HUBS = 1.5, 16, 8
# Up to this size any graph is cheap to factor.
_FEW_THINGS = 300
# Beyond it, a plain ladder is a band at most a third as wide as it is long. No band is factored
# at more than this many multiplications.
_WIDEST_BAND, _MAX_COST = 1 / 3, 2e10
# Under random pairings, the circle of a thing's opponents outgrows any band within this many steps.
_SCREENING_STEPS = 8
# Lanczos's method serves wider graphs, whose modes are few. A prior needs them only roughly.
_N_WIDE_MODES, _LANCZOS_TOLERANCE, _MAX_RESTARTS = 24, 1e-4, 40
# Enough to tell a smooth mode from none.
_SCREENING_TOLERANCE = 2e-2


def smoothest_modes(pairs: Observations, *, thorough: bool) -> tuple[Floats, Floats, Ints] | None:
    """The eigenvalues above 0, their vectors, and each thing's connected group. None if the graph
    is well mixed or, unless `thorough`, is large and not a band."""
    from scipy import sparse
    from scipy.sparse import csgraph

    (first, second), n_things = pairs.sides, pairs.n_things
    widest = np.sqrt(_MAX_COST / n_things)
    is_hasty = not thorough and n_things > _FEW_THINGS
    if not len(pairs) or (is_hasty and _spreads_fast(first, second, n_things, widest)):
        return None
    met = _meetings(pairs)
    first, second = met.nonzero()
    if not len(first):
        return None
    laplacian = sparse.csr_array(sparse.diags_array(met.sum(axis=1)) - met)
    groups = csgraph.connected_components(met, directed=False)[1].astype(np.int64)
    rank, most = n_things - groups.max() - 1, _WELL_MIXED * laplacian.diagonal().mean()
    order = csgraph.reverse_cuthill_mckee(met, symmetric_mode=True)
    place = np.argsort(order)
    band = int(np.abs(place[first] - place[second]).max())
    if rank < 2 or (is_hasty and band > min(widest, _WIDEST_BAND * n_things)):
        return None
    centred = _centring(groups)
    if n_things > _FEW_THINGS and band > min(widest, _WIDEST_BAND * n_things):
        smoothest = _by_lanczos(laplacian, centred, 1, _SCREENING_TOLERANCE)
        if not smoothest.size or (smoothest * (laplacian @ smoothest)).sum() > most:
            return None
    if band <= widest:
        solve = _band_solver(laplacian[order][:, order], groups[order], band)
        count = min(_N_MODES + _SPARE_MODES, rank)
        block = centred(np.random.default_rng(0).standard_normal((n_things, count)))
        for _ in range(_ITERATIONS):
            block = np.linalg.qr(centred(solve(block[order])[place]))[0]
    else:
        block = _by_lanczos(laplacian, centred, _N_WIDE_MODES, _LANCZOS_TOLERANCE)
    costs, rotation = np.linalg.eigh(block.T @ (laplacian @ block))
    if not len(costs) or not 0 < costs[0] <= most:
        return None
    return costs[:_N_MODES], block @ rotation[:, :_N_MODES], groups


def _meetings(pairs: Observations) -> Matrix:
    """A rare meeting says less about likeness than a usual number of them. More says no more."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    counts = sparse.csr_array((pairs.weights, pairs.sides), shape=(pairs.n_things,) * 2)
    met: Matrix = counts + counts.T
    met.data = np.clip(met.data / np.quantile(met.data, 0.75), _RARE / 2, 1)
    met = _without_hubs(met)
    # Rare meetings may be between anyone. They are left out, if the others link the same things.
    usual = met * (met > _RARE)
    usual.eliminate_zeros()
    return usual if connected_components(usual)[0] == connected_components(met)[0] else met


def _without_hubs(met: Matrix) -> Matrix:
    """A hub becomes a group of its own, along with the things that met only hubs."""
    from scipy import sparse

    opponents = np.diff(met.indptr)
    # One game against each is how a yardstick is used, so that counts double.
    reach = opponents * (1 + (met.max(axis=1).toarray().ravel() <= _RARE))
    widest = np.argsort(-reach, kind="stable")[: min(_MAX_HUBS, len(reach) // _THINGS_A_HUB)]
    is_hub = np.zeros(len(reach), dtype=bool)
    is_hub[widest] = reach[widest] > _HUB_OPPONENTS * max(2, np.median(opponents))
    if not is_hub.any():
        return met
    is_apart, pairs = is_hub | (met @ ~is_hub == 0), met.tocoo()
    kept = is_apart[pairs.row] == is_apart[pairs.col]
    kept &= ~(is_hub[pairs.row] & is_hub[pairs.col])
    return sparse.csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), shape=met.shape)


def _spreads_fast(first: Ints, second: Ints, n_things: int, widest: float) -> bool:
    """A cheap sign that no band holds the pairs: in one, a circle grows by a band at each end."""
    reached = np.zeros(n_things, dtype=bool)
    reached[first[len(first) // 2]] = True
    for _ in range(_SCREENING_STEPS):
        before, crossing = reached.sum(), np.flatnonzero(reached[first] != reached[second])
        reached[first[crossing]] = reached[second[crossing]] = True
        if reached.sum() - before > min(2 * widest, _WIDEST_BAND * n_things):
            return True
    return False


def _centring(groups: Ints) -> Callable[[Floats], Floats]:
    """Takes each group's mean away, and with it the modes that cost nothing."""
    from scipy import sparse

    shares = 1 / np.bincount(groups)[groups]
    members: Matrix = sparse.csr_array((shares, (groups, np.arange(len(groups)))))
    return lambda block: block - np.asarray(members @ block)[groups]


def _band_solver(laplacian: Matrix, groups: Ints, band: int) -> Callable[[Floats], Floats]:
    from scipy import sparse
    from scipy.linalg import cho_solve_banded, cholesky_banded

    upper, banded = sparse.coo_array(sparse.triu(laplacian)), np.zeros((band + 1, len(groups)))
    banded[band + upper.row - upper.col, upper.col] = upper.data
    # Pinning one thing of each group makes it invertible, and changes solutions by a constant.
    banded[band, np.unique(groups, return_index=True)[1]] += 1
    factor = cholesky_banded(banded, overwrite_ab=True)
    return lambda block: cho_solve_banded((factor, False), block)


def _by_lanczos(
    laplacian: Matrix, centred: Callable[[Floats], Floats], count: int, tolerance: float
) -> Floats:
    """An orthonormal basis of as many of the smoothest modes as converge."""
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

    # With degrees scaled to 1, what a step of smoothing keeps best is the smoothest.
    scales = np.maximum(laplacian.diagonal(), np.finfo(float).tiny) ** -0.5

    def without_constants(vector: Floats) -> Floats:
        return vector - _constant_part(vector * scales, scales**-2, centred) / scales

    def smoothed(vector: Floats) -> Floats:
        return without_constants(vector - scales * (laplacian @ (scales * vector)) / 2)

    start = without_constants(np.random.default_rng(0).standard_normal(len(scales)))
    smoothing = LinearOperator(laplacian.shape, smoothed, dtype=np.float64)
    try:
        vectors = eigsh(smoothing, count, v0=start, tol=tolerance, maxiter=_MAX_RESTARTS)[1]
    except ArpackNoConvergence as partial:
        vectors = partial.eigenvectors.real
    return np.linalg.qr(centred(vectors * scales[:, None]))[0]


def _constant_part(values: Floats, weights: Floats, centred: Callable[[Floats], Floats]) -> Floats:
    """Each group's weighted mean."""
    weighted = values * weights
    return (weighted - centred(weighted)) / (weights - centred(weights))
