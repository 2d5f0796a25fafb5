"""Numba, set up one way for every kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _DispensableCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so one that is damaged is rebuilt, and one that is full is done without.

    It goes beneath Numba's public `cache=True`, whose loading first imports all that compiling needs, SciPy
    too. That would add 0.15 s to every command. If Numba's loader changes, kernels are compiled afresh.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving reads the index again, which may be damaged and read-only
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any], reordered: bool = True) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk if any cache folder is writable.

    The cache notices changes to a kernel's own file only, so a kernel calls no helper from another.
    """
    # Sums may be fused and reordered. Full `fastmath` would also assume that no NaN ever occurs.
    fastmath = {"contract", "reassoc"} if reordered else {"contract"}
    kernel: Any = numba.njit(nogil=True, fastmath=fastmath, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable
        kernel._cache = _DispensableCache(function)
    return kernel  # type: ignore[no-any-return]


def compiled_in_order(function: Callable[..., Any]) -> Callable[..., Any]:
    """For sums of scattered numbers, which vector instructions gather more slowly than plain ones."""
    return compiled(function, reordered=False)
