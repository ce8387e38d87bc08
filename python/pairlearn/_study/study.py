"""A list of events, and all that follows from it."""

from collections.abc import Iterable

from .._store.journal import Journal
from .events import Added, Answer, Answered, Asked, Event, Listed, Question, Retired, Undone
from .pool import Pool
from .records import event_record
from .region import Region


class Status:
    """Where a study stands after some events."""

    def __init__(self) -> None:
        self.pool: Pool | Region = Pool()
        self.answers: list[Answer] = []
        self.answer_ids: list[int] = []
        self.waiting: dict[int, tuple[Question, int]] = {}
        """By number, each open question and how many answers there were when it was put."""
        self.n_undone = self.last_number = self.last_id = 0

    def apply(self, event: Event) -> None:
        """Raises if the event cannot have happened."""
        match event:
            case Asked(question=question):
                self._note(question)
                self.waiting[question.number] = question, len(self.answers)
            case Answered(answer=answer):
                self._note(answer)
                self.answers.append(answer)
                self.answer_ids.append(event.id)
                self.waiting.pop(answer.number, None)
            case Undone(answer=undone):
                self._undo(undone)
            case Listed(things=things):
                self.pool = self.pool.listing(things)
            case Added(things=things):
                self.pool = self.pool.adding(things)
            case Retired(things=labels):
                self.pool = self.pool.retiring(labels)
        self.last_id = max(self.last_id, event.id)

    def _note(self, each: Question | Answer) -> None:
        if not (self.pool.knows(each.first) and self.pool.knows(each.second)):
            raise ValueError(f"question {each.number} is about an unknown thing")
        self.last_number = max(self.last_number, each.number)

    def _undo(self, answer_id: int) -> None:
        """Questions that were chosen in the light of the answer are withdrawn."""
        if answer_id not in self.answer_ids:
            return
        place = self.answer_ids.index(answer_id)
        answer = self.answers.pop(place)
        del self.answer_ids[place]
        earlier = {number: each for number, each in self.waiting.items() if each[1] <= place}
        question = Question(answer.number, answer.first, answer.second)
        self.waiting = {question.number: (question, place)} | earlier
        self.last_number = max([*(each.number for each in self.answers), *self.waiting])
        self.n_undone += 1


class Study:
    """An event is in `events` and in the journal, or in neither, whenever it is interrupted."""

    def __init__(self, events: Iterable[Event] = (), journal: Journal | None = None) -> None:
        self.events, self.journal = list(events), journal
        self._status, self._n_applied = Status(), 0

    @property
    def status(self) -> Status:
        if self._n_applied != len(self.events):
            done, self._n_applied = self._n_applied, -1  # if interrupted, start again
            if done < 0:
                self._status, done = Status(), 0
            for event in self.events[done:]:
                self._status.apply(event)
            self._n_applied = len(self.events)
        return self._status

    @property
    def next_id(self) -> int:
        return self.status.last_id + 1

    def record(self, *events: Event) -> None:
        if self.journal is None:
            self.events += events
            return
        count, records = len(self.events), list(map(event_record, events))
        try:
            # A question that a power cut loses is simply asked again.
            self.journal.append(*records, sync=not isinstance(events[0], Asked))
            self.events += events
        except BaseException:
            if len(self.events) == count:
                self.journal.retract(records[0])
            raise
