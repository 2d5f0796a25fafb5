"""Every monomial of some columns, computed one tile at a time."""

from math import comb

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks.dense import DenseBlock


def monomial_count(variables: int, degree: int) -> int:
    """How many monomials there are of degree 1 to `degree`."""
    return comb(variables + degree, degree) - 1


class PolynomialBlock(DenseBlock):
    """The first `plain` columns as they are, then x1, x2, x1², x1·x2, x2², ... of the others."""

    def __init__(self, source: Array, degree: int, plain: int = 0, shift: Array | None = None) -> None:
        super().__init__(source, shift)
        self.degree = degree
        self.plain = plain
        self.n_terms = self.dense_terms = plain + monomial_count(source.shape[1] - plain, degree)

    def with_source(self, source: Array, shift: Array | None) -> "PolynomialBlock":
        return PolynomialBlock(source, self.degree, self.plain, shift)

    def _unshifted(self) -> Array:
        terms = np.empty((self.n_terms, self.n_rows))
        end = self.source.shape[1]
        terms[:end] = self.source.T
        # Multiplying variable v into the last degree's monomials of v and later variables gives
        # each new monomial once. `starts[v]` is where those monomials begin.
        starts = list(range(self.plain, end))
        for _ in range(1, self.degree):
            last_degree_end = end
            for variable, start in enumerate(starts):
                factors = terms[start:last_degree_end]
                np.multiply(factors, terms[self.plain + variable], out=terms[end : end + len(factors)])
                starts[variable] = end
                end += len(factors)
        return terms.T
