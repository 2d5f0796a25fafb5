"""Our own threads, with BLAS held to one thread while they run."""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from oddsmith.partitions.blas import BlasHold, hold_this_thread
from oddsmith.partitions.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

LANES = min(os.cpu_count() or 1, 32)
"""Work is cut into this many parts whatever the thread count, so that results do not depend on it."""

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)
_blas = BlasHold()


@cache
def _pool() -> Pool:
    return Pool(LANES, "oddsmith")


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, nor the fits that they were running."""
    global _blas
    _blas.abandon()
    _blas = BlasHold()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


class own_threads:
    """Let `in_parallel` use `n_jobs` threads; by default as many as BLAS was allowed."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self._n_jobs = n_jobs if n_jobs and n_jobs > 0 else None
        self._blas: BlasHold | None = None

    def __enter__(self) -> None:
        if _thread_count.get() is None:
            self._limits, allowed = _blas.acquire()
            self._blas = _blas
            _thread_count.set(min(self._n_jobs or allowed or LANES, LANES))

    def __exit__(self, *_: object) -> None:
        if self._blas:
            _thread_count.set(None)
            self._blas.release(self._limits)


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. Calls made from inside it stay on their own thread."""
    count = _thread_count.get()
    if count is None:
        with own_threads():
            return in_parallel(function, items)
    if count == 1 or len(items) == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(enumerate(items))[::-1]

    def work() -> None:
        _thread_count.set(1)
        hold_this_thread()
        try:
            while True:
                try:
                    position, item = waiting.pop()
                except IndexError:
                    return
                results[position] = function(item)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    # A copy of the context carries NumPy's error settings to each thread.
    helpers = [_pool().submit(copy_context().run, work) for _ in range(min(count, len(items)) - 1)]
    copy_context().run(work)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results
