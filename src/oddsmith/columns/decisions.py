"""From the evidence of all the cells to a Column for each, or to the reason that there is none."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from oddsmith.columns.advice import Culprit, column_flag, flag
from oddsmith.columns.cells import DATES, DURATIONS, NUMBERS, CellKind
from oddsmith.columns.column import Column, Kind
from oddsmith.columns.evidence import Evidence
from oddsmith.columns.forms import refuse_measurement
from oddsmith.columns.levels import MARKERS, TEXT_MARKERS, tidy
from oddsmith.columns.names import is_address_name, listed, looks_like_id, may_name_codes, quoted
from oddsmith.columns.options import ColumnOptions
from oddsmith.columns.schema import ColumnSummary
from oddsmith.columns.spellings import merge_note, other_spellings, tidy_spellings
from oddsmith.errors import InputError

DECIMALS, DATE_ORDERS = (".", ","), ("dmy", "mdy")
# The cells that can be read in only one way, and the numbers that can be read in either.
_PROOFS = {
    ".": (CellKind.POINT,),
    ",": (CellKind.COMMA, CellKind.COMMA_GROUPED),
    "dmy": (CellKind.DAY_FIRST,),
    "mdy": (CellKind.MONTH_FIRST,),
}
_NEUTRAL = (CellKind.INTEGER, CellKind.PADDED, CellKind.NUMBER, CellKind.EITHER_POINT, CellKind.EITHER_COMMA)
_LEAST_POSTCODE = 1000


def proven(columns: Iterable[Evidence], choices: tuple[str, str]) -> list[Any]:
    """The decimal marks, or the date orders, that some column can only be read with."""
    cells = NUMBERS if choices == DECIMALS else DATES
    found = {_own_choice(column, choices) for column in columns if column.mostly(cells)}
    return [choice for choice in choices if choice in found]


def _own_choice(column: Evidence, choices: tuple[str, str]) -> Any:
    counts = {choice: column.count(*_PROOFS[choice]) for choice in choices}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


class Decider:
    """Holds what the whole table says, while each column is decided.

    `separator` is that of text cells, which bears on their decimal mark. Flags are suggested only `in_file`.
    """

    def __init__(
        self,
        columns: Mapping[str, Evidence],
        options: ColumnOptions,
        target: str | None = None,
        separator: str | None = None,
        in_file: bool = True,
    ) -> None:
        self.columns, self.options, self.target = columns, options, target
        self.separator, self.in_file = separator or ",", in_file
        numeric = [column for column in columns.values() if column.mostly(NUMBERS)]
        self.decimals, self.date_orders = proven(numeric, DECIMALS), proven(columns.values(), DATE_ORDERS)
        self.groups_by_point = any(column.count(CellKind.COMMA_GROUPED) for column in numeric)
        in_use = set(MARKERS) & set().union(*(column.markers for column in numeric))
        self.text_markers = options.markers or tuple(sorted({*TEXT_MARKERS, *in_use}))
        self._kinds = {name: self._kind(name, column) for name, column in columns.items()}
        self._own_notes: list[str] = []
        self._shared_notes: dict[str, list[str]] = {}  # each with the columns that it is about

    @property
    def notes(self) -> list[str]:
        return [f"{note}: {listed(names)}." for note, names in self._shared_notes.items()] + self._own_notes

    def lost_spelling(self, name: str) -> bool:
        """Whether some cells were taken for plain values before the column proved to be text."""
        return self._kinds[name] == "text" and self.columns[name].unspelled

    def decide(self, name: str) -> tuple[Column, ColumnSummary]:
        evidence, kind = self.columns[name], self._kinds[name]
        if kind == "text":
            column, summary = self._text(name, evidence)
            return self.options.applied(name, column), summary
        column, summary = Column(kind), ColumnSummary(evidence.filled)
        if kind == "number":
            column, summary = self._number(name, evidence)
        elif kind == "date":
            column = self._date(name, evidence)
        elif kind == "duration":
            column = self._duration(name, evidence)
        self._note_markers(name, evidence.markers)
        return self.options.applied(name, replace(column, missing=self.options.markers)), summary

    def _kind(self, name: str, column: Evidence) -> Kind:
        if name in self.options.numeric:
            return "number"
        if name in self.options.categorical or column.order or self._why_codes(name, column):
            return "text"
        if not column.filled:
            return "number" if self.in_file else "text"
        if _has_booleans(column):
            return "boolean" if column.count(CellKind.BOOLEAN, *NUMBERS) == column.filled else "text"
        if column.mostly(NUMBERS):
            return "date" if self._numbers_are_dates(name, column) else "number"
        if column.mostly(DATES):
            return "date"
        # Cells such as 5m could be metres, unless some others are plainly times.
        is_timed = column.mostly(DURATIONS) and column.count(CellKind.DURATION, CellKind.MINUTES)
        return "duration" if is_timed else "text"

    def _why_codes(self, name: str, column: Evidence) -> str | None:
        """The reason that the column's whole numbers are no quantities, if there is one."""
        digits, extent = column.count(CellKind.INTEGER, CellKind.PADDED), column.extent
        if column.stored_text and digits == column.filled > 0 and not column.count(CellKind.MARKER):
            return "since they are stored as text" if extent.low >= 0 else None
        if column.has_fractions or column.units or name == self.target:
            return None
        if column.count(CellKind.PADDED):
            return "for their leading zeros"
        is_address = self.in_file and extent.high >= _LEAST_POSTCODE and is_address_name(name)
        return "for their name" if is_address else None

    def _numbers_are_dates(self, name: str, column: Evidence) -> bool:
        is_plain = not (column.units or name == self.target)
        return column.extent.are_dates and column.extent.width >= 1 and is_plain and not looks_like_id(name)

    def _share(self, note: str, name: str) -> None:
        self._shared_notes.setdefault(note, []).append(name)

    def _note_markers(self, name: str, markers: set[str]) -> None:
        if markers:
            self._share(f"Read {listed(sorted(markers))} (in any case) as missing in", name)

    def _culprit(self, name: str, cell: int) -> Culprit:
        place, text = self.columns[name].examples[cell]
        return Culprit(place, name, text, training=True, has_flags=self.in_file)

    def _refuse_typos(self, name: str, kind: Kind, accepted: tuple[int, ...]) -> None:
        faults = {
            cell: text for cell, (_, text) in self.columns[name].examples.items() if cell not in accepted
        }
        if not faults:
            return
        first = next(iter(faults))
        if first == CellKind.INFINITE:
            raise self._culprit(name, first).infinite()
        others = [text for cell, text in faults.items() if cell != CellKind.INFINITE]
        raise self._culprit(name, first).unreadable(kind, others)

    def _number(self, name: str, column: Evidence) -> tuple[Column, ColumnSummary]:
        decimal = self.options.decimal or _own_choice(column, DECIMALS) or self._table_decimal(name, column)
        self._refuse_typos(name, "number", (*_NEUTRAL, *_PROOFS[decimal or "."]))
        if decimal == "," and column.count(*_PROOFS[","], CellKind.EITHER_COMMA, CellKind.EITHER_POINT):
            self._share("Read with a decimal comma", name)
        elif column.count(CellKind.EITHER_COMMA):
            self._share("Read commas as thousands separators", name)
        unit = max(sorted(column.units), key=column.units.__getitem__, default="")
        whole, extent = (decimal or ".") not in column.fractional_by and unit != "%", column.extent
        # A run that starts elsewhere may be one of years, unless its name is that of a code.
        counts_rows = extent.start in (0, 1) or (extent.start is not None and may_name_codes(name))
        summary = ColumnSummary(column.filled, column.distinct, whole, counts_rows, extent.missing_codes())
        return Column("number", unit, decimal=decimal), summary

    def _table_decimal(self, name: str, column: Evidence) -> Any:
        """The decimal mark of a column that does not show its own."""
        only = self.decimals[0] if len(self.decimals) == 1 else None
        if not self.decimals and self.separator == ",":
            only = "."
        if column.count(CellKind.EITHER_POINT):
            if only == "." or (only == "," and self.groups_by_point):
                return only
            if not self.decimals and self.separator != ";" and not column.count(CellKind.EITHER_COMMA):
                return "."
            raise self._culprit(name, CellKind.EITHER_POINT).ambiguous("number")
        if column.count(CellKind.EITHER_COMMA) and only is None:
            raise self._culprit(name, CellKind.EITHER_COMMA).ambiguous("number")
        return only

    def _date(self, name: str, column: Evidence) -> Column:
        if column.mostly(NUMBERS):
            self._refuse_typos(name, "date", NUMBERS)
            self._share("Read numbers such as 20180930 or 09.2018 as dates (--numeric does not)", name)
            return Column("date")
        order = self.options.date_order or self._date_order(name, column)
        self._refuse_typos(name, "date", (CellKind.DATE, CellKind.EITHER_DATE, *_PROOFS[order or "dmy"]))
        first = {"dmy": " (day first)", "mdy": " (month first)", None: ""}[order]
        self._share(f"Read dates and times{first} as days since 1970", name)
        return Column("date", date_order=order)

    def _date_order(self, name: str, column: Evidence) -> Any:
        if column.short_dates.end_with_day and not column.count(CellKind.MONTH_FIRST):
            commonest = max(CellKind.DAY_FIRST, CellKind.EITHER_DATE, key=column.count)
            raise self._culprit(name, commonest).year_first()
        only = self.date_orders[0] if len(self.date_orders) == 1 else None
        order = _own_choice(column, DATE_ORDERS) or only
        if order is None and column.count(CellKind.EITHER_DATE):
            raise self._culprit(name, CellKind.EITHER_DATE).ambiguous("date")
        return order

    def _duration(self, name: str, column: Evidence) -> Column:
        self._refuse_typos(name, "duration", DURATIONS)
        in_minutes = column.count(CellKind.MINUTES) > 0
        self._share(f"Read times and durations{' (minutes:seconds)' if in_minutes else ''} as days", name)
        return Column("duration", in_minutes=in_minutes)

    def _text(self, name: str, column: Evidence) -> tuple[Column, ColumnSummary]:
        options, known = self.options, Column("text", missing=self.text_markers)
        markers = (*self.text_markers, *options.own_markers(name))
        self._note_markers(name, column.markers if options.markers else column.markers & set(markers))
        if column.spellings is None:
            return known, ColumnSummary(column.filled, column.distinct)
        levels = tidy_spellings(column.spellings, markers)
        is_declared = name in options.categorical or bool(column.order)
        if not is_declared:
            self._question_values(name, column, levels)
        if column.markers and not column.stored_text and options.markers is None:
            self._question_markers(name, [level for level in levels if level.lower() in column.markers])
        merges = None if name in options.keep_spelling or column.order else other_spellings(levels)
        if merges:
            for level, others in merges.items():
                levels[level] += sum(map(levels.pop, others))
            self._own_notes.append(merge_note(name, merges, levels))
        first = [level for level in map(tidy, column.order) if level in levels]
        known = replace(
            known,
            levels=tuple(dict.fromkeys([*first, *sorted(levels)])),
            ordered=bool(first),
            spelling="exact" if merges is None else "merged",
        )
        is_doubtful = not is_declared and _may_be_padded_measurement(column, len(levels))
        return known, ColumnSummary(levels.total(), len(levels), may_be_measurement=is_doubtful)

    def _question_markers(self, name: str, levels: list[str]) -> None:
        if levels and name == self.target and name not in self.options.keep_spelling:
            raise InputError(
                f"The target {quoted(name)} holds {listed(levels)}, a class or a missing label. Pass "
                f"{flag('--na', f'{name}={levels[0]}')} if it is missing, "
                f"or {column_flag('--keep-spelling', name)} if it is a class."
            )
        if levels:
            kept = f"Kept {listed(levels)} as a level, since no number column uses it (see --na), in"
            self._share(kept, name)

    def _question_values(self, name: str, column: Evidence, levels: Counter[str]) -> None:
        """Say why cells that look like numbers are read as text, or refuse them."""
        if reason := self._why_codes(name, column):
            remedy = column_flag("--numeric", name)
            self._own_notes.append(f"Read {quoted(name)} as codes, {reason} ({remedy} does not).")
            return
        refuse_measurement(column, list(levels), partial(self._culprit, name))
        numbers = column.count(*NUMBERS)
        if 2 * numbers >= column.filled > numbers:
            place, text = next(seen for cell, seen in column.examples.items() if cell not in NUMBERS)
            self._own_notes.append(
                f"Read {quoted(name)} as text: only {numbers * 100 // column.filled}% of its cells are "
                f"numbers ({quoted(text)} in {place} is not). If that means missing, "
                f"pass {flag('--na', f'{name}={text}')}"
            )


def _has_booleans(column: Evidence) -> bool:
    """True or false, beside no other numbers than 0 and 1."""
    extent = column.extent
    is_binary = extent.low >= 0 and extent.high <= 1 and not (column.has_fractions or extent.codes)
    return is_binary and column.count(CellKind.BOOLEAN) > 0 and not column.stored_text


def _may_be_padded_measurement(column: Evidence, distinct: int) -> bool:
    """Not if its numbers are all different and fill their range, as serial numbers do."""
    is_serial = distinct == column.filled and column.extent.width < 2 * distinct
    return (
        column.count(CellKind.PADDED) > 0 and column.mostly(NUMBERS) and not (is_serial or column.stored_text)
    )
