"""Frames to CSV or Parquet, one at a time."""

import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from oddsmith.atomic import replacing
from oddsmith.errors import InputError
from oddsmith.printable import printable
from oddsmith.readers.folders import expand
from oddsmith.readers.sources import Input, InputFile, PathLike

Write = Callable[[pl.DataFrame], None]

_FORMULA = r"^[\t\r]|^\s*[=@＝＠]|^\s*[-+＋－]."
_NUMBER = r"^\s*[-+](\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?%?\s*$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_ROWS_AT_A_TIME = 50_000
_HELD_IN_MEMORY = 2**24


@contextmanager
def frame_writer(path: PathLike | None, hold: bool = False) -> Iterator[Write]:
    """Yield a function that takes frames. None or "-" is CSV on standard output; else the suffix decides.

    A file appears only once it is whole. With `hold`, so does standard output.
    """
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
            yield _csv_writer(held if hold else sys.stdout.buffer, ",", sys.stdout.isatty())
            held.seek(0)
            shutil.copyfileobj(held, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    suffixes = [suffix.lower() for suffix in Path(path).suffixes[-2:]]
    last = suffixes[-1] if suffixes else ""
    if last in (".xlsx", ".xls"):
        raise InputError(f"Cannot write {printable(path)}: the output is CSV or Parquet. End it in .csv.")
    with replacing(path) as draft:
        if last in (".parquet", ".pq"):
            yield from _parquet_writer(draft)
            return
        with gzip.open(draft, "wb", 6) if last == ".gz" else draft.open("wb") as sink:
            yield _csv_writer(sink, "\t" if ".tsv" in suffixes else ",", False)  # type: ignore[arg-type]


def refuse_overwriting(outputs: PathLike | Iterable[PathLike | None] | None, inputs: Iterable[Input]) -> None:
    """Refuse an output that an input or pattern names, or another output, even through a link."""
    given = [outputs] if outputs is None or isinstance(outputs, str | os.PathLike) else outputs
    read = [
        path for item in inputs for path in ([item.path] if isinstance(item, InputFile) else expand(item))
    ]
    read = ["/dev/stdin" if path == "-" else path for path in read]
    written: set[str] = set()
    for output in (os.fspath(path) for path in given if path is not None and path != "-"):
        if os.path.exists(output) and not os.path.isfile(output):
            continue
        if os.path.isfile(output) and any(os.path.exists(p) and os.path.samefile(p, output) for p in read):
            raise InputError(f"{printable(output)} is also an input, and would be lost. Choose another name.")
        if os.path.realpath(output) in written:
            raise InputError(f"{printable(output)} is named for two outputs. Give each its own name.")
        written.add(os.path.realpath(output))


def _csv_writer(sink: IO[bytes], separator: str, is_terminal: bool) -> Write:
    is_first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal is_first
        if is_first:
            names = _inert(pl.Series([printable(name) for name in frame.columns]), False)
            header = pl.DataFrame([names.to_list()], orient="row")
            sink.write(header.write_csv(include_header=False, separator=separator).encode())
            is_first = False
        frame = pl.DataFrame([_cells(column, is_terminal) for column in frame.get_columns()])
        if any(dtype.is_nested() or dtype in (pl.Binary, pl.Duration) for dtype in frame.dtypes):
            raise InputError("A kept column holds values that CSV cannot. Write to a .parquet file instead.")
        for rows in frame.iter_slices(_ROWS_AT_A_TIME):
            sink.write(rows.write_csv(include_header=False, separator=separator).encode())

    return write


def _cells(column: pl.Series, is_terminal: bool) -> pl.Series:
    if column.dtype == pl.Boolean:  # spelled as in probability_True
        return pl.Series(column.name, ["False", "True"]).gather(column.cast(pl.UInt8))
    return _inert(column, is_terminal) if _is_text(column) else column


def _is_text(column: pl.Series) -> bool:
    return column.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)


def _inert(column: pl.Series, is_terminal: bool) -> pl.Series:
    """Text that stays text: a leading apostrophe stops a spreadsheet from running it."""
    text, distinct = column.alias(""), column.alias("").unique().drop_nulls().cast(pl.String)
    formulas = distinct.filter(distinct.str.contains(_FORMULA) & ~distinct.str.contains(_NUMBER))
    if len(formulas):
        text = text.cast(pl.String).replace(formulas, "'" + formulas)
    if is_terminal and distinct.str.contains(_CONTROL).any():
        text = pl.Series(text.name, [cell and printable(cell) for cell in text], pl.String)
    return text.alias(column.name)


def _parquet_writer(draft: Path) -> Iterator[Write]:
    """The first frame sets the types."""
    from pyarrow import parquet

    writers: list[parquet.ParquetWriter] = []
    with ExitStack() as stack:

        def write(frame: pl.DataFrame) -> None:
            table = pl.DataFrame([c.cast(pl.String) if _is_text(c) else c for c in frame]).to_arrow()
            if not writers:
                writers.append(
                    stack.enter_context(parquet.ParquetWriter(draft, table.schema, compression="zstd"))
                )
            writers[0].write_table(table.cast(writers[0].schema))

        yield write
        if not writers:
            write(pl.DataFrame())
