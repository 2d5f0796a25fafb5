"""Notes on what had to be guessed about new rows. Their counts add up over the chunks of a file."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from oddsmith.columns.advice import flag
from oddsmith.columns.levels import nearest
from oddsmith.notes import Note, counted

Counts = Mapping[str | None, int]
"""Rows by level. None stands for a missing cell."""
Levels = Sequence[str | None]
Guess = Callable[[str, Counts, Levels], Note]
"""Says how a column's unknown cells were scored."""

_SHOWN = 8
_MOST_SUGGESTED = 3
_MOST_COUNTED = 10_000


@dataclass(frozen=True)
class _Guess(Note):
    subject: Hashable = None
    counts: Counts = field(default_factory=dict, compare=False)
    remake: Callable[[Counts], Note] | None = field(default=None, compare=False)


def average_effect(column: str, counts: Counts, levels: Levels = ()) -> Note:
    text = f"{_found(column, counts)}, which training did not have: scored at the column's average effect."
    text += _suggestions(column, counts, levels)
    return _Guess(text, "warning", column, counts, partial(average_effect, column, levels=levels))


def pooled_effect(column: str, counts: Counts, levels: Levels = ()) -> Note:
    """Only likely slips are named: the rest may be the names that pooling keeps out of the model."""
    rows = sum(counts.values())
    text = (
        f"Column {column!r} has a rare or new level in {counted(rows, 'row')}: scored at their pooled effect."
    )
    slips: dict[str | None, int] = {level: counts[level] for level in _meant(counts, levels)}
    kept, remake = slips | {None: rows - sum(slips.values())}, partial(pooled_effect, column, levels=levels)
    return _Guess(
        text + _suggestions(column, slips, levels), "warning" if slips else "decision", column, kept, remake
    )


def _found(column: str, counts: Counts) -> str:
    shown = [
        counted(rows, "missing cell") if level is None else f"{level!r} in {counted(rows, 'row')}"
        for level, rows in islice(counts.items(), _SHOWN)
    ]
    more = f" and other levels in {counted(sum(islice(counts.values(), _SHOWN, None)), 'row')}"
    return f"Column {column!r} has {', '.join(shown)}{more if len(counts) > _SHOWN else ''}"


def _meant(counts: Counts, levels: Levels) -> dict[str, str]:
    unseen = islice(filter(None, counts), _MOST_SUGGESTED)
    return {level: known for level in unseen if (known := nearest(level, levels))}


def _suggestions(column: str, counts: Counts, levels: Levels) -> str:
    if not (meant := _meant(counts, levels)):
        return ""
    pairs = " and ".join(f"{known!r} for {level!r}" for level, known in meant.items())
    flags = " ".join(flag("--map", f"{column}:{level}={known}") for level, known in meant.items())
    return f" Did you mean {pairs}? A file is read so with {flags}"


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
