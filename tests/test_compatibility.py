"""The two promises: programs keep working, and stored files keep opening.

Run this file to record additions to the public API. No recorded line may ever go.
"""

import argparse
import ast
import dataclasses
import enum
import inspect
import json
import pickle
import shutil
from pathlib import Path

import pytest

import pairlearn as pl
from pairlearn._cli.arguments import build_parser

FIXTURES = Path(__file__).parent / "fixtures"
PACKAGE = Path(pl.__file__).parent


def signature_lines(name, function):
    yield f"{name}()"
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else f"position {position}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        if parameter.name not in ("self", "_", "__"):
            yield f"{name}({parameter.name}{default}) {place}"


def api_lines(name, thing):
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from api_lines(f"{name}.{member}", getattr(thing, member))
    elif isinstance(thing, enum.EnumType):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in thing)
    elif inspect.isclass(thing) and issubclass(thing, Exception):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-2])
    elif inspect.isclass(thing):
        yield from signature_lines(name, thing)
        fields = (
            [field.name for field in dataclasses.fields(thing)]
            if dataclasses.is_dataclass(thing)
            else []
        )
        for member in sorted({*dir(thing), *fields} - {*dir(tuple)}):
            if not member.startswith("_"):
                yield from api_lines(f"{name}.{member}", getattr(thing, member, None))
    elif inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from signature_lines(name, thing)
    else:
        yield name


def flag_lines(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flag_lines(command)
            continue
        for spelling in action.option_strings or [action.dest.upper()]:
            yield from (
                f"{parser.prog} {spelling} {choice}".strip() for choice in action.choices or [""]
            )


def public_api():
    return sorted({*api_lines("pairlearn", pl), *flag_lines(build_parser())})


def test_the_public_api_is_as_recorded():
    recorded, present = (
        set((FIXTURES / "public_api.txt").read_text().splitlines()),
        set(public_api()),
    )
    assert not recorded - present, "these would break programs"
    assert not present - recorded, "these are public for good: record them if that is meant"


EXPECTED = json.loads((FIXTURES / "v1" / "expected.json").read_text())
PAIRS = {
    "sets": (
        [{"tent", "stove"}, {"fuel"}, {"lamp", "tent"}],
        [{"lamp"}, {"stove", "lamp"}, {"stove", "fuel"}],
    ),
    "ids": (
        ["Mill Lane", "Tower 12", "Old Bakery"],
        ["Canal House", "Garden Flat", "Harbour View"],
    ),
}


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_stored_model_opens_and_predicts_as_it_did(name):
    expected, model = EXPECTED["models"][name], pl.load(FIXTURES / "v1" / f"{name}.pairlearn")
    first, second = PAIRS[expected["things"]]
    assert model.compare(first, second).tolist() == expected["signs"]
    assert pickle.loads(pickle.dumps(model)).compare(first, second).tolist() == expected["signs"]
    if "chances" in expected:
        assert model.win_probability(first, second) == pytest.approx(expected["chances"])


def test_a_stored_answer_log_opens_whole(tmp_path):
    items = pl.read_items(FIXTURES.parent / "files" / "items.csv")
    learner = pl.ActiveLearner(items, log=shutil.copy(FIXTURES / "v1" / "answers.jsonl", tmp_path))
    assert [list(dataclasses.astuple(answer)) for answer in learner.answers] == EXPECTED["answers"]


def test_a_stored_oracle_log_opens_whole(tmp_path):
    oracle = pl.oracles.logged(
        lambda first, second: pytest.fail("asked again"),
        shutil.copy(FIXTURES / "v1" / "oracle.jsonl", tmp_path),
    )
    assert [oracle(set(first), set(second)) for first, second, _ in EXPECTED["oracle"]] == [
        each[2] for each in EXPECTED["oracle"]
    ]


def test_stored_experiment_results_open_whole():
    assert pl.experiments.load(FIXTURES / "v1" / "cells")[
        ["n", "seed", "error"]
    ].to_numpy().tolist() == [[4, 0, 0.25]]


# Each module may import only from its own layer and those before it.
LAYERS = [
    "errors _core _types _text _outcome _validation _labels _sets _files _progress features _terms",
    "_storage _journal _things _encoding _kernels _embedding _comparisons",
    "_adapters oracles functions metrics strategies _io",
    "_learner _placement _landmarks _membership _preference _active",
    "_loading theory plot",
    "experiments",
    "_cli __main__ __init__",
]


def test_imports_point_one_way():
    layer_of = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                targets = (
                    [node.module.split(".")[0]]
                    if node.module
                    else [each.name for each in node.names]
                )
                assert all(layer_of[target] <= layer_of[parts[0]] for target in targets), (
                    path,
                    targets,
                )


if __name__ == "__main__":
    (FIXTURES / "public_api.txt").write_text("\n".join(public_api()) + "\n")
