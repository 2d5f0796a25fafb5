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
    """`edges` are the weights of all the rows above each band's start, and above the last one's end."""
    weights, probabilities = ranking.positive + ranking.negative, ranking.probabilities
    running_weight = np.append(0.0, np.cumsum(weights))

    def above_edges(values: Array) -> Array:
        return np.asarray(np.interp(edges, running_weight, np.append(0.0, np.cumsum(values))))

    found, rows = above_edges(ranking.positive), np.diff(edges)
    all_events = ranking.positive.sum() or np.nan
    rate, observed = all_events / running_weight[-1], np.diff(found) / rows
    columns = {
        "rows": rows,
        "events": np.diff(found),
        "cut_off": probabilities.take(np.searchsorted(running_weight[1:], edges[1:]), mode="clip"),
        "predicted": np.diff(above_edges(weights * probabilities)) / rows,
        "observed": observed,
        "lift": observed / rate,
        "cumulative_lift": found[1:] / edges[1:] / rate,
        "gain": found[1:] / all_events,
    }
    return tuple(Band(**{name: float(each[at]) for name, each in columns.items()}) for at in range(len(rows)))


def rare_class_notes(ranking: Ranking, flagged: float, event: object, threshold: float) -> tuple[Note, ...]:
    """Where the usual threshold flags next to nobody, one that flags as many rows as have the event."""
    events = float(ranking.positive.sum())
    is_rare = events > 0 and ranking.prevalence < _RARE_SHARE
    if not (is_rare and threshold == 0.5 and flagged < _USELESS_SHARE * events):
        return ()
    band = top_band(ranking, events)
    rows = events / ranking.prevalence
    whom = f"almost nobody ({flagged:,.0f} of {rows:,.0f} rows)" if flagged else "nobody"
    text = (
        f"Only {ranking.prevalence:.1%} of the rows are {event!r}, so a threshold of 0.5 flags {whom}, and "
        f"accuracy says little. Predicting with --threshold {band.cut_off:.3g} flags about that share, of "
        f"which {band.observed:.0%} are {event!r}. Or set a budget with --top, or give --error-costs."
    )
    return (Note(text, "decision"),)
