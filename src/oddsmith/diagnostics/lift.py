"""What acting on the highest-scoring rows would find. Rows that tie share their events evenly."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.evaluation import Band
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.notes import Note

_DECILES = 10
# A class is rare below this share, and a threshold is useless if it flags under this share of its number.
_RARE_SHARE, _USELESS_SHARE = 0.2, 0.2


def deciles(ranking: Ranking) -> tuple[Band, ...]:
    """Tenths of the rows, the most probable first. Fewer than ten rows each have their own."""
    weights = ranking.positive + ranking.negative
    edges = np.linspace(0, weights.sum(), _DECILES + 1)
    return _bands(ranking, edges if (weights % 1).any() else np.unique(edges.round()))


def top_band(ranking: Ranking, rows: float) -> Band:
    return _bands(ranking, np.array([0.0, rows]))[0]


def _bands(ranking: Ranking, edges: Array) -> tuple[Band, ...]:
    weights, probabilities = ranking.positive + ranking.negative, ranking.probabilities
    above, *totals = (
        np.append(0.0, np.cumsum(part)) for part in (weights, ranking.positive, weights * probabilities)
    )
    found, expected = (np.interp(edges, above, total) for total in totals)
    rows, events = np.diff(edges), np.diff(found)
    lowest = probabilities[np.searchsorted(above[1:], edges[1:]).clip(max=len(weights) - 1)]
    all_events = totals[0][-1] or np.nan
    rate = all_events / above[-1]
    columns = (rows, events, lowest, np.diff(expected) / rows, events / rows, events / rows / rate)
    table = np.column_stack([*columns, found[1:] / edges[1:] / rate, found[1:] / all_events])
    return tuple(Band(*line) for line in table.tolist())


def rare_class_notes(ranking: Ranking, flagged: float, event: object, threshold: float) -> tuple[Note, ...]:
    """Where the usual threshold flags next to nobody, one that flags as many rows as have the event."""
    events = float(ranking.positive.sum())
    if (
        threshold != 0.5
        or not events
        or ranking.prevalence >= _RARE_SHARE
        or flagged >= _USELESS_SHARE * events
    ):
        return ()
    band = top_band(ranking, events)
    whom = (
        f"almost nobody ({flagged:,.0f} of {events / ranking.prevalence:,.0f} rows)" if flagged else "nobody"
    )
    text = (
        f"Only {ranking.prevalence:.1%} of the rows are {event!r}, so a threshold of 0.5 flags {whom}, and "
        f"accuracy says little. Predicting with --threshold {band.cut_off:.3g} flags about that share, of "
        f"which {band.observed:.0%} are {event!r}. Or set a budget with --top, or give --error-costs."
    )
    return (Note(text, "decision"),)
