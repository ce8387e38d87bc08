"""A learner's strategy and events, as the state of a model file."""

from collections.abc import Iterator
from dataclasses import fields, replace

from .. import strategies
from .._base.types import State
from .._data.picks import PAIRS, TaskFormat
from .._data.things import Table, things_from_state, things_state
from .._data.variables import safe_groups
from .._store import archive
from .._study.events import Event, Joined
from .._study.records import event_from_record, event_record
from .._study.study import Study
from .._study.tables import variables_of

Parts = tuple[strategies.Strategy, int, Study, TaskFormat, Table | None]
"""All that makes a learner: its strategy, seed, study, format and the attributes of elements."""


def learner_state(
    strategy: strategies.Strategy, seed: int, study: Study, form: TaskFormat, items: Table | None
) -> State:
    options = {field.name: getattr(strategy, field.name) for field in fields(strategy)}
    options["features"] = archive.features_state(options["features"])
    return {
        "strategy": {"name": type(strategy).__name__, "options": options},
        "seed": seed,
        "asks": form._asdict(),
        "items": None if items is None else items._state(),
        "events": [event_record(event, things_state) for event in _safe_events(study)],
    }


def _safe_events(study: Study) -> Iterator[Event]:
    """The events, with a blank for each value of a variable that a model would not keep."""
    status = study.status
    respondents = {event.respondent for event in status.counted}
    safe = {
        name: set(safe_groups(values, respondents).values())
        for name, values in variables_of(status).items()
    }
    for event in study.events:
        if isinstance(event, Joined):
            given = status.people[event.respondent].variables.items()
            event = replace(event, variables={n: x if x in safe[n] else "" for n, x in given})
        yield event


def learner_parts(state: State) -> Parts:
    kinds = {name: getattr(strategies, name) for name in strategies.__all__}
    options = dict(state["strategy"]["options"])
    options["features"] = archive.features_from_state(options["features"])
    study = Study(event_from_record(each, things_from_state) for each in state["events"])
    form = TaskFormat.of(**state["asks"]) if "asks" in state else PAIRS
    items = Table._from_state(state["items"]) if state.get("items") else None
    return kinds[state["strategy"]["name"]](**options), int(state["seed"]), study, form, items
