"""Results on standard output, and notes on standard error. Users' text is never taken for markup."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from oddsmith.notes import Note
from oddsmith.printable import printable

MOST_ROWS = 200
# A number is never wrapped or cut short to suit the window.
_UNBOUNDED = 100_000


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
    show_text(*(f"{name:<{width}}  {value}" for name, value in facts))


def show_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column holds names, and the others numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="right" if position else "left")
    for row in rows[:MOST_ROWS]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=_UNBOUNDED, highlight=False)
    # Captured, because Rich ends the process in its own way at a closed pipe.
    with console.capture() as drawn:
        if title:
            console.print(Text(printable(title), "bold"))
        console.print(table)
    rest = len(rows) - MOST_ROWS
    print(drawn.get() + (f"... and {rest:,} more, which --json lists.\n" if rest > 0 else ""))
