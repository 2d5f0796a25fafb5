"""The files that a folder or a pattern stands for, and the columns that their paths hold."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from oddsmith.errors import InputError
from oddsmith.printable import printable

PathValue = int | float | date | str | None

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# These tables keep the files of removed rows, and only their log tells which are current.
_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


def expand(pattern: str | os.PathLike[str]) -> list[str]:
    """The files, in order. A file's own name is never taken as a pattern."""
    path = os.fspath(pattern)
    if os.path.isdir(path):
        _refuse_logged_table(Path(path))
        files = list(_parts(path))
        problem = f"{printable(path)} has no files of its own or in NAME=VALUE folders. Name the files."
    elif os.path.exists(path) or not glob.has_magic(path):
        return [path]
    else:
        matches = glob.glob(path, recursive=True)
        files = [match for match in matches if os.path.isfile(match) and not match.endswith("_SUCCESS")]
        problem = f"No file matches {printable(path)}. Check the path."
    if not files:
        raise InputError(problem)
    return sorted(files, key=_natural_order)


def refuse_logged_tables(files: Sequence[str]) -> None:
    for folder in {Path(file).parent for file in files}:
        depth = len(_named_folders(folder))
        _refuse_logged_table([folder, *folder.parents][depth])


def path_columns(files: Sequence[str]) -> list[dict[str, PathValue]]:
    """For each file, the values that folders such as region=north give to all of its rows."""
    texts = [_named_folders(Path(file).parent) for file in files]
    names = dict.fromkeys(name for found in texts for name in found)
    columns = {name: _typed([found.get(name, _HIVE_NULL) for found in texts]) for name in names}
    return [{name: values[at] for name, values in columns.items()} for at in range(len(files))]


def _parts(folder: str) -> Iterator[str]:
    # Spark and Hadoop leave files such as _SUCCESS beside the parts.
    for path in glob.glob(os.path.join(glob.escape(folder), "[!_]*")):
        if os.path.isfile(path):
            yield path
        elif "=" in os.path.basename(path):
            yield from _parts(path)


def _natural_order(path: str) -> list[str]:
    """So that part.10 follows part.9."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", path)]


def _refuse_logged_table(folder: Path) -> None:
    for log, kind in _LOGS.items():
        if any(folder.glob(log)):
            raise InputError(
                f"{printable(str(folder))} is {kind} table, whose files include rows that were removed. Save "
                "its current rows as Parquet first: for Delta, polars.read_delta(FOLDER).write_parquet(FILE)."
            )


def _named_folders(folder: Path) -> dict[str, str]:
    """The names and values of the NAME=VALUE folders that end a path."""
    name, equals, value = folder.name.partition("=")
    return _named_folders(folder.parent) | {unquote(name): unquote(value)} if name and equals else {}


def _typed(texts: list[str]) -> Sequence[PathValue]:
    """As the first type that spells every value the same again, so that 007 stays a code."""
    present = set(texts) - {_HIVE_NULL}
    parsers: list[Callable[[str], PathValue]] = [int, float, date.fromisoformat]
    for parse in parsers:
        with suppress(ValueError):
            if all(str(parse(text)) == text for text in present):
                return [parse(text) if text in present else None for text in texts]
    return [text if text in present else None for text in texts]
