"""The one place that tells strategies apart."""

from .. import strategies
from .._data.things import Ids
from .._design.maps import interpret
from .._search.spaces import Bundles
from .._study.pool import Pool
from .._study.region import Region
from ..errors import InputError
from .bayesian import BayesianEngine
from .engine import Engine
from .geometric import GeometricEngine, Geometry
from .inventing import InventingEngine
from .rules import BestRule, InformativeRule, RandomRule, Rule
from .sampled import LARGE_POOL, SampledEngine
from .seated import SeatedEngine
from .shaped import ShapedEngine
from .slates import MAX_SEATS

_RULES: dict[type, type[Rule]] = {
    strategies.Informative: InformativeRule,
    strategies.Best: BestRule,
    strategies.Random: RandomRule,
}


def _rule(strategy: strategies.Strategy) -> Rule:
    return next(rule() for kind, rule in _RULES.items() if isinstance(strategy, kind))


def _fits_a_slate(pool: Pool) -> bool:
    is_short = 2 <= len(pool.things) <= MAX_SEATS
    return isinstance(pool.things, Ids) and is_short and bool(pool.in_play.all())


def _can_be_sampled(pool: Pool) -> bool:
    """An answer about plain ids says nothing of the others."""
    return len(pool.things) > LARGE_POOL and not isinstance(pool.things, Ids)


def make_engine(pool: Pool | Region, strategy: object, seed: int) -> Engine:
    if not isinstance(strategy, strategies._Geometric | strategies._Bayesian):
        raise InputError(
            f"strategy must be one of pairlearn.strategies, like Exact(), not {strategy!r}"
        )
    features = interpret(strategy.features)
    if isinstance(pool, Region):
        if not isinstance(strategy, strategies._Bayesian):
            raise InputError(
                f"{type(strategy).__name__} needs a list of things: over a space, use "
                "strategies.Best(), Informative() or Random()"
            )
        if strategy.shape is not None and not isinstance(pool.space, Bundles):
            raise InputError("shape is about bundles, and says nothing of profiles: leave it out")
        additive, repeats = features.is_additive_for_shapes(None), strategy.repeats
        return InventingEngine(
            pool, _rule(strategy), strategy.shape, seed, additive=additive, repeats=repeats
        )
    if pool.cohorts:
        features.check(pool.things[: pool.cohorts[0]])
    match strategy:
        case strategies._Bayesian(shape=str(shape)) if len(pool.things):
            return ShapedEngine(
                pool, features, _rule(strategy), shape, seed, repeats=strategy.repeats
            )
        case strategies.Informative() if _fits_a_slate(pool):
            return SeatedEngine(pool, features, _rule(strategy), seed, repeats=strategy.repeats)
        case strategies.Informative() if _can_be_sampled(pool):
            return SampledEngine(pool, features, _rule(strategy), seed, repeats=strategy.repeats)
        case strategies._Bayesian():
            return BayesianEngine(pool, features, _rule(strategy), seed, repeats=strategy.repeats)
        case strategies.Sequential(smoothness=smoothness):
            geometry = Geometry(strategy, features, smoothness=smoothness)
        case strategies.Voting(votes=votes):
            geometry = Geometry(strategy, features, votes=votes)
        case _:
            geometry = Geometry(strategy, features, halves=True)
    return GeometricEngine(pool, geometry, seed)
