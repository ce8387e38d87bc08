"""Imports point one way between the package's folders, which the test reads for itself."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pairlearn

PACKAGE = Path(pairlearn.__file__).parent


def imported_layers(path):
    package = ".".join(["pairlearn", *path.relative_to(PACKAGE).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".")[1] for alias in node.names)


def test_imports_point_one_way():
    needs = {}
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        needs.setdefault(layer, set()).update(set(imported_layers(path)) - {layer})
    order = list(TopologicalSorter(needs).static_order())  # raises on a cycle
    assert order.index("_base") < order.index("_model") < order.index("_active")
    assert not needs["_model"] & {"_design", "_store", "features", "strategies"}


def test_few_private_modules_lie_loose():
    assert len(list(PACKAGE.glob("_[a-z]*.py"))) <= 3
