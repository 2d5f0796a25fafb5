"""Output files are checked before the work starts, so that none of it is wasted."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oddsmith.atomic import replacing
from oddsmith.errors import InputError
from oddsmith.readers.writing import refuse_overwriting


class _OnlyTrying(Exception):
    pass


def check_report_name(path: str | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise InputError(f"The report is a web page, so end {path} in .html. A browser can print it as PDF.")


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    if "-" in outputs or "" in outputs:
        raise InputError("An output needs the name of a file. For standard output, name /dev/stdout.")
    refuse_overwriting(outputs, inputs)
    for path in filter(None, outputs):
        with suppress(_OnlyTrying), replacing(path):
            raise _OnlyTrying
