"""A sheet of a workbook as delimited text, so that titles, headers and types follow the same rules."""

import io

import polars as pl

from oddsmith.columns.names import listed, quoted
from oddsmith.errors import InputError
from oddsmith.readers.sources import InputFile


def sheet_as_csv(source: InputFile, sheet: str | None) -> tuple[InputFile, list[str]]:
    """The sheet, with a line for each row of its used range, and a note if there was a choice of sheets."""
    import fastexcel

    try:
        with source.open() as stream:
            book = fastexcel.read_excel(stream.read())
        name = _choose(book.sheet_names, sheet, source.name)
        text, numbers = (
            book.load_sheet(name, header_row=None, dtypes=dtype).to_polars() for dtype in ("string", "float")
        )
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{source.name} is not a workbook that can be read: it may be truncated, protected by a "
            "password, or another kind of zip file. Save it again as xlsx or CSV."
        ) from error
    cells = pl.DataFrame([_unrounded(*pair) for pair in zip(text, numbers, strict=True)])
    copy = io.BytesIO(cells.write_csv(include_header=False).encode() if cells.width else b"")
    is_choice = sheet is None and len(book.sheet_names) > 1
    notes = [f"Read the first sheet, {quoted(name)} (--sheet picks another)."] if is_choice else []
    return InputFile(source.name, source.path, copy=copy), notes


def _choose(names: list[str], sheet: str | None, file: str) -> str:
    if sheet is not None and sheet in names:
        return sheet
    numbered = {str(at + 1): name for at, name in enumerate(names)}
    if (sheet or "1") not in numbered:
        raise InputError(f"{file} has no sheet {quoted(sheet)}. Pass --sheet with one of {listed(names)}.")
    return numbered[sheet or "1"]


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds a number when it gives it as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)
