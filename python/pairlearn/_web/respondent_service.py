"""What a respondent can do: join, get a question, answer it, and take that back."""

import asyncio
import hashlib
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from .._base.text import printable
from .._data.outcome import Outcome
from .._study.events import Answer, Answered, Asked, Event, Joined, Question, Skipped, Undone
from .._study.status import Person, question_of
from . import rates
from .catalogue import Catalogue
from .log_writer import LogWriter
from .scheduler import Scheduler
from .settings import MAX_NAME_LENGTH, MAX_RESPONDENTS, SKIPS_A_QUESTION, Refusal, Settings

_OUTCOMES = ("first", "second", "tie", "skip")
_CLOSED = "the study is closed"
_SECRET = re.compile("[0-9a-f]{40}")


def new_secret() -> str:
    """In hexadecimal, so that no terminal or chat cuts a link short."""
    return secrets.token_hex(20)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@dataclass
class _Visit:
    """A person's requests are served in turn, so one that is sent twice finds the first done."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    allowance: rates.Allowance = field(default_factory=rates.for_a_token)
    best: tuple[object, Any] | None = None
    """Their best bundle, after the reply that it follows from."""


class RespondentService:
    def __init__(
        self, writer: LogWriter, scheduler: Scheduler, catalogue: Catalogue, settings: Settings
    ) -> None:
        self._writer, self._scheduler, self._catalogue, self._settings = (
            writer,
            scheduler,
            catalogue,
            settings,
        )
        self._visits: defaultdict[Hashable, _Visit] = defaultdict(_Visit)
        self._joining, self._names = rates.for_joining(), set(map(str, writer.status.people))
        self._arriving: set[str] = set()

    def respondent(self, token: str) -> Hashable:
        """Only digests are compared, so the time taken tells nothing of any token."""
        if (name := self._writer.status.joined.get(_digest(token))) is None:
            raise Refusal(401, "this needs a respondent's token, as Authorization: Bearer TOKEN")
        self._visits[name].allowance.spend()
        return name

    async def join(self, name: Any, token: Any) -> dict[str, Any]:
        """The page makes its own token, so that a request sent twice adds one person."""
        token = new_secret() if token is None else token
        if not isinstance(token, str) or not _SECRET.fullmatch(token):
            raise Refusal(400, "token must be 40 random hexadecimal digits, or left out")
        if (known := self._writer.status.joined.get(digest := _digest(token))) is not None:
            return {"token": token, "name": known}
        if digest in self._arriving:
            raise Refusal(429, "this token is just joining")
        if not isinstance(name, str | None):
            raise Refusal(400, "name must be text")
        if len(name or "") > MAX_NAME_LENGTH:
            raise Refusal(400, f"a name is limited to {MAX_NAME_LENGTH} characters")
        if self._writer.status.is_closed:
            raise Refusal(409, _CLOSED)
        if len(self._names) >= MAX_RESPONDENTS:
            raise Refusal(
                409, f"the study has reached its limit of {MAX_RESPONDENTS:,} respondents"
            )
        self._joining.spend()
        # A name proves nothing, so a second person who gives it is someone else.
        label = printable((name or "").strip()) or f"respondent {len(self._names) + 1}"
        while label in self._names:
            label = f"{label} ({len(self._names) + 1})"
        self._names.add(label)
        self._arriving.add(digest)
        try:
            await self._writer.commit(Joined(next(self._writer.ids), label, digest))
        except Refusal:
            self._names.remove(label)
            raise
        finally:
            self._arriving.remove(digest)
        return {"token": token, "name": label}

    def _has_room(self, n_answers: int, n_replies: int) -> bool:
        wanted = self._settings.n_questions
        return n_answers < wanted and n_replies - n_answers < SKIPS_A_QUESTION * wanted

    async def _next(self, name: Hashable) -> list[Asked]:
        if (pair := await self._scheduler.pair(name)) is None:
            return []
        question = Question(next(self._writer.numbers), *pair)
        return [Asked(next(self._writer.ids), question, name, time.time())]

    async def question(self, name: Hashable) -> dict[str, Any]:
        async with self._visits[name].lock:
            status = self._writer.status
            person, waiting = status.people[name], []
            if not status.is_closed and self._has_room(person.n_answers, len(person.replies)):
                waiting = status.offered(person.waiting.values())
                if not waiting and (asked := await self._next(name)):
                    await self._writer.commit(*asked)
                    waiting = [asked[0].question]
            progress = {
                "answered": person.n_answers,
                "total": self._settings.n_questions,
                "last": self._undoable(person),
            }
            if not waiting:
                return {"done": True} | progress | await self._ending(name, person)
            self._catalogue.follow(self._writer.status.pool)
            first, second = self._catalogue.sides(waiting[0].first, waiting[0].second)
            shown = {"number": waiting[0].number, "first": first, "second": second}
            return shown | {"prompt": self._settings.prompt} | progress

    def _undoable(self, person: Person) -> int | None:
        """The number of their last question, if it can be asked again."""
        if not person.replies:
            return None
        last = question_of(person.replies[-1])
        return last.number if self._writer.status.may_ask(last.first, last.second) else None

    async def _ending(self, name: Hashable, person: Person) -> dict[str, Any]:
        is_closed, visit = self._writer.status.is_closed, self._visits[name]
        ending: dict[str, Any] = {"closed": is_closed}
        was_cut_short = is_closed and bool(self._writer.status.offered(person.waiting.values()))
        ran_out = not was_cut_short and 2 * person.n_answers > len(person.replies)
        if person.n_answers >= self._settings.n_questions or ran_out:
            ending["completion_code"] = self._settings.completion_code
        elif self._settings.completion_code and person.replies and not was_cut_short:
            ending["skipped_too_many"] = True
        if person.n_answers:
            if visit.best is None or visit.best[0] is not person.replies[-1]:
                try:
                    visit.best = person.replies[-1], await self._scheduler.best(name)
                except Refusal:  # their code matters more
                    return ending
            if (best := visit.best[1]) is not None:
                ending["best"] = self._catalogue.side(best, best, "")
        return ending

    async def answer(self, name: Hashable, number: Any, outcome: Any) -> None:
        _check_number(number)
        if outcome not in _OUTCOMES:
            raise Refusal(400, f"outcome must be one of {', '.join(_OUTCOMES)}")
        async with self._visits[name].lock:
            status = self._writer.status
            person, reply = status.people[name], status.replies.get(number)
            if reply is not None and reply.respondent == name:
                before = reply.answer.outcome.value if isinstance(reply, Answered) else "skip"
                if before != outcome:
                    raise Refusal(409, f"question {number} already has the answer {before}")
                return
            if number not in person.waiting:
                raise Refusal(404, f"question {number} is not one that waits for your answer")
            if status.is_closed:
                raise Refusal(409, _CLOSED)
            events = [self._reply(person.waiting[number].question, outcome, name)]
            has_room = self._has_room(
                person.n_answers + (outcome != "skip"), len(person.replies) + 1
            )
            if self._scheduler.is_instant and has_room and len(person.waiting) == 1:
                events += await self._next(name)  # which then needs no sync of its own
            await self._writer.commit(*events)
            # Their number of questions already limits this request, and the one for the question.
            self._visits[name].allowance.refund(2)

    def _reply(self, question: Question, outcome: str, name: Hashable) -> Event:
        if outcome == "skip":
            return Skipped(next(self._writer.ids), question, name)
        answer = Answer(question.number, question.first, question.second, Outcome(outcome))
        self._scheduler.note(answer, name)
        return Answered(next(self._writer.ids), answer, time.time(), name)

    async def undo(self, name: Hashable, number: Any) -> None:
        """`number` is that of their last reply, so that a request sent twice takes back one."""
        _check_number(number)
        async with self._visits[name].lock:
            person = self._writer.status.people[name]
            if number in person.waiting:
                return
            if not person.replies or question_of(person.replies[-1]).number != number:
                raise Refusal(409, f"question {number} is not the last that you answered")
            if self._undoable(person) is None:
                raise Refusal(409, f"question {number} is about something that has been retired")
            if self._writer.status.is_closed:
                raise Refusal(409, _CLOSED)
            self._visits[name].allowance.refund(-2)  # since answering again earns them back
            await self._writer.commit(Undone(next(self._writer.ids), person.replies[-1].id))


def _check_number(number: Any) -> None:
    if type(number) is not int:
        raise Refusal(400, "number must be that of a question, as a whole number")
