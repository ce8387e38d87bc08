"""Imports point one way, between modules and between folders."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pairlearn

PACKAGE = Path(pairlearn.__file__).parent


MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(name):
    """Those for type checking, and inside functions, count too."""
    for node in ast.walk(ast.parse(MODULES[name].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            for full in (f"{base}.{each.name}" for each in node.names if each.name != "_core"):
                choices = full, f"{full}.__init__", base, f"{base}.__init__"
                yield next((each for each in choices if each in MODULES), base)


def test_imports_point_one_way():
    imports, needs = {name: set(imported_by(name)) for name in MODULES}, {}
    TopologicalSorter(imports).prepare()  # raises on a cycle
    for name, others in imports.items():
        layer = name.split(".")[1]
        needs.setdefault(layer, set()).update({each.split(".")[1] for each in others} - {layer})
    order = list(TopologicalSorter(needs).static_order())
    assert order.index("_base") < order.index("_model") < order.index("_active")
    assert not needs["_model"] & {"_design", "_store", "features", "strategies"}


def test_few_private_modules_lie_loose():
    assert len(list(PACKAGE.glob("_[a-z]*.py"))) <= 3
