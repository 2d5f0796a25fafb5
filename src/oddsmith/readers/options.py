"""What the user says about a file, and which of its columns are wanted."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field

from oddsmith.columns.column import Column, TrainingLayout
from oddsmith.columns.options import ColumnOptions
from oddsmith.errors import InputError

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions(ColumnOptions):
    """How to read a file. None leaves the decision to the file's content."""

    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    rename: tuple[str, ...] = ()
    """Each is OLD=NEW."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise InputError(f"--separator must be one character, or tab or space, not {separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, UnicodeError):
                raise InputError(f"--encoding {self.encoding!r} is not a known text encoding.") from None

    @property
    def is_utf8(self) -> bool:
        return self.encoding is None or codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")


@dataclass(frozen=True)
class Request:
    """One reading job. With `types`, exactly those columns are read, as they were in training."""

    options: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None
    columns: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    types: Mapping[str, Column] | None = None
    layout: TrainingLayout = field(default_factory=TrainingLayout)
    """Of the training file."""
    verbatim: tuple[str, ...] = ()
    batch_bytes: int = 16 << 20
    # Columns that looked like numbers at first and proved not to be, so that their spelling is needed.
    spelled: frozenset[str] = frozenset()

    @property
    def named(self) -> list[str]:
        """The columns that must exist."""
        if self.types is not None:
            return [*self.types, *self.verbatim]
        target = () if self.target is None else (self.target,)
        return [*target, *(self.columns or ()), *self.drop, *self.options.categorical, *self.verbatim]

    @property
    def as_text(self) -> frozenset[str]:
        """The columns that a reader must not turn into numbers on the way in."""
        others = (name for name, known in (self.types or {}).items() if known.kind != "number")
        return self.spelled.union(self.verbatim, self.options.categorical, others)
