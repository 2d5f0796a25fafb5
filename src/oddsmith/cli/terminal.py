"""Results on standard output, and notes on standard error. Control characters are escaped."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import msgspec

from oddsmith.notes import Note
from oddsmith.printable import LINE_WIDTH, printable

if TYPE_CHECKING:
    from oddsmith.inference.display import Table

MOST_ROWS = 200


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def tell_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        tell(f"{'Note' if note.kind == 'decision' else 'Warning'}: {note.text}")


def show_json(fields: Mapping[str, Any]) -> None:
    """NaN and infinity become null, and the text is UTF-8 in any locale."""
    sys.stdout.buffer.write(msgspec.json.encode(fields, enc_hook=lambda array: array.tolist()) + b"\n")


def show_text(*lines: str) -> None:
    if lines:
        print(*map(printable, lines), "", sep="\n")


def show_facts(facts: Sequence[tuple[str, str]]) -> None:
    width = max((len(name) for name, _ in facts), default=0)
    show_text(*(line for name, value in facts for line in _wrapped(value, f"{name:<{width}}  ")))


def show_paragraphs(paragraphs: Iterable[str]) -> None:
    print(*(line for text in paragraphs for line in _wrapped(text)), "", sep="\n")


def _wrapped(text: str, label: str = "") -> list[str]:
    lines = wrap(printable(text), LINE_WIDTH - len(label), break_long_words=False, break_on_hyphens=False)
    return [(" " * len(label) if at else label) + line for at, line in enumerate(lines or [""])]


def show_table(table: "Table") -> None:
    rest = len(table.rows) - MOST_ROWS
    print(table._replace(rows=table.rows[:MOST_ROWS]).text().removeprefix("\n"))
    print(f"... and {rest:,} more, which --json lists.\n" if rest > 0 else "")
