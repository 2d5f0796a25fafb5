"""Numba, set up one way for every kernel."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any], reordered: bool = True) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk if any cache folder is writable.

    The cache notices changes to a kernel's own file only, so a kernel calls no helper from another.
    """
    # Sums may be fused and reordered. Full `fastmath` would also assume that no NaN ever occurs.
    fastmath = {"contract", "reassoc"} if reordered else {"contract"}
    flags = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
    kernel: Callable[..., Any]
    try:
        kernel = numba.njit(cache=True, **flags)(function)
    except RuntimeError:
        kernel = numba.njit(**flags)(function)
    return kernel


def compiled_in_order(function: Callable[..., Any]) -> Callable[..., Any]:
    """For sums of scattered numbers, which vector instructions gather more slowly than plain ones."""
    return compiled(function, reordered=False)
