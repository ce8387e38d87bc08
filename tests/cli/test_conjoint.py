"""The commands of a conjoint study: its design, its questions in the terminal, and its results."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import conjoints
import pairlearn as pl
from pairlearn._cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "levels.csv").write_text(conjoints.LEVELS_FILE)

    def result(command, keys="", status=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(keys.encode())))
        assert main(command.split()) == status
        return capsys.readouterr()

    return result


def test_from_a_design_to_a_product_line(run):
    flags = "--levels --numeric Price --never brand=alder,price=$4.50 --show 3 --none --seed 1"
    tasks = pd.read_csv(
        io.StringIO(run(f"design levels.csv {flags} --people 80 --questions 10").out)
    )
    assert len(tasks) == 80 * 10 * 4 and tasks.query("brand == 'Alder' and price == '$4.50'").empty
    rng, chosen = np.random.default_rng(0), []
    people = [conjoints.Person(rng, large=2 * (each % 2)) for each in range(81)]
    for (name, _), rows in tasks.groupby(["respondent", "task"]):
        pick = people[name].pick(rows[:3].to_dict("records"), none=True)
        chosen += list(np.eye(4, dtype=int)[3 if pick.none else pick.best])
    tasks.assign(chosen=chosen).to_csv("answers.csv", index=False)
    pd.DataFrame({"id": range(81), "region": ["north", "south"] * 40 + ["north"]}).to_csv(
        "people.csv", index=False
    )
    assert (
        "variables for subgroups: 'region'"
        in run("fit answers.csv --people people.csv -o m --no-cv").out
    )
    worths = pd.read_csv(io.StringIO(run("part-worths m --csv").out), index_col="respondent")
    assert worths.shape == (80, 11) and worths.price.mean() == pytest.approx(-0.4, abs=0.08)
    gaps = pd.DataFrame(json.loads(run("subgroups m region --json").out)["subgroups"])
    assert gaps.loc[gaps.gap.idxmax(), ["term", "group"]].tolist() == ["size=large", "south"]
    products = conjoints.products([5.0, 9.0]).rename("p{}".format).rename_axis("name")
    products.assign(margin=products.price - 4).to_csv("products.csv")
    products[:2].to_csv("rivals.csv")
    found = json.loads(
        run(
            "best-line m products.csv --size 2 --rivals rivals.csv --objective revenue "
            "--price margin --json"
        ).out
    )
    line = pl.load("m").best_line(
        products, 2, rivals=products[:2], objective="revenue", price=products.price - 4
    )
    assert [row["product"] for row in found["products"]] == line.products
    assert found["value"] == pytest.approx(line.value) and found["proved"]


@pytest.mark.parametrize(
    "form", [{}, {"answer": "best-worst", "none": True}, {"answer": "ranking"}]
)
def test_a_designs_errors_are_those_of_a_fit_where_nothing_matters(run, form):
    flags = f"--answer {form.get('answer', 'best')} {'--none' * ('none' in form)}"
    said = run(f"design levels.csv --levels --numeric price --show 4 --people 50 --seed 0 {flags}")
    tasks, rng, size = (
        pd.read_csv(io.StringIO(said.out)),
        np.random.default_rng(0),
        4 + ("none" in form),
    )
    ranks = rng.random((600, size)).argsort(axis=1) + 1.0
    if "none" in form:
        worst = (ranks[:, :4] == ranks[:, :4].max(axis=1, keepdims=True)) & (ranks[:, 4:] > 1)
        tasks["worst"] = np.c_[worst, np.zeros(600, bool)].ravel()
    tasks["rank" if form.get("answer") == "ranking" else "chosen"] = (
        ranks if form.get("answer") == "ranking" else ranks == 1
    ).ravel()
    model = pl.PreferenceModel(features=pl.features.Linear(), prior_scale=100, respondents="pooled")
    fitted = (
        model.fit(
            pl.read_choices(tasks.assign(task=tasks.index // size).drop(columns="respondent"))
        )
        .effects()
        .set_index("term")["std"]
    )
    stated = {
        line.rsplit(None, 2)[0]: float(line.split()[-2]) for line in said.err.splitlines()[3:]
    }
    assert len(stated) == 10 and stated == pytest.approx(fitted[list(stated)].to_dict(), rel=0.08)


def test_a_design_that_confounds_two_attributes_says_so(run, tmp_path):
    (tmp_path / "levels.csv").write_text("attribute,level\na,x\n,y\nb,x\n,y\nc,1\n,2\n,3")
    said = run(
        "design levels.csv --levels --people 5 --questions 4 --never a=x,b=y --never a=y,b=x"
    ).err
    assert "cannot tell the worth of 'a=x', 'a=y', 'b=x', 'b=y':" in said


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("name,size\na,1", "", "columns attribute and level"),
        ("attribute,level\na,1\na,1", "", "line 3: 'a' has the level '1' twice"),
        ("attribute,level\na,1\na,", "", "line 3: 'level' is blank"),
        ("attribute,level\na,1\na,2", "--never a=3", "'3', which is not one of '1', '2'"),
        ("attribute,level\na,1\na,2", "--numeric b", "'b', which is not one of 'a'"),
        ("attribute,level\na,1\na,2", "--show 3", "only 2"),
    ],
)
def test_a_faulty_file_of_levels_is_named(run, tmp_path, content, flags, cause):
    (tmp_path / "levels.csv").write_text(content)
    assert cause in run(f"design levels.csv --levels --people 2 {flags}", status=2).err


def test_a_workbooks_levels_are_shown_in_their_format(run):
    book = openpyxl.Workbook()
    for row in [("Attribute", "Level"), ("price", 4.5), (None, 1200), ("share", 0.05), (None, 0.1)]:
        book.active.append(row)
    for cell, code in zip(
        book.active["B"][1:], ['"$"#,##0.00', "[$$-409]#,##0", "0%", "0%"], strict=True
    ):
        cell.number_format = code
    book.save("levels.xlsx")
    tasks = pd.read_csv(
        io.StringIO(run("design levels.xlsx --levels --people 1 --questions 2").out)
    )
    assert {*tasks.price, *tasks.share} == {"$4.50", "$1,200", "5%", "10%"}


def test_tasks_in_the_terminal(run):
    command = (
        "rank levels.csv --levels --numeric price --show 3 --answer best-worst --none --budget 3"
    )
    said = run(command, keys="t1u22331un13")
    assert all(
        text in said.err for text in ("[3]", "$", "n none", "best: taken back", "Finished with 3")
    )
    assert "Best profile: brand=" in said.out
    learner = pl.ActiveLearner(conjoints.space(), log="levels.csv.answers.jsonl")
    assert [each.outcome for each in learner.answers] == [
        pl.Pick(best=1, worst=2),
        pl.Pick(none=True),
        pl.Pick(best=0, worst=2),
    ]


def test_a_design_keeps_its_levels_as_written_and_as_their_kind(run, tmp_path):
    levels = 'attribute,level\npack,6\npack,12\nprice,$999\nprice,"$1,299"\nrank,a\nrank,b'
    (tmp_path / "levels.csv").write_text(levels)
    said = run("design levels.csv --levels --numeric price --people 9 --questions 4")
    tasks = pd.read_csv(io.StringIO(said.out))
    assert set(tasks.price) == {"$999", "$1,299"}
    tasks.assign(chosen=tasks.pack == 12).to_csv("answers.csv", index=False)
    terms = [
        row["term"] for row in json.loads(run("fit answers.csv -o m --json --no-cv").out)["effects"]
    ]
    assert terms[:5] == ["pack=12", "pack=6", "price", "rank=a", "rank=b"]
    products = [
        {"pack": "12", "price": "$1,299", "rank": "a"},
        {"pack": "6", "price": "$999", "rank": "a"},
    ]
    assert (
        pl.load("m").best_line(products, 1, rivals=products[1:], objective="revenue").value > 1000
    )
    pd.DataFrame(products).assign(price=[1299, 999], margin=6).to_csv("products.csv", index=False)
    command = (
        "best-line m products.csv --size 1 --rivals products.csv --objective revenue --price margin"
    )
    assert json.loads(run(f"{command} --json").out)["products"][0] | {"rank": ""} == {
        "product": 1,
        "pack": "12",
        "price": 1299,
        "rank": "",
    }
