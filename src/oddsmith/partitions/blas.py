"""BLAS held to one thread while ours run, and then left as it was found."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple


class _Library(NamedTuple):
    get_threads: Callable[[], int]
    set_threads: Callable[[int], object]


class _Libraries(NamedTuple):
    per_process: Sequence[_Library]
    per_thread: Sequence[_Library]


Limits = list[tuple[_Library, int]]
"""The thread count that each library had."""


@cache
def _found(has_scipy: bool) -> _Libraries:
    """SciPy brings a BLAS of its own, so the search is made again once that is loaded."""
    from threadpoolctl import ThreadpoolController

    per_process, per_thread = list[_Library](), list[_Library]()
    for found in ThreadpoolController().select(user_api="blas").lib_controllers:
        layer = (found.internal_api, getattr(found, "threading_layer", None))
        is_per_thread = found.internal_api == "mkl" or layer == ("openblas", "openmp")
        # threadpoolctl's public setter lets only one thread own OpenBLAS's limit. Using it would either
        # take the limit from the user's thread, whose own changes are then ignored, or be ignored itself.
        setter = getattr(found, "_real_set_num_threads", found.set_num_threads)
        (per_thread if is_per_thread else per_process).append(_Library(found.get_num_threads, setter))
    return _Libraries(per_process, per_thread)


def _libraries() -> _Libraries:
    return _found("scipy.linalg" in sys.modules)


def _to_one_thread(libraries: Sequence[_Library]) -> Limits:
    limits = [(library, library.get_threads()) for library in libraries]
    for library, count in limits:
        if count != 1:
            library.set_threads(1)
    return limits


def _restore(limits: Limits) -> None:
    for library, count in limits:
        if count != 1:
            library.set_threads(count)


def hold_this_thread() -> Limits:
    """Hold the libraries in which each thread has its own limit."""
    return _to_one_thread(_libraries().per_thread)


class BlasHold:
    """Shared by fits that overlap. The first in notes the process's limits, and the last restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits: Limits = []

    def acquire(self) -> tuple[Limits, int | None]:
        """This thread's limits, to pass to `release`, and how many threads BLAS was allowed."""
        per_process, per_thread = _libraries()
        own = _to_one_thread(per_thread) if per_thread else []
        with self._lock:
            found = _to_one_thread(per_process)
            if not self._users:
                self._limits = found
            elif len(found) > len(self._limits):
                self._limits = self._limits + [limit for limit in found if limit[1] != 1]
            self._users += 1
            return own, min([count for _, count in self._limits + own], default=None)

    def release(self, own: Limits) -> None:
        _restore(own)
        with self._lock:
            self._users -= 1
            if not self._users:
                _restore(self._limits)

    def abandon(self) -> None:
        """In a forked child, where the fits that held BLAS do not run on."""
        if self._users:
            _restore(self._limits)
