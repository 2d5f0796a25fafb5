from datetime import date, datetime, time
from pathlib import Path

import pytest
import xlsxwriter

from oddsmith.errors import InputError
from oddsmith.readers.options import ReadOptions
from tests.readers.tables import read_table


@pytest.fixture
def workbook(tmp_path):
    def save(rows, finish=lambda book, sheet: None):
        with xlsxwriter.Workbook(path := tmp_path / "data.xlsx") as book:
            sheet = book.add_worksheet("first")
            formats = {time: "hh:mm", date: "dd/mm/yy", datetime: "dd/mm/yy hh:mm"}
            for at, row in enumerate(rows):
                for column, cell in enumerate(row):
                    shown = type(cell) in formats and book.add_format({"num_format": formats[type(cell)]})
                    sheet.write(at, column, cell, shown or None)
            finish(book, sheet)
        return path

    return save


def test_numbers_stay_numbers_beside_text_with_a_decimal_comma(workbook, saved):
    rows = [["a", "mixed", "price", "y"], [2.125, 2.125, "1.234,5", 0], [1.001, "2,5", "7,5", 1]]
    assert read_table(workbook(rows)).frame.rows() == [(2.125, 2.125, 1234.5, 0), (1.001, 2.5, 7.5, 1)]
    types = read_table(saved("a,y\n2.5,1\n"), ReadOptions(decimal=".")).types
    table = read_table(workbook(rows), ReadOptions(decimal=","), types=types, verbatim=["a"])
    assert (table.frame["a"].to_list(), table.verbatim["a"].to_list()) == ([2.125, 1.001], ["2.125", "1.001"])


def test_times_and_dates_read_as_in_csv(workbook, saved):
    path = workbook([["at", "on", "both", "y"], [time(12), date(1970, 2, 1), datetime(1970, 1, 2, 6), True]])
    table = read_table(path)
    assert table.frame.rows() == [(0.5, 31, 1.25, True)]
    same = saved("at,on,both,y\n12:00,1970-02-01,1970-01-02 06:00,TRUE\n")
    assert read_table(same, types=table.types).frame.rows() == table.frame.rows()


def test_merged_cells_fill_their_rows(workbook):
    def merge(_, sheet):
        sheet.merge_range("A1:C1", "A title")
        sheet.merge_range("A3:A4", "A")
        sheet.merge_range("A5:A6", "B")

    path = workbook([[], ["clinic", "x", "y"], *([None, at + 0.5, at % 2] for at in range(4))], merge)
    assert read_table(path).frame.rows() == [("A", 0.5, 0), ("A", 1.5, 1), ("B", 2.5, 0), ("B", 3.5, 1)]


def test_hidden_sheets_and_cover_notes_are_passed_over(workbook):
    def add(book, first):
        book.add_worksheet("empty").activate()
        book.add_worksheet("cover").write_column(0, 0, ["Read me", "The data is on the next sheet."])
        current = book.add_worksheet("current")
        current.write_column(0, 0, ["a", 5])
        current.write_column(0, 1, ["y", 2])
        first.hide()

    path = workbook([["a", "y"], [4, 1]], add)
    assert read_table(path).frame.rows() == [(5, 2)]
    assert read_table(path, ReadOptions(sheet="first")).frame.rows() == [(4, 1)]


def test_an_error_is_a_missing_cell():
    frame = read_table(Path(__file__).parent / "files" / "spill_error.xlsx").frame
    assert (frame.height, frame["a"].is_null().arg_true().to_list()) == (200, [1])


def test_rows_that_are_not_data(workbook):
    rows = [(f"p{at}", at * 7 % 30, at + 0.5) for at in range(30)]
    table = [["Harvest"], [], ["plot", "rain", "crop"], [None, "mm", "t/ha"], *rows]
    ending = [["Total", 435, 450], [], ["Source: field book"]]
    assert read_table(workbook(table + ending)).frame.rows() == rows
    with pytest.raises(InputError, match=r"row 31 \(line 35\), column 'rain'"):
        read_table(workbook([*table, ["p30", "7x", 1]]))


@pytest.mark.parametrize("name", ["styled.xlsx", "styled.xls", "styled.ods"])
def test_padded_codes_and_merged_cells_read_as_they_are_shown(name):
    """Each file starts at B2. Its clinics are merged over two rows, and its areas have the format 00000."""
    assert read_table(Path(__file__).parent / "files" / name).frame.rows() == [
        ("A", "07030", 1.5, 0),
        ("A", "10001", 2.5, 1),
        ("B", "00501", 3.5, 0),
        ("B", "07030", 4.5, 1),
    ]
