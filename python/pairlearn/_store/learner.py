"""What the learners with a `fit` method share."""

import inspect
from numbers import Integral
from typing import Any, Generic, Protocol, Self, TypeVar

from .._base.types import PathLike, State
from ..errors import NotFittedError
from . import archive


class Fit(Protocol):
    def state(self) -> State: ...

    def summary(self) -> str: ...


F = TypeVar("F", bound=Fit)


class Learner(Generic[F]):
    """Keeps each constructor argument under its own name, and all it learns in `_fit`."""

    _KIND: str
    _fit: F | None = None

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a file that `pairlearn.load` opens."""
        archive.write(path, self._KIND, self._state())

    def _state(self) -> State:
        fit, options = self._fitted, self._options()
        if "features" in options:
            options["features"] = archive.features_state(options["features"])
        if not isinstance(options.get("random_state", 0), Integral):
            options["random_state"] = None
        return {"options": options, "fit": fit.state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        options = dict(state["options"])
        if "features" in options:
            options["features"] = archive.features_from_state(options["features"])
        return cls._of(cls._fit_from_state(state["fit"]), **options)

    @classmethod
    def _of(cls, fit: F, **options: Any) -> Self:
        """A learner of these options that has this fit."""
        learner = cls(**options)
        learner._fit = fit
        return learner

    @staticmethod
    def _fit_from_state(state: State) -> F:
        raise NotImplementedError

    @property
    def _fitted(self) -> F:
        if self._fit is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._fit

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self._options().items()
            if repr(value) != repr(parameters[name].default)
        )
        call = f"{type(self).__name__}({', '.join(changed)})"
        return call if self._fit is None else f"<{call}: {self._fit.summary()}>"
