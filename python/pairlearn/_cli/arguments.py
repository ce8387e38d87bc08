"""The command's arguments."""

import argparse
import csv
from importlib.metadata import version
from typing import Any, NoReturn

from .._inference.shapes import SHAPES
from ..errors import InputError
from ..experiments import NAMES
from . import commands, demo, experiment, rank


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation would stop working when a later release adds a flag.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def _names(text: str) -> list[str]:
    """A name that holds a comma goes in double quotes."""
    names = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def _outcome_means(text: str) -> str | list[list[str]]:
    return [words.split("|") for words in _names(text)] if "," in text else text


class _Where(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, text: Any, option_string: Any = None) -> None:
        column, sign, value = text.partition("=")
        if not sign:
            parser.error(f"--where needs COLUMN=VALUE, not {text!r}")
        namespace.where = namespace.where or {}
        namespace.where.setdefault(column, []).append(value)


def _size(text: str) -> int | tuple[int, int]:
    smallest, dash, largest = text.partition("-")
    try:
        return (int(smallest), int(largest)) if dash else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 3 or 2-5") from None


def _add_rules(parser: Any) -> None:
    parser.add_argument("--size", type=_size, metavar="N", help="this many elements, or MIN-MAX")
    for name, meaning in {
        "required": "elements that it must have",
        "forbidden": "elements that it must not have",
    }.items():
        parser.add_argument(
            f"--{name}", type=_names, action="extend", default=[], metavar="A,B", help=meaning
        )
    parser.add_argument(
        "--one-of",
        type=_names,
        action="append",
        default=[],
        metavar="A,B",
        help="exactly one of these; may be repeated",
    )


def _add_shape(parser: Any) -> None:
    parser.add_argument("--shape", choices=SHAPES, help="what is known of the values of bundles")


def _add_file_options(parser: argparse.ArgumentParser, *, for_items: bool) -> None:
    group = parser.add_argument_group(
        "reading the file (needed only for other column names, or when an error says so)"
    )
    columns = (
        {"id": "the items' ids"}
        if for_items
        else {
            "winner": "the winners",
            "loser": "the losers",
            "first": "the first sides",
            "second": "the second sides",
            "outcome": "the winning side or id",
            "first-wins": "the first side's share, from 0 to 1",
            "first-score": "the first side's score in a game",
            "second-score": "the second side's score",
            "first-count": "how often the first side won",
            "second-count": "how often the second side won",
            "respondent": "who answered",
            "weight": "how many answers a row stands for",
            "chosen": "0/1 flags, with one row for each profile",
        }
    )
    for name, meaning in columns.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=meaning)
    lists = {
        "attributes": "the attributes to use",
        "categorical": "attributes that only look like numbers",
    }
    if not for_items:
        lists["group"] = "what identifies one choice among profiles"
        group.add_argument(
            "--outcome-means",
            type=_outcome_means,
            metavar="HOW",
            help="id, side, or values for first, second and tie, such as H,A,D or 1,2,tie|both",
        )
        group.add_argument(
            "--matrix", action="store_true", help="each cell is how often its row beat its column"
        )
        group.add_argument(
            "--where",
            action=_Where,
            metavar="COLUMN=VALUE",
            help="keep only such rows; may be repeated",
        )
        group.add_argument(
            "--skip-invalid",
            action="store_true",
            help="leave out and report unplayed games and the like",
        )
        group.add_argument(
            "--bundles",
            dest="bundle_separator",
            metavar="SEP",
            help="split names into bundles at this, such as +",
        )
    for name, meaning in lists.items():
        group.add_argument(f"--{name}", type=_names, metavar="A,B", help=meaning)
    group.add_argument(
        "--separator",
        type=lambda text: text.replace("\\t", "\t"),
        metavar="CHAR",
        help="between cells",
    )
    group.add_argument("--decimal", metavar="MARK", help=". or ,")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1250")
    group.add_argument(
        "--header-line", type=int, metavar="N", help="the header's line, or 0 for none"
    )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pairlearn",
        description="Learn preferences from answers to 'which of these two is better?'.",
    )
    parser.add_argument("--version", action="version", version=f"pairlearn {version('pairlearn')}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        each = subparsers.add_parser(name, help=summary, description=summary)
        each.set_defaults(run=run)
        formats = each.add_mutually_exclusive_group()
        for form in ("json", "csv"):
            formats.add_argument(
                f"--{form}",
                dest="format",
                action="store_const",
                const=form,
                help=f"print the result as {form.upper()}",
            )
        return each

    fit = command("fit", commands.fit, "learn from a file of comparisons")
    fit.add_argument(
        "file", metavar="FILE", help="CSV, TSV, xlsx, JSON Lines, Parquet, PrefLib or a log"
    )
    fit.add_argument("-o", "--output", metavar="MODEL", help="save the model here")
    fit.add_argument("--items", metavar="FILE", help="attributes by id")
    fit.add_argument(
        "--features",
        choices=commands.FEATURES,
        default="auto",
        help="the kind of model (default: auto)",
    )
    fit.add_argument(
        "--first-advantage", action="store_true", help="learn a bonus for the first side"
    )
    fit.add_argument(
        "--no-ties",
        dest="ties",
        action="store_false",
        default=None,
        help="take a share of 0.5 as an even split of wins, and not as a tie",
    )
    fit.add_argument(
        "--prior-scale",
        type=float,
        metavar="LOGITS",
        help="the prior standard deviation of a weight (default: learned)",
    )
    _add_shape(fit)
    fit.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="threads, or -1 for every core"
    )
    fit.add_argument("--no-cv", action="store_true", help="skip cross-validation")
    _add_file_options(fit, for_items=False)

    compare = command("compare", commands.compare, "predict the winner of each pair in a file")
    compare.add_argument("model", metavar="MODEL")
    compare.add_argument("file", metavar="FILE")
    _add_file_options(compare, for_items=False)

    best = command("best", commands.best, "find the best bundle under a model")
    best.add_argument("model", metavar="MODEL")
    best.add_argument("--costs", metavar="FILE", help="a file of elements and their costs")
    best.add_argument(
        "--budget", "--max-cost", type=float, metavar="COST", help="the most that it may cost"
    )
    _add_rules(best)

    asking = command(
        "rank", rank.rank, "rank items, or find their best bundle, by answering questions"
    )
    asking.add_argument("file", metavar="ITEMS")
    asking.add_argument(
        "--log", metavar="FILE", help="where answers are kept (default: beside ITEMS)"
    )
    asking.add_argument(
        "--strategy",
        choices=rank.STRATEGIES,
        help="default: best for bundles, informative for items with attributes, else exact",
    )
    asking.add_argument(
        "--repeats", action="store_true", help="let a noisy strategy ask a pair again"
    )
    asking.add_argument("--budget", type=int, metavar="N", help="stop at this many answers in all")
    asking.add_argument("--seed", type=int, metavar="N", help="fixes the choice of questions")
    rules = asking.add_argument_group("rules (any of them makes it a search for the best bundle)")
    rules.add_argument("--max-cost", type=float, metavar="COST", help="the most that it may cost")
    _add_rules(rules)
    rules.add_argument(
        "--one-per",
        action="append",
        default=[],
        metavar="COLUMN",
        help="exactly one element for each value in this column",
    )
    rules.add_argument("--cost", metavar="COLUMN", help="the costs (default: cost or price)")
    _add_shape(rules)
    _add_file_options(asking, for_items=True)

    sweep = command("experiment", experiment.experiment, "reproduce an experiment from the papers")
    sweep.add_argument("name", choices=NAMES)
    sweep.add_argument("--quick", action="store_true", help="a small grid and 2 seeds")
    sweep.add_argument(
        "-o", "--output", default="results", metavar="FOLDER", help="default: results"
    )
    sweep.add_argument(
        "--data", metavar="FOLDER", help="the public data sets (default: PAIRLEARN_DATA)"
    )
    sweep.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="processes, or -1 for every core"
    )

    command("demo", demo.demo, "find the best bundle for a simulated person, and score it")
    return parser
