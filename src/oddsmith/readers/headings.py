"""Headings and remarks between a table's rows, such as Men above one half and Women above the other."""

import numpy as np
import polars as pl

from oddsmith.columns.cells import CellKind, Words
from oddsmith.readers.batch import RawRows
from oddsmith.readers.tally import Mask

_FEWEST_COLUMNS, _ROWS_PER_HEADING = 3, 3


def section_headings(batch: RawRows, names: list[str]) -> Mask:
    """Rows that hold only a word in their first cell, unlike the values or the levels of that column."""
    alone: Mask = np.full(batch.span.height, len(names) >= _FEWEST_COLUMNS)
    for name in reversed(names[1:]):
        if not (alone := alone & _is_empty(batch, name)).any():
            return alone
    if _ROWS_PER_HEADING * alone.sum() > len(alone):
        return np.zeros_like(alone)
    first = Words(_first_cells(batch, names[0]))
    is_word, others = first.classify(None) == CellKind.WORD, first.keys.filter(~alone)
    # A name or an ID may stand alone too, in a row of which nothing else is known.
    are_names = 2 * is_word[~alone].sum() > len(others) and 2 * others.n_unique() > len(others)
    return np.asarray(alone & is_word & ~first.among(tuple(others.unique())) & (not are_names))


def _is_empty(batch: RawRows, name: str) -> Mask:
    if name in batch.codes:
        return batch.words.once(Words.among, ("",))[batch.codes[name]]
    return batch.parsed[name].is_null().to_numpy()


def _first_cells(batch: RawRows, name: str) -> pl.Series:
    if name in batch.codes:
        return batch.words.typed.gather(batch.codes[name])
    return batch.parsed[name].cast(pl.String).fill_null("")
