"""What the cells of each column were seen to hold. Evidence adds up over batches and over files."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.cells import DATES, NUMBERS, Cell, Floats
from oddsmith.columns.names import listed, looks_like_id
from oddsmith.errors import InputError
from oddsmith.readers.batch import RawRows, Span, count_codes
from oddsmith.readers.files import Heading, TableFile
from oddsmith.readers.options import Request
from oddsmith.readers.sources import InputFile

# Past either limit a column's spellings are no longer kept, so that IDs and free text cost no memory.
MOST_SPELLINGS = 250_000
MOST_CHARACTERS = 16 << 20
MOST_CLASS_NUMBERS = 20
TYPO_SHARE = 0.05
_SKETCH_SIZE = 1 << 16


@dataclass
class Sketch:
    """Counts distinct values from their lowest hashes: exactly up to 65,536, and to about 1% beyond."""

    lowest: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    repeats: bool = False

    def add(self, hashes: NDArray[np.uint64]) -> None:
        if len(self.lowest) == _SKETCH_SIZE:
            hashes = hashes[hashes <= self.lowest[-1]]
        ordered = np.sort(np.concatenate([self.lowest, hashes]))
        is_new = np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]
        self.repeats |= not is_new.all()
        self.lowest = ordered[is_new][:_SKETCH_SIZE]

    @property
    def distinct(self) -> int:
        if len(self.lowest) < _SKETCH_SIZE:
            return len(self.lowest)
        return round((_SKETCH_SIZE - 1) * 2.0**64 / float(self.lowest[-1]))


@dataclass
class ColumnEvidence:
    counts: Counter[int] = field(default_factory=Counter)  # by Cell
    examples: dict[int, tuple[str, str]] = field(default_factory=dict)  # the first place and text, by Cell
    markers: set[str] = field(default_factory=set)
    spellings: Counter[str] | None = field(default_factory=Counter)  # None once there are too many
    sketch: Sketch | None = None  # of IDs, and of text with too many spellings
    numbers: set[float] | None = None  # the first few distinct ones, of the target
    fractional: tuple[bool, bool] = (False, False)  # read with a decimal point, and with a comma
    unspelled: bool = False  # some cells were taken as numbers or dates, and their spelling was not kept
    parsed: bool = False  # some were parsed by the reader, with a decimal point
    stored_text: bool = False  # Parquet strings

    def count(self, *cells: Cell) -> int:
        return sum(self.counts.get(cell, 0) for cell in cells)

    @property
    def filled(self) -> int:
        return self.counts.total() - self.count(Cell.EMPTY, Cell.MARKER)

    def mostly(self, cells: tuple[Cell, ...]) -> bool:
        return 0 < self.filled <= self.count(*cells) + TYPO_SHARE * self.filled

    def add_spellings(self, spellings: Counter[str] | None) -> None:
        if self.spellings is not None and spellings is not None:
            self.spellings.update(spellings)
            if len(self.spellings) <= MOST_SPELLINGS and sum(map(len, self.spellings)) <= MOST_CHARACTERS:
                return
        for known in (self.spellings, spellings):
            if known:
                self.add_hashes(pl.Series(list(known), dtype=pl.String))
        self.spellings = None

    def add_hashes(self, values: pl.Series) -> None:
        self.sketch = self.sketch or Sketch()
        self.sketch.add(values.hash().to_numpy())

    def add_numbers(self, values: Floats) -> None:
        if self.numbers is not None and len(self.numbers) <= MOST_CLASS_NUMBERS:
            self.numbers.update(np.unique(values[~np.isnan(values)])[: MOST_CLASS_NUMBERS + 1].tolist())

    def merge(self, other: "ColumnEvidence") -> None:
        self.counts.update(other.counts)
        self.examples |= {cell: seen for cell, seen in other.examples.items() if cell not in self.examples}
        self.markers |= other.markers
        self.add_spellings(other.spellings)
        if other.sketch is not None:
            self.sketch = self.sketch or Sketch()
            self.sketch.add(other.sketch.lowest)
            self.sketch.repeats |= other.sketch.repeats
        self.add_numbers(np.array(list(other.numbers or ()), float))
        self.fractional = (
            self.fractional[0] or other.fractional[0],
            self.fractional[1] or other.fractional[1],
        )
        self.unspelled |= other.unspelled
        self.parsed |= other.parsed
        self.stored_text |= other.stored_text


@dataclass
class Evidence:
    heading: Heading
    columns: dict[str, ColumnEvidence]
    rows: int = 0

    def merge(self, other: "Evidence") -> None:
        """Add the evidence of a later file."""
        mine, theirs = (set(h.names) - h.padding for h in (self.heading, other.heading))
        if mine != theirs:
            raise InputError(
                f"The columns of {other.heading.file} differ from those of {self.heading.file}: only one of "
                f"them has {listed(sorted(mine ^ theirs))}. Every part needs the same columns."
            )
        for name in self.columns.keys() & other.columns.keys():
            self.columns[name].merge(other.columns[name])
        self.rows += other.rows


def gather(source: InputFile, request: Request, keep: Callable[[RawRows], None] | None = None) -> Evidence:
    """Read one file through. `keep` is handed each batch, so that the file need not be parsed again."""
    file = TableFile(source, request)
    heading = file.heading
    evidence = Evidence(heading, {name: ColumnEvidence() for name in heading.names})
    if heading.target is not None:
        evidence.columns[heading.target].numbers = set()
    for name in filter(looks_like_id, heading.used):
        evidence.columns[name].sketch = Sketch()
    for batch in file.batches():
        observe(evidence, batch, request)
        if keep is not None:
            keep(batch.keeping({*heading.used, *request.verbatim}))
    return evidence


def observe(evidence: Evidence, batch: RawRows, request: Request) -> None:
    evidence.rows += batch.span.height
    for name, parsed in batch.parsed.items():
        _observe_parsed(evidence.columns[name], parsed, batch.span)
    if not batch.codes:
        return
    used, declared = set(evidence.heading.used), request.spelled.union(request.options.categorical)
    is_stored = evidence.heading.separator is None
    cells = batch.words.classify(request.options.na)
    fractional = [_is_fractional(values) & (cells > Cell.MARKER) for values in batch.words.numbers]
    for name, codes in batch.codes.items():
        column = evidence.columns[name]
        words, counts = count_codes(codes, len(cells))
        seen = _observe_cells(column, batch, name, cells, words, counts)
        column.stored_text |= is_stored and name not in declared and seen.filled > 0
        if name not in used:
            continue
        if seen.count(*NUMBERS):
            point, comma = (bool(flags[words].any()) for flags in fractional)
            column.fractional = (column.fractional[0] or point, column.fractional[1] or comma)
            if column.numbers is not None or column.sketch is not None:
                _observe_values(column, _any_number(batch, cells)[codes])
        if not is_stored and name not in declared and (seen.mostly(NUMBERS) or seen.mostly(DATES)):
            column.unspelled = True
        elif column.spellings is None:
            column.add_hashes(batch.words.typed.gather(words))
        else:
            typed = batch.words.typed.gather(words).to_list()
            column.add_spellings(Counter(dict(zip(typed, counts.tolist(), strict=True))))


def _observe_cells(
    column: ColumnEvidence,
    batch: RawRows,
    name: str,
    cells: NDArray[np.uint8],
    words: NDArray[np.intp],
    counts: NDArray[np.intp],
) -> ColumnEvidence:
    """Count the kinds of cell, and return the counts of this batch alone."""
    kinds, codes = cells[words], batch.codes[name]
    totals = np.bincount(kinds, counts).astype(int).tolist()
    seen = Counter({cell: total for cell, total in enumerate(totals) if total})
    column.counts.update(seen)
    new = [cell for cell in seen if cell > Cell.MARKER and cell not in column.examples]
    for row in sorted(int(np.argmax(cells[codes] == cell)) for cell in new):
        code = int(codes[row])
        column.examples[int(cells[code])] = (batch.span.place(row), batch.words.typed[code].strip())
    if Cell.MARKER in seen:
        column.markers.update(batch.words.keys[int(word)] for word in words[kinds == Cell.MARKER])
    return ColumnEvidence(seen)


def _any_number(batch: RawRows, cells: NDArray[np.uint8]) -> Floats:
    """A value for each spelling that is good for telling numbers apart, before the decimal mark is known."""
    point, comma = batch.words.numbers
    return np.where(cells == Cell.MARKER, np.nan, np.where(np.isnan(point), comma, point))


def _observe_values(column: ColumnEvidence, values: Floats) -> None:
    column.add_numbers(values)
    if column.sketch is not None:
        column.add_hashes(pl.Series(values[~np.isnan(values)]))


def _observe_parsed(column: ColumnEvidence, values: pl.Series, span: Span) -> None:
    dtype, missing = values.dtype, values.null_count()
    cell = Cell.NUMBER if dtype.is_numeric() else Cell.BOOLEAN if dtype == pl.Boolean else Cell.DATE
    if dtype.is_float():
        # One sum shows whether there is any NaN or infinity to look for.
        if not np.isfinite(float(values.sum())):
            missing += _observe_not_finite(column, values, span)
        if not column.fractional[0] and _is_fractional(values.to_numpy()).any():
            column.fractional = (True, True)
        column.parsed |= missing < len(values)
    elif dtype.is_integer() and not column.fractional[0]:
        extremes = np.array([values.min() or 0, values.max() or 0], float)
        column.fractional = (True, True) if _is_fractional(extremes).any() else column.fractional
    if cell == Cell.NUMBER and (column.numbers is not None or column.sketch is not None):
        _observe_values(column, values.cast(pl.Float64).to_numpy())
    column.counts[Cell.EMPTY] += missing
    column.counts[cell] += len(values) - missing
    column.unspelled |= missing < len(values)


def _observe_not_finite(column: ColumnEvidence, values: pl.Series, span: Span) -> int:
    """Keep the first infinite cell as an example, and count the NaNs."""
    if len(infinite := values.is_infinite().arg_true()):
        column.examples.setdefault(Cell.INFINITE, (span.place(infinite[0]), str(values[infinite[0]])))
    nans = int(values.is_nan().sum())
    if nans and span.lines is not None:
        column.markers.add("nan")
    return nans


def _is_fractional(values: Floats) -> NDArray[np.bool_]:
    """Which values an integer type would not hold exactly. NaN is missing, and so is not one of them."""
    return np.asarray((np.floor(values) < values) | (np.abs(values) > 2.0**53))
