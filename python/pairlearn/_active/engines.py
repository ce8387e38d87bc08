"""The one place that tells strategies apart."""

from .. import strategies
from .._design.maps import interpret
from .._study.pool import Pool
from ..errors import InputError
from .bayesian import BayesianEngine
from .engine import Engine
from .geometric import GeometricEngine, Geometry
from .rules import BestRule, InformativeRule, RandomRule, Rule

_RULES: dict[type, type[Rule]] = {
    strategies.Informative: InformativeRule,
    strategies.Best: BestRule,
    strategies.Random: RandomRule,
}


def make_engine(pool: Pool, strategy: object, seed: int) -> Engine:
    if not isinstance(strategy, strategies._Geometric | strategies._Bayesian):
        raise InputError(
            f"strategy must be one of pairlearn.strategies, like Exact(), not {strategy!r}"
        )
    features = interpret(strategy.features)
    if pool.cohorts:
        features.check(pool.things[: pool.cohorts[0]])
    match strategy:
        case strategies._Bayesian():
            rule = next(rule for kind, rule in _RULES.items() if isinstance(strategy, kind))
            return BayesianEngine(pool, features, rule(), seed, repeats=strategy.repeats)
        case strategies.Sequential(smoothness=smoothness):
            geometry = Geometry(strategy, features, smoothness=smoothness)
        case strategies.Voting(votes=votes):
            geometry = Geometry(strategy, features, votes=votes)
        case _:
            geometry = Geometry(strategy, features, halves=True)
    return GeometricEngine(pool, geometry, seed)
