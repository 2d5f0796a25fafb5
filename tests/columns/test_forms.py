"""Dates, amounts and IDs in less usual forms: each is read rightly, or gets a message."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from oddsmith.columns.roles import decide_roles
from oddsmith.errors import InputError
from oddsmith.readers.reading import read_table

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
    ],
)
def test_dates_are_read_as_python_reads_them(read, form):
    cells = [moment.strftime(form) for moment in MOMENTS]
    expected = [(dt.datetime.strptime(cell, form) - EPOCH) / dt.timedelta(1) for cell in cells]
    np.testing.assert_allclose(read(day=cells).frame["day"], expected, rtol=1e-13)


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
    "two numbers": [[f"{high + 80}/{low}" for high, low in zip(AGES, AGES[::-1], strict=True)]],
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


@pytest.mark.parametrize("code", [-999, -32768])
def test_one_remote_code_is_pointed_out(read, code):
    (note,) = decide_roles(read(age=[code, *AGES[1:]])).notes
    assert f"--na age={code}" in note.text


@pytest.mark.parametrize("name", ["NO", "index", "obs"])
def test_a_vague_name_does_not_make_a_measurement_an_id(read, name):
    assert decide_roles(read(**{name: AGES})).features == (name, "x")


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_row_labels_that_start_again_are_neither_a_feature_nor_groups(read, name):
    roles = decide_roles(read(**{name: np.arange(ROWS) % 100}))
    assert (roles.features, roles.repeated_id) == (("x",), None)


def test_an_id_among_finer_codes_is_a_category(read):
    managers, resources = ([f"c{row % levels}" for row in range(ROWS)] for levels in (40, 70))
    assert decide_roles(read(manager_id=managers)).repeated_id == "manager_id"
    assert "manager_id" in decide_roles(read(manager_id=managers, resource=resources)).features


def test_remarks_beside_the_table_are_neither_features_nor_the_target(tmp_path):
    remarks = ["Mean age,55.2", "n,300", *[","] * (ROWS - 2)]
    lines = (f"{age},{age % 2},,{remark}\n" for age, remark in zip(AGES, remarks, strict=True))
    (tmp_path / "data.csv").write_text("age,y,,,\n" + "".join(lines))
    roles = decide_roles(read_table(tmp_path / "data.csv"))
    assert (roles.features, roles.target) == (("age",), "y")
