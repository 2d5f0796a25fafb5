"""What the user says about the cells of columns."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, get_args

from oddsmith.columns.column import LAST_YEARS, Bare, Column, DateOrder, Decimal
from oddsmith.columns.levels import MARKERS, tidy
from oddsmith.errors import InputError

_MOST_EQUALS_SIGNS = 20


@dataclass(frozen=True)
class ColumnOptions:
    """Each is written as its flag is. None leaves the decision to the cells."""

    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    last_year: int | None = None
    na: tuple[str, ...] = ()
    """Each is a word, or COL=VALUE."""
    map: tuple[str, ...] = ()
    """Each is COL:OLD=NEW."""
    unit: tuple[str, ...] = ()
    """Each is COL=percent or COL=fraction."""
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    keep_spelling: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for each in fields(self):
            if each.default == ():
                object.__setattr__(self, each.name, tuple(_as_flags(getattr(self, each.name))))
        if self.decimal not in (None, *get_args(Decimal)):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, *get_args(DateOrder)):
            raise InputError(f"--date-order must be dmy or mdy, not {self.date_order!r}.")
        if self.last_year is not None and self.last_year not in LAST_YEARS:
            raise InputError(f"--last-year must be a year of four digits, not {self.last_year!r}.")
        for rule in self.map:
            if "=" not in rule.partition(":")[2]:
                raise InputError(f"--map must be COL:OLD=NEW, not {rule!r}.")
        for rule in self.unit:
            if rule.rpartition("=")[2] not in get_args(Bare):
                raise InputError(f"--unit must be COL=percent or COL=fraction, not {rule!r}.")

    @cached_property
    def markers(self) -> tuple[str, ...] | None:
        """The words that replace the usual markers in every column. `--na ''` leaves only empty cells."""
        return tuple(tidy(word).lower() for word in self.na if not _is_rule(word)) or None

    def columns_named(self, names: Collection[str]) -> list[str]:
        """The columns that these options name. Those that are not among `names` are mistakes."""
        owners = [_owner(rule, "=", names) for rule in (*filter(_is_rule, self.na), *self.unit)]
        owners += [_owner(rule, ":", names) for rule in self.map]
        return [*self.categorical, *self.numeric, *self.keep_spelling, *owners]

    def mapping(self, name: str) -> tuple[tuple[str, str], ...]:
        return tuple(pair for rule in _rules_of(name + ":", self.map) for pair in sides_of(rule))

    def own_markers(self, name: str) -> tuple[str, ...]:
        return tuple(tidy(word).lower() for word in _rules_of(name + "=", self.na))

    def markers_of(self, name: str) -> tuple[str, ...] | None:
        """Those of every column and the column's own; or None if they are just the usual ones."""
        own = self.own_markers(name)
        return (*(self.markers or MARKERS), *own) if own else self.markers

    def applied(self, name: str, column: Column) -> Column:
        """The column, with what these options add to it or settle."""
        changes: dict[str, Any] = {}
        if added := (*(self.markers or ()), *self.own_markers(name)):
            changes["missing"] = tuple(dict.fromkeys((*column.markers, *added)))
        if self.map:
            changes["mapping"] = tuple(dict((*column.mapping, *self.mapping(name))).items())
        if column.kind == "number":
            changes |= {"decimal": self.decimal, "bare": next(iter(_rules_of(name + "=", self.unit)), None)}
        if column.kind == "date" or column.guessed:
            changes |= {"date_order": self.date_order, "last_year": self.last_year}
        if column.kind == "text" and name in self.keep_spelling:
            changes["spelling"] = "exact"
        changes = {field: value for field, value in changes.items() if value}
        return replace(column, **changes) if changes else column


def sides_of(rule: str) -> list[tuple[str, str]]:
    """Each way to read OLD=NEW, since a name or a level such as <=50K may hold an equals sign itself."""
    parts = rule.split("=", _MOST_EQUALS_SIGNS)
    return [("=".join(parts[:cut]).strip(), "=".join(parts[cut:]).strip()) for cut in range(1, len(parts))]


def _owner(rule: str, sign: str, names: Collection[str]) -> str:
    """The column that a rule begins with, whose name may hold the sign too."""
    owners = (name for name in names if rule.startswith(name + sign))
    return max(owners, key=len, default=rule.partition(sign)[0])


def _as_flags(given: Any) -> Iterator[str]:
    """Python may give a word, a list, or a dict such as {"age": [98, 99]} or {"sex": {"F": "female"}}."""
    if isinstance(given, Mapping):
        for name, values in given.items():
            yield from (f"{name}{':' if isinstance(values, Mapping) else '='}{v}" for v in _as_flags(values))
    elif isinstance(given, Collection) and not isinstance(given, str):
        yield from map(str, given)
    elif given is not None:
        yield str(given)


def _is_rule(word: str) -> bool:
    """Whether it is COL=VALUE, and not a marker such as <=0."""
    name, sign, _ = word.partition("=")
    return bool(sign and name.strip("<>! "))


def _rules_of(start: str, rules: tuple[str, ...]) -> list[str]:
    return [rule.removeprefix(start) for rule in rules if rule.startswith(start)]
