"""What every kind of storage can do."""

from abc import ABC, abstractmethod
from typing import Any

from oddsmith.arrays import Array


class Block(ABC):
    """Some rows of the matrix X. Coefficients are (terms, K), and scores are (rows, K)."""

    n_rows: int
    n_terms: int
    dense_terms: int
    """This many leading terms are stored in full, so centring them costs nothing extra."""

    @property
    @abstractmethod
    def entries_per_row(self) -> float:
        """How many numbers an average row stores."""

    @abstractmethod
    def times(self, coefficients: Array) -> Array:
        """X W. Each column of the result is contiguous."""

    @abstractmethod
    def t_times(self, residuals: Array) -> Array:
        """X' R."""

    @abstractmethod
    def gram(self, weights: Array) -> Array:
        """X' diag(weights) X, for weights that are not negative."""

    @abstractmethod
    def quadratic_forms(self, matrix: Array) -> Array:
        """x' A x for each row x, for a symmetric A."""

    @abstractmethod
    def rows(self, start: int, stop: int) -> "Block":
        """A view of a run of rows."""

    @abstractmethod
    def take(self, rows: Array) -> "Block":
        """A copy of the chosen rows."""

    @abstractmethod
    def columns(self, terms: Array) -> "Block":
        """A copy of the chosen terms, given in increasing order."""

    @abstractmethod
    def shifted(self, shift: Array) -> "Block":
        """X with `shift` subtracted from every row."""

    @abstractmethod
    def squared(self) -> "Block":
        """X with every entry squared."""

    @abstractmethod
    def single(self) -> "Block":
        """A copy that is quicker to multiply, in single precision. Fit for curvature only."""

    @abstractmethod
    def dense(self) -> Array:
        """X written out in full."""

    def to_scipy(self) -> Any:
        """X as a CSR array."""
        from scipy.sparse import csr_array

        return csr_array(self.dense())

    def power_sums(self, weights: Array) -> tuple[Array, Array]:
        """X' W, and the same of X's squares."""
        return self.t_times(weights), self.squared().t_times(weights)

    def times_once(self, coefficients: Array) -> Array:
        """X W where one product does not repay loading a compiler."""
        return self.times(coefficients)

    def times_here(self, coefficients: Array) -> Array:
        """X W, left on the device where the rows are. `t_times` takes residuals from there."""
        return self.times(coefficients)
