"""Dates, amounts and IDs in less usual forms: each is read rightly, or gets a message."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith.errors import InputError
from tests.readers.tables import read_table

ROWS = 300
rng = np.random.default_rng(0)
EPOCH = dt.datetime(1970, 1, 1)
MOMENTS = [dt.datetime(2018, 1, 1) + dt.timedelta(seconds=int(s)) for s in rng.integers(0, 150_000_000, ROWS)]
AMOUNTS = rng.uniform(10, 5000, ROWS)
AGES = rng.integers(18, 90, ROWS)


@pytest.fixture
def read(tmp_path):
    def read(**columns):
        pd.DataFrame({**columns, "x": AMOUNTS, "y": AGES % 2}).to_csv(tmp_path / "data.csv", index=False)
        return read_table(tmp_path / "data.csv")

    return read


@pytest.mark.parametrize(
    "form",
    [
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %H:%M:%S UTC %Y",
        "%Y%m%dT%H%M%SZ",
        "%d-%b-%y %I.%M.%S.000000 %p",
        "%Y-%m-%d-%H.%M.%S",
        "%Y-%m-%dT%H:%M:%S+00:00[Europe/London]",
        "%B %d, %Y at %I:%M %p",
        "%d. %m. %Y",
        "%Y. %m. %d.",
        "%Y_%m_%d",
        "%G-W%V-%u",
        "%b '%y",
        "%d/%m/%y",
        "%m.%Y",
        "%Y%m%d_%H%M%S",
        "%Y%m%d %H:%M",
        "%Y.%m",
        "%Y%m%d",
        "%d/%m/%Y à %Hh%M",
    ],
)
def test_dates_are_read_as_python_reads_them(read, form):
    cells = [moment.strftime(form) for moment in MOMENTS]
    expected = [(dt.datetime.strptime(cell, form) - EPOCH) / dt.timedelta(1) for cell in cells]
    np.testing.assert_allclose(read(day=cells).frame["day"], expected, rtol=1e-13)


@pytest.mark.parametrize("form", ["%m.%Y", "%Y%m%d"])
def test_dates_that_pandas_takes_for_numbers_are_still_dates(read, tmp_path, form):
    read(day=[moment.strftime(form) for moment in MOMENTS])
    model, path = oddsmith.fit_files(tmp_path / "data.csv", lambda_=1), tmp_path / "data.csv"
    dated = pd.read_csv(path, dtype={"day": str})
    dated["day"] = pd.to_datetime(dated["day"], format=form)
    np.testing.assert_allclose(model.predict_proba(pd.read_csv(path)), model.predict_proba(dated))


@pytest.mark.parametrize(
    "numbers", [[1.2, 3.2, 5.2], [2018.1, 2019.1], [10.2012, 10.2034], [201801, 201812], [20180131, 20180231]]
)
def test_numbers_that_only_resemble_dates(read, numbers):
    assert read(c=np.resize(numbers, ROWS)).types["c"].kind == "number"


def test_times_with_an_h(read):
    days = read(at=[moment.strftime("%Hh%M") for moment in MOMENTS]).frame["at"]
    np.testing.assert_allclose(days, [(moment.hour + moment.minute / 60) / 24 for moment in MOMENTS])


@pytest.mark.parametrize("mark", ["D", "d", "×10^", " x 10^"])
def test_other_exponents(read, mark):
    cells = [f"{amount:.3e}" for amount in AMOUNTS**2 / 1e5]
    numbers = read(c=[cell.replace("e", mark) for cell in cells]).frame["c"]
    assert numbers.to_list() == list(map(float, cells))


def test_padded_numbers_that_may_be_a_measurement_get_a_message(read):
    padded = [f"{amount:06.0f}" for amount in AMOUNTS]
    with pytest.raises(InputError, match=r"leading zeros.*--numeric weight .* --drop weight"):
        read(weight=padded).roles()
    assert read(account=padded).roles().features == ("x",)
    assert read(c=[f"{row * 7 % ROWS:06}" for row in range(ROWS)]).roles().features == ("x",)


def test_postcodes_and_telephone_numbers_are_no_quantities(read):
    table = read(zip=90210 + AGES % 3, phone=5_550_000_000 + 7 * np.arange(ROWS), phone_calls=AGES * 100)
    assert table.types["zip"].levels == ("90210", "90211", "90212")
    assert table.roles().features == ("zip", "phone_calls", "x")


def test_a_run_that_starts_elsewhere_counts_the_rows_only_under_a_codes_name(read):
    assert read(Invoice=50_001 + np.arange(ROWS), year=1700 + np.arange(ROWS)).roles().features == (
        "year",
        "x",
    )


def test_a_week_is_its_monday(read):
    days = read(week=[moment.strftime("%G-W%V") for moment in MOMENTS]).frame["week"]
    assert days.to_list() == [(moment - EPOCH).days - moment.weekday() for moment in MOMENTS]


SPANISH = ["ene", "feb", "mar", "abr", "may", "jun", "jul", "ago", "sep", "oct", "nov", "dic"]
UNREAD = {
    "begin with a year": [[moment.strftime(form) for moment in MOMENTS] for form in ("%y/%m/%d", "%y-%m-%d")],
    "a date": [
        *([moment.strftime(form) for moment in MOMENTS] for form in ("%y-%b", "%m/%y", "%d %m %Y")),
        [f"{moment.day}-{SPANISH[moment.month - 1]}-{moment.year}" for moment in MOMENTS],
    ],
    "beside the number": [
        *(
            list(map(form.format, AMOUNTS))
            for form in ("CHF {:,.2f}", "R$ {:.0f}", "{:.1f} mg/dL", "${:.1f}M")
        ),
        [f"{amount:.1f}" + "*" * (row % 6 == 0) for row, amount in enumerate(AMOUNTS)],
    ],
    "holds a quantity": [
        [f"{high + 80}/{low}" for high, low in zip(AGES, AGES[::-1], strict=True)],
        *(list(map(form.format, AMOUNTS)) for form in ("np.float64({:.3f})", "{:.1f} (0.5)", "${:.0f}/mo")),
        *([moment.strftime(form) for moment in MOMENTS] for form in ("%H:%M Uhr", "#%m/%d/%Y#")),
    ],
    "--map c:90\\+=90": [["90+" if age > 80 else age for age in AGES]],
}


@pytest.mark.parametrize(("cause", "cells"), [(cause, cells) for cause in UNREAD for cells in UNREAD[cause]])
def test_other_forms_get_a_message(read, cause, cells):
    with pytest.raises(InputError, match=cause):
        read(c=cells)


@pytest.mark.parametrize(
    "form", ["E{}.9", "v1.{}", "Store {}", "#{}", "INV {}", "2020-03-15-00{}", "{}ABC34"]
)
def test_codes_get_none(read, form):
    assert len(read(c=list(map(form.format, AGES))).types["c"].levels) == len(set(AGES))


@pytest.mark.parametrize(
    "form",
    ["192.168.{}.7", "10.1000/{}", "ORD-2020-03-15-{}", "2020/{:04}", "20200315_{:04}", "+1 555-{:04}"],
)
def test_ids_get_none(read, form):
    assert read(c=list(map(form.format, range(ROWS)))).roles().features == ("x",)


@pytest.mark.parametrize("code", [-999, -32768])
def test_one_remote_code_is_pointed_out(read, code):
    (note,) = read(age=[code, *AGES[1:]]).roles().notes
    assert f"--na age={code}" in note.text


@pytest.mark.parametrize("name", ["NO", "index", "obs"])
def test_a_vague_name_does_not_make_a_measurement_an_id(read, name):
    assert read(**{name: AGES}).roles().features == (name, "x")


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_row_labels_that_start_again_are_neither_a_feature_nor_groups(read, name):
    roles = read(**{name: np.arange(ROWS) % 100}).roles()
    assert (roles.features, roles.repeated_id) == (("x",), None)


def test_an_id_among_finer_codes_is_a_category(read):
    managers, resources = ([f"c{row % levels}" for row in range(ROWS)] for levels in (40, 70))
    assert read(manager_id=managers).roles().repeated_id == "manager_id"
    assert "manager_id" in read(manager_id=managers, resource=resources).roles().features


def test_remarks_beside_the_table_are_neither_features_nor_the_target(tmp_path):
    remarks = ["Mean age,55.2", "n,300", *[","] * (ROWS - 2)]
    lines = (f"{age},{age % 2},,{remark}\n" for age, remark in zip(AGES, remarks, strict=True))
    (tmp_path / "data.csv").write_text("age,y,,,\n" + "".join(lines))
    roles = read_table(tmp_path / "data.csv").roles()
    assert (roles.features, roles.target) == (("age",), "y")
