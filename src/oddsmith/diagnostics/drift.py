"""How the population has moved since training: each column's stability, and its part in the mean score."""

from itertools import chain
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.contributions import Contributions, score_position
from oddsmith.diagnostics.departures import Departures, LevelCounts
from oddsmith.errors import InputError
from oddsmith.model import Model

# An empty bin would make the index infinite.
_LEAST_SHARE = 1e-4
# Each bin adds about 1 / rows to the index by chance alone, so the rarer of many levels share one.
_MOST_LEVELS = 20
# Neighbouring columns of a matrix are then read from the cache.
_ROWS_AT_A_TIME = 2**15
# A change of the mean score that is this small a share of its contributions has no shares of its own.
_ROUNDING = 1e-9


def stability_index(expected: Array, found: Array) -> float:
    """The population stability index of two sets of shares."""
    expected, found = np.maximum(expected, _LEAST_SHARE), np.maximum(found, _LEAST_SHARE)
    return float((found - expected) @ np.log(found / expected))


class Drift:
    """Sums over any number of batches, which the model has read."""

    def __init__(self, model: Model) -> None:
        self.contributions = Contributions.of(model, "drift")
        self.departures = Departures(model, self.contributions.profile)
        self.bins = np.zeros(self.departures.ranges.shares.shape)
        self.totals = np.zeros(self.contributions.means.shape)

    def add(self, inputs: Inputs) -> None:
        if not inputs.n_rows:
            return
        scores = self.contributions.model.apply(lambda scores: scores, inputs, [])
        self.totals += self.contributions.totals(inputs)
        for start in range(0, inputs.n_rows, _ROWS_AT_A_TIME):
            stop = min(start + _ROWS_AT_A_TIME, inputs.n_rows)
            self._count(inputs.rows(start, stop), scores[start:stop])

    def _count(self, inputs: Inputs, scores: Array) -> None:
        self.departures.add(inputs)
        cells = self.contributions.model.encoding.cells(inputs)
        for row, values in enumerate(chain(map(cells.numbers, self.departures.numbers), scores.T)):
            self.bins[row] += self.departures.ranges.bins_of(row, values)

    def figures(self, label: Any = None) -> dict[str, Any]:
        """Of several scores, that of `label`, or else the one whose mean has moved most."""
        model, n_rows = self.contributions.model, self.departures.n_rows
        if not n_rows:
            raise InputError("The data has no rows to compare with those of training.")
        moves = self.totals / n_rows
        score = int(np.abs(moves.sum(axis=0)).argmax()) if label is None else score_position(model, label)
        changes, change = np.zeros(model.encoding.n_columns), float(moves[:, score].sum())
        for part, move in zip(self.contributions.parts, moves[:, score].tolist(), strict=True):
            changes[list(part)] += move / len(part)
        has_moved = abs(change) > _ROUNDING * (1 + np.abs(self.contributions.means[:, score]).sum())
        columns = {
            model.encoding.name(column): self._of_column(column)
            | {"score_change": own, "share_of_change": own / change if has_moved else None}
            for column, own in enumerate(changes.tolist())
        }
        return {"rows": n_rows, "score": self._of_score(score, change), "columns": columns}

    def _of_score(self, score: int, change: float) -> dict[str, Any]:
        baseline, row = float(self.contributions.baseline[score]), len(self.departures.numbers) + score
        return {
            "label": _score_label(self.contributions.model, score),
            "psi": self._psi(row) if self.contributions.profile.knows_scores else None,
            "training_mean": baseline,
            "mean": baseline + change,
            "change": change,
        }

    def _psi(self, row: int) -> float:
        return stability_index(self.departures.ranges.shares[row], self.bins[row] / self.departures.n_rows)

    def _of_column(self, column: int) -> dict[str, float | None]:
        n_rows, names = self.departures.n_rows, ("psi", "missing", "unseen", "out_of_range")
        if number := self.departures.numbers.get(column):
            found = self._psi(number.row), number.missing / n_rows, 0.0, number.out_of_range / n_rows
        elif levels := self.departures.levels.get(column):
            found = _psi_of_levels(levels, n_rows), levels.missing / n_rows, levels.unseen / n_rows, 0.0
        else:
            return dict.fromkeys(names)
        return dict(zip(names, found, strict=True))


def _score_label(model: Model, score: int) -> Any:
    """The class that a score is of; for a regression, the position of its target if it has several."""
    has_several = len(model.intercept) > 1
    if model.classes is None:
        return score if has_several else None
    return model.classes.tolist()[score if has_several else -1]


def _psi_of_levels(counts: LevelCounts, n_rows: int) -> float:
    """With a bin for each of the commonest levels, one for missing cells, and one for the rest."""
    shares = dict(zip(counts.category.levels, counts.category.shares, strict=True))
    named = sorted((level for level in shares if level is not None), key=lambda level: -shares[level])
    levels = [*named[:_MOST_LEVELS], None]
    expected = np.array([shares.get(level, 0.0) for level in levels])
    found = np.array([counts.known[level] for level in levels]) / n_rows
    return stability_index(np.append(expected, 1 - expected.sum()), np.append(found, 1 - found.sum()))
