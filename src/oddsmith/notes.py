"""What a fit or a prediction has to tell its user. Each front door shows notes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from oddsmith.printable import prints_on_any_console


@prints_on_any_console
@dataclass(frozen=True)
class Note:
    text: str
    kind: Literal["decision", "warning", "convergence"] = "warning"
    """A decision follows from the options, so Python raises no warning for it."""


def listing(names: Sequence[object], most: int = 12) -> str:
    """The names quoted, and cut short where they are many."""
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
