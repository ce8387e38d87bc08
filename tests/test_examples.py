"""Whatever the manual shows must run."""

import doctest
import importlib
import pkgutil
import re
import runpy
import sys

import pytest

import manual
import pairlearn
from pairlearn._cli import main
from support import HAS_ENCODER, ROOT, data_path

MODULES = [module.name for module in pkgutil.walk_packages(pairlearn.__path__, "pairlearn.")]


def test_docstrings():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")


def numbers_in(text):
    return [float(each.replace(",", "")) for each in NUMBER.findall(text)]


@pytest.mark.parametrize(
    "page",
    [page for page in manual.PAGES if manual.BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_a_page_shows_what_its_examples_give(page, tmp_path, monkeypatch):
    """If a result was meant to change, run `make manual`."""
    if page.name == "texts.md" and not HAS_ENCODER:
        pytest.skip("needs onnxruntime")
    monkeypatch.chdir(tmp_path)
    shown, given = page.read_text("utf-8"), manual.rerun(page)
    assert NUMBER.sub("#", given).split() == NUMBER.sub("#", shown).split()
    # Samplers take another path on another processor.
    assert numbers_in(given) == pytest.approx(numbers_in(shown), rel=0.05, abs=0.11)
    for picture in tmp_path.glob("*.png"):
        assert f"pictures/{picture.name})" in shown and (manual.PICTURES / picture.name).exists()


def test_every_plot_is_pictured():
    code = "".join(page.read_text("utf-8") for page in manual.PAGES)
    assert {*re.findall(r"pl\.plot\.(\w+)\(.*\.png", code)} == {*pairlearn.plot.__all__}


def test_an_example_never_replaces_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (
        main(["rank", "gear.csv"]) == 2 and "pairlearn example gear.csv" in capsys.readouterr().err
    )
    assert [main(["example", "gear.csv"]) for _ in range(2)] == [0, 0]
    (tmp_path / "gear.csv").write_text("mine")
    assert main(["example", "gear.csv"]) == 2 and (tmp_path / "gear.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--outcome winer", "did you mean 'winner'?"),
        ("--covariates word", "did you mean 'words'?"),
        ("--anchor Cedra", "did you mean 'cedar'?"),
        ("--first-advantge", "did you mean --first-advantage?"),
        ("--scale ello", "'elo'|elo, |, elo"),
    ],
)
def test_a_slip_gets_one_line_that_says_what_to_do(capsys, flags, advice):
    assert main(["fit", str(pairlearn.example("arena.csv")), *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(advice, line)


def test_a_missing_extra_names_what_to_install(monkeypatch):
    model = pairlearn.PreferenceModel().fit(pairlearn.Comparisons(["a"], ["b"], [1]))
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(pairlearn.PairlearnError, match=r"pip install 'pairlearn\[plot\]'$"):
        pairlearn.plot.ranking(model)


def test_a_notebook_shows_a_summary_in_which_names_stay_text():
    model = pairlearn.PreferenceModel()
    assert model._repr_html_() is None
    page = model.fit(pairlearn.Comparisons(["<b>"], ["tea"], [1]))._repr_html_()
    assert "2 things" in page and page.index("&lt;b&gt;") < page.index("tea") and "<b>" not in page


@pytest.mark.filterwarnings("ignore:the separators leave")
def test_protein_example():
    data_path("poelwijk_fluorescence")
    score = runpy.run_path(str(ROOT / "examples" / "protein_fluorescence.py"))["score"]
    assert score.decided > 0.7
    assert score.among_decided > 0.8


@pytest.mark.filterwarnings("ignore:the separators leave")
def test_influence_example():
    data_path("email_network")
    scores = runpy.run_path(str(ROOT / "examples" / "email_influence.py"))["scores"]
    assert scores["separators"].decided > 0.8 and scores["separators"].among_decided > 0.85
    assert scores["model"].overall > scores["separators"].overall + 0.05
