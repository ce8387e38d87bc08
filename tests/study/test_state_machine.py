"""A learner and its log against a plain model of what should be kept."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import pairlearn as pl
from pairlearn import strategies

LISTED, LABELS = list(range(5)), st.integers(0, 7)
KINDS = st.sampled_from(
    [
        strategies.Exact(),
        strategies.Voting(1),
        strategies.Informative(repeats=True),
        strategies.Best(),
    ]
)
ORACLE = pl.oracles.from_function(lambda label: label * 3 % 7)


class Study(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.log = self.folder / "log"
        self.answers, self.open, self.known, self.retired = [], [], set(LISTED), set()

    @initialize(strategy=KINDS)
    def start(self, strategy):
        self.learner = pl.ActiveLearner(LISTED, strategy, log=self.log, random_state=0)

    @rule(count=st.integers(1, 3))
    def ask(self, count):
        for question in self.learner.ask_batch(count):
            assert {question.first, question.second} <= self.known - self.retired
            self.open += [question] * (question not in self.open)

    @precondition(lambda self: self.open)
    @rule(pick=st.integers(0, 2))
    def tell(self, pick):
        question = self.open.pop(pick % len(self.open))
        outcome = ORACLE(question.first, question.second)
        self.learner.tell(question, outcome)
        self.answers.append(pl.Answer(question.number, question.first, question.second, outcome))
        with pytest.raises(pl.errors.StaleQuestionError):
            self.learner.tell(question, outcome)

    @precondition(lambda self: self.answers)
    @rule()
    def undo(self):
        last = self.answers.pop()
        self.open = [self.learner.undo()]
        assert self.open == [pl.Question(last.number, last.first, last.second)]

    @rule(label=LABELS)
    def add(self, label):
        self.learner.add([label])
        self.known.add(label)
        self.retired.discard(label)

    @rule(label=LABELS)
    def retire(self, label):
        if label in self.known:
            self.learner.retire([label])
            self.retired.add(label)

    @rule(strategy=KINDS, order=st.permutations(LISTED), torn=st.sampled_from([b"", b'{"id": 9']))
    def crash_and_resume(self, strategy, order, torn):
        """The file is taken as it is, with no chance to close it."""
        content, self.log = self.log.read_bytes(), self.log.with_name(f"{self.log.name}+")
        self.log.write_bytes(content + torn)
        self.learner = pl.ActiveLearner(order, strategy, log=self.log)

    @invariant()
    def everything_is_kept(self):
        assert list(self.learner.answers) == self.answers
        assert sorted(self.learner.ranking()) == sorted(self.known - self.retired)

    def teardown(self):
        shutil.rmtree(self.folder)


TestStudy = Study.TestCase
TestStudy.settings = settings(
    max_examples=60, stateful_step_count=30, derandomize=True, deadline=None
)
