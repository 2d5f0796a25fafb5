"""What python-calamine does not tell of a sheet: the zeros that pad its numbers, and ods files' merged cells.

Other libraries are slow to read a sheet, so they are asked only where a workbook uses such a style.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

from oddsmith.readers.layout.rows import HEAD_ROWS

_ZEROS = r"0{2,}(?:\\?-0+)*"  # as in 00000 and 00000-0000
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"


class Merge(NamedTuple):
    """Rows and columns count from 0."""

    first_row: int
    last_row: int
    column: int


@dataclass
class Styles:
    widths: dict[int, int] = field(default_factory=dict)
    """The digits to which each column's whole numbers are padded."""
    merges: list[Merge] = field(default_factory=list)


def is_ods(content: bytes) -> bool:
    return b"opendocument" in content[:200]


def read_styles(content: bytes, sheet: str) -> Styles:
    if not content.startswith(b"PK"):
        return Styles(_widths(_xls_formats(content, sheet)))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if is_ods(content):
            return _ods_styles(archive.read("content.xml"), sheet)
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    is_used = re.search(f'formatCode="{_ZEROS}[;"]'.encode(), styles)
    return Styles(_widths(_xlsx_formats(content, sheet)) if is_used else {})


def _widths(formats: Iterable[tuple[int, str]]) -> dict[int, int]:
    """From the column and the number format of some cells."""
    padded = ((column, re.fullmatch(f"({_ZEROS})(;.*)?", code)) for column, code in formats)
    return {column: zeros[1].count("0") for column, zeros in padded if zeros}


def _xlsx_formats(content: bytes, sheet: str) -> Iterator[tuple[int, str]]:
    from openpyxl import load_workbook

    for row in load_workbook(io.BytesIO(content), read_only=True)[sheet].iter_rows(max_row=HEAD_ROWS):
        yield from ((cell.column - 1, cell.number_format) for cell in row if cell.value is not None)


def _xls_formats(content: bytes, sheet: str) -> Iterator[tuple[int, str]]:
    from xlrd import open_workbook

    book = open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
    codes = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    if _widths(enumerate(codes)):
        for row in book.sheet_by_name(sheet).get_rows():
            yield from ((column, codes[cell.xf_index]) for column, cell in enumerate(row) if cell.value != "")


def _ods_styles(xml: bytes, sheet: str) -> Styles:
    """An ods file holds each number as it is shown, too."""
    styles = Styles()
    if not re.search(rb'rows-spanned="(?!1")|<text:p>0\d[\d-]*<', xml):
        return styles
    tables = ElementTree.fromstring(xml).iter(f"{_TABLE}table")
    table = next(each for each in tables if each.get(f"{_TABLE}name") == sheet)
    for row, cells in _placed(table.iter(f"{_TABLE}table-row"), "number-rows-repeated"):
        for column, cell in _placed(cells, "number-columns-repeated"):
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                styles.merges.append(Merge(row, row + height - 1, column))
            shown = "".join(cell.itertext()).strip().replace("-", "")
            if cell.get(_VALUE, "").isdigit() and re.fullmatch(r"0\d+", shown):
                styles.widths[column] = len(shown)
    return styles


def _placed(
    elements: Iterable[ElementTree.Element], repeats: str
) -> Iterator[tuple[int, ElementTree.Element]]:
    """Each row or cell with its position. One element can stand for a run of equal ones."""
    position = 0
    for element in elements:
        yield position, element
        position += int(element.get(_TABLE + repeats, 1))
