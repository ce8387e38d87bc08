"""Building the encoder of a fit or of a learner."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._base.labels import distinct_labels
from .._base.validation import is_frame
from .._data.texts import Texts
from .._data.things import Ids, Table, Things, as_things
from ..errors import InputError
from .encoder import Encoder, rows_for
from .maps import Map
from .scaling import Scaling


def read_items(given: Any, things: Things, features: Map) -> Table | None:
    """The argument `items`, checked against the things and the feature map."""
    if given is None and features.takes_similarities:
        raise InputError("features.Precomputed needs the similarity matrix as items")
    if given is None:
        return None
    if not isinstance(things, Ids):
        raise InputError("items gives attributes by id, but the comparisons are not between ids")
    items = features.taken(_as_table(given).as_items())
    features.check(items)
    return items


def _as_table(given: Any) -> Table:
    if isinstance(given, dict):
        import pandas as pd

        given = pd.DataFrame.from_dict(given, orient="index")
    if isinstance(given, Table | Texts):
        return cast(Table, as_things(given, "items"))
    if not is_frame(given) and np.ndim(given) != 2:
        raise InputError(
            "items must be Texts, a DataFrame indexed by id, or a table with a row for each"
        )
    table = Table.read(given, "items")
    distinct_labels(table, "ids of items")
    return table


def build_encoder(things: Things, items: Table | None, features: Map) -> Encoder:
    """The columns and their scales are those of `things`: for a fit the things compared, and for
    a learner all that it may ask about. `Encoder.for_answers` completes it."""
    if items is None or not isinstance(things, Ids):
        return _standardised(things, features)
    encoder = _standardised(rows_for(things, items, "data has ids"), features)
    none_yet = things[:0].compact()
    return replace(encoder, items=items, flagged=none_yet if features.is_open else None)


def _standardised(things: Things, features: Map) -> Encoder:
    encoder = Encoder.unscaled(things)
    if not isinstance(things, Table):
        return encoder
    columns = list(things.columns.values())
    has_one_level = [isinstance(each, Ids) and len(each.labels) == 1 for each in columns]
    constant = np.array(has_one_level, dtype=bool)[encoder.attribute_of]
    numbers: dict[int, Any] = {}
    if not features.takes_similarities:
        places = np.flatnonzero(encoder.numeric).tolist()
        numbers = {place: columns[encoder.attribute_of[place]] for place in places}
    return replace(encoder, scaling=Scaling.of(numbers, constant, is_robust=features.is_open))
