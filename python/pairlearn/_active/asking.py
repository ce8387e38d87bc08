"""Which questions a person gets, when others have questions open too."""

from collections.abc import Callable, Hashable, Iterable
from itertools import islice

from .._data.picks import TaskFormat
from .._study.events import Asked
from .._study.status import Status
from .engine import Seen, Shown

# Others' open questions that are steered clear of. Older ones were probably abandoned.
_RECENT = 256


def _keys(status: Status, questions: Iterable[Asked], form: TaskFormat) -> list[Shown]:
    offered = status.offered(questions, form)
    return [tuple(map(status.pool.key_of, each.alternatives)) for each in offered]


def seen_by(status: Status, respondent: Hashable, form: TaskFormat) -> Seen:
    person = status.person(respondent)
    return Seen(
        person.seen,
        status.pool.thing_of,
        person.skips.tasks,
        is_resting=person.skips.resting(status.pool),
        respondent=respondent,
        open=_keys(status, person.waiting.values(), form),
        counts=not person.is_excluded,
    )


def open_to_others(
    status: Status, respondent: Hashable, form: TaskFormat, since: float = 0
) -> list[Shown]:
    """The questions that others were asked from that time on and have open, the newest first."""
    recent = islice(reversed(status.waiting.values()), _RECENT)
    others = (x for x in recent if x.respondent != respondent and (x.time or 0) >= since)
    return _keys(status, others, form)


def new_tasks(
    propose: Callable[[int, list[Shown], Seen], list[Shown]],
    count: int,
    seen: Seen,
    others: list[Shown],
) -> list[Shown]:
    """Tasks besides the person's own open ones, from an engine's `propose`. One that is open to
    `others`, or has a thing that the person keeps skipping, comes only if nothing else is left."""
    own = list(seen.open)
    tasks = propose(count, own + others, seen)
    seen = seen._replace(is_resting=None)
    if seen.skipped and not tasks and not own:
        tasks = propose(1, others, seen)
    if others and len(tasks) < count:
        tasks += propose(count - len(tasks), own + tasks, seen._replace(open=own + tasks))
    return tasks
