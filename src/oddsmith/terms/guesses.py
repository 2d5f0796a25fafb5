"""Notes on what had to be guessed about new rows. Their counts add up over the chunks of a file."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from oddsmith.notes import Note, counted

Counts = Mapping[str | None, int]
"""Rows by level. None stands for a missing cell."""
Guess = Callable[[str, Counts], Note]
"""Says how a column's unknown cells were scored."""

_SHOWN = 8
_MOST_COUNTED = 10_000


@dataclass(frozen=True)
class _Guess(Note):
    subject: Hashable = None
    counts: Counts = field(default_factory=dict, compare=False)
    remake: Callable[[Counts], Note] | None = field(default=None, compare=False)


def average_effect(column: str, counts: Counts) -> Note:
    text = f"{_found(column, counts)}, which training did not have: scored at the column's average effect."
    return _Guess(text, "warning", column, counts, partial(average_effect, column))


def pooled_effect(column: str, counts: Counts) -> Note:
    """The levels go unnamed, as they may be the very names that pooling keeps out of the model."""
    rows = sum(counts.values())
    text = (
        f"Column {column!r} has a rare or new level in {counted(rows, 'row')}: scored at their pooled effect."
    )
    return _Guess(text, "decision", column, {None: rows}, partial(pooled_effect, column))


def _found(column: str, counts: Counts) -> str:
    shown = [
        counted(rows, "missing cell") if level is None else f"{level!r} in {counted(rows, 'row')}"
        for level, rows in islice(counts.items(), _SHOWN)
    ]
    more = f" and other levels in {counted(sum(islice(counts.values(), _SHOWN, None)), 'row')}"
    return f"Column {column!r} has {', '.join(shown)}{more if len(counts) > _SHOWN else ''}"


def respelled(column: str, level: str, known: str, rows: int) -> Note:
    return _respelled(column, known, {level: rows})


def _respelled(column: str, known: str, counts: Counts) -> Note:
    ((level, rows),) = counts.items()
    text = f"Column {column!r} has {level!r} in {counted(rows, 'row')}: read as the level {known!r}."
    return _Guess(text, "warning", (column, level), counts, partial(_respelled, column, known))


def merged(notes: Iterable[Note]) -> list[Note]:
    """One note for each subject, with the counts added up, and no repeats."""
    found: dict[Hashable, Note] = {}
    for note in notes:
        subject = note.subject if isinstance(note, _Guess) else note
        earlier = found.get(subject)
        if isinstance(earlier, _Guess) and isinstance(note, _Guess) and note.remake:
            note = note.remake(_added(earlier.counts, note.counts))
        found[subject] = note
    return list(found.values())


def _added(earlier: Counts, later: Counts) -> Counts:
    """A column of new IDs must not fill the memory, so levels that will not be named are pooled."""
    total = Counter(earlier)
    total.update(later)
    if len(total) <= _MOST_COUNTED:
        return total
    levels, rows = list(total), list(total.values())
    return dict(zip(levels[: _SHOWN + 1], [*rows[:_SHOWN], sum(rows[_SHOWN:])], strict=True))
