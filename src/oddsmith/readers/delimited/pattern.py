"""Which columns of a text file hold plain numbers, so that Polars can parse them and no spelling is kept."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.columns.cells import CellKind, Words
from oddsmith.columns.column import numeric_markers
from oddsmith.columns.levels import MARKERS
from oddsmith.columns.times import floats
from oddsmith.readers.batch import RawRows
from oddsmith.readers.options import Request


@dataclass(frozen=True)
class Pattern:
    dtypes: dict[str, pl.DataType] = field(default_factory=dict)
    markers: dict[str, str] = field(default_factory=dict)
    """How each of those columns spells a missing cell."""
    code_widths: dict[str, int] = field(default_factory=dict)
    """Of the columns whose whole numbers all have one width, and so may yet prove to be codes."""
    decimal_comma: bool = False

    @classmethod
    def of(cls, batch: RawRows, request: Request) -> "Pattern":
        """From rows that were read as text."""
        words, types, as_text = batch.words, request.types, request.as_text
        kinds = words.classify(request.options.markers)
        pattern = cls(decimal_comma=_has_decimal_commas(kinds, request))
        values = _plain_numbers(words, pattern.decimal_comma)
        is_other = np.isnan(values) & (kinds > CellKind.MARKER)
        for name, codes in batch.codes.items():
            if name in as_text:
                continue
            if types is not None and name not in types:
                pattern.dtypes[name] = pl.String()  # not wanted, and this is the cheapest way to pass over it
            elif not is_other[codes].any() and (dtype := pattern._number_type(kinds[codes])):
                pattern.dtypes[name] = dtype
                if marker := _marker(words, codes[kinds[codes] == CellKind.MARKER], name, request):
                    pattern.markers[name] = marker
                if types is None and dtype == pl.Int64 and (width := _common_width(values[codes])) > 1:
                    pattern.code_widths[name] = width
        return pattern

    def _number_type(self, kinds: Array) -> pl.DataType | None:
        """None unless the cells leave no doubt of their decimal mark, and none has a leading zero."""
        if (kinds == (CellKind.COMMA if self.decimal_comma else CellKind.POINT)).any():
            return pl.Float64()
        return pl.Int64() if kinds.max(initial=CellKind.EMPTY) == CellKind.INTEGER else None

    def hides_spellings(self, block: bytes, batch: RawRows, separator: str) -> bool:
        """Whether Polars took for plain numbers some cells whose spelling matters."""
        return self._hides_zeros(block, batch, separator) or (
            self.decimal_comma and _hides_points(block, batch)
        )

    def _hides_zeros(self, block: bytes, batch: RawRows, separator: str) -> bool:
        least = ((str(batch.parsed[name].min()), width) for name, width in self.code_widths.items())
        padded = {number.zfill(width) for number, width in least if len(number) < width}
        cells = [before + number for number in padded for before in (separator, "\n", '"')]
        return bool(cells) and pl.Series([b"\n" + block]).cast(pl.String).str.contains_any(cells).item()


ALL_TEXT = Pattern()


def _has_decimal_commas(kinds: Array, request: Request) -> bool:
    if request.options.decimal is not None:
        return request.options.decimal == ","
    return bool(np.count_nonzero(kinds == CellKind.COMMA) > np.count_nonzero(kinds == CellKind.POINT))


def _plain_numbers(words: Words, decimal_comma: bool) -> Array:
    text = words.typed.str.strip_chars_start(" ")
    return floats(text.str.replace_many([".", ","], [",", "."]) if decimal_comma else text)


def _marker(words: Words, marked: Array, name: str, request: Request) -> str | None:
    """The first of the marked spellings, if Polars may read it as missing."""
    if not marked.size:
        return None
    word: str = words.typed[int(marked[0])]
    known = (request.types or {}).get(name)
    markers = request.options.markers or (known and known.missing) or MARKERS
    return word if word.strip().lower() in markers and not numeric_markers((word,)) else None


def _common_width(values: Array) -> int:
    """The count of digits, or 0 if it varies."""
    low, high = (len(f"{end.reduce(values):.0f}") for end in (np.fmin, np.fmax))
    return low if low == high else 0


def _hides_points(block: bytes, batch: RawRows) -> bool:
    """Beside decimal commas Polars reads 1.234 as a fraction too, so each point must be in some text."""
    if b"." not in block:
        return False
    in_word = batch.words.typed.str.count_matches(".", literal=True).to_numpy()
    in_text = sum(int(in_word[codes].sum()) for codes in batch.codes.values())
    unused = (column for column in batch.parsed.values() if column.dtype == pl.String)
    return block.count(b".") > in_text + sum(
        int(c.str.count_matches(".", literal=True).sum()) for c in unused
    )
