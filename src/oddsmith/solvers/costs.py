"""Rough seconds that each kind of work takes. Only their ratios matter, and only to speed."""

from oddsmith.objective import Objective

# Seconds for a call, for reading an entry, and for a score's loss and derivative.
_CALL, _DENSE_READ, _SPARSE_READ, _SCORE = 5e-5, 2e-10, 6e-10, 5e-9
# For a pair of sparse entries in a Gram matrix, and for one operation of a dense product.
_SPARSE_PAIR, _FLOP = 2e-10, 1.2e-11
PRODUCTS_PER_STEP = 12


class Costs:
    def __init__(self, objective: Objective) -> None:
        dataset, width = objective.dataset, objective.family.width
        self.rows = dataset.n_rows
        self.terms = dataset.n_terms + 1
        self.unknowns = self.terms * max(width - 1, 1)
        self.contrasts = max(width * (width - 1) // 2, 1)
        dense, sparse = dataset.dense_terms, max(dataset.entries_per_row - dataset.dense_terms, 0)
        self.is_dense = dense >= 4 * sparse
        reading = dense * _DENSE_READ + sparse * _SPARSE_READ
        self.row_product = reading * (1 + (width - 1) / 6)
        self.one_pass = _CALL + self.rows * (self.row_product + width * _SCORE)
        if not dataset.resident:
            self.one_pass *= 5
        self.fetch = self.rows * dataset.entries_per_row * dataset.fetch_seconds
        self.one_pass += self.fetch
        pairs = dense * dense * _FLOP / 2 + dense * sparse * _DENSE_READ + sparse * sparse * _SPARSE_PAIR
        self.row_gram = _SCORE + reading + pairs
        whole = self.factor(self.rows)
        self.is_cheap = whole < 1.5e-3
        """Whether steps cost so little that a few more digits are worth having."""
        self.is_tiny = self.is_cheap and whole - self.contrasts * _CALL < 6e-5
        """Whether a factor's arithmetic takes less time than its calls."""
        self.repays_threads = whole > 7e-4

    def gram(self, rows: int) -> float:
        return _CALL + rows * self.row_gram + self.terms**2 * 2e-9

    def draw(self, rows: int) -> float:
        """Choosing a sample of this many rows."""
        return 0.0 if rows >= self.rows else self.rows * 4 * _SCORE + rows * 3 * self.row_product + self.fetch

    def cholesky(self, size: int, eliminated: int = 0) -> float:
        return size**2 * ((size / 2 + 2 * eliminated) * _FLOP + 3e-9)

    def factor(self, rows: int) -> float:
        """Forming and factoring the whole Hessian from this many rows."""
        return self.contrasts * self.gram(rows) + self.cholesky(self.unknowns) + self._fetch(rows)

    def _fetch(self, rows: int) -> float:
        return self.fetch if rows >= self.rows else 0.0  # a sample is kept in memory

    def correlated_terms(self, rows: int, seconds: float) -> int:
        """Of how many terms a correlation matrix can be formed and inverted in this time."""
        count = min(self.terms - 1, 3000)
        while count and self._correlation(rows, count) > seconds:
            count = count * 4 // 5
        return count

    def _correlation(self, rows: int, count: int) -> float:
        # The heaviest sparse terms hold most of the entries, however few they are.
        share = (count / self.terms) ** 2 if self.is_dense else 0.3
        return _CALL + rows * (2 * self.row_product + share * self.row_gram) + 3 * self.cholesky(count)

    @property
    def memory_length(self) -> int:
        """As many steps as L-BFGS can go through in about half a pass."""
        return int(min(max(0.5 * self.one_pass / (self.unknowns * 1.5e-9), 6), 20))

    def product(self, rows: int) -> float:
        return 2 * _CALL + rows * self.row_product + self.unknowns * 4e-9 + self._fetch(rows)

    def iteration(self, rows: int) -> float:
        """Of conjugate gradients: a product, with each score's own arithmetic."""
        return self.product(rows) - _CALL + rows * self.unknowns / self.terms * _SCORE / 2
