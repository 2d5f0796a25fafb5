"""The words with which rows of totals and other statistics are labelled."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.columns.times import Floats

_TOTAL_WORDS = (
    "(?:sub-?|sous-|gesamt|zwischen|end)?(?:totals?|totale[sn]?|totaa?l[it]?|totaux|sum|summ[ae]|somm[ae]|suma|soma)"
    "|gesamt|insgesamt|(?:gesamt)?ergebnis|overall|all|razem|celkem|összesen|yhteensä|toplam|итого|всего"
    "|合计|合計|总计|總計|総計|小计|小計|합계"
)
_MEAN_WORDS = (
    "averages?|avg|means?|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?|medel|średnia|среднее"
    "|平均值?|평균"
)
# For each kind of label, its words, and what a row so labelled may hold besides a sum or a mean.
KINDS: dict[str, tuple[str, Callable[[Floats], list[float]]]] = {
    "total": (_TOTAL_WORDS, lambda x: []),
    "mean": (_MEAN_WORDS, lambda x: []),
    "median": ("m[eé]dian[ae]?", lambda x: [np.median(x)]),
    "spread": (
        r"s\.?d|std?\.? ?dev|std|standard (?:deviation|error)|var|variance|sem?",
        lambda x: [x.std(), x.std(ddof=1), x.var(), x.var(ddof=1), x.std(ddof=1) / np.sqrt(len(x))],
    ),
    "least": ("min|minimum", lambda x: [x.min()]),
    "most": ("max|maximum", lambda x: [x.max()]),
    "quartile": ("(?:25|50|75)%", lambda x: []),
    "count": ("n|count", lambda x: [len(x)]),
}
TOTAL, MEAN = 1, 2  # a row's kind is its place in KINDS from 1, or 0 without a label
_LABELS = [
    rf"^\W*(?:{words})(?:\W*$|[ :(])|[ -](?:{words})\W*$" if kind <= MEAN else rf"^\W*(?:{words})\W*$"
    for kind, (words, _) in enumerate(KINDS.values(), 1)
]


def is_summary_label(text: str) -> bool:
    return any(re.search(label, text.lower()) for label in _LABELS)


def label_kinds(keys: pl.Series) -> NDArray[np.uint8]:
    """Of lower-case spellings. One search by Polars finds the few that are labels at all."""
    kinds = np.zeros(len(keys), np.uint8)
    rows = keys.str.contains("|".join(_LABELS).replace(r"\W", "[[:punct:] ]")).arg_true()
    for row, key in zip(rows, keys.gather(rows), strict=True):
        kinds[row] = next((kind for kind, label in enumerate(_LABELS, 1) if re.search(label, key)), 0)
    return kinds


def is_total_or_mean(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Totals and means, which unlike other statistics can be checked anywhere in a table."""
    return np.asarray((kinds == TOTAL) | (kinds == MEAN))
