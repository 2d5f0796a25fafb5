"""Rows in a PyTorch, CuPy or other array-API array, which stay on its device."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from oddsmith.arrays import Array, beside, is_tensor, namespace, rows_at, to_host
from oddsmith.blocks.block import Block
from oddsmith.blocks.dense import DenseBlock
from oddsmith.blocks.polynomial import PolynomialBlock, monomial_count
from oddsmith.errors import InputError


@dataclass(eq=False)
class DeviceBlock(Block):
    """Products are formed on the device, and return NumPy arrays like any block's, except `times_here`.

    The terms are converted, expanded and shifted only tile by tile.
    """

    source: Any
    degree: int = 1
    shift: Array | None = None
    precision: str = "float64"

    def __post_init__(self) -> None:
        self.xp = namespace(self.source)
        self.dtype = getattr(self.xp, self.precision)
        self.n_rows = self.source.shape[0]
        self.n_terms = self.dense_terms = monomial_count(self.source.shape[1], self.degree)

    @classmethod
    def of(cls, array: Any) -> "DeviceBlock":
        """From a user's two-dimensional array."""
        xp = namespace(array)
        if not str(getattr(array, "layout", "strided")).endswith("strided"):
            raise InputError("A sparse tensor cannot be used. Pass a dense one, or a SciPy sparse matrix.")
        if xp.isdtype(array.dtype, "complex floating"):
            raise InputError("Complex data not supported.")
        try:
            xp.zeros(1, dtype=xp.float64, device=array.device)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"An exact fit needs float64, which the device {array.device} lacks. Move X to the CPU."
            ) from error
        return cls(array.detach() if is_tensor(array) else array)

    def _here(self, array: Any) -> Any:
        return self.xp.astype(beside(array, self.source), self.dtype, copy=False)

    @cached_property
    def _values(self) -> Any:
        xp = self.xp
        if self.degree == 1 and self.shift is None:
            return self._here(self.source)
        values = xp.astype(self.source, xp.float64, copy=False)
        if self.degree > 1:
            powers = [self._monomials(values, degree) for degree in range(2, self.degree + 1)]
            values = xp.concat([values, *powers], axis=1)
        # The subtraction comes before any rounding, or it would cancel the digits that are left.
        return self._here(values if self.shift is None else values - beside(self.shift, values))

    def _monomials(self, values: Any, degree: int) -> Any:
        factors = np.array([*combinations_with_replacement(range(values.shape[1]), degree)], np.int64).T
        products = self.xp.take(values, beside(factors[0], values), axis=1)
        for columns in factors[1:]:
            products *= self.xp.take(values, beside(columns, values), axis=1)
        return products

    @property
    def entries_per_row(self) -> float:
        return self.n_terms

    def times_here(self, coefficients: Array) -> Array:
        scores: Array = (self._here(coefficients).T @ self._values.T).T
        return scores

    def times(self, coefficients: Array) -> Array:
        return to_host(self.times_here(coefficients))

    def t_times(self, residuals: Array) -> Array:
        return to_host(self._here(residuals).T @ self._values).T

    def gram(self, weights: Array) -> Array:
        scaled = self._values * self.xp.sqrt(self._here(weights))[:, None]
        return to_host(scaled.T @ scaled)

    def quadratic_forms(self, matrix: Array) -> Array:
        return to_host(self.xp.sum((self._values @ self._here(matrix)) * self._values, axis=1))

    def rows(self, start: int, stop: int) -> "DeviceBlock":
        return replace(self, source=self.source[start:stop, :])

    def take(self, rows: Array) -> Block:
        """A sample comes to the host, which is quicker than a device at many small steps."""
        chosen = rows_at(self.source, rows)
        source = to_host(self.xp.astype(chosen, self.xp.float64, copy=False))
        block = DenseBlock(source) if self.degree == 1 else PolynomialBlock(source, self.degree)
        return block if self.shift is None else block.shifted(self.shift)

    def columns(self, terms: Array) -> "DeviceBlock":
        chosen = self.xp.take(self._values, beside(terms.astype(np.int64), self.source), axis=1)
        return DeviceBlock(chosen, precision=self.precision)

    def shifted(self, shift: Array) -> "DeviceBlock":
        if not shift.any():
            return self
        return replace(self, shift=shift if self.shift is None else self.shift + shift)

    def squared(self) -> "DeviceBlock":
        return DeviceBlock(self._values * self._values, precision=self.precision)

    def single(self) -> "DeviceBlock":
        return replace(self, precision="float32")

    def dense(self) -> Array:
        return to_host(self._values)

    def refuse_bad_cells(self, name: Callable[[int], str], place: Callable[[int], str]) -> None:
        """Raise an error that names the first missing or infinite cell, if there is one."""
        is_finite = to_host(self.xp.all(self.xp.isfinite(self.source), axis=1))
        if not is_finite.all():
            row = int(is_finite.argmin())
            column = int(to_host(self.xp.isfinite(self.source[row, :])).argmin())
            raise InputError(
                f"Column {name(column)!r} has a missing or infinite value (NaN or inf) in {place(row)}. "
                "An array on a device must hold finite numbers only."
            )
