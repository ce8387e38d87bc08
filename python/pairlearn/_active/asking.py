"""Which questions a person gets, when others have questions open too."""

from collections.abc import Hashable
from itertools import islice

from .._study.events import Question
from .._study.status import Status
from .engine import Engine, Pair, Seen

RECENT = 256
"""Others' open questions that are steered clear of. Older ones were probably abandoned."""


def new_pairs(engine: Engine, status: Status, respondent: Hashable, count: int) -> list[Pair]:
    """As things, besides the person's own open questions. One that is open to someone else, or
    has a thing that they keep skipping, comes only if nothing else is left."""
    ground, person = status.pool, status.person(respondent)
    recent = islice(reversed(status.waiting.values()), RECENT)
    others = status.offered(each for each in recent if each.respondent != respondent)

    def keys(questions: list[Question]) -> list[Pair]:
        return [(ground.key_of(each.first), ground.key_of(each.second)) for each in questions]

    own, skips = keys(status.offered(person.waiting.values())), person.skips
    seen = Seen(person.seen, ground.thing_of, skips.pairs)
    pairs = engine.propose(
        count, own + keys(others), seen._replace(is_resting=skips.resting(ground))
    )
    if skips.pairs and not pairs and not own:
        pairs = engine.propose(1, keys(others), seen)
    if others and len(pairs) < count:
        pairs += engine.propose(count - len(pairs), own + pairs, seen)
    return [(ground.thing_of(first), ground.thing_of(second)) for first, second in pairs]
