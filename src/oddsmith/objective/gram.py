"""The sums over rows that a Hessian is made of: Gram matrices of [1 X], and their triangular roots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.families import Family


@dataclass
class GramSums:
    """The parts of [1 X]' D [1 X]. They add up over tiles, and are put together once."""

    corner: float
    edge: Array
    inner: Array

    @classmethod
    def of(cls, block: Block, weights: Array) -> "GramSums":
        return cls(weights.sum(), block.t_times(weights[:, None])[:, 0], block.gram(weights))

    @classmethod
    def of_sets(cls, block: Block, weights: Array | None, family: Family, curvature: Array) -> "GramSums":
        """For a family that couples rows, whose D is not diagonal."""
        terms = np.empty((1 + block.n_terms, block.n_rows)).T  # so that each operation runs down a column
        terms[:, 0], terms[:, 1:] = 1.0, block.dense()
        product = family.hessian_times(curvature, terms)
        gram = terms.T @ (product if weights is None else product * weights[:, None])
        return cls(gram[0, 0], gram[0, 1:], gram[1:, 1:])

    def __add__(self, other: "GramSums") -> "GramSums":
        return GramSums(self.corner + other.corner, self.edge + other.edge, self.inner + other.inner)

    def bordered(self) -> Array:
        gram = np.empty((len(self.edge) + 1, len(self.edge) + 1))
        gram[0, 0], gram[0, 1:], gram[1:, 0], gram[1:, 1:] = self.corner, self.edge, self.edge, self.inner
        return gram


def bordered_gram(block: Block, weights: Array) -> Array:
    """[1 X]' diag(weights) [1 X]."""
    return GramSums.of(block, weights).bordered()


def over_contrasts(family: Family, entries: Sequence[Array]) -> Array:
    """Σ entry · c c' over the family's contrasts c, in its basis. Each entry gains two axes."""
    contrasts = family.contrasts @ family.basis
    return np.tensordot(np.array(entries), contrasts[:, :, None] * contrasts[:, None, :], (0, 0))


def interleaved(family: Family, grams: Sequence[Array]) -> Array:
    """Σ gram ⊗ c c': one matrix from each contrast's, in which each term's unknowns lie together."""
    blocks = over_contrasts(family, grams).transpose(0, 2, 1, 3)
    return blocks.reshape(blocks.shape[0] * blocks.shape[1], blocks.shape[2] * blocks.shape[3])


class GramRoot:
    """Rows that stand for their own Gram matrix. Adding two stacks them and reduces them by QR."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def __add__(self, other: "GramRoot") -> "GramRoot":
        return GramRoot(np.asarray(np.linalg.qr(np.vstack([self.rows, other.rows]), mode="r")))


def triangular_root(matrix: Array) -> Array:
    """A triangular R with R'R = the matrix, which may be singular."""
    lengths = np.sqrt(matrix.diagonal().clip(1e-300))
    values, vectors = np.linalg.eigh(matrix / lengths / lengths[:, None])
    return np.asarray(np.linalg.qr((vectors * np.sqrt(values.clip(1e-16))).T * lengths, mode="r"))
