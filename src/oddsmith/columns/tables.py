"""The Columns of a frame or an array: learnt from its cells, and applied to them.

Text is read as a file's is. But every column is used, and levels are kept just as they are spelled.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.advice import Site
from oddsmith.columns.coded import Coded, Spelled, Values
from oddsmith.columns.column import ANY_NUMBER, MOST_CLASS_NUMBERS, NUMBER, TYPO_SHARE, Column, Columns, Kind
from oddsmith.columns.conversion import plain_numbers, read
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import MARKERS, PLACEHOLDERS, TEXT_MARKERS, tidy
from oddsmith.columns.options import ColumnOptions
from oddsmith.notes import Note

if TYPE_CHECKING:
    from oddsmith.columns.evidence import Evidence

_AS_GIVEN = Column("text", missing=(), spelling="apart")
_PLAIN_ARRAY, _PLAIN_FRAME = Columns(guessed=True), Columns()
_GAPS = frozenset(("", *MARKERS, *PLACEHOLDERS))
# How any number, date or duration begins. A band such as 18-25 is none of them.
_LIKE_VALUE = re.compile(
    r"(?i)(?!\d{1,3} ?[-–] ?\d{1,3}$)\W*(\d|inf|nan|pt?\d|q\d\W|(mon|tue|wed|thu|fri|sat|sun|"
    r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*([a-z]+\W*)?\d)"
)


@dataclass(frozen=True)
class Survey:
    """What some rows show of their columns, by position. It adds up over partitions."""

    names: tuple[str, ...] | None
    known: Mapping[int, Column]
    """Those that their type settles."""
    text: Mapping[int, "Evidence"]

    def __add__(self, other: "Survey") -> "Survey":
        text = dict(self.text)
        for position, evidence in other.text.items():
            if text.setdefault(position, evidence) is not evidence:
                text[position].merge(evidence)
        return Survey(self.names, {**self.known, **other.known}, text)

    def columns(self) -> Columns:
        features, markers = dict(self.known), TEXT_MARKERS
        if self.text:
            from oddsmith.columns.decisions import Decider

            names = {at: Inputs(0, names=self.names).name(at) for at in self.text}
            decider = Decider(
                {names[at]: seen for at, seen in self.text.items()}, ColumnOptions(), in_file=False
            )
            for at, name in names.items():
                column = decider.decide(name)[0]
                if decider.columns[name].filled or at not in features:
                    features[at] = _text(markers) if column.kind == "text" else column
            markers = decider.text_markers
        features |= {at: _text(markers) for at, column in features.items() if column.missing == TEXT_MARKERS}
        kept = {at: column for at, column in sorted(features.items()) if column != NUMBER}
        return Columns(kept, guessed=self.names is None)


def _text(markers: tuple[str, ...]) -> Column:
    return replace(_AS_GIVEN, missing=markers)


def survey(inputs: Inputs, is_whole: bool) -> Survey:
    """With `is_whole`, these are all the rows, so that plain words and plain numbers need no closer look."""
    known = {at: Column(kind) for at, kind in inputs.times.items()}
    text = {}
    for at, cells in enumerate(inputs.columns):
        if not isinstance(cells, Coded):
            continue
        if cells.declared:
            known[at] = replace(_AS_GIVEN, ordered=cells.ordered)
        elif is_whole and (kind := _plain_kind(cells)):
            known[at] = _text(TEXT_MARKERS) if kind == "text" else NUMBER
        else:
            text[at] = _evidence(cells, inputs)
    return Survey(inputs.names, known, text)


def _plain_kind(cells: Coded) -> Kind | None:
    """What most columns can be seen to be without loading Polars, which a small fit cannot afford."""
    words = [value for value in cells.values if isinstance(value, str)]
    if len(words) + (None in cells.values) == len(cells.values):
        if all(map(str.isdigit, words)) or not any(map(_LIKE_VALUE.match, words)):
            return "text"
        if len(words) <= MOST_CLASS_NUMBERS and _word_share(cells) > TYPO_SHARE:
            return "text"
    # A leading zero may be that of a code or of a month.
    is_padded = any(word[:1] == "0" and word[1:2].isdigit() for word in words)
    return None if is_padded or plain_numbers(cells, from_text=True) is None else "number"


def _word_share(cells: Coded) -> float:
    filled = {word: rows for word, rows in cells.totals().items() if tidy(word or "").lower() not in _GAPS}
    words = sum(rows for word, rows in filled.items() if not _LIKE_VALUE.match(word))
    return words / (sum(filled.values()) or 1)


def _evidence(cells: Coded, inputs: Inputs) -> "Evidence":
    from oddsmith.columns.evidence import Evidence

    is_text = any(isinstance(value, str) for value in cells.values)
    evidence = Evidence(stored_text=is_text and all(isinstance(value, str | None) for value in cells.values))
    evidence.observe(Spelled.of(cells), None, inputs.place, spell=True)
    return evidence


def typed(inputs: Inputs, allows_gaps: bool = True) -> Inputs:
    """Training rows, read by the Columns that they show, unless those are known already.

    Unless a fit `allows_gaps`, a level such as ? is kept: as a missing cell it could only be refused.
    """
    if inputs.types is None and inputs.matrix is not None:
        return inputs
    if not inputs.raw:
        coded = {at: _AS_GIVEN for at, cells in enumerate(inputs.columns) if isinstance(cells, Coded)}
        return inputs if inputs.types else replace(inputs, types=Columns(coded))
    columns = inputs.types or survey(inputs, is_whole=True).columns()
    if not allows_gaps:
        text = {at: column for at, column in columns.features.items() if column.spelling == "apart"}
        kept = {at: replace(column, missing=()) for at, column in text.items() if column.missing}
        columns = replace(columns, features=columns.features | kept)
    return read_inputs(columns, inputs, [], training=True)


def columns_of(inputs: Inputs) -> Columns:
    """Those that typed inputs were read by."""
    return inputs.types or (_PLAIN_ARRAY if inputs.names is None else _PLAIN_FRAME)


def read_inputs(columns: Columns, inputs: Inputs, notes: list[Note], training: bool = False) -> Inputs:
    """The cells as the Columns read them. What had to be guessed is added to `notes`."""
    if not inputs.raw:
        return inputs
    positions: Iterable[int] = range(len(inputs.columns))
    if inputs.matrix is not None:
        positions = [at for at, column in columns.features.items() if not column.takes_numbers_as_given]
        if not positions or not isinstance(inputs.matrix, DenseBlock):
            return inputs
    cells = list(inputs.as_columns())
    # Numbers without names can only be in the model's own units.
    usual: Kind | None = None if inputs.names is None else "number"
    for at in positions:
        if at in columns.features or at in inputs.times or isinstance(cells[at], Coded):
            site = Site(inputs.name(at), inputs.place, training, notes=notes)
            cells[at] = read(columns[at], cells[at], site, inputs.times.get(at, usual))
    return Inputs(inputs.n_rows, None, cells, inputs.names, inputs.place, types=columns)


def as_numbers(cells: Values, name: str, inputs: Inputs) -> Array:
    """Cells that must be numbers, such as weights, however they arrive."""
    if not isinstance(cells, Coded):
        return cells
    other_use = "use a classifier if these are classes" if name == "y" else "give a column of numbers"
    numbers = read(ANY_NUMBER, cells, Site(name, inputs.place, training=True, other_use=other_use))
    assert not isinstance(numbers, Coded)
    return numbers
