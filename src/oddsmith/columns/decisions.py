"""From the evidence of all the cells to a type for each column, or to the reason that there is none."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from oddsmith.columns.cells import DATES, MARKERS, NUMBERS, TEXT_MARKERS, Cell, Words, fold, trim
from oddsmith.columns.column_type import ColumnType
from oddsmith.columns.evidence import MOST_CLASS_NUMBERS, TYPO_SHARE, ColumnEvidence, Evidence
from oddsmith.columns.names import listed, quoted
from oddsmith.errors import InputError
from oddsmith.readers.options import Request

_PROOFS = {
    ".": (Cell.POINT,),
    ",": (Cell.COMMA, Cell.COMMA_GROUPED),
    "dmy": (Cell.DAY_FIRST,),
    "mdy": (Cell.MONTH_FIRST,),
}
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\W\d_]{1,8}|°\w?)")


@dataclass(frozen=True)
class ColumnSummary:
    """What is needed to choose a column's role. `distinct` is known for text, targets and likely IDs."""

    filled: int
    distinct: int | None = None  # for a target of numbers, counted only to just past 20
    whole: bool = False


@dataclass
class Schema:
    """The outcome of typing. If `respell` names columns, gather again with them as `Request.spelled`."""

    file: str
    names: list[str]
    target: str | None
    rows: int
    types: dict[str, ColumnType] = field(default_factory=dict)
    summaries: dict[str, ColumnSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    respell: frozenset[str] = frozenset()


def proven(evidence: Evidence, choices: tuple[str, str]) -> list[str]:
    """The decimal marks, or the date orders, that some column of the file can only be read with."""
    cells = NUMBERS if "." in choices else DATES
    columns = [
        column for column in evidence.columns.values() if not column.stored_text and column.mostly(cells)
    ]
    found = {_own_choice(column, choices) for column in columns}
    return [choice for choice in choices if choice in found]


def _own_choice(column: ColumnEvidence, choices: tuple[str, str]) -> str | None:
    best = max(choices, key=lambda choice: column.count(*_PROOFS[choice]))
    return best if column.count(*_PROOFS[best]) else None


def bad_cell(place: str, name: str, text: str, kind: str, training: bool = True) -> InputError:
    where = f"{place}, column {quoted(name)}: {quoted(text)}"
    if kind == "infinite":
        return InputError(f"{where} is infinite. Correct the cell, or empty it to mark it as missing.")
    expected = {"number": "a number", "date": "a date", "boolean": "true or false"}[kind]
    remedy = f"Correct the cell, or pass --na {quoted(text)} if it means missing."
    if not training:
        return InputError(f"{where} is not {expected}, as the column was in training. {remedy}")
    return InputError(
        f"{where} is not {expected} like the rest of the column. {remedy} "
        "To use the column as a category pass --categorical, or to leave it out --drop."
    )


def ambiguous_cell(place: str, name: str, text: str, kind: str) -> InputError:
    doubt = {
        "number": "has either a decimal mark or a thousands separator. Pass --decimal . or --decimal ,",
        "date": "has either the day or the month first. Pass --date-order dmy or --date-order mdy",
    }[kind]
    return InputError(
        f"{place}, column {quoted(name)}: {quoted(text)} is ambiguous: it {doubt} to settle it."
    )


def decide(evidence: Evidence, request: Request) -> Schema:
    heading = evidence.heading
    if not evidence.rows:
        raise InputError(f"{heading.file} has a header but no rows. Add the data below it.")
    return _Judge(evidence, request).schema()


class _Judge:
    """Holds what the whole file says, while each column is decided."""

    def __init__(self, evidence: Evidence, request: Request) -> None:
        self.evidence, self.request, self.options = evidence, request, request.options
        self.heading = evidence.heading
        self.decimals = proven(evidence, (".", ","))
        self.date_orders = proven(evidence, ("dmy", "mdy"))
        numeric = [c for c in evidence.columns.values() if c.mostly(NUMBERS) and not c.stored_text]
        self.groups_by_point = any(column.count(Cell.COMMA_GROUPED) for column in numeric)
        self.markers = self.options.na or tuple(
            sorted(set(TEXT_MARKERS).union(*(c.markers for c in numeric)))
        )
        self.notes: list[str] = []
        self.alike: dict[str, list[str]] = {}  # notes that many columns can share

    def schema(self) -> Schema:
        heading, columns = self.heading, self.evidence.columns
        used = [name for name in heading.used if name not in heading.padding or columns[name].filled]
        schema = Schema(heading.file, heading.names, heading.target, self.evidence.rows)
        kinds = {name: self._kind(name, columns[name]) for name in used}
        schema.respell = frozenset(name for name in used if self._lost_spelling(columns[name], kinds[name]))
        if schema.respell - self.request.spelled:
            return schema
        for name, kind in kinds.items():
            read = {"number": self._number, "date": self._date, "boolean": self._boolean, "text": self._text}
            known, schema.summaries[name] = read[kind](name, columns[name])
            schema.types[name] = known if heading.has_header else replace(known, width=self._width)
        shared = [f"{note}: {listed(names)}." for note, names in self.alike.items()]
        schema.notes, schema.respell = heading.notes + shared + self.notes, frozenset()
        return schema

    @property
    def _width(self) -> int:
        return len(self.heading.names) - len(self.heading.padding)

    def _share(self, note: str, name: str) -> None:
        self.alike.setdefault(note, []).append(name)

    def _kind(self, name: str, column: ColumnEvidence) -> str:
        if name in self.options.categorical:
            return "text"
        if self.heading.separator is None and column.unspelled:
            families = (column.count(*NUMBERS), column.count(*DATES), column.count(Cell.BOOLEAN))
            if column.stored_text or max(families) < column.filled:
                raise InputError(
                    f"Column {quoted(name)} has different types in different parts, such as numbers in one "
                    "and text in another. Write every part with the same types, or pass --drop."
                )
        if column.stored_text:
            return "text"
        if column.mostly(NUMBERS) or not column.filled:
            return "number"
        if column.mostly(DATES):
            return "date"
        return "boolean" if column.count(Cell.BOOLEAN) == column.filled else "text"

    def _lost_spelling(self, column: ColumnEvidence, kind: str) -> bool:
        if kind == "number":
            return (
                column.parsed
                and self.heading.separator is not None
                and _own_choice(column, (".", ",")) == ","
            )
        return kind == "text" and column.unspelled

    def _refuse_typos(self, name: str, column: ColumnEvidence, kind: str, accepted: set[Cell]) -> None:
        for cell, (place, text) in column.examples.items():
            if cell not in accepted:
                raise bad_cell(place, name, text, "infinite" if cell == Cell.INFINITE else kind)

    def _note_markers(self, name: str, column: ColumnEvidence) -> None:
        if column.markers:
            self._share(f"Read {listed(sorted(column.markers))} (in any case) as missing in", name)

    def _number(self, name: str, column: ColumnEvidence) -> tuple[ColumnType, ColumnSummary]:
        decimal = self.options.decimal or _own_choice(column, (".", ",")) or self._file_decimal(name, column)
        neutral = {Cell.INTEGER, Cell.NUMBER, Cell.EITHER_POINT, Cell.EITHER_COMMA}
        self._refuse_typos(name, column, "number", {*neutral, *_PROOFS[decimal or "."]})
        self._note_markers(name, column)
        if decimal == "," and column.count(*_PROOFS[","], Cell.EITHER_COMMA, Cell.EITHER_POINT):
            self._share("Read with a decimal comma", name)
        elif column.count(Cell.EITHER_COMMA):
            self._share("Read commas as thousands separators", name)
        distinct = None if column.numbers is None else len(column.numbers)
        if column.sketch is not None and distinct is None:
            repeats = column.sketch.repeats
            distinct = min(column.sketch.distinct, column.filled - 1) if repeats else column.filled
        known = ColumnType("number", self.options.na, decimal=decimal, separator=self.heading.separator)
        return known, ColumnSummary(column.filled, distinct, not column.fractional[decimal == ","])

    def _file_decimal(self, name: str, column: ColumnEvidence) -> str | None:
        """The decimal mark of a column that does not show its own."""
        only = self.decimals[0] if len(self.decimals) == 1 else None
        if not self.decimals and self.heading.separator == ",":
            only = "."
        if column.count(Cell.EITHER_POINT):
            if only == "." or (only == "," and self.groups_by_point):
                return only
            if not self.decimals and self.heading.separator != ";" and not column.count(Cell.EITHER_COMMA):
                return "."
            place, text = column.examples[Cell.EITHER_POINT]
            raise ambiguous_cell(place, name, text, "number")
        if column.count(Cell.EITHER_COMMA) and only is None:
            place, text = column.examples[Cell.EITHER_COMMA]
            raise ambiguous_cell(place, name, text, "number")
        return only

    def _date(self, name: str, column: ColumnEvidence) -> tuple[ColumnType, ColumnSummary]:
        order = self.options.date_order or _own_choice(column, ("dmy", "mdy"))
        if order is None and len(self.date_orders) == 1:
            order = self.date_orders[0]
        if order is None and column.count(Cell.EITHER_DATE):
            place, text = column.examples[Cell.EITHER_DATE]
            raise ambiguous_cell(place, name, text, "date")
        self._refuse_typos(name, column, "date", {Cell.DATE, Cell.EITHER_DATE, *_PROOFS[order or "dmy"]})
        self._note_markers(name, column)
        first = {"dmy": " (day first)", "mdy": " (month first)", None: ""}[order]
        self._share(f"Read dates and times{first} as days since 1970", name)
        return ColumnType("date", self.options.na, date_order=order), ColumnSummary(column.filled)

    def _boolean(self, name: str, column: ColumnEvidence) -> tuple[ColumnType, ColumnSummary]:
        self._note_markers(name, column)
        return ColumnType("boolean", self.options.na), ColumnSummary(column.filled)

    def _text(self, name: str, column: ColumnEvidence) -> tuple[ColumnType, ColumnSummary]:
        doubtful = sorted(column.markers - set(self.markers)) if self.options.na is None else []
        if missing := sorted(column.markers - set(doubtful)):
            self._share(f"Read {listed(missing)} (in any case) as missing in", name)
        if column.spellings is None:
            assert column.sketch is not None
            summary = ColumnSummary(column.filled, min(column.sketch.distinct, column.filled))
            return ColumnType("text", self.markers, levels=None), summary
        levels = self._levels(name, column.spellings)
        if doubtful and not column.stored_text:
            self._question_markers(name, [level for level in levels if level.lower() in doubtful])
        if not column.stored_text and name not in self.options.categorical:
            self._question_numbers(name, column, levels)
        return ColumnType("text", self.markers, tuple(sorted(levels))), ColumnSummary(
            levels.total(), len(levels)
        )

    def _levels(self, name: str, spellings: Counter[str]) -> Counter[str]:
        """Merge spellings. The commonest wins, and a tie goes to the first in sorted order."""
        words = Words(pl.Series(list(spellings), dtype=pl.String))
        groups: dict[str, list[tuple[str, str]]] = {}
        rows = zip(spellings, trim(words.typed), fold(words.typed), words.missing(self.markers), strict=True)
        for typed, trimmed, key, is_missing in rows:
            if not is_missing:
                groups.setdefault(key, []).append((typed, trimmed))
        levels: Counter[str] = Counter()
        merges = []
        for group in groups.values():
            if len(group) == 1:
                levels[group[0][1]] = spellings[group[0][0]]
                continue
            votes: Counter[str] = Counter()
            for typed, trimmed in group:
                votes[trimmed] += spellings[typed]
            level = min(votes, key=lambda spelling: (-votes[spelling], spelling))
            levels[level] = votes.total()
            merges.append(f"{listed(sorted(t for t, _ in group if t != level), 3)} into {quoted(level)}")
        if merges:
            shown = "; ".join(sorted(merges)[:3]) + (f"; and {len(merges) - 3:,} more" if merges[3:] else "")
            self.notes.append(f"In {quoted(name)}, merged spellings that differ in case or spaces: {shown}.")
        return levels

    def _question_markers(self, name: str, levels: list[str]) -> None:
        levels = [level for level in levels if level.lower() in MARKERS]
        if levels and name == self.heading.target:
            raise InputError(
                f"{self.heading.file}: the target {quoted(name)} holds {listed(levels)}, a class "
                f"or a missing label. Pass --na {quoted(levels[0])} if it is missing, or --na '' if a class."
            )
        if levels:
            self._share(
                f"Kept {listed(levels)} as a level, since no number column uses it (see --na), in", name
            )

    def _question_numbers(self, name: str, column: ColumnEvidence, levels: Counter[str]) -> None:
        """Many different numbers are a measurement, even where gaps or units make them look like text."""
        numbers = column.count(*NUMBERS)
        if len(levels) > MOST_CLASS_NUMBERS:
            if column.count(Cell.PLACEHOLDER) and column.mostly((*NUMBERS, Cell.PLACEHOLDER)):
                place, text = column.examples[Cell.PLACEHOLDER]
                raise bad_cell(place, name, text, "number")
            units = Counter(found[1] for level in levels if (found := _WITH_UNIT.fullmatch(level)))
            if max(units.values(), default=0) >= (1 - TYPO_SHARE) * len(levels):
                place, text = column.examples[Cell.WORD]
                raise InputError(
                    f"{place}, column {quoted(name)}: {quoted(text)} has a unit beside the number. Remove "
                    "the units from the cells, or pass --categorical or --drop."
                )
        if 2 * numbers >= column.filled > numbers:
            place, text = next(seen for cell, seen in column.examples.items() if cell not in NUMBERS)
            self.notes.append(
                f"Read {quoted(name)} as text: only {numbers * 100 // column.filled}% of its cells are "
                f"numbers ({quoted(text)} in {place} is not). If that means missing, pass --na."
            )
