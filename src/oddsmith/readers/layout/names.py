"""The names of the columns: from the header, or by position where there is none."""

import unicodedata
from collections import Counter
from itertools import count, zip_longest

from oddsmith.columns.names import quoted, unnamed
from oddsmith.errors import InputError
from oddsmith.readers.layout.rows import Row, even_rows, is_value, usual_width
from oddsmith.readers.options import Request

NO_HEADER = "There is no header, so the columns are x1, x2, ... and y"


def header_names(
    headers: list[Row], body: list[Row], file: str, request: Request, notes: list[str]
) -> list[str]:
    """Any decision that this takes is added to `notes`."""
    if headers[1:]:
        notes.append(f"Read lines {headers[0].lines_through} to {headers[-1].lines_through} as the header.")
    lower = next((row.cells for row in headers[1:] if not row.is_rule), [])
    cells = _one_row(headers[0].cells, lower)
    width = usual_width(body) or len(cells)
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if len(cells) == width - 1:
        whole = even_rows(body)
        if not any(row.cells[-1] for row in whole):
            cells.append("")
        elif _are_row_names([row.cells[0] for row in whole]):
            cells.insert(0, "")
            notes.append(
                "The header is one name short, so the first column holds row names, as R writes them."
            )
    names = [unicodedata.normalize("NFC", cell) or unnamed(at) for at, cell in enumerate(cells)]
    return _distinct(names, file, request, notes)


def _one_row(top: list[str], lower: list[str]) -> list[str]:
    """The top row, unless its cells span groups of columns. Then the lower row names those."""
    if not lower or (all(top[1:]) and len(set(top)) == len(top)):
        return list(top)
    names, group, repeats = [], "", Counter(filter(None, lower))
    for above, below in zip_longest(top, lower, fillvalue=""):
        group = above or group
        names.append(f"{group} {below}".strip() if repeats[below] > 1 else below or above)
    return names


def _are_row_names(cells: list[str]) -> bool:
    return all(cell.isdigit() or not is_value(cell) for cell in cells) and len(set(cells)) == len(cells)


def _distinct(names: list[str], file: str, request: Request, notes: list[str]) -> list[str]:
    """A repeated name gets a number. That is not enough where the name says which column to use."""
    needed = {request.target, *(request.types or ()), *(request.columns or ())}
    settled = {*request.named, *request.options.old_names}
    taken, first_at, distinct = set(names), dict[str, int](), []
    for at, name in enumerate(names):
        if first_at.setdefault(name, at) == at:
            distinct.append(name)
            continue
        new = next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
        twins = f"Columns {first_at[name] + 1} and {at + 1} have the duplicate name {quoted(name)}"
        if name in needed and new not in settled:
            change = quoted(f"{new}=other_{new}")
            raise InputError(f"{file}: {twins}. To use the first, pass --rename {change}.")
        notes.append(f"{twins}, so the later one is called {quoted(new)}.")
        taken.add(new)
        distinct.append(new)
    return distinct


def names_without_header(body: list[Row], file: str, request: Request) -> list[str]:
    """A separator at the end of each line leaves an empty column, which must not be taken for the target."""
    width = usual_width(body)
    if width > (request.layout.width or 1) and not any(row.cells[-1] for row in body):
        return [*positional_names(width - 1, file, request), unnamed(width - 1)]
    return positional_names(width, file, request)


def positional_names(width: int, file: str, request: Request) -> list[str]:
    trained = request.layout.width
    if request.types is None:
        return [*x_names(width - 1), "y"]
    if trained is None:
        return [*x_names(width - 1), "y" if "y" in request.named else f"x{width}"]
    if width not in (trained, trained - 1):
        raise InputError(
            f"{file} has no header and {width} column(s), but the model was fitted to {trained - 1} and a "
            "target. Give the same columns, or add a header that names them x1, x2, ..."
        )
    absent = None if width == trained else request.target or "y"
    return [name for name in [*x_names(trained - 1), "y"] if name != absent][:width]


def x_names(width: int) -> list[str]:
    return [f"x{at + 1}" for at in range(width)]
