"""The one place that tells strategies apart."""

from dataclasses import replace

from .. import strategies
from .._data.picks import PAIRS, TaskFormat
from .._data.things import Table
from .._design.building import read_items
from .._design.maps import interpret
from .._preference.settings import Settings
from .._search.spaces import Bundles
from .._study.pool import Pool
from .._study.region import Region
from ..errors import InputError
from .acquisition import (
    Acquisition,
    Boundary,
    ExpectedBestOption,
    Information,
    Uniform,
    UpperConfidenceBound,
    VarianceReduction,
)
from .engine import Engine
from .geometric import GeometricEngine, Geometry
from .noisy import NoisyEngine
from .proposer import Asking
from .sources import source_for

# Over a list, and over a space.
_ACQUISITIONS: dict[type, tuple[Acquisition, Acquisition]] = {
    strategies.Informative: (Information(), Information()),
    strategies.Best: (UpperConfidenceBound(), ExpectedBestOption()),
    strategies.Random: (Uniform(), Uniform()),
    strategies.Balanced: (Uniform(), Uniform()),
}


def make_engine(
    pool: Pool | Region,
    strategy: object,
    seed: int,
    form: TaskFormat = PAIRS,
    items: Table | None = None,
) -> Engine:
    """`items` are the attributes of elements."""
    if isinstance(strategy, strategies._Bayesian):
        return _noisy_engine(pool, strategy, seed, form, items)
    if not isinstance(strategy, strategies._Geometric):
        raise InputError(
            f"strategy must be one of pairlearn.strategies, like Exact(), not {strategy!r}"
        )
    if items is not None:
        raise InputError(
            f"{type(strategy).__name__} cannot use the attributes of elements: leave out items, or "
            "use a noisy strategy such as Informative()"
        )
    if form != PAIRS:
        raise InputError(
            f"{type(strategy).__name__} asks only which of two is better: for {form}, use a "
            "noisy strategy such as Informative() or Balanced()"
        )
    if isinstance(pool, Region):
        raise InputError(
            f"{type(strategy).__name__} needs a list of things: over a space, use "
            "strategies.Best(), Informative(), Balanced() or Random()"
        )
    features = interpret(strategy.features)
    if pool.cohorts:
        features.check(features.taken(pool.things[: pool.cohorts[0]]))
    match strategy:
        case strategies.Sequential(smoothness=smoothness, error_rate=error_rate):
            geometry = Geometry(strategy, features, smoothness=smoothness, error_rate=error_rate)
        case strategies.Voting(votes=votes):
            geometry = Geometry(strategy, features, votes=votes)
        case strategies.Exact(error_rate=error_rate):
            geometry = Geometry(strategy, features, halves=True, error_rate=error_rate)
    return GeometricEngine(pool, geometry, seed)


def acquisition_for(pool: Pool | Region, strategy: object) -> Acquisition:
    if isinstance(strategy, strategies.Top):
        if isinstance(pool, Region):
            raise InputError("Top needs a list of things: over a space, use strategies.Best()")
        return Boundary(strategy.k)
    is_embedded = isinstance(pool, Pool) and pool.things._attributes.vectors
    if is_embedded and isinstance(strategy, strategies.Informative) and strategy.features == "auto":
        return VarianceReduction()
    for_list, for_space = next(
        each for kind, each in _ACQUISITIONS.items() if isinstance(strategy, kind)
    )
    return for_space if isinstance(pool, Region) else for_list


def is_dealt(strategy: object) -> bool:
    return isinstance(strategy, strategies.Balanced)


def _noisy_engine(
    pool: Pool | Region,
    strategy: strategies._Bayesian,
    seed: int,
    form: TaskFormat,
    items: Table | None,
) -> NoisyEngine:
    if form.none and strategy.shape is not None:
        raise InputError('shape works on pairs of things, and cannot take "none of these"')
    options = Settings.of(**strategy._model_options())
    features = options.features
    if items is not None:
        things = pool.sets_of([]) if isinstance(pool, Region) else pool.things
        items = read_items(items, things, features, shape=options.shape)
    source = source_for(pool, features, seed, items)
    if isinstance(pool, Region):
        if strategy.shape is not None and not isinstance(pool.space, Bundles):
            raise InputError("shape is about bundles, and says nothing of profiles: leave it out")
        options = replace(options, is_shaped=items is None)
        if items is not None:
            features.check_for_fits(source.encoder)
    elif pool.cohorts:
        features.check(features.taken(pool.things[: pool.cohorts[0]]))
        features.check_for_fits(source.encoder)
        if options.is_shaped:
            features.check_for_shapes(pool.things)
    acquisition = acquisition_for(pool, strategy)
    asking = Asking(form.show, strategy.repeats, pool if is_dealt(strategy) else None)
    return NoisyEngine(source, acquisition, options, seed, asking)
