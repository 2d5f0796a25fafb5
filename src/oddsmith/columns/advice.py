"""Errors about one cell. Each flag that they suggest works when pasted, and none erases a column."""

import datetime
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from oddsmith.columns.column import USUAL_LAST_YEAR, Column
from oddsmith.columns.levels import MARKERS, PLACEHOLDERS, TRUTHS, fold
from oddsmith.columns.names import quoted
from oddsmith.errors import InputError
from oddsmith.notes import Note

LIMIT = re.compile(r"(?:[<>≤≥]=? ?|(?=.*\+$))(-?[\d.,]*\d)\+?")
_SERIAL_DATE = re.compile(r"[1-6]\d{4}([.,]\d+)?")
_EXPECTED = {"number": "a number", "date": "a date", "duration": "a time", "boolean": "true or false"}
_LONGEST_PASTED = 2000
MOST_WORDS_ADVISED = 8
AS_CATEGORY = "declare the column a category"

Place = Callable[[int], str]
"""Says where a row is, for messages."""


def flag(name: str, value: str) -> str:
    """As a shell takes it."""
    if value.isprintable():
        return f"{name} {shlex.quote(value)}"
    escaped = (
        sign if sign.isprintable() and sign not in "'\\" else "".join(f"\\x{b:02x}" for b in sign.encode())
        for sign in value
    )
    return f"{name} $'{''.join(escaped)}'"


def column_flag(name: str, column: str) -> str:
    """For a flag that takes a list of columns."""
    return flag(name, '"' + column.replace('"', '""') + '"' if "," in column or '"' in column else column)


def _is_gap_or_limit(text: str) -> bool:
    return text.lower() in PLACEHOLDERS + MARKERS or LIMIT.fullmatch(text) is not None


@dataclass(frozen=True)
class Culprit:
    """A cell that cannot be read. Flags are suggested only to those who have them."""

    place: str
    name: str
    text: str
    training: bool
    has_flags: bool
    other_use: str = AS_CATEGORY
    """What else a fit in Python could do with the column."""

    def _error(self, cause: str, with_flags: str, in_python: str) -> InputError:
        remedy = with_flags if self.has_flags else in_python
        return InputError(f"{self.place}, column {quoted(self.name)}: {quoted(self.text)} {cause}. {remedy}")

    def _mapped(self, old: str, new: object) -> str:
        return flag("--map", f"{self.name}:{old}={new}")

    def _or_else(self, with_flags: str, in_python: str) -> tuple[str, str]:
        """The remedies, with those that only a fit has."""
        if not self.training:
            return with_flags, in_python + "."
        category, drop = column_flag("--categorical", self.name), column_flag("--drop", self.name)
        others = f" To use the column as a category pass {category}, or to leave it out {drop}"
        return with_flags + others, f"{in_python}, or {self.other_use}."

    def infinite(self) -> InputError:
        remedy = "Correct the cell, or empty it to mark it as missing."
        return self._error("is infinite", remedy, remedy)

    def unreadable(self, kind: str, others: Sequence[str] = (), alone: bool = False) -> InputError:
        """`others` are the column's other such spellings, and `alone` says that most cells are such."""
        words = list(dict.fromkeys([self.text, *others]))[:MOST_WORDS_ADVISED]
        if kind in ("number", "boolean") and all(fold(word) in TRUTHS for word in words):
            flags = " ".join(self._mapped(word, TRUTHS[fold(word)]) for word in words)
            remedy = f"pass {flags} to read such cells as numbers"
        elif kind == "date" and alone and _SERIAL_DATE.fullmatch(self.text):
            remedy = "if it is a spreadsheet's serial number, format the column as dates and save it again"
        elif (alone and not _is_gap_or_limit(self.text)) or len(self.text) > _LONGEST_PASTED:
            remedy = "give its value with --map"
        else:
            remedy = self._as_limits_or_gaps(words, kind)
        like = " like the rest of the column" if self.training else ", as the column was in training"
        remedies = self._or_else(f"Correct the cell, or {remedy}.", "Correct the cell")
        return self._error(f"is not {_EXPECTED[kind]}{like}", *remedies)

    def _as_limits_or_gaps(self, words: list[str], kind: str) -> str:
        limits = {found[0]: found[1] for found in map(LIMIT.fullmatch, words) if found and kind == "number"}
        gaps = [word for word in words if word not in limits and len(word) <= _LONGEST_PASTED]
        flags = [self._mapped(*limit) for limit in limits.items()]
        flags += [flag("--na", f"{self.name}={word}") for word in gaps]
        uses = {"a limit of measurement as that number": limits, "the cell as missing": gaps}
        return f"pass {' '.join(flags)} to read {' and '.join(use for use in uses if uses[use])}"

    def not_understood(self, cause: str, remedy: str) -> InputError:
        return self._error(cause, *self._or_else(remedy + ".", remedy))

    def ambiguous(self, kind: str) -> InputError:
        doubt, flags = {
            "number": ("a decimal mark or a thousands separator", "--decimal . or --decimal ,"),
            "date": ("the day or the month first", "--date-order dmy or --date-order mdy"),
        }[kind]
        cause = f"is ambiguous: it has either {doubt}"
        return self._error(cause, f"Pass {flags} to settle it.", f"Convert the column to {kind}s first.")

    def year_first(self) -> InputError:
        remedy = "Write the years with four digits"
        flags = f"{remedy}, or pass --date-order dmy if the day comes first."
        return self._error("seems to begin with a year of two digits", flags, remedy + ".")

    def short_year(self) -> InputError:
        remedy = (
            f"Pass --last-year {datetime.date.today().year} if no date is in the future, "
            f"or --last-year {USUAL_LAST_YEAR} if such dates are."
        )
        cause = "has a year of two digits, which could be in either century"
        return self._error(cause, remedy, "Convert the column to dates first.")

    def other_unit(self, column: Column, unit: str) -> InputError:
        others = "other cells have" if self.training else "the training cells had"
        own, usual = (f"a {sign} sign" if sign else "no sign" for sign in (unit, column.unit))
        remedy = in_python = "Write the whole column in one unit, as it is fitted."
        if {unit, column.unit} == {"", "%"}:
            percent, fraction = (flag("--unit", f"{self.name}={bare}") for bare in ("percent", "fraction"))
            remedy = f"Pass {percent} if a plain 12 means 12%, or {fraction} if 0.12 does."
        return self._error(f"has {own}, but {others} {usual}", remedy, in_python)


@dataclass(slots=True)
class Site:
    """Where some cells are, for messages about them."""

    name: str
    place: Place
    training: bool = False
    has_flags: bool = False
    notes: list[Note] = field(default_factory=list)
    other_use: str = AS_CATEGORY

    def culprit(self, row: int, text: object) -> Culprit:
        return Culprit(
            self.place(int(row)), self.name, str(text).strip(), self.training, self.has_flags, self.other_use
        )
