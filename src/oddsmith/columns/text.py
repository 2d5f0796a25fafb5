"""Columns that look like text: which spellings are one level, and whether they are measurements."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl

from oddsmith.columns.advice import LIMIT, Culprit
from oddsmith.columns.cells import VALUES, CellKind, Words
from oddsmith.columns.column import MOST_CLASS_NUMBERS
from oddsmith.columns.evidence import Evidence
from oddsmith.columns.forms import unread_form
from oddsmith.columns.levels import fold, may_be_genotype

# Whole numbers beside a few words, such as 1 to 22, X and Y, are codes unless there are more than this.
_MOST_CODES, _FEW_WORDS = 50, 5

Blame = Callable[[int], Culprit]
"""The first cell of a kind."""


def merges(spellings: Counter[str]) -> dict[str, list[str]] | None:
    """The other spellings of each level that has several; None where case is what tells levels apart."""
    keys = list(map(fold, spellings))
    if len(set(keys)) == len(keys):
        return {}
    groups: dict[str, list[str]] = {}
    for key, word in zip(keys, spellings, strict=True):
        groups.setdefault(key, []).append(word)
    alike = {key: group for key, group in groups.items() if len(group) > 1}
    mixed = (key for key, group in alike.items() if not all(w.islower() or w.isupper() for w in group))
    if len(groups) == 1 or any(map(may_be_genotype, mixed)):
        return None
    ranked = (sorted(group, key=lambda w: (w.endswith("."), -spellings[w], w)) for group in alike.values())
    return {level: others for level, *others in ranked}


def refuse_measurement(column: Evidence, spellings: Counter[str], blame: Blame) -> None:
    """Many different values are a measurement, even if gaps, limits or units make them seem text."""
    if len(spellings) > MOST_CLASS_NUMBERS:
        _refuse_words_among_values(column, spellings, blame)
        _refuse_unknown_form(column, spellings, blame)


def _refuse_words_among_values(column: Evidence, spellings: Counter[str], blame: Blame) -> None:
    counts = {kind: column.count(*set(cells) - {CellKind.LETTERED}) for kind, cells in VALUES.items()}
    kind = max(counts, key=counts.__getitem__)
    if counts[kind] <= MOST_CLASS_NUMBERS:
        return
    words = Words(pl.Series(list(spellings), dtype=pl.String))
    cells = words.classify(None)
    is_value = np.isin(cells, VALUES[kind])
    others = words.typed.filter(~is_value & (cells > CellKind.MARKER)).to_list()
    plain = [word for word in words.typed.filter(cells == CellKind.WORD) if not LIMIT.fullmatch(word)]
    may_be_codes = plain and kind == "number" and not column.fractional[0]
    is_many = is_value.sum() > (_MOST_CODES if may_be_codes else MOST_CLASS_NUMBERS)
    if is_many and len(plain) <= _FEW_WORDS and others:
        raise blame(next(cell for cell in column.examples if cell not in VALUES[kind])).unreadable(
            kind, others
        )


def _refuse_unknown_form(column: Evidence, spellings: Counter[str], blame: Blame) -> None:
    strange = [cell for cell in (CellKind.WORD, CellKind.LETTERED) if cell in column.examples]
    if strange and (form := unread_form(list(spellings))):
        raise blame(max(strange, key=column.count)).not_understood(*form)
