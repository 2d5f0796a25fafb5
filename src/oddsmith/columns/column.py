"""What a column is: enough to read it again from any file or frame. The model stores these records."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

from oddsmith.columns.levels import MARKERS, PANDAS_MARKERS, TEXT_MARKERS, Matcher

Kind = Literal["number", "date", "duration", "boolean", "text"]
Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
Bare = Literal["percent", "fraction"]

UNITS = ("", "%", "$", "€", "£", "¥", "₹")
USUAL_LAST_YEAR, LAST_YEARS = 2069, range(1100, 10_000)
# More different numbers than this are a measurement, and no more than this share of its cells are mistakes.
MOST_CLASS_NUMBERS = 20
TYPO_SHARE = 0.05


@dataclass(frozen=True)
class Column:
    kind: Kind = "number"
    """A date is read as days since 1970, and a duration or a time of day as days."""
    unit: str = ""
    """The sign beside its numbers. 12% is read as 0.12."""
    missing: tuple[str, ...] | None = None
    """The lower-case words that mean a missing cell, as an empty one does; None for the usual ones.
    Text that is taken just as it stands has none, and there even an empty cell is a level."""
    mapping: tuple[tuple[str, str], ...] = ()
    """Cells to read as others, before anything else is done."""
    levels: tuple[str, ...] | None = None
    """The spelling that was chosen for each level. None where they are not listed."""
    ordered: bool = False
    """Whether the levels are in an order that was declared."""
    spelling: Literal["merged", "apart", "exact"] = "merged"
    """Whether training merged levels that differ in case. Only "exact" forbids a later match by case."""
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    last_year: int | None = None
    in_minutes: bool = False
    bare: Bare | None = None
    """These five settle 1,234 and 01/02/2024, the year 45, 12:30, and 12 beside 12%."""
    guessed: bool = False
    """Whether its numbers may have been dates or durations, as those of an array may."""

    @property
    def markers(self) -> tuple[str, ...]:
        usual = TEXT_MARKERS if self.kind == "text" else MARKERS
        return usual if self.missing is None else self.missing

    @property
    def is_sound(self) -> bool:
        levels, last_year = self.levels or (), self.last_year or USUAL_LAST_YEAR
        return self.unit in UNITS and len(set(levels)) == len(levels) and last_year in LAST_YEARS

    @cached_property
    def takes_numbers_as_given(self) -> bool:
        changes = self.mapping or self.unit == "%" or numeric_markers(self.missing)
        return self.kind == "number" and not changes

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels or (), self.spelling != "exact")

    def with_levels(self, levels: tuple[str, ...]) -> "Column":
        """In new rows, an NA that is no level is a missing cell, as it would be had pandas read them."""
        if not set(TEXT_MARKERS) <= set(self.markers):  # the user replaced the usual markers
            return replace(self, levels=levels)
        taken = {*self.markers, *map(str.lower, levels)}
        added = (marker for marker in PANDAS_MARKERS if marker not in taken)
        return replace(self, levels=levels, missing=(*self.markers, *added))


NUMBER = Column(decimal=".")
ANY_NUMBER = replace(NUMBER, guessed=True)


@dataclass(frozen=True)
class TrainingLayout:
    """What the readers need to know of the training file."""

    separator: str | None = None
    separator_was_named: bool = False
    width: int | None = None
    """The number of columns, if it had no header."""
    first_index: int | None = None
    """Of LIBSVM text."""


@dataclass(frozen=True)
class Columns:
    """The columns of a model."""

    features: dict[int, Column] = field(default_factory=dict)
    """By position. Plain numbers are left out, so that a wide array costs nothing."""
    guessed: bool = False
    """Whether those that are left out are ANY_NUMBER."""
    target: Column | None = None
    """None if it was not read from a file."""
    offset: tuple[str, Column] | None = None
    """The column that is added to each score, which new rows need too."""
    layout: TrainingLayout = field(default_factory=TrainingLayout)
    response: dict[str, Column] = field(default_factory=dict)
    """Those from which a formula computes the target, which then has no Column of its own."""

    @classmethod
    def of(cls, features: Iterable[Column], **rest: Any) -> "Columns":
        return cls({at: column for at, column in enumerate(features) if column != NUMBER}, **rest)

    def with_levels(self, levels: Mapping[int, Iterable[str | None]]) -> "Columns":
        """With only the levels that a model's terms name, which are all that it needs, and may give away."""
        listed = {
            at: column.with_levels(tuple(level for level in levels.get(at, ()) if level is not None))
            for at, column in self.features.items()
            if column.kind == "text"
        }
        return replace(self, features=self.features | listed) if listed else self

    def check(self, count: int) -> None:
        """Raise a ValueError unless they could be those of a model with so many columns."""
        offset, layout = self.offset[1] if self.offset else NUMBER, self.layout
        every = [*self.features.values(), *self.response.values(), self.target or NUMBER, offset]
        conditions = (
            all(column.is_sound for column in every),
            all(0 <= at < count for at in self.features),
            offset.kind == "number",
            len(layout.separator or ",") == 1,
            (layout.width or 1) > 0,
            layout.first_index in (None, 0, 1),
        )
        if not all(conditions):
            raise ValueError("its record of its columns is invalid")

    def __getitem__(self, position: int) -> Column:
        return self.features.get(position, ANY_NUMBER if self.guessed else NUMBER)


@lru_cache(maxsize=256)
def numeric_markers(markers: tuple[str, ...] | None) -> tuple[float, ...]:
    """Markers such as -999, which match by value."""
    values = []
    for marker in markers or ():
        with suppress(ValueError):
            values.append(float(marker))
    return tuple(value for value in values if value == value)
