"""The coordinates of the final fit, which are far fewer than the terms' cells, and have a plain ridge."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock
from oddsmith.blocks.tables import TableBlock, Tables
from oddsmith.columns.inputs import Inputs
from oddsmith.objective import Bounds, Penalty
from oddsmith.selection.additive.smoothers import WhitenedTerm
from oddsmith.terms.assembly import as_block, assembled
from oddsmith.terms.cells import Cells
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.shape import Shape


class ReducedTerms:
    """Those of curves and pairs come first. Categories follow, with one for each level."""

    def __init__(self, encoding: Encoding, bases: Sequence[WhitenedTerm], is_small: bool) -> None:
        self.encoding, self.is_small = encoding, is_small
        terms = [*zip(encoding.shapes, bases, strict=True)]
        self.curves = [(shape, basis) for shape, basis in terms if np.ndim(basis.root)]
        self.categories = [(shape, basis) for shape, basis in terms if not np.ndim(basis.root)]
        self.axes = [*dict.fromkeys(axis for shape, _ in self.curves for axis in shape.axes)]
        self.tables = Tables(
            [[*map(self.axes.index, shape.axes)] for shape, _ in self.curves],
            [np.reshape(basis.root, (*(a.size for a in shape.axes), -1)) for shape, basis in self.curves],
        )

    def block(self, inputs: Inputs) -> Block:
        cells = self.encoding.cells(inputs)
        levels = [shape.values(cells) for shape, _ in self.categories]
        return assembled([self._curves_block(cells)] if self.curves else [], levels)

    def _curves_block(self, cells: Cells) -> Block:
        if self.is_small:
            parts = [as_block(shape.values(cells)).dense() @ basis.root for shape, basis in self.curves]
            return DenseBlock(np.hstack(parts))
        positions = np.empty((cells.n_rows, len(self.axes)))
        for at, axis in enumerate(self.axes):
            positions[:, at] = axis.positions(cells)
        return TableBlock(positions, self.tables)

    def _units(self) -> Array:
        """The prior standard deviation of each coordinate."""
        levels = [np.full(shape.width, basis.root) for shape, basis in self.categories]
        return np.concatenate([np.ones(self.tables.n_terms), *levels])

    def penalty(self, strength: float) -> Penalty:
        bases = [basis for _, basis in (*self.curves, *self.categories)]
        lower = np.concatenate(
            [np.full(len(b.start), -np.inf) if b.lower is None else b.lower for b in bases]
        )
        ridge = Penalty.of(strength, 0.0, 1 / self._units())
        return Penalty(ridge.l2, ridge.l1, bounds=Bounds.of(lower, np.full(len(lower), np.inf)))

    def start(self) -> Array:
        starts = [basis.start for _, basis in (*self.curves, *self.categories)]
        return np.asarray(np.vstack(starts) * self._units()[:, None])

    def expanded(self, theta: Array) -> Array:
        """From a theta in these coordinates to one in the encoding's places."""
        full = np.zeros((1 + self.encoding.width, theta.shape[1]))
        full[0], places = theta[0], full[1:]
        terms = [*self.curves, *self.categories]
        for (shape, basis), end in zip(
            terms, accumulate(len(basis.start) for _, basis in terms), strict=True
        ):
            own = theta[1 + end - len(basis.start) : 1 + end]
            if np.ndim(basis.root):
                places[self.encoding.span_of(shape)] = np.dot(basis.root, own)
            else:
                places[self.encoding.span_of(shape)], average = _centred(shape, own)
                full[0] += average
        return full


def _centred(shape: Shape, effects: Array) -> tuple[Array, Array]:
    """A category's effects less their average, which is also that of a last slot without rows."""
    (axis,) = shape.categories()
    shares = np.array([*axis.shares, axis.pooled_share])
    average = shares @ effects
    return (effects - average) * (shares > 0)[:, None], average
