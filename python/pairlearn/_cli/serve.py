"""`serve`: ask many people in the browser."""

import importlib.util
import json
from argparse import Namespace
from typing import Any

from .. import strategies
from .._base.files import as_path
from .._base.text import printable
from .._base.validation import generator, whole_number
from .._data.things import Table
from .._io import read_items
from .._web.settings import Settings
from ..errors import InputError, PairlearnError
from . import rank
from .bundles import BundleStudy, has_rules, read_elements
from .output import options_for, refuse_to_replace, say
from .texts import embedded, listed_texts

STRATEGIES = rank.STRATEGIES | {"random": strategies.Random}
# A few minutes' work. Someone who seeks their own best bundle gets what `rank` would ask.
_N_QUESTIONS = 30
_ANY_HOST = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}


def serve(arguments: Namespace) -> None:
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn", "jinja2"))):
        raise PairlearnError("serve needs the 'web' extra: pip install 'pairlearn[web]'")
    from .._web.serving import Server, listening

    is_search = has_rules(arguments)
    log = arguments.log or f"{arguments.file}.{'bundle-' * is_search}study.jsonl"
    refuse_to_replace(log, arguments.file)
    things, usual = _read(arguments, is_search)
    name = arguments.strategy or ("best" if is_search else "informative")
    asked = usual if arguments.questions is None else arguments.questions
    settings = Settings(
        rank.make_strategy(STRATEGIES[name], arguments),
        whole_number(asked, "--questions", least=1),
        arguments.prompt,
        arguments.completion_code,
    )
    seed = int(generator(arguments.seed).integers(2**53))
    with listening(arguments.host, whole_number(arguments.port, "--port", most=65535)) as listener:
        folder = as_path(arguments.file).parent
        server = Server(
            things, as_path(log), seed, settings, folder=folder, hides_labels=arguments.hide_labels
        )
        host = _ANY_HOST.get(arguments.host, arguments.host)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        links = {
            "url": url,
            "respondent_url": f"{url}/#key={server.keys.key}",
            "owner_url": f"{url}/owner#key={server.keys.owner_key}",
            "key": server.keys.key,
            "owner_key": server.keys.owner_key,
        }
        server.run(listener, lambda: _announce(links, log, server.n_answers, arguments))


def _read(arguments: Namespace, is_search: bool) -> tuple[Any, int]:
    """Also the usual number of questions."""
    if arguments.text is not None:
        table = embedded(listed_texts(arguments), arguments).as_items()
    elif is_search:
        study = BundleStudy(read_elements(arguments), arguments)
        return study.things, study.n_questions
    else:
        items = read_items(arguments.file, **options_for(read_items, arguments))
        table = Table.read(items, "items")
    if len(table) < 2:
        raise InputError(f"{arguments.file} has one item, and a question needs two")
    n_pairs = _N_QUESTIONS if arguments.repeats else len(table) * (len(table) - 1) // 2
    return table if table.columns or table.vectors else table.index, min(_N_QUESTIONS, n_pairs)


def _announce(links: dict[str, str], log: str, n_answers: int, arguments: Namespace) -> None:
    if arguments.format == "json":
        print(json.dumps(links), flush=True)
        return
    print(f"For respondents: {printable(links['respondent_url'])}")
    print(f"For you alone:   {printable(links['owner_url'])}", flush=True)
    if arguments.host in _ANY_HOST:
        say("From another device, put this machine's own address in the links.")
    say(f"Answers so far: {n_answers:,}, in {log}. Ctrl-C stops; run this again to go on.")
