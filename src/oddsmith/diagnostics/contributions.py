"""What each column, or pair, adds to a row's score beyond what it adds to the average training row's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.model.profile import Part, Profile
from oddsmith.notes import listing
from oddsmith.partitions.threads import in_parallel

BASELINE, OFFSET = "(baseline)", "(offset)"

# Plain numbers go quickest in runs that stay in the cache. Other terms have more to set up for each run.
_PLAIN_CELLS, _OTHER_CELLS = 2**18, 2**20
_MOST_CACHED_COLUMNS = 100
_FEWEST_ROWS = 64


def lacking_profile(wanted: str) -> InputError:
    remedy = "Measure it on some rows, with importance(X)" if wanted == "importance" else "Fit it again"
    return InputError(
        f"{wanted} needs figures of the training columns that this model does not hold: an earlier "
        f"release saved it, or its coefficients were assigned or come from a path. {remedy}."
    )


def score_position(model: Model, label: Any) -> int:
    """The score of a class, or of a regression's target by its position."""
    count = len(model.intercept)
    if count == 1:
        raise InputError("This model has one score, so leave out label.")
    position = label if model.classes is None else model.label_codes([label])[0]
    if position not in range(count):
        known = list(range(count)) if model.classes is None else model.classes.tolist()
        raise InputError(f"label must be one of {listing(known)}; got {label!r}.")
    return int(position)


def pieces(model: Model, inputs: Inputs) -> Iterator[tuple[slice, Inputs]]:
    """Runs of rows so short that all their contributions take little memory."""
    cells = (
        _PLAIN_CELLS if model.encoding.is_plain and inputs.n_columns < _MOST_CACHED_COLUMNS else _OTHER_CELLS
    )
    step = max(cells // (max(inputs.n_columns, 1) * len(model.intercept)), _FEWEST_ROWS)
    for start in range(0, max(inputs.n_rows, 1), step):
        rows = slice(start, min(start + step, inputs.n_rows))
        yield rows, inputs.rows(rows.start, rows.stop)


@dataclass(frozen=True)
class Contributions:
    """Its methods take rows that the model has read and scored, so that every cell is usable.

    `scores` says which score is explained: one position for all the rows, or one for each.
    """

    model: Model
    profile: Profile

    @classmethod
    def of(cls, model: Model, wanted: str) -> "Contributions":
        """`wanted` names what they are for, in the error of a model that cannot give them."""
        profile = model.profile or Profile.from_terms(model.encoding, model.coef)
        if profile is None:
            raise lacking_profile(wanted)
        return cls(model, profile)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        parts = self.profile.parts
        return tuple((column,) for column in range(self.model.encoding.n_columns)) if parts is None else parts

    @cached_property
    def names(self) -> list[str]:
        """All different, even where a column's own name looks like a pair's."""
        names, taken = [], {BASELINE, OFFSET}
        for part in self.parts:
            name = ":".join(map(self.model.encoding.name, part))
            while name in taken:
                name += "'"
            taken.add(name)
            names.append(name)
        return names

    @cached_property
    def means(self) -> Array:
        """Of each part over the training rows, as (parts, scores)."""
        return self._by_score(self.profile.means)

    def _by_score(self, moments: Array) -> Array:
        if self.profile.parts is None:
            return np.asarray(moments[:, None] * self.model.coef.T)
        return moments.reshape(-1, len(self.model.coef))

    @property
    def baseline(self) -> Array:
        """The mean of each score over the training rows, without any offset."""
        return np.asarray(self.model.intercept + self.means.sum(axis=0))

    @property
    def deviations(self) -> Array:
        """Each part's standard deviation; over several scores, the root mean square."""
        return np.asarray(np.sqrt(np.square(self._by_score(self.profile.deviations)).mean(axis=1)))

    def importance(self) -> dict[str, float]:
        """The `deviations` by name, the largest first."""
        deviations = self.deviations
        if np.isnan(deviations).any():
            raise lacking_profile("importance")
        order = np.argsort(-deviations, kind="stable").tolist()
        return dict(zip(map(self.names.__getitem__, order), deviations[order].tolist(), strict=True))

    def explained(self, scores: Array, label: Any = None) -> Array | int:
        """The event's score; among many classes, that of `label` or else of each row's predicted class."""
        if label is not None:
            return score_position(self.model, label)
        if scores.shape[1] > 1 and self.model.classes is None:
            raise InputError("This model has several targets. In Python, give one's position as label.")
        return 0 if scores.shape[1] == 1 else self.model.class_codes(scores)

    def values(self, inputs: Inputs, scores: Array | int) -> Array:
        """As (parts, rows)."""
        values = np.empty((len(self.parts), inputs.n_rows))

        def fill(piece: tuple[slice, Inputs]) -> None:
            rows, own = piece
            self._fill(values[:, rows], own, among(scores, rows))

        in_parallel(fill, list(pieces(self.model, inputs)))
        return values

    def _fill(self, values: Array, inputs: Inputs, scores: Array | int) -> None:
        encoding = self.model.encoding
        if self.profile.parts is None:
            self.of_columns(encoding.block(inputs).dense(), slice(None), scores, values)
            return
        found = encoding.contributions(inputs, self.model.coef)
        if tuple(found) != self.parts:
            raise InputError("The model is damaged: its profile does not suit its terms.")
        rows: Any = slice(None) if isinstance(scores, int) else np.arange(inputs.n_rows)
        for own, added, means in zip(values, found.values(), self.means, strict=True):
            np.subtract(np.broadcast_to(added, (len(own), len(means)))[rows, scores], means[scores], out=own)

    def of_columns(self, cells: Array, columns: Array | slice, scores: Array | int, out: Array) -> None:
        """Fill (columns, rows) from these columns of a plain matrix."""
        np.subtract(cells.T, self.profile.means[columns, None], out=out)
        out *= np.atleast_2d(self.model.coef[:, columns][scores]).T

    def totals(self, inputs: Inputs) -> Array:
        """Summed over the rows, as (parts, scores)."""
        model = self.model
        if self.profile.parts is None:
            sums = model.encoding.block(inputs).t_times(np.ones((inputs.n_rows, 1)))[:, 0]
            return self._by_score(sums - inputs.n_rows * self.profile.means)
        totals = -inputs.n_rows * self.means
        for _, piece in pieces(model, inputs):
            found = model.encoding.contributions(piece, model.coef).values()
            totals += np.reshape([added.sum(axis=0) for added in found], totals.shape)
        return totals


def among(scores: Array | int, rows: slice) -> Array | int:
    """Which score is explained in some of the rows."""
    return scores if isinstance(scores, int) else scores[rows]
