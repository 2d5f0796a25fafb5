"""Rows that are all but copies, with no column to say so: repeated measurements, or copies with added noise.

They form tight clusters with empty space around them. Where rows are spread smoothly, doubling a distance
at least doubles the rows within it, as in the correlation dimension of Grassberger and Procaccia (1983).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.dependence.subjects import (
    FEWEST_SUBJECTS,
    MUCH,
    SOME,
    STRONG,
    resemblance_of,
    target_resemblance,
)
from oddsmith.sources.row_keys import feature_keys

_FEWEST_COLUMNS, _MOST_COLUMNS, _FEWEST_VALUES = 4, 64, 20
_ROWS_TRIED = 64
# The radius of a cluster and of the space around it, as shares of the usual distance between rows. Crowded
# rows leave less room. The space may add this much to the cluster's rows.
_RADII, _MOST_GROWTH = ((0.45, 0.65), (0.25, 0.5), (0.1, 0.3), (0.03, 0.1)), 1.2
# By chance, at most a quarter of the rows of a smooth cloud seem to be in such a cluster.
_LEAST_SHARE_CLUSTERED = 1 / 3
_DISTANCES_AT_A_TIME = 4_000_000


@dataclass(frozen=True)
class Space:
    """The measured columns, scaled so that the usual distance between rows is 1."""

    positions: list[int]
    centre: Array
    unit: Array
    radii: tuple[float, float] = (0.0, 0.0)
    """Of a cluster, and of the empty space around it."""

    @classmethod
    def of(cls, inputs: Inputs) -> "Space | None":
        """None where too few columns have many different values."""
        columns = inputs.as_columns()[:_MOST_COLUMNS]
        positions = [
            position
            for position, column in enumerate(columns)
            if not isinstance(column, Coded)
            and len(np.unique(column[: 10 * _FEWEST_VALUES])) > _FEWEST_VALUES
        ]
        if len(positions) < _FEWEST_COLUMNS:
            return None
        values = np.ma.masked_invalid(np.array([columns[position] for position in positions], float))
        space = cls(positions, np.ma.getdata(values.mean(axis=1)), np.ma.getdata(values.std(axis=1)))
        usual = np.median(np.linalg.norm(np.diff(space.points(inputs), axis=0), axis=1))
        return replace(space, unit=space.unit * usual) if usual > 0 else None

    def points(self, inputs: Inputs) -> Array:
        """A missing cell lies at the centre."""
        columns = inputs.as_columns()
        with np.errstate(all="ignore"):
            values = (np.array([columns[at] for at in self.positions], float).T - self.centre) / self.unit
            return np.where(np.abs(values) < 1e9, values, 0.0)


@dataclass(frozen=True)
class Clusters:
    """One row of each cluster, by which the others are recognised."""

    space: Space
    leaders: Array

    @classmethod
    def of(cls, space: Space, sample: Inputs) -> "Clusters":
        points = space.points(sample)
        firsts = [(squares < space.radii[0] ** 2).argmax(axis=1) for squares in _in_pieces(points, points)]
        return cls(space, points[np.concatenate(firsts) == np.arange(len(points))])

    def grouped(self, chunk: Chunk) -> Chunk:
        """A row that is far from every leader belongs only with its exact copies."""
        nearest = np.concatenate(
            [
                np.where(squares.min(axis=1) < self.space.radii[1] ** 2, squares.argmin(axis=1), -1)
                for squares in _in_pieces(self.space.points(chunk.inputs), self.leaders)
            ]
        )
        return replace(
            chunk, groups=np.where(nearest < 0, feature_keys(chunk.inputs).view(np.int64), nearest)
        )


def clustered_space(sample: Chunk) -> Space | None:
    """The space in which the rows, or the rarest class, are near copies. The order must be random."""
    if (space := Space.of(sample.inputs)) is None:
        return None
    points, tried = space.points(sample.inputs), [np.arange(sample.inputs.n_rows)]
    if isinstance(sample.targets, Coded):
        sizes = np.bincount(sample.targets.codes)
        tried.append(np.flatnonzero(sample.targets.codes == np.where(sizes, sizes, np.inf).argmin()))
    for rows in (rows[:_ROWS_TRIED] for rows in tried):
        squares = _squared_distances(points[rows], points)
        squares[np.arange(len(rows)), rows] = np.inf
        for radii in _RADII:
            if _are_clustered(rows, squares, radii, sample):
                return replace(space, radii=radii)
    return None


def _are_clustered(rows: Array, squares: Array, radii: tuple[float, float], sample: Chunk) -> bool:
    near, around = (np.count_nonzero(squares < radius**2, axis=1) for radius in radii)
    is_clustered = (
        (near > 0) & (around <= _MOST_GROWTH * near) & (around < sample.inputs.n_rows / FEWEST_SUBJECTS)
    )
    if is_clustered.sum() < max(_LEAST_SHARE_CLUSTERED * len(rows), FEWEST_SUBJECTS):
        return False
    pairs = rows[is_clustered], squares[is_clustered].argmin(axis=1)
    # Rows that differ in some other column may be trials of one recipe, and then more is asked of the target.
    columns = sample.inputs.as_columns()[:_MOST_COLUMNS]
    are_copies = all(resemblance_of(column, pairs) > MUCH for column in columns)
    return target_resemblance(sample, pairs) > (SOME if are_copies else STRONG)


def _squared_distances(points: Array, others: Array) -> Array:
    squares = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", others, others)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    return np.asarray(squares)


def _in_pieces(points: Array, others: Array) -> Iterator[Array]:
    for piece in np.array_split(points, 1 + len(points) * len(others) // _DISTANCES_AT_A_TIME):
        yield _squared_distances(piece, others)
