"""The words with which rows of totals and other statistics are labelled."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.cells import Flags
from oddsmith.columns.times import Floats
from oddsmith.readers.batch import RawRows

_TOTAL_WORDS = (
    "(?:sub-?|sous-|gesamt|zwischen|end)?(?:totals?|totale[sn]?|totaa?l[it]?|totaux|sum|summ[ae]|somm[ae]|suma|soma)"
    "|gesamt|insgesamt|(?:gesamt)?ergebnis|overall|all|razem|celkem|összesen|yhteensä|toplam|итого|всего"
    "|合计|合計|总计|總計|総計|小计|小計|합계"
)
_MEAN_WORDS = (
    "averages?|avg|means?|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?|medel|średnia|среднее"
    "|平均值?|평균"
)
_UNUSED_COLUMNS_SEARCHED = 3
_MOST_FOLLOWERS = 8


class Statistic(NamedTuple):
    label: str
    values: Callable[[Floats], list[float]] = lambda _: []
    """What a row with the label may hold for a column, besides its sum or its mean."""


def _alone(words: str) -> str:
    return rf"^\W*(?:{words})\W*$"


def _first_or_last(words: str) -> str:
    """As in Total (all plots), and North Total."""
    return rf"^\W*(?:{words})(?:\W*$|[ :(])|[ -](?:{words})\W*$"


def _measures_of_spread(x: Floats) -> list[float]:
    return [x.std(), x.std(ddof=1), x.var(), x.var(ddof=1), x.std(ddof=1) / np.sqrt(len(x))]


NO_LABEL, TOTAL, MEAN = 0, 1, 2
STATISTICS = {
    TOTAL: Statistic(_first_or_last(_TOTAL_WORDS)),
    MEAN: Statistic(_first_or_last(_MEAN_WORDS)),
    3: Statistic(_alone("m[eé]dian[ae]?"), lambda x: [np.median(x)]),
    4: Statistic(
        _alone(r"s\.?d|std?\.? ?dev|std|standard (?:deviation|error)|var|variance|sem?"), _measures_of_spread
    ),
    5: Statistic(_alone("min|minimum"), lambda x: [x.min()]),
    6: Statistic(_alone("max|maximum"), lambda x: [x.max()]),
    7: Statistic(_alone("(?:25|50|75)%")),
    8: Statistic(_alone("n|count"), lambda x: [len(x)]),
}
# Polars takes milliseconds to compile each \W.
_ANY_LABEL = "|".join(each.label for each in STATISTICS.values()).replace(r"\W", "[[:punct:] ]")


@dataclass(frozen=True)
class Labels:
    kinds: NDArray[np.uint8]
    """For each row, its key in STATISTICS or NO_LABEL."""
    follows: Flags
    """Whether it is a label such as SD, directly below another label."""

    @classmethod
    def of(cls, batch: RawRows, names: list[str]) -> "Labels":
        kinds, follows = np.zeros(batch.span.height, np.uint8), np.zeros(batch.span.height, bool)
        for own in _kinds_by_column(batch, names):
            kinds = np.where(kinds, kinds, own)
            follows[1:] |= (own[1:] > MEAN) & (own[:-1] != NO_LABEL)
        return cls(kinds, follows)

    @property
    def leads(self) -> Flags:
        """Totals and means, which unlike other statistics can be checked anywhere in a table."""
        return np.asarray((self.kinds == TOTAL) | (self.kinds == MEAN))

    def with_followers(self, rows: Flags) -> Flags:
        """With the rows of other statistics that come directly after them, as SD comes after Mean."""
        rows = rows.copy()
        for _ in range(_MOST_FOLLOWERS):
            rows[1:] |= rows[:-1] & self.follows[1:]
        return rows


def _kinds_by_column(batch: RawRows, names: list[str]) -> Iterator[NDArray[np.uint8]]:
    # Columns that a model does not use are plain strings, which are slow to search.
    for name in names[:_UNUSED_COLUMNS_SEARCHED]:
        if name in batch.parsed and batch.parsed[name].dtype == pl.String:
            yield _kinds(batch.parsed[name].str.to_lowercase())
    if not batch.codes or not (of_words := _kinds(batch.words.keys)).any():
        return
    for codes in batch.codes.values():
        kinds = of_words[codes]
        rows = np.flatnonzero(kinds)
        _, word, counts = np.unique(codes[rows], return_inverse=True, return_counts=True)
        # A word on a third of the rows is a level, such as the N of Y and N.
        kinds[rows[3 * counts[word] > max(len(codes), 3)]] = NO_LABEL
        yield kinds


def _kinds(keys: pl.Series) -> NDArray[np.uint8]:
    """Of lower-case spellings. One search by Polars finds the few that are labels at all."""
    kinds = np.zeros(len(keys), np.uint8)
    rows = keys.str.contains(_ANY_LABEL).arg_true()
    for row, key in zip(rows, keys.gather(rows), strict=True):
        kinds[row] = next((kind for kind, each in STATISTICS.items() if re.search(each.label, key)), NO_LABEL)
    return kinds
