import contextlib
import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pairlearn as pl
import real_data
from pairlearn import read_comparisons, read_items
from pairlearn._io import sources
from pairlearn.errors import InputError
from support import ROOT, data_path

FILES = ROOT / "tests" / "files"
READERS = {
    "winners.csv": lambda path: read_comparisons(path).to_frame(),
    "two_sides.csv": lambda path: read_comparisons(path).to_frame(),
    "bundles.csv": lambda path: read_comparisons(path, bundle_separator="+").to_frame(),
    "items.csv": lambda path: read_items(path).reset_index(),
}


def rows_of(frame):
    return frame.drop(columns="from_task", errors="ignore").to_numpy().tolist()


def test_the_samples():
    winners, sides, bundles, items = (rows_of(read(FILES / name)) for name, read in READERS.items())
    assert (len(winners), winners[0]) == (8, ["Crème brûlée", "Tiramisu", 1, 1])
    assert sides == [
        ["C++", "Rust", 0, 1, 2],
        ["Rust", "Go", 1, 1, 1],
        ["Go", "C++", 0.5, 1, 1],
        ["None", "007", 1, 1, 1.5],
        ["007", "Go", 0, 1, 1],
        ["C++", "None", 1, 1, 1],
    ]
    assert (len(bundles), bundles[5]) == (8, [{"lamp", "fuel"}, {"lamp"}, 0.5, 1])
    assert (len(items), items[0]) == (6, ["Mill Lane", 950.5, 48, "north"])


def as_text(rows, separator=",", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(rows)
    return buffer.getvalue()


def as_workbook(rows):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in [["A title"], [], *rows]:
        book.active.append([float(cell) if cell[:1] in "123456789" else cell for cell in row])
    book.save(buffer)
    return buffer.getvalue()


SAVED_AS = {
    "decimal commas": lambda rows: as_text(rows, ";").replace(".", ","),
    "tabs": lambda rows: as_text(rows, "\t"),
    "BOM": lambda rows: as_text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: as_text(rows, "\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16 without BOM": lambda rows: as_text(rows).encode("utf-16-be"),
    "Windows-1252": lambda rows: as_text(rows).encode("cp1252"),
    "CR": lambda rows: as_text(rows, lineterminator="\r"),
    "title": lambda rows: "Survey, spring\n\n" + as_text(rows, ";"),
    "padded title": lambda rows: as_text([["Survey"] + [""] * (len(rows[0]) - 1), *rows]),
    "empty rows": lambda rows: as_text([[], *rows[:2], [], [""] * len(rows[0]), *rows[2:], [" "]]),
    "spaces": lambda rows: as_text([[f" {cell}\xa0" for cell in row] for row in rows]),
    "quotes": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "trailing separators": lambda rows: as_text([rows[0], *([*row, ""] for row in rows[1:])]),
    "capitals": lambda rows: as_text([[cell.upper() for cell in rows[0]], *rows[1:]]),
    "xlsx": as_workbook,
}


def sample_rows(name):
    return list(csv.reader((FILES / name).read_text("utf-8").splitlines()))


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.filterwarnings("ignore:.*guessed to be cp1252")
def test_a_file_as_people_save_it_reads_like_a_clean_one(written, name, form):
    read = READERS[name]
    assert rows_of(read(written(SAVED_AS[form](sample_rows(name))))) == rows_of(read(FILES / name))


@pytest.mark.parametrize("name", READERS)
def test_a_dataframe_reads_like_its_file(name):
    frame = pd.read_csv(FILES / name, keep_default_na=False)
    assert rows_of(READERS[name](frame)) == rows_of(READERS[name](FILES / name))


@pytest.mark.parametrize(
    ("content", "options", "shares"),
    [
        ("model_a,model_b,winner\nx,y,model_b\nx,y,tie (bothbad)", {}, [0, 0.5]),
        ("Player 1,Player 2,Winner\nx,y,y\nx,y,Player 1\nx,y,Draw", {}, [0, 1, 0.5]),
        ("a,b,first_wins\nx,y,0.25\nx,y,1", {}, [0.25, 1]),
        ("a,b,first_wins\nx,y,TRUE\nx,y,no", {}, [1, 0]),
        ("a,b,winner\n17,4,17\n17,4,4", {}, [1, 0]),
        ("a,b,winner\n2,1,1\n1,2,1", {"outcome_means": "id"}, [0, 1]),
        ("a,b,winner\n2,1,1\n1,2,0", {"outcome_means": (1, 2, 0)}, [1, 0.5]),
        ("a,b,winner\nb,a,a", {"outcome_means": "side"}, [1]),
        ("a,b,winner\nb,a,a\nc,a,c", {}, [0, 1]),
        ("home,away,won\nx,y,away", {"first": "home", "second": "away", "outcome": "won"}, [0]),
        ("x,y", {"header_line": 0, "winner": "column1", "loser": "column2"}, [1]),
        ("a,b,winner\np+q,r,q + p", {"bundle_separator": "+"}, [1]),
        ("price_a,price_b,size_a,size_b,choice\n1,2,s,m,B\n3,2,m,s,a", {}, [0, 1]),
        ("price1,price2,choice\n1,2,2\n3,2,1", {}, [0, 1]),
        ("task,size,chosen\n1,s,0\n2,s,yes\n1,m,1\n1,l,0\n2,l,no", {"group": ["task"]}, [0, 1, 1]),
    ],
)
def test_ways_to_say_who_won(written, content, options, shares):
    assert list(read_comparisons(written(content), **options).first_wins) == shares


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,winner\n2,1,1\n1,2,1", "line 2: .*bare number.*outcome_means"),
        ("a,b,winner\nx,y,0\nx,y,1", "line 2: .*bare number.*outcome_means"),
        ("a,b,winner\nb,a,a", "line 2: .*both a side and an id"),
        ("a,b,winner\nx,y,x\n\nx,y,z", "line 4: 'winner' is 'z', which names neither"),
        ("winner,loser,weight\nx,y,1\nx,,1", "line 3: 'loser' is blank"),
        ('winner,loser,note\nx,y,"two\nlines"\nx,x,', "line 4: 'x' is compared with itself"),
        ("winner,loser\nSmith, J.,Lee", "line 2: more cells than the header"),
        ("winner,loser\n" + "x,y\n" * 300 + "x,y,z", "line 302: more cells than the header"),
        ('winner,loser\nx,y\n"x,y\nx,y', "line 3: a quote is never closed"),
        ("winner;loser;weight\nx;y;1.234", "line 2: '1.234' may mean 1.234 or 1234: set decimal"),
        ('winner,loser,weight\nx,y,"1,234"', "line 2: '1,234' may mean"),
        ("winner,loser,weight\nx,y,-1", "line 2: 'weight' is negative"),
        ("winner,loser,weight\nx,y,NA", "line 2: 'weight' is 'NA', which is not a number"),
        ("a,b,first_wins\nx,y,2", "line 2: .*from 0 to 1"),
        ("winner,Winner,loser\nx,y,z", "2 columns named"),
        ("size,chosen\ns,1\nm,1", "line 2: .*group="),
        ("p,q\nx,y", "cannot tell the layout.*winner="),
        ("a,b\nx,y", "who won"),
        ("winner,loser\n\n", "no rows"),
        ("", "empty"),
    ],
)
def test_an_error_names_the_cause_the_line_and_the_option(written, content, message):
    with pytest.raises(InputError, match=message):
        read_comparisons(written(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("winner,loser\nMochi,Ice cream\nmochi,Ice  cream", "case or spacing, as do 1 more"),
        ("winner,loser\na+b,a+c\nb+c,a", r"bundle_separator='\+'"),
        ("winner,loser\nx,y\nwinner,loser\ny,x", "line 3: the header comes again"),
        ("p,q\nwinner,loser\nx,y", "line 1: skipped as a title"),
        ('winner,loser\n"x,y\nz",y', "line 2: a name runs over several lines"),
    ],
)
def test_doubtful_files_draw_a_warning(written, content, message):
    with pytest.warns(pl.PairlearnWarning, match=message):
        read_comparisons(written(content))


def test_attributes_of_items(written):
    items = read_items(written("id;rent;code;share\n1;€ 1.400;007;5%\n2;€ 950,50;12;7,5%"))
    assert rows_of(items.reset_index()) == [["1", 1400, "007", 5], ["2", 950.5, "12", 7.5]]
    assert list(read_items(written("rent,Name\n1,a\n2,b")).index) == ["a", "b"]
    mixed = written("id,rent\na,1\nb,2\nc,n/a")
    with pytest.raises(InputError, match="line 4: 'rent' is 'n/a'.*categorical="):
        read_items(mixed)
    assert list(read_items(mixed, categorical=["rent"]).rent) == ["1", "2", "n/a"]
    with pytest.raises(InputError, match="line 3: the id 'a' is a duplicate"):
        read_items(written("id,rent\na,1\na,2"))
    with pytest.warns(pl.PairlearnWarning, match="remove the units"):
        read_items(written("id,area\na,48 m2\nb,50 m2\nc,7 m2"))


def test_a_plain_list_loses_no_item_silently(written):
    path = written("Alien\nGood, Bad and Ugly\nHeat\nUp")
    with pytest.warns(pl.PairlearnWarning, match="'Alien' is taken as the header"):
        read_items(path)
    assert list(read_items(path, header_line=0).index) == [
        "Alien",
        "Good, Bad and Ugly",
        "Heat",
        "Up",
    ]


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_a_large_file_takes_the_fast_path_to_the_same_result(written, separator, decimal):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"winner": rng.integers(500, size=30_000), "loser": "007", "weight": rng.random(30_000)}
    )
    text = frame.to_csv(sep=separator, decimal=decimal, index=False)
    data = read_comparisons(written(text + "\n"))
    assert list(data.first) == list(frame.winner.astype(str))
    assert data.sample_weights == pytest.approx(frame.weight.to_numpy())
    with pytest.raises(InputError, match="line 30002: 'weight' is 'many'"):
        read_comparisons(written(text + separator.join(["a", "b", "many"])))


@pytest.mark.parametrize("last", ["7", "007", "+7", "7.0", "9" * 30])
@pytest.mark.parametrize("count", [1, 120_000])
def test_numeric_ids_keep_their_spelling(written, last, count):
    data = read_comparisons(written("winner,loser\n" + "10,0\n" * count + f"{last},10"))
    assert (data.first[0], data.second[0], data.first[-1]) == ("10", "0", last)


def test_a_large_file_keeps_late_names_that_look_like_numbers(written):
    content = "winner,loser,count\n" + "Alder,true,2\n" * 50_000 + "007,1.50,3\n" * 300_000
    assert rows_of(read_comparisons(written(content))[-1:].to_frame()) == [["007", "1.50", 1, 3]]


def test_preflib(written):
    names = "".join(f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate("xyzw", 1))
    data = read_comparisons(written(names + "3: 2, {1,3}\n1: 4\n", "votes.toi"))
    assert rows_of(data.to_frame()) == [["y", "x", 1, 3], ["y", "z", 1, 3], ["x", "z", 0.5, 3]]
    with pytest.raises(InputError, match="line 5"):
        read_comparisons(written(names + "3: 2,{1,3\n", "votes.toi"))


def test_size_limits(written, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sources.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_comparisons(tmp_path / "huge.csv")
    book = openpyxl.Workbook()
    book.active["XFD1"] = book.active["A1000000"] = "far"
    book.save(tmp_path / "sparse.xlsx")
    with pytest.raises(InputError, match="limit"):
        read_comparisons(tmp_path / "sparse.xlsx")
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(10**7))
    with pytest.raises(InputError, match="would unpack"):
        read_items(tmp_path / "bomb.xlsx")


INTACT = [
    *((path.name, path.read_bytes()) for path in sorted(FILES.glob("*.csv"))),
    ("book.xlsx", as_workbook(sample_rows("two_sides.csv"))),
    ("wide.csv", b"price1;price2;size1;size2;choice\n1,5;2;s;m;1\n3;2;m;s;2\n"),
    ("long.csv", b"task,size,price,chosen\n1,s,4,0\n1,m,5,1\n2,l,1,1\n2,s,9,0\n"),
    (
        "votes.toc",
        b"# NUMBER VOTERS: 4\n# ALTERNATIVE NAME 1: x\n# ALTERNATIVE NAME 2: y\n3: 2,1\n1: {1,2}\n",
    ),
]
JUNK = st.binary(max_size=3) | st.sampled_from(
    [each.encode() for each in [*',;"\n\r\t\0{}-+. ', "1e999", "²", "\ufeff", ",,", "nan"]]
)


@pytest.mark.filterwarnings("ignore::pairlearn.errors.PairlearnWarning")
@settings(max_examples=1000)
@given(
    sample=st.sampled_from(INTACT),
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), JUNK), min_size=1, max_size=4),
)
def test_damaged_input_gives_a_result_or_a_pairlearn_error(tmp_path, sample, edits):
    name, content = sample
    for share, length, junk in edits:
        start = int(share * len(content))
        content = content[:start] + junk + content[start + length :]
    (tmp_path / name).write_bytes(content)
    for read in (
        read_comparisons,
        read_items,
        lambda path: read_comparisons(path, bundle_separator="+"),
    ):
        with contextlib.suppress(pl.PairlearnError):
            assert len(read(tmp_path / name)) > 0


@pytest.mark.parametrize(
    ("name", "expected", "options"),
    [
        ("train_tickets/choices.csv", real_data.train_tickets, {}),
        ("immigration_conjoint/profiles.csv", real_data.immigration_conjoint, {}),
        (
            "immigration_conjoint/profiles.csv",
            real_data.immigration_conjoint,
            {"group": ["CaseID", "contest_no"]},
        ),
    ],
)
def test_public_choice_data_agrees_with_the_api(name, expected, options):
    assert rows_of(read_comparisons(data_path(name), **options).to_frame()) == rows_of(
        expected().to_frame()
    )


def test_beer_styles():
    path = data_path("bjcp_styles/styles.csv")
    assert rows_of(read_items(path).reset_index()) == rows_of(pd.read_csv(path))


@pytest.mark.parametrize(
    ("name", "n_items", "n_voters"),
    [
        ("00012-00000001.soc", 11, 30),
        ("00006-00000001.toc", 30, 9),
        ("00016-00000001.toc", 11, 2477),
    ],
)
def test_complete_preflib_files_hold_every_pair_for_every_voter(name, n_items, n_voters):
    assert (
        read_comparisons(data_path(f"preflib/{name}")).weights.sum()
        == n_voters * n_items * (n_items - 1) / 2
    )


def test_an_incomplete_preflib_file_agrees_with_the_api():
    path = data_path("preflib/00008-00000003.soi")
    lines = path.read_text().splitlines()
    names = [line.split(": ")[1].strip() for line in lines if line.startswith("# ALTERNATIVE NAME")]
    counts, orders = zip(
        *(line.split(": ") for line in lines if not line.startswith("#")), strict=True
    )
    rankings = [[names[int(each) - 1] for each in order.split(",")] for order in orders]
    assert (
        read_comparisons(path)
        .to_frame()
        .equals(pl.Comparisons.from_rankings(rankings, weights=list(map(int, counts))).to_frame())
    )
