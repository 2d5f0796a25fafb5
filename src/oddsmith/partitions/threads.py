"""Our own threads, with BLAS held to one thread while they run."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

LANES = min(os.cpu_count() or 1, 32)
"""Work is cut into this many parts whatever the thread count, so that results do not depend on it."""

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _Shared:
    """What concurrent fits share: the pool, and the BLAS settings that the last one out restores."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(LANES, thread_name_prefix="oddsmith")
        self.users = 0
        self.blas_threads: list[int] = []

    def enter(self) -> None:
        with self.lock:
            if not self.users:
                self.blas_threads = [library.get_num_threads() for library in _blas_libraries()]
            self.users += 1
            for library in _blas_libraries():
                library.set_num_threads(1)

    def leave(self) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.restore_blas()

    def restore_blas(self) -> None:
        for library, count in zip(_blas_libraries(), self.blas_threads, strict=False):
            library.set_num_threads(count)


_shared = _Shared()


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, nor the fits that they were running."""
    global _shared
    if _shared.users:
        _shared.restore_blas()
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@contextmanager
def own_threads(n_jobs: int | None = None) -> Iterator[None]:
    """Let `in_parallel` use `n_jobs` threads; by default as many as BLAS was allowed."""
    if _thread_count.get() is not None:
        yield
        return
    shared = _shared
    shared.enter()
    try:
        allowed = n_jobs if n_jobs and n_jobs > 0 else min(shared.blas_threads, default=LANES)
        _thread_count.set(min(allowed, LANES))
        yield
    finally:
        _thread_count.set(None)
        shared.leave()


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
        try:
            while waiting:
                try:
                    position, item = waiting.pop()
                except IndexError:
                    return
                results[position] = function(item)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    # A copy of the context carries NumPy's error settings to each thread.
    helpers = [_shared.pool.submit(copy_context().run, work) for _ in range(min(count, len(items)) - 1)]
    copy_context().run(work)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results
