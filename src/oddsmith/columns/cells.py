"""What one cell can mean. Every function here works on a whole series of distinct spellings."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns import times
from oddsmith.columns.column import UNITS, USUAL_LAST_YEAR, Kind, numeric_markers
from oddsmith.columns.levels import INVISIBLE, MARKERS, PLACEHOLDERS, QUOTED
from oddsmith.columns.times import Floats, floats

# Other ways to write 1.5e3: Fortran's 1.5D+03, and 1.5×10^3. But 1D3 is a code.
_EXPONENT = r"([0-9.])d([+-][0-9]+)$|([.,][0-9]*)d([0-9]+)$|([0-9]) ?[x×*] ?10\^([+-]?[0-9]+)$"
_FORMATTED = rf"^[^\p{{L}}]*\d[^\p{{L}}]*$|\d,\d+e|{_EXPONENT}"
_POINT = r"^[+-]?([1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ '’]\d{3})+)(\.\d*)?|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)$"
_COMMA = r"^[+-]?([1-9]\d{0,2}([. '’]\d{3})+(,\d+)?|(\d+|\d*,\d+)(e[+-]?\d+)?)$"
_MINUTES = r"^(2[5-9]|[3-5]\d):\d\d$|^\d+:\d\d[.,]"
_LETTERED = r"^-?p?[\d.]+ ?[wdhms]$"

Flags = NDArray[np.bool_]
Result = TypeVar("Result")


class CellKind(IntEnum):
    EMPTY = 0
    MARKER = 1  # NA
    INTEGER = 2  # 12
    PADDED = 3  # 007
    NUMBER = 4  # 1e3 or $12: the same under either decimal mark
    POINT = 5  # 1.5 or 1,234.5
    COMMA = 6  # 1,5
    COMMA_GROUPED = 7  # 1.234,5
    EITHER_POINT = 8  # 1.234
    EITHER_COMMA = 9  # 1,234
    INFINITE = 10
    DATE = 11  # 2024-01-31
    DAY_FIRST = 12  # 31/01/2024
    MONTH_FIRST = 13  # 01/31/2024
    EITHER_DATE = 14  # 01/02/2024
    DURATION = 15  # 12:30 or 2 days
    MINUTES = 16  # 43:20, which no clock shows
    LETTERED = 17  # 5m: minutes beside 1h 5m, and otherwise anything
    BOOLEAN = 18
    PLACEHOLDER = 19  # None
    WORD = 20


NUMBERS = tuple(cell for cell in CellKind if CellKind.INTEGER <= cell <= CellKind.INFINITE)
DATES = tuple(cell for cell in CellKind if CellKind.DATE <= cell <= CellKind.EITHER_DATE)
DURATIONS = (CellKind.DURATION, CellKind.MINUTES, CellKind.LETTERED)
VALUES: dict[Kind, tuple[CellKind, ...]] = {"number": NUMBERS, "date": DATES, "duration": DURATIONS}


@dataclass
class Words:
    """Distinct spellings, with each reading of them. NaN stands for no reading."""

    typed: pl.Series
    _results: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, function: Callable[..., Result], *arguments: Hashable) -> Result:
        """`function(self, *arguments)`, remembered, since the columns of a batch share their words."""
        if (key := (function, *arguments)) not in self._results:
            self._results[key] = function(self, *arguments)
        return self._results[key]  # type: ignore[no-any-return]

    @cached_property
    def keys(self) -> pl.Series:
        """As `levels.tidy` leaves them, in lower case."""
        words = self.typed.str.strip_chars().str.strip_chars(INVISIBLE)
        if words.str.contains("^['=]").any():
            words = words.str.replace(QUOTED, "${1}${2}${3}").str.strip_chars()
        if words.str.len_bytes().sum() != words.str.len_chars().sum():
            words = words.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
        return words.str.to_lowercase()

    @cached_property
    def _bare(self) -> Floats:
        return floats(self.keys)

    @cached_property
    def numbers(self) -> tuple[Floats, Floats]:
        """With a decimal point, and with a decimal comma."""
        point = self._bare.copy()
        comma = np.where(self.holding("."), np.nan, point)
        if (grouped := np.flatnonzero(self.matching(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"))).size:
            comma[grouped] = np.rint(1000 * point[grouped])
        if (rest := self._others_matching(_FORMATTED)).size:
            point[rest], comma[rest] = _formatted_numbers(self.keys.gather(rest))
        return point, comma

    @property
    def either_number(self) -> Floats:
        """With a decimal point, or else with a comma."""
        point, comma = self.numbers
        return np.where(np.isnan(point), comma, point)

    @cached_property
    def units(self) -> NDArray[np.uint8]:
        """The position in UNITS of each number's sign."""
        found = np.zeros(len(self.typed), np.uint8)
        if (rest := np.flatnonzero(np.isnan(self._bare) & ~np.isnan(self.numbers).all(axis=0))).size:
            signs = self.keys.gather(rest).str.normalize("NFKC").str.extract(f"([{''.join(UNITS)}])")
            found[rest] = signs.fill_null("").cast(pl.Enum(UNITS)).to_physical().to_numpy()
        return found

    def dates(self, last_year: int = USUAL_LAST_YEAR) -> Floats:
        """See `times.dates`."""
        return self._where(times.DATE_LIKE, 3, lambda keys: times.dates(keys, last_year))

    @cached_property
    def durations(self) -> Floats:
        """See `times.durations`."""
        return self._where(times.DURATION_LIKE, 2, times.durations)

    def _where(self, pattern: str, count: int, parse: Callable[[pl.Series], Floats]) -> Floats:
        found = np.full((count, len(self.typed)), np.nan)
        if (likely := self._others_matching(pattern)).size:
            found[:, likely] = parse(self.keys.gather(likely))
        return found

    @cached_property
    def _others(self) -> NDArray[np.intp]:
        """The spellings that are neither empty nor bare numbers."""
        return np.flatnonzero(np.isnan(self._bare) & ~self.among(("",)))

    def _others_matching(self, pattern: str) -> NDArray[np.intp]:
        """A table of bare numbers is spared the patterns, which take milliseconds to compile."""
        others = self._others
        return others[self.keys.gather(others).str.contains(pattern).to_numpy()] if others.size else others

    def holding(self, character: str) -> Flags:
        return self.keys.str.contains(character, literal=True).to_numpy()

    def matching(self, pattern: str) -> Flags:
        return self.keys.str.contains(pattern).to_numpy()

    def among(self, keys: tuple[str, ...]) -> Flags:
        return self.keys.is_in(list(keys)).to_numpy()

    def missing(self, markers: tuple[str, ...]) -> Flags:
        found = self.among(("", *markers))
        values = numeric_markers(markers)
        if not values:
            return found
        return found | np.isin(self.either_number, values)

    def classify(self, markers: tuple[str, ...] | None) -> NDArray[np.uint8]:
        """The CellKind of each spelling."""
        return self.once(_classify, markers or MARKERS)


def _classify(words: Words, markers: tuple[str, ...]) -> NDArray[np.uint8]:
    (point, comma), (day_first, month_first, _) = words.numbers, words.once(Words.dates, USUAL_LAST_YEAR)
    by_point, by_comma, has_point = ~np.isnan(point), ~np.isnan(comma), words.holding(".")
    by_day, by_month, is_span = ~np.isnan(day_first), ~np.isnan(month_first), ~np.isnan(words.durations[0])
    first_that_holds = {
        CellKind.EMPTY: words.among(("",)),
        CellKind.MARKER: words.missing(markers),
        CellKind.INFINITE: np.isinf(point) | np.isinf(comma),
        CellKind.PADDED: words.matching(r"^0[0-9]+$"),
        CellKind.INTEGER: words.keys.cast(pl.Int64, strict=False).is_not_null().to_numpy(),
        CellKind.NUMBER: (point == comma) & ~has_point,
        CellKind.EITHER_POINT: by_point & by_comma & has_point,
        CellKind.EITHER_COMMA: by_point & by_comma,
        CellKind.POINT: by_point,
        CellKind.COMMA_GROUPED: by_comma & has_point,
        CellKind.COMMA: by_comma,
        CellKind.DATE: day_first == month_first,
        CellKind.EITHER_DATE: by_day & by_month,
        CellKind.DAY_FIRST: by_day,
        CellKind.MONTH_FIRST: by_month,
        CellKind.MINUTES: is_span.any() and is_span & words.matching(_MINUTES),
        CellKind.LETTERED: is_span.any() and is_span & words.matching(_LETTERED),
        CellKind.DURATION: is_span,
        CellKind.BOOLEAN: words.among(("true", "false")),
        CellKind.PLACEHOLDER: words.among(PLACEHOLDERS + MARKERS),
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), CellKind.WORD).astype(np.uint8)


def _formatted_numbers(keys: pl.Series) -> tuple[Floats, Floats]:
    """Numbers as spreadsheets show them: grouped, with a currency or per cent sign, or in brackets."""
    text = keys.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if text.str.contains("[d^]").any():
        text = text.str.replace(_EXPONENT, "${1}${3}${5}e${2}${4}${6}")
    if text.str.contains(r"[$€£¥₹%)]|-$").any():
        text = text.str.replace(r" ?[$€£¥₹] ?", "").str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    scale = np.where(text.str.ends_with("%").to_numpy(), 100.0, 1.0)
    text = text.str.strip_suffix("%").str.strip_chars_end()
    digits = text.str.replace_all("[ '’]", "")
    point = floats(digits.str.replace_all(",", "", literal=True))
    comma = floats(digits.str.replace_many([".", ","], ["", "."]))
    point[~text.str.contains(_POINT).to_numpy()] = np.nan
    comma[~text.str.contains(_COMMA).to_numpy()] = np.nan
    return point / scale, comma / scale
