"""From the evidence of all the cells to a Column for each, or to the reason that there is none."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from oddsmith.columns.advice import Culprit, column_flag, flag
from oddsmith.columns.cells import DATES, DURATIONS, NUMBERS, VALUES, CellKind
from oddsmith.columns.column import Column, Kind, TrainingLayout
from oddsmith.columns.evidence import Evidence
from oddsmith.columns.levels import LEAST_ROWS, MARKERS, TEXT_MARKERS, gap_test, tidy
from oddsmith.columns.names import listed, quoted
from oddsmith.columns.options import ColumnOptions
from oddsmith.columns.text import merges, refuse_measurement
from oddsmith.errors import InputError
from oddsmith.notes import counted

DECIMALS, DATE_ORDERS = (".", ","), ("dmy", "mdy")
_PROOFS = {
    ".": (CellKind.POINT,),
    ",": (CellKind.COMMA, CellKind.COMMA_GROUPED),
    "dmy": (CellKind.DAY_FIRST,),
    "mdy": (CellKind.MONTH_FIRST,),
}


@dataclass(frozen=True)
class ColumnSummary:
    """What is needed to choose a column's role. `distinct` is known for text, targets and likely IDs."""

    filled: int
    distinct: int | None = None  # for a target of numbers, counted only to just past 20
    whole: bool = False
    counts_rows: bool = False
    missing_codes: Mapping[float, int] = field(default_factory=dict)


def proven(columns: Iterable[Evidence], choices: tuple[str, str]) -> list[Any]:
    """The decimal marks, or the date orders, that some column can only be read with."""
    cells = NUMBERS if choices == DECIMALS else DATES
    found = {_own_choice(column, choices) for column in columns if column.mostly(cells)}
    return [choice for choice in choices if choice in found]


def _own_choice(column: Evidence, choices: tuple[str, str]) -> Any:
    best = max(choices, key=lambda choice: column.count(*_PROOFS[choice]))
    return best if column.count(*_PROOFS[best]) else None


class Judge:
    """Holds what the whole table says, while each column is decided.

    `separator` is that of text cells, which bears on their decimal mark. Spellings are merged, and flags
    suggested, only `in_file`.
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
        self.decimals, self.date_orders = (proven(columns.values(), ways) for ways in (DECIMALS, DATE_ORDERS))
        numeric = [column for column in columns.values() if column.mostly(NUMBERS)]
        self.groups_by_point = any(column.count(CellKind.COMMA_GROUPED) for column in numeric)
        in_use = set(MARKERS) & set().union(*(column.markers for column in numeric))
        self.text_markers = options.markers or tuple(sorted({*TEXT_MARKERS, *in_use}))
        self._kinds: dict[str, Kind] = {}
        self._own_notes: list[str] = []
        self._alike: dict[str, list[str]] = {}  # notes that many columns can share

    @property
    def notes(self) -> list[str]:
        return [f"{note}: {listed(names)}." for note, names in self._alike.items()] + self._own_notes

    def _share(self, note: str, name: str) -> None:
        self._alike.setdefault(note, []).append(name)

    def _culprit(self, name: str, cell: int) -> Culprit:
        place, text = self.columns[name].examples[cell]
        return Culprit(place, name, text, True, self.in_file)

    def kind(self, name: str) -> Kind:
        if name not in self._kinds:
            self._kinds[name] = self._kind(name, self.columns[name])
        return self._kinds[name]

    def _kind(self, name: str, column: Evidence) -> Kind:
        if name in self.options.numeric:
            return "number"
        if name in self.options.categorical or column.order or self._holds_codes(name, column):
            return "text"
        is_binary = column.extent.low >= 0 and column.extent.high <= 1 and not column.fractional[0]
        if (
            column.count(CellKind.BOOLEAN)
            and is_binary
            and not column.extent.codes
            and not column.stored_text
        ):
            return "boolean" if column.count(CellKind.BOOLEAN, *NUMBERS) == column.filled else "text"
        if not column.filled:
            return "number" if self.in_file else "text"
        found: Kind = next((kind for kind, cells in VALUES.items() if column.mostly(cells)), "text")
        return (
            "text" if found == "duration" and not column.count(CellKind.DURATION, CellKind.MINUTES) else found
        )

    def _holds_codes(self, name: str, column: Evidence) -> bool:
        """Digits alone are codes if some begin with a zero, or if they were stored as text without gaps."""
        digits = column.count(CellKind.INTEGER, CellKind.PADDED)
        if column.stored_text and digits == column.filled > 0 and not column.count(CellKind.MARKER):
            return column.extent.low >= 0
        is_padded = column.count(CellKind.PADDED) > 0 and not column.fractional[0] and not column.units
        return is_padded and name != self.target

    def lost_spelling(self, name: str) -> bool:
        """Whether some cells were taken for plain numbers before the column proved to be something else."""
        column, kind = self.columns[name], self.kind(name)
        if kind == "number":
            return column.parsed and _own_choice(column, DECIMALS) == ","
        return kind == "text" and column.unspelled

    def decide(self, name: str) -> tuple[Column, ColumnSummary]:
        evidence, kind = self.columns[name], self.kind(name)
        summary = ColumnSummary(evidence.filled)
        if kind == "text":
            column, summary = self._text(name, evidence)
        elif kind == "number":
            column, summary = self._number(name, evidence)
        elif kind == "date":
            column = self._date(name, evidence)
        else:
            column = self._duration(name, evidence) if kind == "duration" else Column(kind)
        if kind != "text":
            column = replace(column, missing=self.options.markers)
            self._note_markers(name, evidence.markers)
        return self.options.applied(name, column), summary

    def _refuse_typos(self, name: str, kind: Kind, accepted: tuple[int, ...]) -> None:
        examples = self.columns[name].examples
        faults = [cell for cell in examples if cell not in accepted]
        for cell in faults:
            culprit = self._culprit(name, cell)
            others = [examples[other][1] for other in faults if other != CellKind.INFINITE]
            raise culprit.infinite() if cell == CellKind.INFINITE else culprit.unreadable(kind, others)

    def _note_markers(self, name: str, markers: Iterable[str]) -> None:
        if markers := sorted(markers):
            self._share(f"Read {listed(markers)} (in any case) as missing in", name)

    def _number(self, name: str, column: Evidence) -> tuple[Column, ColumnSummary]:
        decimal = self.options.decimal or _own_choice(column, DECIMALS) or self._table_decimal(name, column)
        neutral = (
            CellKind.INTEGER,
            CellKind.PADDED,
            CellKind.NUMBER,
            CellKind.EITHER_POINT,
            CellKind.EITHER_COMMA,
        )
        self._refuse_typos(name, "number", (*neutral, *_PROOFS[decimal or "."]))
        if decimal == "," and column.count(*_PROOFS[","], CellKind.EITHER_COMMA, CellKind.EITHER_POINT):
            self._share("Read with a decimal comma", name)
        elif column.count(CellKind.EITHER_COMMA):
            self._share("Read commas as thousands separators", name)
        distinct = None if column.numbers is None else len(column.numbers)
        if column.sketch is not None and distinct is None:
            repeats = column.sketch.repeats
            distinct = min(column.sketch.distinct, column.filled - 1) if repeats else column.filled
        unit = max(sorted(column.units), key=column.units.__getitem__, default="")
        whole, extent = not column.fractional[decimal == ","] and unit != "%", column.extent
        summary = ColumnSummary(column.filled, distinct, whole, extent.counts_rows, extent.missing_codes())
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
        if column.short_dates.end_with_day and not (
            self.options.date_order or column.count(CellKind.MONTH_FIRST)
        ):
            raise self._culprit(
                name, max(CellKind.DAY_FIRST, CellKind.EITHER_DATE, key=column.count)
            ).year_first()
        order = self.options.date_order or _own_choice(column, DATE_ORDERS)
        if order is None and len(self.date_orders) == 1:
            order = self.date_orders[0]
        if order is None and column.count(CellKind.EITHER_DATE):
            raise self._culprit(name, CellKind.EITHER_DATE).ambiguous("date")
        self._refuse_typos(name, "date", (CellKind.DATE, CellKind.EITHER_DATE, *_PROOFS[order or "dmy"]))
        first = {"dmy": " (day first)", "mdy": " (month first)", None: ""}[order]
        self._share(f"Read dates and times{first} as days since 1970", name)
        return Column("date", date_order=order)

    def _duration(self, name: str, column: Evidence) -> Column:
        self._refuse_typos(name, "duration", DURATIONS)
        in_minutes = column.count(CellKind.MINUTES) > 0
        self._share(f"Read times and durations{' (minutes:seconds)' * in_minutes} as days", name)
        return Column("duration", in_minutes=in_minutes)

    def _text(self, name: str, column: Evidence) -> tuple[Column, ColumnSummary]:
        markers = (*self.text_markers, *self.options.own_markers(name))
        self._note_markers(name, column.markers if self.options.markers else column.markers & set(markers))
        if column.spellings is None:
            assert column.sketch is not None
            summary = ColumnSummary(column.filled, min(column.sketch.distinct, column.filled))
            return Column("text", missing=self.text_markers), summary
        spellings = Counter[str]()
        for word, rows in zip(map(tidy, column.spellings), column.spellings.values(), strict=True):
            spellings[word] = spellings.get(word, 0) + rows
        for word in list(filter(gap_test(markers), spellings)):
            del spellings[word]
        if name not in self.options.categorical and not column.order:
            self._question_values(name, column, spellings)
        if column.markers and not column.stored_text and self.options.markers is None:
            self._question_markers(name, [level for level in spellings if level.lower() in column.markers])
        merged = None if name in self.options.keep_spelling or column.order else self._merged(name, spellings)
        levels = spellings if merged is None else merged
        declared = [level for level in map(tidy, column.order) if level in levels]
        known = Column(
            "text",
            missing=self.text_markers,
            levels=tuple(dict.fromkeys([*declared, *sorted(levels)])),
            ordered=bool(declared),
            spelling="exact" if merged is None else "merged",
        )
        return known, ColumnSummary(levels.total(), len(levels))

    def _merged(self, name: str, spellings: Counter[str]) -> Counter[str] | None:
        """Each level under its commonest spelling; None where their case is what tells levels apart."""
        if not (found := merges(spellings)):
            return None if found is None else spellings
        levels = spellings.copy()
        for level, others in found.items():
            levels[level] += sum(map(levels.pop, others))
        # Notes are saved with the model, so they must not name the rare levels that it pools.
        common = {level: others for level, others in found.items() if levels[level] >= LEAST_ROWS}
        told = sorted(f"{listed(sorted(others), 3)} into {quoted(level)}" for level, others in common.items())
        if rest := len(found) - len(told := told[:3]):
            told.append(f"and {rest:,} more" if told else f"those of {counted(rest, 'rare level')}")
        shown = "; ".join(told)
        self._own_notes.append(
            f"In {quoted(name)}, merged spellings that differ in case or a full stop: {shown} "
            f"({column_flag('--keep-spelling', name)} keeps them apart)."
        )
        return levels

    def _question_markers(self, name: str, levels: list[str]) -> None:
        if levels and name == self.target and name not in self.options.keep_spelling:
            raise InputError(
                f"The target {quoted(name)} holds {listed(levels)}, a class or a missing label. Pass "
                f"{flag('--na', f'{name}={levels[0]}')} if it is missing, "
                f"or {column_flag('--keep-spelling', name)} if it is a class."
            )
        if levels:
            self._share(
                f"Kept {listed(levels)} as a level, since no number column uses it (see --na), in", name
            )

    def _question_values(self, name: str, column: Evidence, spellings: Counter[str]) -> None:
        """Say why cells that look like numbers are read as text, or refuse them."""
        if column.count(CellKind.PADDED) and self._holds_codes(name, column):
            remedy = column_flag("--numeric", name)
            self._own_notes.append(
                f"Read {quoted(name)} as codes, for their leading zeros ({remedy} does not)."
            )
            return
        refuse_measurement(column, spellings, partial(self._culprit, name))
        numbers = column.count(*NUMBERS)
        if 2 * numbers >= column.filled > numbers:
            place, text = next(seen for cell, seen in column.examples.items() if cell not in NUMBERS)
            self._own_notes.append(
                f"Read {quoted(name)} as text: only {numbers * 100 // column.filled}% of its cells are "
                f"numbers ({quoted(text)} in {place} is not). If that means missing, "
                f"pass {flag('--na', f'{name}={text}')}"
            )


@dataclass
class Schema:
    """The Columns of a table, and what is needed to choose their roles. `title` names it in messages."""

    title: str
    names: list[str]
    target: str | None
    rows: int
    types: dict[str, Column] = field(default_factory=dict)
    summaries: dict[str, ColumnSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    layout: TrainingLayout = field(default_factory=TrainingLayout)
