"""Results as tables: for a terminal, a notebook, a data frame and JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from html import escape
from importlib import import_module
from importlib.util import find_spec
from math import isfinite, isnan
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.printable import for_console, printable

NOT_ESTIMABLE = "not estimable"
_P_BOUND = 1e-300


class Table(NamedTuple):
    """Plain text, not yet escaped. The first cell of a row names it, and the others are figures."""

    title: str
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        rows = [[for_console(cell) for cell in row] for row in (self.header, *self.rows)]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
        ]
        return "\n".join([for_console(self.title), *lines])

    def html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            parts = (
                f'<{tag} style="text-align:{"right" if at else "left"}">{_as_html(cell)}</{tag}>'
                for at, cell in enumerate(cells)
            )
            return f"<tr>{''.join(parts)}</tr>"

        head, body = line("th", self.header), "".join(line("td", row) for row in self.rows)
        caption = f"<caption>{_as_html(self.title)}</caption>"
        return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>"


def _as_html(text: str) -> str:
    # A notebook would typeset whatever lies between two dollar signs in one run of text.
    return escape(printable(text)).replace("$", "<span>$</span>")


def format_p(p: float) -> str:
    if isnan(p):
        return ""
    if p < _P_BOUND:
        return f"< {_P_BOUND:g}"
    return f"{p:.1e}" if p < 1e-3 else f"{p:#.3g}"


def format_number(value: float) -> str:
    if isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:#.4g}".removesuffix(".")


def format_total(value: float) -> str:
    """For deviances and the like, which are read by their differences."""
    return f"{value:,.2f}" if 10 <= abs(value) < 1e12 else format_number(value)


def interval_header(level: float) -> list[str]:
    return [f"{50 * (1 - level):.6g}%", f"{50 * (1 + level):.6g}%"]


def table_of(title: str, names: tuple[str, Iterable[str]], figures: Sequence[tuple[str, Array]]) -> Table:
    """A row whose first figure is NaN is marked as not estimable."""
    columns = [_formatted(label, values) for label, values in figures]
    columns[0] = [cell or NOT_ESTIMABLE for cell in columns[0]]
    rows = [list(row) for row in zip(names[1], *columns, strict=True)]
    return Table(title, [names[0], *(label for label, _ in figures)], rows)


def _formatted(label: str, values: Array) -> list[str]:
    if label == "p":
        return list(map(format_p, values.tolist()))
    return list(map(str if values.dtype.kind in "iO" else format_number, values.tolist()))


def tables_of(
    titles: Sequence[str], names: tuple[str, Array], figures: Sequence[tuple[str, Array]]
) -> list[Table]:
    """One for each title. A figure has a row for each, or one that they share."""
    by_title = [(label, np.broadcast_to(values, (len(titles), len(names[1])))) for label, values in figures]
    return [
        table_of(title, names, [(label, rows[at]) for label, rows in by_title])
        for at, title in enumerate(titles)
    ]


def for_json(values: Any) -> Any:
    """Plain lists and numbers, with None for what JSON has no number for."""
    if isinstance(values, np.ndarray | np.generic):
        values = values.tolist()
    if isinstance(values, list):
        return [for_json(value) for value in values]
    return None if isinstance(values, float) and not isfinite(values) else values


def as_given(rows: Array) -> Array:
    """Users get a flat array where there is only one equation."""
    return rows[0] if len(rows) == 1 else rows


class Result(ABC):
    """Figures for each of some names, in one equation or several."""

    equations: tuple[str, ...]
    notes: tuple[str, ...]

    @abstractmethod
    def tables(self) -> list[Table]:
        """One for each equation."""

    @abstractmethod
    def _fields(self) -> dict[str, Array]:
        """The names, and then each kind of figure."""

    def facts(self) -> list[tuple[str, str]]:
        """Figures about the whole fit, each with its label."""
        return []

    def to_dict(self) -> dict[str, list[Any]]:
        """Columns of equal length, led by the equation where there are several."""
        fields = self._fields()
        shape = len(self.equations), len(next(iter(fields.values())))
        if len(self.equations) > 1:
            fields = {"equation": np.array(self.equations, object)[:, None], **fields}
        return {name: np.broadcast_to(values, shape).ravel().tolist() for name, values in fields.items()}

    def records(self) -> list[dict[str, Any]]:
        """A dict for each row, ready for JSON."""
        columns = self.to_dict()
        return [
            dict(zip(columns, for_json(list(row)), strict=True))
            for row in zip(*columns.values(), strict=True)
        ]

    def as_json(self) -> Any:
        return self.records()

    def to_frame(self, library: str | None = None) -> Any:
        """A "pandas" or "polars" data frame; by default pandas, where it is installed."""
        if library not in (None, "pandas", "polars"):
            raise InputError(f'library must be "pandas" or "polars"; got {library!r}.')
        if library is None:
            library = "pandas" if find_spec("pandas") else "polars"
        return import_module(library).DataFrame(self.to_dict())

    def __repr__(self) -> str:
        facts = [(for_console(label), for_console(text)) for label, text in self.facts()]
        width = max((len(label) for label, _ in facts), default=0)
        parts = [
            *(table.text() for table in self.tables()),
            "\n".join(f"{label:<{width}}  {text}" for label, text in facts),
            "\n".join(fill(for_console(note), 100, break_on_hyphens=False) for note in self.notes),
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        facts = "<br>".join(f"{_as_html(label)}: {_as_html(text)}" for label, text in self.facts())
        paragraphs = [f"<p>{text}</p>" for text in (facts, *map(_as_html, self.notes)) if text]
        return f"<div>{''.join([*(table.html() for table in self.tables()), *paragraphs])}</div>"
