"""A feature that says whose row this is, such as the patient of each visit.

A shop or a region is shared by unrelated rows, and a model may learn from it. A subject's rows resemble one
another, so a model that has seen one of them has as good as seen the rest.
"""

import re

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.names import looks_like_id
from oddsmith.sources.chunk import Chunk

FEWEST_SUBJECTS, _FEWEST_NAMED_SUBJECTS = 20, 5
_FEWEST_REPEATS, _LEAST_SHARE_REPEATED = 20, 0.02
_MOST_COLUMNS = 200
# Resemblance is a correlation: 0 for rows as far apart as any two, and 1 for equal ones.
SOME, MUCH, STRONG, _NEARLY_EQUAL = 0.25, 0.5, 0.75, 0.9
_SUBJECT = re.compile(
    r"(?i)patient|subject|participant|person|respondent|speaker|(^|[\W_])(user|customer|household|mrn)$"
)

Pairs = tuple[Array, Array]


def subject_column(sample: Chunk) -> int | None:
    """The position of the column, if there is one. The sample's rows must be in random order."""
    inputs = sample.inputs
    if inputs.names is None:
        return None
    columns = list(inputs.as_columns()[:_MOST_COLUMNS])
    is_named = [looks_like_id(name) or bool(_SUBJECT.search(name)) for name in inputs.names]
    for position in sorted(range(len(columns)), key=lambda position: not is_named[position]):
        others = columns[:position] + columns[position + 1 :]
        if _marks_subjects(columns[position], others, sample, is_named[position]):
            return position
    return None


def _marks_subjects(column: Values, others: list[Values], sample: Chunk, is_named: bool) -> bool:
    if (pairs := _neighbours(column, _FEWEST_NAMED_SUBJECTS if is_named else FEWEST_SUBJECTS)) is None:
        return False
    same, different = pairs
    in_target = target_resemblance(sample, same)
    if in_target <= (SOME if is_named else STRONG):
        return False
    if is_named and in_target > _NEARLY_EQUAL:
        return True
    # Against the rows of the next value, so that a size on which everything depends is not taken for an ID.
    in_features = [_resemblance(other, same, different) for other in others]
    return len(in_features) > 1 and bool(np.median(in_features) > MUCH)


def target_resemblance(sample: Chunk, pairs: Pairs) -> float:
    return resemblance_of(
        sample.targets if isinstance(sample.targets, Coded) else sample.targets[:, 0], pairs
    )


def resemblance_of(column: Values, pairs: Pairs) -> float:
    """Against the same rows paired with any others, which must be in random order. 1 if it never varies."""
    n_rows = len(column.codes if isinstance(column, Coded) else column)
    strangers = pairs[0], (pairs[0] + 1 + np.arange(len(pairs[0]))) % n_rows
    return _resemblance(column, pairs, strangers) if _distance(column, strangers) > 0 else 1.0


def _neighbours(column: Values, fewest_values: int) -> tuple[Pairs, Pairs] | None:
    """Pairs of rows with the same value, and with the next one. None unless it has codes that repeat."""
    cells = column.codes if isinstance(column, Coded) else column
    if cells.dtype.kind == "f" and (cells != np.round(cells)).any():
        return None
    order = np.argsort(cells, kind="stable")
    is_same = cells[order[1:]] == cells[order[:-1]]
    repeats, values = is_same.sum(), 1 + (~is_same).sum()
    if values < fewest_values or repeats < max(_FEWEST_REPEATS, _LEAST_SHARE_REPEATED * len(cells)):
        return None
    return (order[:-1][is_same], order[1:][is_same]), (order[:-1][~is_same], order[1:][~is_same])


def _resemblance(column: Values, pairs: Pairs, unrelated: Pairs) -> float:
    usual = _distance(column, unrelated)
    return 1 - _distance(column, pairs) / usual if usual > 0 else 0.0


def _distance(column: Values, pairs: Pairs) -> float:
    if isinstance(column, Coded):
        return float(np.mean(column.codes[pairs[0]] != column.codes[pairs[1]]))
    gaps = np.abs(np.subtract(column[pairs[0]], column[pairs[1]], dtype=np.float64))
    # On the scale of a variance, but less swayed by a few wild cells.
    return float(np.square(np.nan_to_num(gaps, posinf=0.0).mean()))
