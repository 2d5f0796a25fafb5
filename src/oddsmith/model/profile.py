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
