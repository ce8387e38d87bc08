"""Draws of what things are worth to each respondent, or to someone new."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._base.types import Floats, Ints, Matrix
from .._data.things import Ids, read_ids
from .._inference.people.crowd import ONE_SIDED
from .._inference.people.tastes import N_STRANGERS
from .._inference.posterior import balanced_noise
from ..errors import InputError
from .fitted import Batch, Fitted

NONE = STRANGER = -1
"""In place of a row, "none of these". In place of a person, somebody new."""
# What the model leaves open about a thing is drawn from so many rows of noise.
_NOISE_ROWS = 1009
# A kind of person that is less likely than this changes no chance in its fifth digit.
_UNLIKELY = 1e-6


def people_of(fitted: Fitted, respondents: Any, count: int) -> Ints:
    """A label for each of `count` rows, or one for all, as numbers. A file's "7" is also 7."""
    if respondents is None or fitted.crowd is None:
        return np.full(count, STRANGER)
    known = fitted.answers.respondents
    number_of: dict[Hashable, int] = {str(name): number for number, name in enumerate(known)}
    number_of |= {name: number for number, name in enumerate(known)}
    is_one = isinstance(respondents, str) or not hasattr(respondents, "__len__")
    ids = Ids(np.zeros(count, np.int64), (respondents,)) if is_one else respondents
    if len(ids := read_ids(ids, "respondents")) != count:
        raise InputError(f"respondents has {len(ids):,} entries, but there are {count:,} pairs")
    numbers = [number_of.get(each, number_of.get(str(each), STRANGER)) for each in ids.labels]
    return np.array(numbers, np.int64)[ids.codes]


class Valuer:
    """Rows are those of a batch's inputs. The last axis of a result is over draws."""

    def __init__(self, fitted: Fitted, batch: Batch) -> None:
        self._fitted, self._batch, self._tastes = fitted, batch, fitted.tastes
        posterior = fitted.posterior
        self.weights = posterior.weight_draws if self._tastes is None else self._tastes.weights
        self.n_draws = int(self.weights.shape[1])
        self.bonus = self.weights[posterior.advantage_span].sum(axis=0)
        """Of the first place."""

    @cached_property
    def _noise(self) -> Floats:
        return balanced_noise(_NOISE_ROWS, self.n_draws, 2)

    def shared(self, rows: Ints, *, noisy: bool = True) -> Floats:
        """The population's utilities. Unless `noisy`, less what no weight accounts for."""
        posterior, weights = self._fitted.posterior, self.weights[: self._fitted.posterior.width]
        used, places = np.unique(np.maximum(rows, 0), return_inverse=True)
        features = posterior.features(self._batch.inputs[used])
        values = features @ weights
        open_ = posterior.unexpressed(features) + self._batch.unknown[used]
        if noisy and open_.any():
            values = values + np.sqrt(open_)[:, None] * self._noise[used % _NOISE_ROWS]
        values = values[places.reshape(rows.shape)]
        if (rows == NONE).any():
            if posterior.none_features is None:
                raise InputError('"none of these" was not on offer in the answers that were fitted')
            values[rows == NONE] = posterior.none_features @ weights + self.weights[len(weights)]
        return values

    @cached_property
    def _traits(self) -> Matrix:
        from scipy import sparse

        assert self._tastes is not None
        inputs = self._batch.inputs[:, : self._tastes.mapping.shape[0] - 1]
        return sparse.vstack([inputs @ self._tastes.mapping[:-1], self._tastes.mapping[-1:]], "csr")

    def personal(self, shared: Floats, rows: Ints, people: Ints) -> Floats:
        """`rows` has a line for each of the `people`, whose tastes are added."""
        if self._tastes is None:
            return shared
        flat = np.broadcast_to(shared, (*rows.shape, self.n_draws)).reshape(rows.size, -1)
        traits, people = self._traits[rows.ravel()], np.repeat(people, rows.shape[1])
        return self._tastes.utilities(flat, traits, people).reshape(*rows.shape, -1)

    def scenarios(
        self, shared: Floats, rows: Ints, places: Ints, people: Ints
    ) -> Iterator[tuple[Floats, float, Floats]]:
        """Ways in which tasks of one size may be answered, by people who are all known or all new.
        Each has its chance for each task, its gain, and the utilities of the slots."""
        crowd, is_new = self._fitted.crowd, people[0] == STRANGER
        bonus = self.bonus if shared.shape[-1] > 1 else self._fitted.posterior.advantage
        bonuses = (places == 0)[..., None] * bonus if np.any(bonus) else np.zeros((*rows.shape, 1))
        if crowd is None:
            yield np.ones(len(rows)), 1.0, shared + bonuses
            return
        viewers = [people]
        if self._tastes is not None and is_new:
            viewers = [
                np.full(len(rows), self._tastes.n_people + each) for each in range(N_STRANGERS)
            ]
        for gain, place, chances in zip(
            crowd.gains, crowd.places, crowd.chances[people].T, strict=True
        ):
            if chances.max() < _UNLIKELY:
                continue
            if gain:
                for each in viewers:
                    utilities = gain * self.personal(shared, rows, each) + bonuses
                    yield chances / len(viewers), gain, utilities
            elif place < 0 or is_new:  # for someone new, no order of the things is special
                yield chances, 0.0, bonuses
            else:
                yield chances, 0.0, ONE_SIDED * (places == place)[..., None]
