"""What the user says about a file, and which of its columns are wanted."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from oddsmith.columns.column import Column, TrainingLayout
from oddsmith.columns.options import ColumnOptions
from oddsmith.errors import InputError

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# Parsing a batch takes several times its bytes, and the fit needs room of its own.
_BATCHES_IN_MEMORY = 64
_LEAST_BATCH_BYTES = 1 << 14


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
    def old_names(self) -> list[str]:
        return [change.partition("=")[0] for change in self.rename]

    @property
    def is_utf8(self) -> bool:
        return self.encoding is None or codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")


@dataclass(frozen=True)
class Request:
    """One reading job. With `types`, exactly those columns are read, as they were in training."""

    options: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None
    """By default the last column that is not dropped."""
    columns: tuple[str, ...] | None = None
    """Those to read beside the target; by default all."""
    drop: tuple[str, ...] = ()
    types: Mapping[str, Column] | None = None
    layout: TrainingLayout = field(default_factory=TrainingLayout)
    """Of the training file."""
    verbatim: tuple[str, ...] = ()
    """Columns that are also wanted as they were typed."""
    batch_bytes: int = 16 << 20
    spelled: frozenset[str] = frozenset()
    """Columns that looked like numbers at first and proved not to be, so that their spelling is needed."""

    def within(self, memory_bytes: int | None) -> "Request":
        """With batches that suit so much memory."""
        if memory_bytes is None:
            return self
        share = max(memory_bytes // _BATCHES_IN_MEMORY, _LEAST_BATCH_BYTES)
        return replace(self, batch_bytes=min(self.batch_bytes, share))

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
