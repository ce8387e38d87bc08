"""Which questions a person gets, when others have questions open too."""

from collections.abc import Hashable, Iterable
from itertools import islice

from .._data.picks import TaskFormat
from .._study.events import Asked
from .._study.status import Status
from .engine import Engine, Seen, Shown

RECENT = 256
"""Others' open questions that are steered clear of. Older ones were probably abandoned."""


def new_tasks(
    engine: Engine, status: Status, respondent: Hashable, count: int, form: TaskFormat
) -> list[Shown]:
    """As things, besides the person's own open questions. One that is open to someone else, or
    has a thing that they keep skipping, comes only if nothing else is left."""
    ground, person = status.pool, status.person(respondent)

    def keys(questions: Iterable[Asked]) -> list[Shown]:
        offered = status.offered(questions, form)
        return [tuple(map(ground.key_of, each.alternatives)) for each in offered]

    recent = islice(reversed(status.waiting.values()), RECENT)
    others = keys(each for each in recent if each.respondent != respondent)
    own, skips = keys(person.waiting.values()), person.skips
    seen = Seen(
        person.seen,
        ground.thing_of,
        skips.tasks,
        respondent=respondent,
        open=own,
        counts=not person.is_excluded,
    )
    tasks = engine.propose(count, own + others, seen._replace(is_resting=skips.resting(ground)))
    if skips.tasks and not tasks and not own:
        tasks = engine.propose(1, others, seen)
    if others and len(tasks) < count:
        tasks += engine.propose(count - len(tasks), own + tasks, seen._replace(open=own + tasks))
    return [tuple(map(ground.thing_of, each)) for each in tasks]
