"""Two respondents are two in every file, and their variables read the same from each."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import pairlearn as pl
from pairlearn._base.names import distinct_names
from pairlearn._io.exports import text_cell
from support import posix_only

LOOKALIKES = [
    *("Zo\xe9", "Zoe\u0301", "a b", "a\xa0b", "\u200b a b", "a\ufeff b", "\u200b", "NA", "nan"),
    *("007", "7", "7.0", "=x", "'=x", "\u200b=x", "#N/A", "\x0e\u0301", "\\x0\xe9"),
]


def as_read(path):
    data = pl.read_comparisons(path)
    groups = data._table.variables["group"]
    given = {by: value for by, value in groups.items() if value not in ("", "#N/A")}
    return list(data.respondents), given


@posix_only
def test_the_download_and_the_log_agree_on_names_and_variables(serve, tmp_path):
    server = serve("name\ntea\ncoffee\n", "--variables", "group", "--strategy", "random")
    names = []
    for each in LOOKALIKES:
        body = {"name": each, "variables": {"group": each}}
        joined = server.call("/api/respondents", server.links["key"], body).body
        number = server.call("/api/question", joined["token"]).body["number"]
        server.call("/api/answer", joined["token"], {"number": number, "outcome": "first"})
        names.append(joined["name"])
    (tmp_path / "answers.csv").write_bytes(server.as_owner("answers.csv").content)
    people, groups = as_read(tmp_path / "answers.csv")
    assert (people, groups) == as_read(tmp_path / "log.jsonl")
    assert people == names and len(set(names)) == len(LOOKALIKES)
    assert names[:2] == ["Zo\xe9", "Zo\xe9 (2)"] and groups["Zo\xe9 (2)"] == "Zo\xe9"
    assert [groups[each] for each in ("NA", "007", "7", "'=x")] == ["NA", "007", "7", "'=x"]


def test_lookalikes_that_a_log_holds_are_told_apart(serve, tmp_path):
    labels = ["Zoe\u0301", "Zo\xe9", 7, "7", " "]
    with pl.ActiveLearner(["tea", "coffee"], log=tmp_path / "log.jsonl") as learner:
        for label in labels:
            learner.tell(learner.ask(label), "first")
    server = serve("name\ntea\ncoffee\n", "--strategy", "random")
    names = ["Zo\xe9 (1)", "Zo\xe9", "7 (3)", "7", "respondent 5"]
    for gone in (None, "7 (3)"):
        if gone is not None:
            assert server.as_owner("exclude", {"name": gone}).status == 200
        (tmp_path / "answers.csv").write_bytes(server.as_owner("answers.csv").content)
        found = pl.read_comparisons(tmp_path / "answers.csv").respondents
        assert list(found) == [each for each in names if each != gone]


@given(st.lists(st.text(" \t\n\r\x0e\xa0\u200b\ufeff\u0301'\"=e\xe90,;", max_size=4), unique=True))
def test_any_names_are_read_back_as_they_were_written(tmp_path_factory, labels):
    names = list(distinct_names([*labels, "ann"]).values())
    table = pd.DataFrame({"respondent": map(text_cell, names), "winner": "a", "loser": "b"})
    table.to_csv(
        path := tmp_path_factory.getbasetemp() / "names", index=False, encoding="utf-8-sig"
    )
    assert list(pl.read_comparisons(path).respondents) == names
    assert len(set(names)) == len(labels) + 1


def test_a_large_files_variables_are_read_as_they_were_written(written):
    groups = {"ann": "7", "bo": "1.50", "cy": "007"}
    rows = "".join(f"{by},tea,coffee,{group}\n" * 12_000 for by, group in groups.items())
    data = pl.read_comparisons(written("respondent,winner,loser,group\n" + rows))
    assert data._table.variables == {"group": groups}
