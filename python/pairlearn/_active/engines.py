"""The one place that tells strategies apart."""

from .. import strategies
from .._data.things import Things
from .._design.maps import interpret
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


def make_engine(things: Things, strategy: object, seed: int) -> Engine:
    if not isinstance(strategy, strategies._Geometric | strategies._Bayesian):
        raise InputError(
            f"strategy must be one of pairlearn.strategies, like Exact(), not {strategy!r}"
        )
    features = interpret(strategy.features)
    if len(things):
        features.check(things)
    match strategy:
        case strategies._Bayesian():
            rule = next(rule for kind, rule in _RULES.items() if isinstance(strategy, kind))
            return BayesianEngine(things, features, rule(), seed)
        case strategies.Sequential(smoothness=smoothness):
            geometry = Geometry(strategy, features, smoothness=smoothness)
        case strategies.Voting(votes=votes):
            geometry = Geometry(strategy, features, votes=votes)
        case _:
            geometry = Geometry(strategy, features, halves=True)
    return GeometricEngine(things, geometry, seed)
