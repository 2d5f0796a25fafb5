"""What one cell can mean. Every function here works on a whole series of distinct spellings."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

MARKERS = ("?", "na", "n/a", "nan", "null", "#n/a", "<na>", "\\n")
TEXT_MARKERS = ("?",)
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
# Not missing unless the user says so, but no sign that a column is text either.
PLACEHOLDERS = (
    "none",
    "-",
    "--",
    "–",
    "—",
    ".",
    "..",
    "n.a.",
    "missing",
    "unknown",
    "nil",
    *_SPREADSHEET_ERRORS,
)

_POINT = r"^[+-]?([1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ '’]\d{3})+)(\.\d*)?|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)$"
_COMMA = r"^[+-]?([1-9]\d{0,2}([. '’]\d{3})+(,\d+)?|(\d+|\d*,\d+)(e[+-]?\d+)?)$"
_TIME = (
    r"(?:^|t|,? +)(?<hour>\d{1,2}):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_MONTHS = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?|oct(ober)?"
_MONTH = f"({_MONTHS}|nov(ember)?|dec(ember)?)"
_DATE_LIKE = rf"^(\d{{1,4}}[-/. ](\d{{1,2}}[-/.]\d|{_MONTH})|{_MONTH}\.? \d|\d{{1,2}}:\d\d)"


class Cell(IntEnum):
    EMPTY = 0
    MARKER = 1  # NA
    INTEGER = 2  # 12
    NUMBER = 3  # 1e3 or $12: the same under either decimal mark
    POINT = 4  # 1.5 or 1,234.5
    COMMA = 5  # 1,5
    COMMA_GROUPED = 6  # 1.234,5
    EITHER_POINT = 7  # 1.234
    EITHER_COMMA = 8  # 1,234
    INFINITE = 9
    DATE = 10  # 2024-01-31
    DAY_FIRST = 11  # 31/01/2024
    MONTH_FIRST = 12  # 01/31/2024
    EITHER_DATE = 13  # 01/02/2024
    BOOLEAN = 14
    PLACEHOLDER = 15  # None
    WORD = 16


NUMBERS = tuple(cell for cell in Cell if Cell.INTEGER <= cell <= Cell.INFINITE)
DATES = tuple(cell for cell in Cell if Cell.DATE <= cell <= Cell.EITHER_DATE)
Floats = NDArray[np.float64]


def trim(words: pl.Series) -> pl.Series:
    """Without the differences that cannot be seen: outer spaces, no-break spaces, the form of accents."""
    words = words.str.strip_chars()
    if words.str.len_bytes().sum() == words.str.len_chars().sum():
        return words
    return words.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)


def fold(words: pl.Series) -> pl.Series:
    """The key under which spellings are one level."""
    return trim(words).str.to_lowercase()


def numeric_markers(na: tuple[str, ...] | None) -> list[float]:
    """Markers such as -999, which match by value."""
    if not na:
        return []
    return pl.Series(na, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_list()


@dataclass
class Words:
    """Distinct spellings, with each reading of them. NaN stands for no reading."""

    typed: pl.Series

    @cached_property
    def keys(self) -> pl.Series:
        return fold(self.typed)

    @cached_property
    def plain(self) -> Floats:
        """As a programming language would read them."""
        return _floats(self.typed.str.strip_chars_start(" "))

    @cached_property
    def numbers(self) -> tuple[Floats, Floats]:
        """With a decimal point, and with a decimal comma."""
        point = _floats(self.keys)
        comma = np.where(self.holding("."), np.nan, point)
        spelled = self.keys.str.contains(r"^[^\p{L}]*\d[^\p{L}]*$|\d,\d+e").to_numpy() & np.isnan(point)
        grouped = self.keys.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").to_numpy()
        if (rest := np.flatnonzero(spelled | grouped)).size:
            point[rest], comma[rest] = _formatted_numbers(self.keys.gather(rest))
        return point, comma

    @cached_property
    def dates(self) -> tuple[Floats, Floats]:
        """Days since 1970: with the day first, and with the month first."""
        day_first, month_first = np.full((2, len(self.typed)), np.nan)
        if (likely := np.flatnonzero(self.keys.str.contains(_DATE_LIKE).to_numpy())).size:
            day_first[likely], month_first[likely] = _dates(self.keys.gather(likely))
        return day_first, month_first

    def holding(self, character: str) -> NDArray[np.bool_]:
        return self.keys.str.contains(character, literal=True).to_numpy()

    def among(self, keys: tuple[str, ...]) -> NDArray[np.bool_]:
        return self.keys.is_in(list(keys)).to_numpy()

    def missing(self, markers: tuple[str, ...]) -> NDArray[np.bool_]:
        found = self.among(("", *markers))
        values = numeric_markers(markers)
        return found | np.isin(self.numbers[0], values) if values else found

    def classify(self, na: tuple[str, ...] | None) -> NDArray[np.uint8]:
        """The Cell of each spelling."""
        (point, comma), (day_first, month_first) = self.numbers, self.dates
        by_point, by_comma, has_point = ~np.isnan(point), ~np.isnan(comma), self.holding(".")
        by_day, by_month = ~np.isnan(day_first), ~np.isnan(month_first)
        first_that_holds = {
            Cell.EMPTY: self.among(("",)),
            Cell.MARKER: self.missing(na or MARKERS),
            Cell.INFINITE: np.isinf(point) | np.isinf(comma),
            Cell.INTEGER: self.keys.cast(pl.Int64, strict=False).is_not_null().to_numpy(),
            Cell.NUMBER: (point == comma) & ~has_point,
            Cell.EITHER_POINT: by_point & by_comma & has_point,
            Cell.EITHER_COMMA: by_point & by_comma,
            Cell.POINT: by_point,
            Cell.COMMA_GROUPED: by_comma & has_point,
            Cell.COMMA: by_comma,
            Cell.DATE: day_first == month_first,
            Cell.EITHER_DATE: by_day & by_month,
            Cell.DAY_FIRST: by_day,
            Cell.MONTH_FIRST: by_month,
            Cell.BOOLEAN: self.among(("true", "false")),
            Cell.PLACEHOLDER: self.among(PLACEHOLDERS + MARKERS),
        }
        return np.select(list(first_that_holds.values()), list(first_that_holds), Cell.WORD).astype(np.uint8)


def _floats(words: pl.Series) -> Floats:
    return words.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _formatted_numbers(keys: pl.Series) -> tuple[Floats, Floats]:
    """Numbers as spreadsheets show them: grouped, with a currency or per cent sign, or in brackets."""
    text = keys.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if text.str.contains(r"[$€£¥₹%)]|-$").any():
        text = text.str.replace(r" ?[$€£¥₹] ?", "").str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    scale = np.where(text.str.ends_with("%").to_numpy(), 100.0, 1.0)
    text = text.str.strip_suffix("%").str.strip_chars_end()
    digits = text.str.replace_all("[ '’]", "")
    point = _floats(digits.str.replace_all(",", "", literal=True))
    comma = _floats(digits.str.replace_many([".", ","], ["", "."]))
    point[~text.str.contains(_POINT).to_numpy()] = np.nan
    comma[~text.str.contains(_COMMA).to_numpy()] = np.nan
    return point / scale, comma / scale


def _dates(keys: pl.Series) -> tuple[Floats, Floats]:
    days = keys.str.replace(_TIME, "")
    distinct = days.unique()
    index = days.cast(pl.Enum(distinct)).to_physical().to_numpy()
    fraction = _day_fraction(keys)
    return _day_numbers(distinct, "%d %m")[index] + fraction, _day_numbers(distinct, "%m %d")[
        index
    ] + fraction


def _day_numbers(days: pl.Series, order: str) -> Floats:
    shapes = {
        r"^\d{4}[-/.]\d\d?[-/.]\d\d?$": "%Y %m %d",
        r"^\d\d?[-/.]\d\d?[-/.]\d{4}$": f"{order} %Y",
        # Not 1.2.10, which is more often a version than a date.
        r"^(\d\d?/\d\d?/|\d\d[-.]\d\d[-.])\d\d$": f"{order} %y",
        r"^\d\d?\W+[a-z]+\W+\d{4}$": "%d %b %Y",
        r"^\d\d?\W+[a-z]+\W+\d\d$": "%d %b %y",
        r"^[a-z]+\W+\d\d?\W+\d{4}$": "%b %d %Y",
    }
    spaced = days.str.replace_all(r"\W+", " ").str.replace(r"([a-z]{3})[a-z]+", "${1}")
    # A time without a date is a fraction of day zero.
    numbers = np.where((days == "").to_numpy(), 0.0, np.nan)
    for shape, pattern in shapes.items():
        if (found := np.flatnonzero(days.str.contains(shape).to_numpy())).size:
            numbers[found] = _floats(spaced.gather(found).str.to_date(pattern, strict=False).to_physical())
    return numbers


def _day_fraction(keys: pl.Series) -> Floats:
    """The time of day in UTC, where a zone is given."""
    parts = keys.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        np.nan_to_num(_floats(parts[name].str.replace(",", ".", literal=True)))
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half, west = parts["half"], parts["sign"].eq_missing("-").to_numpy()
    hour[hour > 24] = np.nan
    hour = np.where(half.is_null().to_numpy(), hour, hour % 12 + 12 * half.eq_missing("pm").to_numpy())
    zone = np.where(west, -1, 1) * (60 * zone_hour + zone_minute)
    return np.asarray(((60 * hour + minute - zone) * 60 + second) / 86_400)
