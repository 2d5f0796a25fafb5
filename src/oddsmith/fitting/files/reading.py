"""How a model's training files were read, as its file keeps it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from oddsmith.columns.column_type import ColumnType
from oddsmith.columns.text import level_name
from oddsmith.errors import InputError
from oddsmith.model import Model


@dataclass
class _Stored:
    columns: dict[str, Any] = field(default_factory=dict)
    separator: Annotated[str, msgspec.Meta(min_length=1, max_length=1)] | None = None
    first_index: Annotated[int, msgspec.Meta(ge=0, le=1)] | None = None
    offset: str | None = None


@dataclass(frozen=True)
class Reading:
    columns: dict[str, ColumnType] = field(default_factory=dict)
    """The features, the target and the offset. Empty for a model fitted to arrays or LIBSVM text."""
    separator: str | None = None
    """Where the user had to name it."""
    first_index: int | None = None
    """Of LIBSVM text."""
    offset: str | None = None
    """The column that is added to each score, which new files need too."""

    def stored(self) -> dict[str, Any]:
        columns = {name: known.to_dict() for name, known in self.columns.items()}
        return vars(self) | {"columns": columns}

    @classmethod
    def of(cls, model: Model) -> "Reading":
        try:
            stored = msgspec.convert(model.reading, _Stored)
            columns = {name: ColumnType.from_dict(known) for name, known in stored.columns.items()}
            if columns:
                _check_against(model, columns, stored.offset)
        except (msgspec.ValidationError, InputError) as cause:
            raise InputError(f"The model's record of its columns is damaged. {cause}") from None
        return cls(columns, stored.separator, stored.first_index, stored.offset)

    def feature_type(self, model: Model, position: int) -> ColumnType:
        if self.columns:
            return self.columns[model.encoding.name(position)]
        if (category := model.encoding.categories.get(position)) is None:
            return ColumnType("number", guessed=True)
        levels = tuple(level for level in category.levels if level is not None)
        # Levels that were numbers in Python may be written 3 or 3.0.
        return ColumnType("number") if _are_numbers(levels) else ColumnType("text", levels=levels)

    def target_type(self, model: Model) -> ColumnType:
        if self.columns:
            return self.columns[model.target]
        labels = [] if model.classes is None else model.classes.tolist()
        if any(isinstance(label, str) for label in labels):
            return ColumnType("text", levels=tuple(map(str, labels)))
        return ColumnType("number", guessed=True)


def _check_against(model: Model, columns: dict[str, ColumnType], offset: str | None) -> None:
    encoding = model.encoding
    if encoding.names is None or columns.keys() != {*encoding.names, model.target, *filter(None, [offset])}:
        raise InputError("They are not those of its terms.")
    if offset is not None and columns[offset].kind != "number":
        raise InputError(f"Its offset, {offset!r}, is not a number.")
    for position, name in enumerate(encoding.names):
        levels = columns[name].levels or ()
        is_text = columns[name].kind == "text"
        if is_text != (position in encoding.categories) or len(set(levels)) < len(levels):
            raise InputError(f"The type of {name!r} does not suit its terms.")


def _are_numbers(levels: Iterable[str]) -> bool:
    try:
        return all(level_name(float(level)) == level for level in levels)
    except ValueError:
        return False
