"""Some rows of a file, before their types are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.cells import Flags, Words
from oddsmith.columns.coded import Spelled, Values
from oddsmith.columns.column import Kind
from oddsmith.columns.frames import in_days, kind_of, polars_cells

Codes = NDArray[np.uint32]


@dataclass(frozen=True)
class RowSpan:
    """Where some rows are. `lines` is the first one's line, or each one's, or None in a typed file."""

    file: str
    first_row: int
    height: int
    lines: int | NDArray[np.int64] | None = None

    def place(self, index: int) -> str:
        row = f"{self.file}, row {self.first_row + index + 1}"
        if self.lines is None:
            return row
        return f"{row} (line {self.lines_of(index)})"

    def lines_of(self, rows: Any) -> Any:
        if self.lines is None:
            return None
        return self.lines + rows if isinstance(self.lines, int) else self.lines[rows]


def place_among(spans: Sequence[RowSpan], row: int) -> str:
    for span in spans:
        if row < span.height:
            return span.place(row)
        row -= span.height
    raise IndexError("The table has no such row.")


@dataclass
class RawRows:
    """Columns that the reader could parse are in `parsed`. The others are codes into one list of spellings.

    So text costs four bytes a cell, and each spelling is interpreted once however often it occurs.
    """

    span: RowSpan
    parsed: dict[str, pl.Series]
    codes: dict[str, Codes]
    words: Words
    # A typed file's own columns, for those that are wanted as they were stored.
    stored: dict[str, pl.Series] = field(default_factory=dict)
    # The levels of text columns whose format declares their order.
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame, span: RowSpan) -> "RawRows":
        """From a frame whose text columns share one `spellings()` type."""
        text = frame.select(pl.selectors.categorical())
        dtype = text.to_series().dtype if text.width else None
        words = (
            dtype.categories.to_series() if isinstance(dtype, pl.Categorical) else pl.Series(dtype=pl.String)
        )
        numbers = text.select(pl.all().to_physical().fill_null(len(words)))
        codes = {column.name: column.to_numpy() for column in numbers.get_columns()}
        # The series lose their names, since Polars takes one such as ^a$ for a pattern.
        parsed = {column.name: column.alias("") for column in frame.get_columns() if column.name not in codes}
        return cls(span, parsed, codes, Words(words.extend_constant("", 1).fill_null("")))

    def spelled(self, name: str) -> Spelled:
        return Spelled(self.codes[name], self.words)

    def cells(self, name: str) -> tuple[Values | Spelled, Kind]:
        """As `conversion.read` takes them, with what they hold if they are not text."""
        if name in self.codes:
            return self.spelled(name), "number"
        cells = polars_cells(self.parsed[name])
        return in_days(cells), kind_of(cells)

    def text(self, name: str) -> pl.Series:
        if name in self.codes:
            return self.words.typed.gather(self.codes[name])
        return self.parsed[name].cast(pl.String).fill_null("")

    def is_empty(self, name: str) -> Flags:
        if name in self.codes:
            return self.words.once(Words.among, ("",))[self.codes[name]]
        return self.parsed[name].is_null().to_numpy()

    def first_cell(self, row: int, names: list[str]) -> tuple[str, str]:
        """The column and the text of the row's first cell that is not empty."""
        for name in names:
            cell = (
                self.parsed[name][row]
                if name in self.parsed
                else self.words.typed[int(self.codes[name][row])]
            )
            if cell is not None and str(cell).strip():
                return name, str(cell).strip()
        return "", ""

    def keeping(self, names: set[str]) -> "RawRows":
        """Only these columns, and none of the readings that were worked out on the way."""
        parsed = {name: column for name, column in self.parsed.items() if name in names}
        codes = {name: column for name, column in self.codes.items() if name in names}
        return RawRows(self.span, parsed, codes, Words(self.words.typed), self.stored, self.orders)

    def without(self, rows: Flags) -> "RawRows":
        """Less the rows that are marked. The others keep their lines."""
        kept = np.flatnonzero(~rows)
        return replace(
            self,
            span=replace(self.span, height=len(kept), lines=self.span.lines_of(kept)),
            parsed={name: column.gather(kept) for name, column in self.parsed.items()},
            codes={name: codes[kept] for name, codes in self.codes.items()},
            stored={name: column.gather(kept) for name, column in self.stored.items()},
        )


def spellings() -> pl.Categorical:
    """A category type of its own, whose spellings are freed with it."""
    return pl.Categorical(pl.Categories.random())
