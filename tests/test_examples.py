"""Whatever the manual shows must run."""

import doctest
import importlib
import pkgutil
import re
import runpy

import pytest

import pairlearn
from support import ROOT, data_path

MODULES = [module.name for module in pkgutil.walk_packages(pairlearn.__path__, "pairlearn.")]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_docstrings():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(code_of(page), page.name, "exec"), {"__name__": "__main__"})


def test_protein_example():
    data_path("poelwijk_fluorescence")
    score = runpy.run_path(str(ROOT / "examples" / "protein_fluorescence.py"))["score"]
    assert score.decided > 0.7
    assert score.among_decided > 0.8
