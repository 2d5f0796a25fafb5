"""Rows that are not data are left out, wherever they are, and rows that only look so are kept."""

import random
import statistics

import pandas as pd
import pytest

from oddsmith.errors import InputError
from oddsmith.readers.options import ReadOptions
from tests.readers.tables import read_table, stream_table

HEADER = "plot,rain,crop\n"
ROWS = [(f"p{i}", 300 + i * 37 % 500, (150 + i * 53 % 700) / 100) for i in range(40)]


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def summary(label, statistic, rows=ROWS):
    return text([(label, *(round(statistic([row[at] for row in rows]), 2) for at in (1, 2)))])


def grouped(*labels):
    groups = [ROWS[at : at + 10] for at in range(0, 40, 10)]
    return "".join(text(g) + "".join(summary(label, f, g) for label, f in labels) for g in groups)


BODY, MEAN, SD = text(ROWS), statistics.mean, statistics.stdev
UNTIDY = {
    "total and average": HEADER + BODY + summary("Total", sum) + summary("Average", MEAN),
    "mean and SD": HEADER + BODY + summary("Mean", MEAN) + summary("SD", SD),
    "median alone": HEADER + BODY + summary("Median", statistics.median),
    "extremes": HEADER + BODY + "\n" + summary("Min", min) + summary("Max", max),
    "German": HEADER + BODY + summary("Summe", sum) + summary("Mittelwert", MEAN),
    "unlisted language": HEADER + BODY + summary("Jumla", sum) + summary("Wastani", MEAN),
    "no label": HEADER + BODY + summary("", sum),
    "total out of date": HEADER + BODY + "Total,99999,999\n",
    "total on top": HEADER + summary("Total", sum) + BODY,
    "subtotals": HEADER + grouped(("North Total", sum)) + summary("Grand Total", sum),
    "subtotals without a label": HEADER + grouped(("Jumla", sum)),
    "described by pandas": HEADER + BODY + pd.DataFrame(ROWS).describe().to_csv(header=False),
    "facts about the export": HEADER + BODY + "\nRecords,40\nMade by,Ann\n",
    "means of groups": HEADER + grouped(("Mean", MEAN), ("SD", SD)),
    "total and source": HEADER + BODY + summary("Total", sum) + "Source: field book,,\n",
    "footer": "A title\n" + HEADER + BODY + "\n\nAll plots were sown in May, by hand\nEND\n",
    "empty rows": HEADER + BODY + ",,\n" * 50_000,
    "set off by empty rows": HEADER + BODY + ",,\n" + summary("Total", sum) + ",,\nNote: dry year,,\n",
    "subtotals of subtotals": HEADER
    + "".join(
        "".join(text(g) + summary("", sum, g) for g in (half[:5], half[5:9], half[9:10], half[10:]))
        + summary("", sum, half)
        for half in (ROWS[:20], ROWS[20:])
    ),
    "padded trailer": HEADER + BODY + "End of report,,\n",
    "page number": HEADER + BODY + ",,Page 1 of 1\n",
    "end-of-file mark": HEADER + BODY + "\x1a",
    "SQL console": " plot | rain | crop\n------+------+-----\n" + BODY.replace(",", " | ") + "(40 rows)\n",
    "Markdown": "plot|rain|crop\n:---|---:|---:\n" + BODY.replace(",", "|"),
    "row count": HEADER + BODY + "(40 rows)\n",
    "units": HEADER + ",mm,t/ha\n" + BODY,
    "descriptions and units": HEADER + "The plot,Rainfall,Yield\n-,(mm),(t)\n" + BODY,
    "groups of names": "Site,Measures,Measures\n" + HEADER + BODY,
    "labelled title": "Exported:,2024-01-05,\n" + HEADER + BODY,
    "repeated header": HEADER + text(ROWS[:25]) + HEADER + text(ROWS[25:]),
    "trailing semicolons": (HEADER + BODY).replace("\n", ";;;\n"),
    "single quotes": HEADER + text((f"'{plot}'", f"'{rain}'", crop) for plot, rain, crop in ROWS),
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_only_the_data_is_fitted_and_scored(saved, kind):
    path = saved(UNTIDY[kind])
    table = read_table(path)
    assert (table.frame.columns, table.frame.rows()) == (["plot", "rain", "crop"], ROWS)
    assert table.notes or kind in ("trailing semicolons", "single quotes", "empty rows")
    scored = read_table(path, types={"rain": table.types["rain"]})
    assert scored.frame["rain"].to_list() == [row[1] for row in ROWS]
    assert scored.notes or not table.notes


@pytest.mark.parametrize("seed", range(6))
def test_summaries_are_found_wherever_the_batches_end(saved, small_blocks, seed):
    rng = random.Random(seed)
    groups = [[(f"p{g}", rng.randrange(900), rng.randrange(900) / 4) for _ in range(400)] for g in range(9)]
    rows = [row for group in groups for row in group]
    subtotals = "".join(text(g) + summary(f"{g[0][0]} Total", sum, g) * (seed % 2) for g in groups)
    path = saved(
        HEADER + subtotals + summary(["Mean", "", "Jumla"][seed % 3], [MEAN, sum, sum][seed % 3], rows)
    )
    streamed = stream_table(path)
    assert streamed.frame.rows() == rows
    assert read_table(path, types=streamed.types).frame.rows() == rows


@pytest.mark.parametrize("seed", range(60))
def test_levels_that_look_like_labels_are_data(saved, seed):
    rng = random.Random(seed)
    levels = rng.choice(
        [["Poor", "Average", "Good"], ["Total knee", "Partial", "Total"], ["SD", "N", "Max", "WI"]]
    )
    top = rng.choice([2, 6, 1000])
    rows = [
        (rng.choice(levels), rng.randrange(top), rng.randrange(2)) for _ in range(rng.choice([3, 8, 200]))
    ]
    assert read_table(saved("a,b,y\n" + text(rows))).frame.rows() == rows


@pytest.mark.parametrize("group_rows", [7, 900])
@pytest.mark.parametrize("label", ["", "north"])
def test_subtotals_without_a_label_in_a_long_file(saved, small_blocks, group_rows, label):
    rng = random.Random(0)
    rows = [("north", rng.randrange(1, 900), rng.randrange(900) / 4) for _ in range(2700)]
    groups = [rows[at : at + group_rows] for at in range(0, len(rows), group_rows)]
    path = saved(HEADER + "".join(text(group) + summary(label, sum, group) for group in groups))
    streamed = stream_table(path)
    assert streamed.frame.rows() == rows
    assert read_table(path, types=streamed.types).frame.rows() == rows


DRAWS = {
    "both signs": lambda rng: round(rng.gauss(0, 1), 1),
    "tiny": lambda rng: float(f"{rng.gauss(0, 1e-9):.3g}"),
    "long tail": lambda rng: round(rng.lognormvariate(0, 2.5)),
    "mostly zero": lambda rng: rng.choice([0] * 30 + [20, 50]),
}


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("kind", DRAWS)
def test_a_number_that_happens_to_be_the_running_sum_is_data(saved, kind, columns):
    rng = random.Random(columns)
    rows = [(*(DRAWS[kind](rng) for _ in range(columns)), rng.choice("ab")) for _ in range(4000)]
    assert read_table(saved("a,b,y\n"[4 - 2 * columns :] + text(rows))).frame.rows() == rows


@pytest.mark.parametrize("trailer", ["End of report", "END", "TRAILER,40", "Page 1 of 1", "2024-01-05 10:00"])
@pytest.mark.parametrize("first", ["Ann Lee{}", "north"])
def test_a_padded_trailer_below_names_or_levels(saved, first, trailer):
    rows = [(first.format(chr(97 + n % 26)), n * n % 31, n / 8, n % 7, "ab"[n % 2]) for n in range(40)]
    padding = "," * (4 - trailer.count(","))
    assert read_table(saved("a,b,c,d,y\n" + text(rows) + trailer + padding)).frame.rows() == rows


def test_a_training_level_alone_in_its_row_is_scored(saved):
    types = read_table(saved("a,x,y\nnorth,1,0\nThe far south,2,1\n")).types
    rows = [("north", n, n % 2) for n in range(20)]
    new = saved("a,x,y\n" + text(rows[:9]) + "The far south,,\n" + text(rows[9:]) + "The far south,,\n")
    assert read_table(new, types=types).frame.height == 22


def test_a_total_beside_a_level_called_average(saved):
    rows = [(["Poor", "Average", "Good", "Fine"][at % 4], *row[1:]) for at, row in enumerate(ROWS)]
    assert read_table(saved(HEADER + text(rows) + summary("Total", sum))).frame.rows() == rows


@pytest.mark.parametrize(
    ("ending", "message"),
    [("Total,0,0\n", "row 41.*'Total'.*Delete it"), ("p40,7\n", "line 42: the row has 2"), ("p4", "line 42")],
)
def test_a_doubtful_last_row_gets_a_message(saved, ending, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(HEADER + BODY + ending))


def test_a_level_below_a_subtotal_is_data(saved):
    flagged = [
        f"{line},{'YN'[at % 11 == 0]}\n" for at, line in enumerate(grouped(("Total", sum)).splitlines())
    ]
    frame = read_table(saved("plot,rain,crop,flag\n" + "".join(flagged))).frame
    assert frame.drop("flag").rows() == ROWS


def test_one_number_that_happens_to_be_the_mean_is_data(saved):
    rows = [("Retail", 2.5), ("Mining", 3.5), ("Media", 3.0)]
    assert read_table(saved("sector,score\n" + text(rows))).frame.rows() == rows


@pytest.mark.parametrize(
    "columns",
    [
        {"change": [1.2, -0.9, 0.6, 0.8, -1.1] * 4 + [2.4]},
        {"visits": [1, 1, 0, 0, 0, 0, 0, 2], "change": [0.4, 0.5, -0.7, -0.3, 0.5, 1.5, -1.0, 0.9]},
    ],
    ids=["both signs", "mostly zeros"],
)
def test_a_last_row_that_is_a_sum_of_ordinary_size_is_data(saved, columns):
    frame = pd.DataFrame(columns)
    assert frame[:-1].sum().tolist() == pytest.approx(frame.iloc[-1].tolist())
    assert read_table(saved(frame.to_csv(index=False))).frame.height == len(frame)


def test_a_footer_below_a_table_of_words(saved):
    rows = [("red", "round", "yes"), ("green", "flat", "no")] * 3 + [("a very pale blue", "flat", "no")]
    assert read_table(saved("a,b,y\n" + text(rows) + "Source: a guide,,\n")).frame.rows() == rows


def test_a_row_with_only_its_name_is_scored(saved):
    path = saved(HEADER + BODY + "p40,,\n")
    assert read_table(path, types=read_table(path).types).frame.row(-1) == ("p40", None, None)


def test_a_cell_keeps_its_line_below_a_subtotal(saved):
    with pytest.raises(InputError, match=r"row 41 \(line 46\)"):
        read_table(saved(HEADER + grouped(("Total", sum)) + "p40,7x,1\n"))


def test_row_names_as_r_writes_them(saved):
    table = read_table(saved('"a" "site" "y"\n"1" 7.5 "north" 1\n"2" 5.5 "west" 0\n"3" 2 "west" 0\n'))
    assert table.frame.select("a", "site", "y").rows() == [
        (7.5, "north", 1),
        (5.5, "west", 0),
        (2, "west", 0),
    ]


def test_apostrophes_are_not_quotes(saved):
    rows = [("'t Hooft", 1, "Jones'"), ("O'Brien", 2, "['a']"), ("Lee", 3, "b")]
    assert read_table(saved("a,b,y\n" + text(rows))).frame.rows() == rows
    assert read_table(saved("a,y\n'x, z',1\n'w',0\n'w',1\n")).frame["a"].to_list() == ["x, z", "w", "w"]


def test_duplicate_names(saved):
    path = saved("a,y,a\n1,0,5\n2,1,6\n")
    assert read_table(path, target="y").frame.to_dict(as_series=False) == {
        "a": [1, 2],
        "y": [0, 1],
        "a_2": [5, 6],
    }
    with pytest.raises(InputError, match=r"duplicate name 'a'.*--rename 'a_2=other_a_2'"):
        read_table(path, target="a")
    assert read_table(path, ReadOptions(rename=("a_2=other_a_2",)), target="a").frame["a"].to_list() == [1, 2]


def test_rename(saved):
    path = saved("a,b=1,y\n1,5,0\n2,6,1\n")
    assert read_table(path, ReadOptions(rename=("a=y", "y=a", "b=1=b"))).frame.columns == ["y", "b", "a"]
    for change, message in [("aa=c", "Did you mean 'a'"), ("a=y", "two columns"), ("a", "OLD=NEW")]:
        with pytest.raises(InputError, match=message):
            read_table(path, ReadOptions(rename=(change,)))


def test_a_line_past_the_limit(saved, small_blocks, monkeypatch):
    monkeypatch.setattr("oddsmith.readers.delimited.lines.LONGEST_LINE", 1 << 20)
    with pytest.raises(InputError, match=r"line 42: .* limit of 1 MB"):
        read_table(saved(HEADER + BODY + "1" * (20 << 20)))


def test_leading_zeros_are_found_far_down_a_file(saved, small_blocks):
    codes = ["94110"] * 200 + ["10001"] * 200 + ["07030"] * 200
    table = read_table(saved("zip,y\n" + "".join(f"{code},{row % 2}\n" for row, code in enumerate(codes))))
    assert table.frame["zip"].to_list() == codes


@pytest.mark.parametrize("header", ["site,age,x,y", '"site","age","x","y"'])
@pytest.mark.parametrize(
    "footer", ["", "----,---,---,---\n", "Copyright ACME, Inc., its heirs, and others\n"]
)
def test_joined_exports_keep_only_their_rows(saved, header, footer):
    part = f"\ufeff{header}\n" + "".join(
        f"{'ab'[n % 2]},{20 + n * n % 31},{n / 8},{n % 3}\n" for n in range(30)
    )
    table = read_table(saved(part + part + footer))
    assert table.frame["age"].to_list() == [20 + n * n % 31 for n in range(30)] * 2


@pytest.mark.parametrize("first", ["north south", "17 25.5"])
def test_headings_between_the_rows_are_not_data(saved, first):
    rows = "".join(f"{first.split()[n % 2]},{n * n % 31},{n % 3}\n" for n in range(20))
    table = read_table(saved(f"a,x,y\n{rows}Second wave,,\n{rows}Third wave,,\n{rows}"))
    assert table.frame["x"].to_list() == [n * n % 31 for n in range(20)] * 3
    assert "'Second wave', 'Third wave'" in table.notes[0]


@pytest.mark.parametrize(("names", "lone"), [("person {}", "Ann Lee"), ("north", "north")])
def test_a_name_or_a_level_alone_is_no_heading(saved, names, lone):
    rows = [f"{names.format(n)},{n * n % 31},{n % 3}\n" for n in range(20)]
    assert read_table(saved("".join(["a,x,y\n", *rows[:9], f"{lone},,\n", *rows[9:]]))).frame.height == 21


@pytest.mark.parametrize("seed", range(20))
def test_rows_with_many_gaps_are_all_scored(saved, seed):
    rng = random.Random(seed)
    draws = [lambda: rng.choice(["north", "South end"]), lambda: rng.randrange(99), rng.random] * rng.choice(
        [1, 4]
    )
    rng.shuffle(draws)
    header = ",".join(f"c{at}" for at in range(len(draws))) + "\n"
    types = read_table(saved(header + text([draw() for draw in draws] for _ in range(30)))).types
    share = rng.choice([0.2, 0.7])
    rows = [[draw() if rng.random() < share else "" for draw in draws] for _ in range(80)]
    rows = [row for row in rows if any(row)]
    new = saved(header + text(rows[:-9]) + "\n" + text(rows[-9:]))
    assert read_table(new, types=types).frame.height == len(rows)


@pytest.mark.parametrize("doses", [[10, 20, 30] * 9, [2**n for n in range(28)]])
def test_a_design_whose_doses_add_up_is_data(saved, doses):
    rows = [(dose, 3 * dose, "ab"[at % 2]) for at, dose in enumerate([*doses, *[5] * 8])]
    assert read_table(saved("dose,mass,y\n" + text(rows))).frame.rows() == rows
