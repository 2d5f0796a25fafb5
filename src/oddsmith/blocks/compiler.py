"""Numba, set up one way for every kernel."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered and fused. Full `fastmath` would also assume that no NaN ever occurs.
_FLAGS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk if any cache folder is writable.

    The cache notices changes to a kernel's own file only, so a kernel calls no helper from another.
    """
    kernel: Callable[..., Any]
    try:
        kernel = numba.njit(cache=True, **_FLAGS)(function)
    except RuntimeError:
        kernel = numba.njit(**_FLAGS)(function)
    return kernel
