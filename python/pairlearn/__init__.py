"""Learn preferences from answers to "which of these two is better?"."""

from importlib.metadata import version as _version

from . import errors, experiments, features, functions, metrics, oracles, plot, strategies, theory
from ._active import ActiveLearner, Answer, Question, SpotCheck
from ._certificates import Certificate, certify
from ._data.choices import Choices
from ._data.comparisons import Comparisons
from ._data.outcome import Outcome, Verdict
from ._data.picks import Pick
from ._data.reading import Reading
from ._data.sets import Sets
from ._data.texts import Texts
from ._examples import example
from ._io import read_choices, read_comparisons, read_items
from ._landmarks import LandmarkComparator, MembershipComparator
from ._loading import load
from ._preference import BestBundle, Diagnostics, PreferenceModel
from ._preference.lines import BestLine
from ._search.explanation import Explanation
from ._search.spaces import Bundles, Profiles
from .errors import PairlearnError, PairlearnWarning

__version__ = _version("pairlearn")

__all__ = [
    "ActiveLearner",
    "Answer",
    "BestBundle",
    "BestLine",
    "Bundles",
    "Certificate",
    "Choices",
    "Comparisons",
    "Diagnostics",
    "Explanation",
    "LandmarkComparator",
    "MembershipComparator",
    "Outcome",
    "PairlearnError",
    "PairlearnWarning",
    "Pick",
    "PreferenceModel",
    "Profiles",
    "Question",
    "Reading",
    "Sets",
    "SpotCheck",
    "Texts",
    "Verdict",
    "certify",
    "errors",
    "example",
    "experiments",
    "features",
    "functions",
    "load",
    "metrics",
    "oracles",
    "plot",
    "read_choices",
    "read_comparisons",
    "read_items",
    "strategies",
    "theory",
]
