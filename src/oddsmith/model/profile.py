"""What a model keeps of its training rows as a whole, for reasons, importance and checks of new rows."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.model.ranges import Ranges
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.term import require

Part = tuple[int, ...]
"""A column, or some columns that act together, by position."""
Level = tuple[int, str | None]
"""A column's position, and one of its levels."""


@dataclass(frozen=True, eq=False)
class Profile:
    parts: tuple[Part, ...] | None
    """What the score is the sum of. None where each column has just one coefficient."""
    means: Array
    deviations: Array
    """The weighted mean and standard deviation of each part's contribution, as (parts, scores).

    Without `parts`, those of each column itself, which hold whatever the coefficients are.
    """
    ranges: Ranges
    """Of each number column, unless they are sparse or very many, and then of each score."""
    knows_scores: bool = True
    """Whether the ranges of the scores are those of the model's present coefficients."""
    twins: tuple[tuple[Level, ...], ...] = ()
    """Sets of levels, of different columns, that had just the same rows."""

    @classmethod
    def from_terms(cls, encoding: Encoding, coef: Array) -> "Profile | None":
        """The little that follows from the means and shares which terms keep for missing cells.

        It has no ranges, and a number's deviation is NaN. None unless every part's mean follows.
        """
        found: dict[int, tuple[Array, Array]] = {}
        for column, values, shares in encoding.tabled_contributions(coef):
            mean = shares @ values / shares.sum()
            found[column] = mean, np.sqrt(shares @ np.square(values - mean) / shares.sum())
        filled = {column: mean for term in encoding.terms for column, mean in term.plain_means().items()}
        for each, slopes in zip(encoding.coefficients, coef.T, strict=True):
            if each.kind == "number" and each.columns[0] in filled:
                found[each.columns[0]] = filled[each.columns[0]] * slopes, np.full(len(coef), np.nan)
        if not 0 < len(found) == encoding.n_columns == sum(len(term.inputs) for term in encoding.terms):
            return None
        means, deviations = np.swapaxes([found[column] for column in sorted(found)], 0, 1)
        return cls(
            tuple(zip(sorted(found))), means, deviations, Ranges.unknown(len(coef)), knows_scores=False
        )

    def for_any_coefficients(self) -> "Profile | None":
        return replace(self, knows_scores=False) if self.parts is None else None

    def check(self, encoding: Encoding, n_scores: int) -> None:
        """Raise a ValueError unless it could be the profile of a model with these terms."""
        shape = (encoding.n_columns,) if self.parts is None else (len(self.parts), n_scores)
        shape = shape if shape[0] else (0,)  # JSON keeps no width for an empty table
        columns = [column for part in self.parts or () for column in part]
        require(
            self.means.shape == self.deviations.shape == shape
            and np.isfinite([self.means, self.deviations]).all()
            and (encoding.is_plain or self.parts is not None)
            and all(self.parts or ())
            and all(0 <= column < encoding.n_columns for column in columns),
            "its profile does not suit its terms",
        )
        known = {column: set(each.levels) for column, each in encoding.categories.items() if self.twins}
        levels = [level for twins in self.twins for level in twins]
        are_known = all(level in known.get(column, ()) for column, level in levels)
        require(are_known and all(len(twins) > 1 for twins in self.twins), "its twin levels are invalid")
        self.ranges.check((n_scores, n_scores + len(encoding.numbers)))
