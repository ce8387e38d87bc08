"""The public API changes only on purpose.

Run this file to record a change. If it breaks a program that follows the manual, put the step to
upgrade in CHANGELOG.md.
"""

import argparse
import dataclasses
import enum
import inspect
from pathlib import Path

import pairlearn as pl
from pairlearn._cli.arguments import build_parser

FIXTURES = Path(__file__).parent / "fixtures"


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
    assert public_api() == (FIXTURES / "public_api.txt").read_text().splitlines()


if __name__ == "__main__":
    (FIXTURES / "public_api.txt").write_text("\n".join(public_api()) + "\n")
