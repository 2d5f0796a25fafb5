"""What the cells of a column were seen to hold. Evidence adds up over batches, files and partitions."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import numpy as np
import polars as pl

from oddsmith.arrays import Array
from oddsmith.columns.advice import Place
from oddsmith.columns.cells import DATES, NUMBERS, CellKind, Flags, Words
from oddsmith.columns.coded import Spelled, count_codes
from oddsmith.columns.column import TYPO_SHARE, UNITS
from oddsmith.columns.extent import NumberExtent
from oddsmith.columns.sketch import Sketch
from oddsmith.columns.times import Floats

# Past either limit a column's spellings are no longer kept, so that IDs and free text cost no memory.
MOST_SPELLINGS = 250_000
MOST_CHARACTERS = 16 << 20
_SHORT_DATE = r"^([0-9]{2})[-/.][0-9]{1,2}[-/.]([0-9]{1,2})(?:$| )"
_FEWEST_DAYS = 15

Markers = tuple[str, ...] | None


@dataclass
class ShortDates:
    """The first and the last fields of dates such as 18/09/30, which may begin with the year."""

    first: set[int] = field(default_factory=set)
    last: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, keys: pl.Series) -> "ShortDates":
        fields = keys.str.extract_groups(_SHORT_DATE).struct.unnest().drop_nulls()
        return cls(*(set(map(int, column.unique())) for column in fields))

    def __or__(self, other: "ShortDates") -> "ShortDates":
        return ShortDates(self.first | other.first, self.last | other.last)

    @property
    def end_with_day(self) -> bool:
        """The last fields fill a month, and the first take fewer values."""
        return (
            len(self.last) > max(len(self.first), _FEWEST_DAYS)
            and 28 <= max(self.last) <= 31
            and 0 not in self.last
        )


@dataclass
class Evidence:
    counts: Counter[int] = field(default_factory=Counter)
    examples: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Both by CellKind. An example is the place and the text of the first such cell."""
    markers: set[str] = field(default_factory=set)
    units: Counter[str] = field(default_factory=Counter)
    extent: NumberExtent = field(default_factory=NumberExtent)
    short_dates: ShortDates = field(default_factory=ShortDates)
    spellings: Counter[str] | None = field(default_factory=Counter)  # None once there are too many
    order: dict[str, None] = field(default_factory=dict)  # of the levels, where it was declared
    sketch: Sketch | None = None  # of the target, of IDs, and of text with too many spellings
    fractional_by: set[str] = field(default_factory=set)  # the decimal marks that give it fractions
    unspelled: bool = False  # some cells were taken as numbers or dates, and their spelling was not kept
    stored_text: bool = False  # some had the type of text, in a frame or a format that has types

    def count(self, *cells: CellKind) -> int:
        return sum(rows for cell, rows in self.counts.items() if cell in cells)

    @property
    def filled(self) -> int:
        return self.counts.total() - self.counts[CellKind.EMPTY] - self.counts[CellKind.MARKER]

    @property
    def has_fractions(self) -> bool:
        return "." in self.fractional_by

    def mostly(self, cells: tuple[CellKind, ...]) -> bool:
        return _are_mostly(self.counts, cells)

    @property
    def distinct(self) -> int | None:
        """The count of different values, where it was kept."""
        if self.sketch is None:
            return None
        return min(self.sketch.distinct, self.filled - 1) if self.sketch.repeats else self.filled

    def merge(self, other: "Evidence") -> None:
        self.counts.update(other.counts)
        self.examples |= {cell: seen for cell, seen in other.examples.items() if cell not in self.examples}
        self.markers |= other.markers
        self.units.update(other.units)
        self.extent.merge(other.extent)
        self.short_dates |= other.short_dates
        self._add_spellings(other.spellings)
        self.order |= other.order
        if other.sketch is not None:
            self.sketch = self.sketch or Sketch()
            self.sketch.merge(other.sketch)
        self.fractional_by |= other.fractional_by
        self.unspelled |= other.unspelled
        self.stored_text |= other.stored_text

    def observe_kinds(self, cells: Spelled, markers: Markers, place: Place) -> None:
        """Count the kinds of cell, which is all that an unused column is read for."""
        self._count_kinds(cells, markers, place, *count_codes(cells.codes, len(cells.words.typed)))

    def observe(self, cells: Spelled, markers: Markers, place: Place, spell: bool) -> None:
        """Without `spell`, the spellings of numbers and dates are not kept."""
        used, counts = count_codes(cells.codes, len(cells.words.typed))
        seen = self._count_kinds(cells, markers, place, used, counts)
        if any(cell in seen for cell in NUMBERS):
            self._observe_numbers(cells, markers, used, counts)
        else:
            self.extent.is_broken = True
        if seen[CellKind.DAY_FIRST] or seen[CellKind.EITHER_DATE]:
            self.short_dates |= ShortDates.of(cells.words.keys.gather(used))
        are_values = not seen[CellKind.PADDED] and (_are_mostly(seen, NUMBERS) or _are_mostly(seen, DATES))
        if are_values and not spell:
            self.unspelled = True
        elif self.spellings is None:
            self._add_hashes(cells.words.typed.gather(used))
        else:
            typed = cells.words.typed.gather(used).to_list()
            spellings = Counter(dict(zip(typed, counts.tolist(), strict=True)))
            if len(spellings) < len(typed):  # a mapping made two of them alike
                spellings = Counter(cells.coded().totals())
            self._add_spellings(spellings)

    def _count_kinds(
        self, cells: Spelled, markers: Markers, place: Place, used: Array, counts: Array
    ) -> Counter[int]:
        """Returns the counts of these cells alone. The codes `used` occur `counts` times."""
        words, codes = cells.words, cells.codes
        kinds = words.classify(markers)
        totals = np.bincount(kinds[used], counts).astype(int).tolist()
        seen = Counter({cell: total for cell, total in enumerate(totals) if total})
        self.counts.update(seen)
        new = [cell for cell in seen if cell > CellKind.MARKER and cell not in self.examples]
        for row in sorted(int(np.argmax(kinds[codes] == cell)) for cell in new):
            code = int(codes[row])
            self.examples[int(kinds[code])] = (place(row), words.typed[code].strip())
        if CellKind.MARKER in seen:
            self.markers.update(words.keys[int(word)] for word in used[kinds[used] == CellKind.MARKER])
        return seen

    def _observe_numbers(self, cells: Spelled, markers: Markers, used: Array, counts: Array) -> None:
        values, fractions = cells.words.once(_numbers, markers)
        self.fractional_by.update(mark for mark, found in fractions.items() if found[used].any())
        if (units := cells.words.units[used]).any():
            totals = np.bincount(units, counts).astype(int).tolist()
            self.units.update({UNITS[unit]: rows for unit, rows in enumerate(totals) if unit and rows})
        low, high = float(np.fmin.reduce(values[used])), float(np.fmax.reduce(values[used]))
        self._add_values(low, high, len(cells.codes), lambda: values[cells.codes])

    def observe_typed(self, values: pl.Series, place: Place) -> None:
        """Cells that arrive as numbers, booleans, dates or durations."""
        cell, missing = _kind_of_type(values.dtype), values.null_count()
        if cell == CellKind.NUMBER and missing < len(values):
            missing += self._observe_typed_numbers(values, place)
        else:
            self.extent.is_broken = True
        self.counts[CellKind.EMPTY] += missing
        self.counts[cell] += len(values) - missing
        self.unspelled |= missing < len(values)

    def _observe_typed_numbers(self, values: pl.Series, place: Place) -> int:
        """Returns the count of NaNs."""
        is_float, nans = values.dtype.is_float(), 0
        extremes: Any = (values.min(), values.max())
        low, high = map(float, extremes)
        if is_float and not isfinite(values.sum()):
            for row in values.is_infinite().arg_true().head(1):
                self.examples.setdefault(CellKind.INFINITE, (place(row), str(values[row])))
            nans = int(values.is_nan().sum())
        if (
            not self.has_fractions
            and _is_fractional(values.to_numpy() if is_float else np.r_[low, high]).any()
        ):
            self.fractional_by |= {".", ","}
        self._add_values(low, high, len(values), lambda: values.cast(pl.Float64).to_numpy())
        return nans

    def _add_values(self, low: float, high: float, rows: int, values: Callable[[], Floats]) -> None:
        self.extent.merge(NumberExtent.of(low, high, rows, values))
        if self.sketch is not None:
            self._add_hashes(pl.Series(values()).drop_nans())

    def _add_spellings(self, spellings: Counter[str] | None) -> None:
        if self.spellings is not None and spellings is not None:
            self.spellings.update(spellings)
            if len(self.spellings) <= MOST_SPELLINGS and sum(map(len, self.spellings)) <= MOST_CHARACTERS:
                return
        for known in (self.spellings, spellings):
            if known:
                self._add_hashes(pl.Series(list(known), dtype=pl.String))
        self.spellings = None

    def _add_hashes(self, values: pl.Series) -> None:
        self.sketch = self.sketch or Sketch()
        self.sketch.add(values.hash().to_numpy())


def _are_mostly(counts: Counter[int], cells: tuple[CellKind, ...]) -> bool:
    filled = {cell: rows for cell, rows in counts.items() if cell > CellKind.MARKER}
    others = sum(rows for cell, rows in filled.items() if cell not in cells)
    return any(filled.values()) and others <= TYPO_SHARE * sum(filled.values())


def _kind_of_type(dtype: pl.DataType) -> CellKind:
    if dtype.is_numeric():
        return CellKind.NUMBER
    if dtype == pl.Boolean:
        return CellKind.BOOLEAN
    return CellKind.DURATION if dtype in (pl.Time, pl.Duration) else CellKind.DATE


def _numbers(words: Words, markers: Markers) -> tuple[Floats, dict[str, Flags]]:
    """A value that tells numbers apart before the decimal mark is known, and which have fractions by each."""
    is_marker = words.classify(markers) == CellKind.MARKER
    point, comma, either = np.where(is_marker, np.nan, (*words.numbers, words.either_number))
    return either, {".": _is_fractional(point), ",": _is_fractional(comma)}


def _is_fractional(values: Floats) -> Flags:
    """Which values an integer type would not hold exactly. NaN is missing, and so is not one of them."""
    return np.asarray((np.floor(values) < values) | (np.abs(values) > 2.0**53))
