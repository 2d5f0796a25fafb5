import csv
import gzip
import io
import random
from datetime import date, timedelta

import pandas as pd
import polars as pl
import pytest

from oddsmith.columns.column import Column
from oddsmith.errors import InputError
from oddsmith.readers.options import ReadOptions
from tests.readers.tables import read_table, stream_table

MANY = "".join(f"{i}.5,{i % 2}\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('a,y\n"1,234",0\n$5,1\n(2),0\n−3,1\n', {}, [1234, 5, -2, -3]),
        ("a,y\n50%,0\n0,1\n", {}, [0.5, 0]),
        ("a;y\n1.234,5;0\n1.001;1\n", {}, [1234.5, 1001]),
        ("a;b;y\n1.001;2,5;0\n", {"decimal": ","}, [1001]),
        ("a,y\n1,0\nNA,1\n ,0\n?,1\nnull,0\nNaN,0\n", {}, [1, None, None, None, None, None]),
        ("a,y\n-999.0,0\n2,1\n", {"na": ("-999",)}, [None, 2]),
        ("a,b,y\nNA,1,0\nNone,2,1\n?,3,0\n", {}, ["NA", "None", None]),
        ("a,b,y\nNA,NA,0\nNone,2,1\n", {}, [None, "None"]),
        ("a,y\n007,0\n7,1\n", {"categorical": ("a",)}, ["007", "7"]),
        ("a,y\nred,0\n Red ,1\nRed,0\nblue,0\n", {}, ["Red", "Red", "Red", "blue"]),
        ("a,y\nTRUE,0\nfalse,1\n", {}, [True, False]),
        ("a,y\n1970-01-02T06:00:00+06:00,0\n2 Jan 1970 6:00 PM,1\n", {}, [1, 1.75]),
        ("a,y\n01/02/1970,0\n", {"date_order": "dmy"}, [31]),
        ('a,y\n5" nail,0\n "x,z",1\n', {}, ['5" nail', "x,z"]),
        ("Report,,\n,,\na,b,y\n1,2,0\n,,\n3,4,1\n", {}, [1, 3]),
        ("a  b y\n 1  2 0\n3 4 1\n", {}, [1, 3]),
        ("a,y\nZürich,1\n".encode("utf-16"), {"encoding": "utf-16"}, ["Zürich"]),
    ],
)
def test_cells(saved, text, options, expected):
    assert read_table(saved(text), ReadOptions(**options)).frame["a"].to_list() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a,y\n{MANY}\n1.x,0\n", r"data.csv, row 41 \(line 43\), column 'a': '1.x'.*--na"),
        (f"a,y\n{MANY}inf,0\n", "row 41.*'a'.*infinite"),
        (f"a,y\n{MANY}3\n{MANY}", "line 42: the row has 1 field"),
        (f"a,y\n{MANY}3,4,5\n", "line 42: the row has 3 field"),
        (f'a,y\n{MANY}3,"4\n{MANY}', "line 42: a quote"),
        ("a,y\n01/02/2024,0\n03/04/2024,1\n", "'a'.*--date-order"),
        ("a;b;y\n1.001;2,5;0\n", "'a'.*--decimal"),
        ("a,y\n1,yes\n2,NA\n", "target 'y'.*--na"),
        ("a,y\nZürich,1\n".encode("cp1252"), "--encoding"),
        ("a,y\n", "no rows"),
        ("", "empty"),
    ],
)
def test_refusals(saved, small_blocks, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))


def test_typo_in_an_unused_column_is_no_error(saved):
    assert read_table(saved(f"a,y\n{MANY}1.x,0\n"), drop=["a"]).frame.shape == (41, 1)


def test_numbers_that_prove_to_be_codes_keep_their_spelling(saved, small_blocks):
    path = saved("a,y\n" + "007,1\n" * 100 + "A1,0\n" * 100)
    streamed = stream_table(path)
    assert streamed.frame["a"].to_list() == ["007"] * 100 + ["A1"] * 100


def test_a_row_is_read_with_the_training_types(saved):
    schema = read_table(saved("a;code;d;y\n1.234,5;07;13/01/1970;0\n2,5;Ab;14/01/1970;1\n")).schema
    types = {name: schema.types[name] for name in ("a", "code", "d")}
    new = saved("d;code;a\n01/02/1970;07;1.001\n")
    table = read_table(new, types=types, layout=schema.layout, verbatim=["a"])
    assert table.frame.rows() == [(1001, "07", 31)]
    assert table.verbatim.rows() == [("1.001",)]
    other = read_table(saved("A,code,d\n1.001,aB,1970-01-03\n,,\n2,new,\n"), types=types)
    assert other.frame.rows() == [(1.001, "Ab", 2), (None, None, None), (2, "new", None)]


def test_a_first_row_without_numbers_is_still_data_at_prediction(saved):
    path = saved("?,red,yes\n2,red,no\n3,blue,yes\n")
    training = read_table(path)
    assert (
        read_table(path, types=training.types, layout=training.schema.layout).frame.rows()
        == training.frame.rows()
    )
    assert training.frame.height == 3


def test_headerless_prediction(saved):
    schema = read_table(saved("1.5,2,0\n2.5,3,1\n")).schema
    types, layout = schema.types, schema.layout
    assert list(types) == ["x1", "x2", "y"]
    del types["y"]
    for text in ("4,5\n", "4,5,1\n", "x2,x1\n5,4\n"):
        assert read_table(saved(text), types=types, layout=layout).frame.rows() == [(4, 5)]
    with pytest.raises(InputError, match="4 column"):
        read_table(saved("1,4,5,1\n"), types=types, layout=layout)


def test_parquet_and_workbook(tmp_path):
    frame = pl.DataFrame({"a": [1e-12, 0.1234567890123], "d": [date(1970, 1, 3), None], "y": ["1", "2"]})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_excel(tmp_path / "t.xlsx", worksheet="s", position="B3")
    assert read_table(tmp_path / "t.parquet").frame.rows() == [(1e-12, 2, "1"), (0.1234567890123, None, "2")]
    assert read_table(tmp_path / "t.xlsx").frame.rows() == [(1e-12, 2, 1), (0.1234567890123, None, 2)]
    with pytest.raises(InputError, match=r"--sheet.*'s'"):
        read_table(tmp_path / "t.xlsx", ReadOptions(sheet="other"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a,y\n1,0\n"))))
    assert read_table("-").frame.rows() == [(1, 0)]


def test_roles(saved):
    rows = "".join(f"{i},n{i},{i + 20},{i % 3},{'ab'[i % 2]}\n" for i in range(30))
    path = saved(",name,age,grade,churn\n" + rows)
    roles = read_table(path).roles(positive="A")
    assert (roles.target, roles.features, roles.positive) == ("churn", ("age", "grade"), "a")
    assert read_table(path).roles(features=["name"]).features == ("name",)
    assert read_table(path, target="grade").roles().task == "classification"
    assert read_table(path, target="age").roles().task == "regression"
    with pytest.raises(InputError, match="Did you mean 'churn'"):
        read_table(path, target="chrun")


@pytest.mark.parametrize("seed", range(40))
def test_random_dialects(saved, small_blocks, seed):
    rng = random.Random(seed)
    separator, decimal, marker = rng.choice(",;\t|"), rng.choice(".,"), rng.choice(["", "NA", "?", " "])
    grouping, pad = rng.choice(["", ","]), rng.choice(["", " "])
    pattern = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])
    words = rng.choice([["red", "None"], ["a, b", 'say "hi"', "two\nlines", "é;|"]])
    rows = [
        (
            rng.choice([None, *[rng.randrange(-(10**6), 10**6) / 100] * 9]),
            rng.choice(words),
            20 + i,
            i % 2 == 0,
        )
        for i in range(rng.choice([5, 1500]))
    ]
    text = io.StringIO()
    quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    text.write(rng.choice(["", "\ufeff", f"A title{ending}{ending}"]))
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerow(["amount", pad + "word", "day", "y"])
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    for amount, word, day, truth in rows:
        number = marker if amount is None else f"{amount:{grouping}.2f}".translate(marks)
        when = (date(1970, 1, 1) + timedelta(day)).strftime(pattern)
        writer.writerow([pad + number, pad + word, when, str(truth)])
        text.write(ending * (rng.random() < 0.002))
    path = saved(rng.choice([bytes, gzip.compress])(text.getvalue().encode()))
    table = read_table(path)
    assert table.frame.rows() == rows
    assert read_table(path, types=table.types, layout=table.schema.layout).frame.rows() == rows
    streamed = stream_table(path)
    assert streamed.types == table.types
    assert streamed.frame.rows() == rows


def test_any_bytes_give_an_answer_or_an_input_error(saved):
    rng = random.Random(0)
    pieces = [*',,,;\t\n\n\n\r" .-:\0é', "1", "2.5", "a", "y", "NA", "inf", "1/2/2020", "true", "^a$", "*"]
    starts = [b"", b"", b"", b"a,y\n", b"a,y\n1,2\n", b"PAR1\x15", b"PK\x03\x04", b"\x1f\x8b", b"\xff"]
    types = {"a": Column("number"), "y": Column("text", levels=("a",))}
    answers = 0
    for _ in range(400):
        path = saved(rng.choice(starts) + "".join(rng.choices(pieces, k=rng.randrange(14))).encode())
        for known in (None, types):
            try:
                read_table(path, types=known)
                answers += 1
            except InputError:
                pass
    assert answers > 20


def test_reference_tables(reference):
    tables = {path.stem: read_table(path) for path in (reference / "tables").glob("*.csv")}
    assert len(tables) == 15
    assert tables["telco_churn"].frame["TotalCharges"].null_count() == 11
    assert tables["penguins"].types["sex"].levels == ("female", "male")
    assert tables["pima"].frame["pedigree"][0] == 0.627


@pytest.mark.parametrize(
    "text",
    [
        "a,\ty\n1.5,\t0\n2.5,\t1\n",
        "# Created by Octave\n# name: data\n# rows: 2\n 1.5 0\n 2.5 1\n",
        "# a y\n1.5 0\n2.5 1\n",
    ],
)
def test_padding_and_comments_are_not_data(saved, text):
    assert read_table(saved(text)).frame.rows() == [(1.5, 0), (2.5, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"l.5,0\n{MANY}".replace(",", ",7.5,"), r"row 1 .*'x1': 'l.5'"),
        (f"a,y\n{MANY}" + "#NUM!,0\n" * 9, "row 41.*#NUM!"),
    ],
)
def test_what_would_be_misread_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))


@pytest.mark.parametrize("name", ["Sl. No.", "EmployeeNumber", "patient_nbr", "CLIENTNUM", "custid"])
def test_numbered_rows_are_left_out(saved, name):
    assert read_table(saved(f"{name},a,y\n1,5,0\n2,5,1\n3,6,1\n")).roles().features == ("a",)


@pytest.mark.parametrize("index", [[7, 2, 5], [0, 1, 0], ["u", "v", "w"], pd.Index([7, 2, 5], name="id")])
def test_a_pandas_index_is_neither_target_nor_feature(tmp_path, index):
    pd.DataFrame({"a": [1.5, 2.5, 3.5], "y": [0, 1, 1]}, index).to_parquet(tmp_path / "data.parquet")
    table = read_table(tmp_path / "data.parquet")
    assert (table.roles().target, table.roles().features) == ("y", ("a",))
    assert table.frame.select("a", "y").rows() == [(1.5, 0), (2.5, 1), (3.5, 1)]


def test_whole_numbers_match_their_levels_with_or_without_a_decimal(saved):
    types = {"a": Column("text", levels=("1", "2.0", "3", "3.0")), "b": Column("boolean")}
    frame = read_table(saved("a,b\n1.0,1.0\n2,0.0\n3.0,\n01,1\n"), types=types).frame
    assert frame.rows() == [("1", True), ("2.0", False), ("3.0", None), ("1", True)]


@pytest.mark.parametrize(("last", "value"), [("1.234", 1234), ("1.234,5", 1234.5), ("1,234", 1.234)])
def test_a_point_far_down_a_column_of_decimal_commas(saved, small_blocks, last, value):
    rows = "".join(f"{n},5;St. Gallen;{n % 2}\n" for n in range(3000))
    frame = stream_table(saved(f"a;site;y\n{rows}{last};Bern;1\n{rows}")).frame
    assert frame["a"].to_list() == [*(n + 0.5 for n in range(3000)), value, *(n + 0.5 for n in range(3000))]
