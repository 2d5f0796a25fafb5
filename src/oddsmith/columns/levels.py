"""What levels and labels are called, and which known one another spelling stands for."""

import datetime
import difflib
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from typing import Any

from oddsmith.errors import InputError
from oddsmith.notes import Note, listing

LEAST_ROWS = 5
"""A level or a value with fewer rows may be one person's, so it is not stored as it stands."""

STATA_MARKERS = (".", *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"))
PANDAS_MARKERS = ("na", "n/a", "nan", "null", "#n/a", "<na>")
MARKERS = ("?", *PANDAS_MARKERS, "\\n", *STATA_MARKERS)
TEXT_MARKERS: tuple[str, ...] = ("?",)
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!")
# Not missing unless the user says so, but no sign that a column is text either.
PLACEHOLDERS = ("none", "-", "--", "–", "—", "..", "n.a.", "missing", "unknown", "nil", *_SPREADSHEET_ERRORS)
# With the words by which spreadsheets in other languages save their booleans.
_TRUE = ("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")
_FALSE = ("0", "false", "f", "no", "n", "falsch", "faux", "falso", "onwaar", "ложь")
TRUTHS = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)

# 'text', and the ="007" or '007 by which exports keep a spreadsheet from dropping zeros.
QUOTED = r"""^(?:'([^']*)'|="([^"]*)"|'([-+]?[0-9][^']*))$"""
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))(e[+-]?[0-9]{1,3})?")
_ALLELES = re.compile(r"(([a-z])\W?\2\W?)+")
INVISIBLE = " \0\u200b\u200e\u200f\ufeff"
_MOST_COMPARED, _LONGEST_COMPARED, _LEAST_LIKENESS = 2000, 200, 0.7

NO_LABEL, UNKNOWN_LABEL = -2, -1


def tidy(word: str) -> str:
    """Without what is no part of the value: outer spaces and quotes, no-break spaces, the form of accents."""
    if word.isalnum() and word.isascii():
        return word
    word = word.strip().strip(INVISIBLE)
    if word.startswith(("'", "=")):
        word = re.sub(QUOTED, r"\1\2\3", word).strip()
    return word if word.isascii() else unicodedata.normalize("NFC", word).replace("\xa0", " ")


def fold(word: str) -> str:
    """The key under which spellings are one level: in any case or width, with or without a full stop."""
    key = tidy(word if word.isascii() else unicodedata.normalize("NFKC", word)).lower()
    return key[:-1] if key[-1:] == "." and key[-2:-1].isalnum() else key


def may_be_genotype(word: str) -> bool:
    """Whether it has the form of Aa or AaBb, in which the case of each letter matters."""
    return _ALLELES.fullmatch(word.lower()) is not None


def _value(word: str) -> Hashable:
    """The same for 7030, 07030 and 7030.0, for True and 1, and for a date and its midnight."""
    word = tidy(word)
    key = {"true": "1", "false": "0"}.get(word.lower(), word.lower())
    return Decimal(key.replace(",", ".")) if _NUMBER.fullmatch(key) else word.removesuffix(" 00:00:00")


class Matcher:
    """Finds the known level or label that a cell stands for. A spelling that suits two stands for neither."""

    def __init__(self, known: Sequence[Any], any_case: bool = True) -> None:
        self.known = known
        self.exact = dict(zip(known, range(len(known)), strict=True))
        self._keys: list[Callable[[str], Hashable]] = [tidy, _value, *([fold] if any_case else [])]
        self._indexes: dict[int, dict[Hashable, int | None]] = {}

    def find(self, cell: Any) -> int | None:
        if cell in self.exact or cell is None:
            return self.exact.get(cell)
        word = level_name(cell) or ""
        for step, key in enumerate(self._keys):
            index, found = self._index(step), key(word)
            if found in index:
                return index[found]
        return None

    def _index(self, step: int) -> dict[Hashable, int | None]:
        if step not in self._indexes:
            index: dict[Hashable, int | None] = {}
            for at, level in enumerate(self.known):
                key = self._keys[step](level_name(level) or "")
                index[key] = None if key in index else at
            self._indexes[step] = index
        return self._indexes[step]


def class_codes(labels: Sequence[Any], classes: Sequence[Any], against_rest: bool = False) -> list[int]:
    """The position in `classes` of each label, or else NO_LABEL or UNKNOWN_LABEL.

    `against_rest`, the first class stands for every label but the second, as it is spelled.
    """
    matcher = Matcher(classes[against_rest:], any_case=not against_rest)
    other = 0 if against_rest else UNKNOWN_LABEL

    def code(label: Any) -> int:
        at = matcher.find(label)
        return other if at is None else at + against_rest

    return [NO_LABEL if label is None else code(label) for label in labels]


def position_of(given: Any, known: Sequence[Any], use: str, what: str) -> int:
    """Of the level or label that the user gave. `use` and `what` name it and its kind in the error."""
    if (at := Matcher(known).find(given)) is None:
        meant = nearest(str(given), known)
        raise InputError(
            f"{use} {given!r} is not a {what}, which has {listing(known)}."
            + (f" Did you mean {meant!r}?" if meant else "")
        )
    return at


def nearest(word: str, known: Sequence[Any]) -> str | None:
    """The known level or name that an unknown one may have been meant for."""
    key, names = fold(word), {fold(name): name for name in level_names(list(known[:_MOST_COMPARED])) if name}
    if key in TRUTHS and (alike := [name for name in names if TRUTHS.get(name) == TRUTHS[key]]):
        return names[alike[0]]
    # Numbers that look alike are not alike.
    digits = re.sub(r"\D", "", key)
    candidates = [name for name in names if re.sub(r"\D", "", name) == digits]
    if close := difflib.get_close_matches(key[:_LONGEST_COMPARED], candidates, n=1, cutoff=_LEAST_LIKENESS):
        return names[close[0]]
    begun = [name for name in candidates if key and name.startswith(key)]
    return names[begun[0]] if len(begun) == 1 else None


def gap_test(markers: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a tidy word is empty or one of the markers. Those that are numbers match by value."""
    words, values = {"", *markers}, {_value(marker) for marker in markers if _NUMBER.fullmatch(marker)}
    return lambda word: word.lower() in words or (bool(values) and _value(word) in values)


def level_name(value: Any) -> str | None:
    """The same name for a level whether it arrives as 3, 3.0 or "3"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)


def level_names(values: list[Any]) -> list[str | None]:
    return values if set(map(type, values)) <= {str} else list(map(level_name, values))


def date_of(days: float) -> datetime.date:
    """From days since 1970, to the millisecond. Midnight is a plain date."""
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=round(days * 86_400_000))
    return moment if days % 1 else moment.date()


def sorted_levels(levels: Iterable[str]) -> list[str]:
    """In numerical order if all are numbers, and otherwise by code point."""
    ordered = sorted(levels)
    with suppress(ValueError):
        if all(map(isfinite, map(float, ordered))) and "_" not in "".join(ordered):
            ordered.sort(key=float)
    return ordered


def spelling_notes(values: Iterable[Any], what: str) -> list[Note]:
    words = [value for value in values if isinstance(value, str)]
    if len(set(map(str.lower, map(str.strip, words)))) == len(words):
        return []
    spellings: dict[str, list[str]] = {}
    for word in words:
        spellings.setdefault(word.strip().lower(), []).append(word)
    alike = [value for group in spellings.values() if len(group) > 1 for value in group]
    text = f"{what} differ only in case or outer spaces, and are kept apart: {listing(alike)}."
    return [Note(text + " Make them agree if they mean the same.")]
