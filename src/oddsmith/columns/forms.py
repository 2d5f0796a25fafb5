"""Measurements and dates in forms that are not read, which without a message would pass for IDs or levels."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from oddsmith.columns.advice import LIMIT, Culprit
from oddsmith.columns.cells import VALUES, CellKind, Words
from oddsmith.columns.column import MOST_CLASS_NUMBERS, TYPO_SHARE
from oddsmith.columns.evidence import Evidence
from oddsmith.columns.times import MONTH, MONTH_STEMS

# Whole numbers beside a few words, such as 1 to 22, X and Y, are codes unless there are more than this.
_MOST_CODES, _FEW_WORDS = 50, 5

_CURRENCY = "$¢-¥₠-₿฿"
# Not 860xx, 007A or E11.9, which are codes.
_AMOUNT = re.compile(
    rf"(?P<before>[A-Z]{{3}} ?|[A-Za-z]{{0,3}}[{_CURRENCY}] ?|Rs\.? ?|b?'|[~≈<>\[])?"
    r"(?!0\d)[-+]?(?P<number>\d+(?:[., ]\d{3})*(?:[.,]\d+)?)"
    r" ?(?![xX]+$)(?P<after>(?:[^\W\d_]|°){1,8}(?:[ /.][^\W\d_]{1,8})?[.23]?|[*†‰'\]]{1,3}|± ?[\d.,]+)?"
)
_SIGN_OF_AMOUNT = re.compile(rf"\d[.,]\d|[~≈{_CURRENCY}]")
_FEW_UNITS = 5
# What an ID seldom holds: a fraction, a price, a time, an angle, a date or a ratio.
_QUANTITY = re.compile(
    rf"(?<![\w.])\d[\d_]*\.\d+(?![\d.])|[{_CURRENCY}]\d+|\d:\d\d|\d[°'h]\d|^\d\d\.[0-5]\d\.[0-5]\d$"
    r"|(?<![-\w/])(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})(?![-\w/])|^(\d+ )?\d{1,3} ?/ ?\d{1,3}$"
)
_DIGITS = re.compile(r"\d[\d_]*")
_MOST_LEVELS = 100

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", "(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
_DATE = re.compile(
    rf"({_YEAR}\D{{1,2}}{_MONTH}\D{{1,2}}{_DAY}|{_DAY}\D{{1,2}}{_DAY}\D{{1,2}}{_YEAR}|\d\d/{_MONTH}/\d\d)"
    rf"\D?([ T_]\d\d?(\D.*)?)?|{_MONTH}[-/]\d\d"
    rf"|(?=.*\b{_YEAR}\b).*(\d:\d\d|(?i:\b{MONTH}\b)).*"
)
_FEWEST_MONTHS, _MOST_DATE_WORDS, _LONGEST_DATE = 3, 40, 60
_WORD, _DIGIT = re.compile(r"[^\W\d_]+"), re.compile(r"\d")
_MOST_JUDGED = 1000

Blame = Callable[[int], Culprit]
"""The first cell of a kind."""


def refuse_measurement(column: Evidence, spellings: Sequence[str], blame: Blame) -> None:
    """Many different values are a measurement, even if gaps, limits or units make them seem text."""
    if len(spellings) <= MOST_CLASS_NUMBERS:
        return
    _refuse_words_among_values(column, spellings, blame)
    strange = [cell for cell in (CellKind.WORD, CellKind.LETTERED) if cell in column.examples]
    if strange and (form := _unread_form(spellings, 2 * len(spellings) > column.filled)):
        raise blame(max(strange, key=column.count)).not_understood(*form)


def _refuse_words_among_values(column: Evidence, spellings: Sequence[str], blame: Blame) -> None:
    counts = {kind: column.count(*set(cells) - {CellKind.LETTERED}) for kind, cells in VALUES.items()}
    kind = max(counts, key=counts.__getitem__)
    if counts[kind] <= MOST_CLASS_NUMBERS:
        return
    words = Words(pl.Series(spellings, dtype=pl.String))
    cells = words.classify(None)
    is_value = np.isin(cells, VALUES[kind])
    others = words.typed.filter(~is_value & (cells > CellKind.MARKER)).to_list()
    plain = [word for word in words.typed.filter(cells == CellKind.WORD) if not LIMIT.fullmatch(word)]
    may_be_codes = plain and kind == "number" and not column.has_fractions
    is_many = is_value.sum() > (_MOST_CODES if may_be_codes else MOST_CLASS_NUMBERS)
    if is_many and len(plain) <= _FEW_WORDS and others:
        first = next(cell for cell in column.examples if cell not in VALUES[kind])
        raise blame(first).unreadable(kind, others)


def _unread_form(spellings: Sequence[str], are_distinct: bool) -> tuple[str, str] | None:
    """The cause and the remedy, if nearly all of a column's many spellings have such a form."""
    sample = spellings[:: 1 + len(spellings) // _MOST_JUDGED]
    short = [word for word in sample if len(word) <= _LONGEST_DATE and _DIGIT.search(word)]
    most = (1 - TYPO_SHARE) * len(sample)
    if len(short) < most:
        return None
    if _names_months(short) or sum(1 for word in short if _DATE.fullmatch(word)) >= most:
        return "seems to be a date in a form that is not read", "Write the dates as 2024-01-31"
    if _are_amounts(short, most):
        return "has a unit or a sign beside the number", "Leave only the numbers in the cells"
    if (are_distinct or len(spellings) > _MOST_LEVELS) and _hold_quantities(short, most):
        return "holds a quantity in a form that is not read", "Give each number a column of its own"
    return None


def _hold_quantities(spellings: list[str], most: float) -> bool:
    """Whether they are different quantities in a few fixed wordings, as 4.5 out of 5 is and prose is not."""
    found = [match[0] for match in map(_QUANTITY.search, spellings) if match]
    wordings = {_DIGITS.sub("", word.replace("-", "")) for word in spellings}
    return len(found) >= most and len(set(found)) > MOST_CLASS_NUMBERS and len(wordings) <= _FEW_UNITS


def _names_months(spellings: list[str]) -> bool:
    """Many languages begin several of their months as English does."""
    words = set(_WORD.findall(" ".join(spellings).lower()))
    months = {word[:3] for word in words}.intersection(MONTH_STEMS)
    return len(months) >= _FEWEST_MONTHS and len(words) <= _MOST_DATE_WORDS


def _are_amounts(spellings: list[str], most: float) -> bool:
    """Whole numbers need one unit throughout, since 12A may be a seat. Fractions and money may have a few."""
    found = [match for match in map(_AMOUNT.fullmatch, spellings) if match]
    units = Counter((match["before"], _DIGIT.sub("", match["after"] or "")) for match in found)
    if any(after and not before and count >= most for (before, after), count in units.items()):
        return True
    signs = sum(_SIGN_OF_AMOUNT.search(match[0]) is not None for match in found)
    return len(found) >= most and len(units) <= _FEW_UNITS and 5 * signs > len(found)
