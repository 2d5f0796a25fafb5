"""How a column was read, in a form that the model file keeps."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from oddsmith.errors import InputError

KINDS = ("number", "date", "boolean", "text")
DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class ColumnType:
    """Enough to read a column of another file in the same way.

    missing: the lower-case words that mean a missing cell; None for the usual ones of the kind.
    levels: the chosen spelling of each level; None where there were too many, and all are lower-cased.
    decimal, date_order: what settles 1,234 and 01/02/2024.
    separator: that of the training file, which shows whether a new file is in the same dialect.
    width: the number of columns of a training file without a header.
    guessed: learnt from an array and not a file, so that these numbers may be dates or booleans.
    """

    kind: Literal["number", "date", "boolean", "text"]
    missing: tuple[str, ...] | None = None
    levels: tuple[str, ...] | None = ()
    decimal: str | None = None
    date_order: str | None = None
    separator: str | None = None
    width: int | None = None
    guessed: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, without those that are at their default."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    @classmethod
    def from_dict(cls, stored: object) -> "ColumnType":
        if not isinstance(stored, dict) or "kind" not in stored:
            raise InputError("A column type must be an object with a 'kind'.")
        for name, value in stored.items():
            if not _is_valid(name, value):
                raise InputError(f"A column type has an invalid {name!r}: {value!r:.60}.")
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**values)


def _is_valid(name: object, value: object) -> bool:
    match name:
        case "kind":
            return value in KINDS
        case "missing" | "levels":
            return value is None or (isinstance(value, list) and all(map(_is_text, value)))
        case "decimal":
            return value in (None, *DECIMALS)
        case "date_order":
            return value in (None, *DATE_ORDERS)
        case "separator":
            return value is None or (isinstance(value, str) and len(value) == 1)
        case "width":
            return value is None or (type(value) is int and value > 0)
    return False


def _is_text(value: object) -> bool:
    # JSON can hold half of a surrogate pair, which is not text.
    return isinstance(value, str) and (value.isascii() or value.encode(errors="replace").decode() == value)
