"""Who is told of each step of a fit. That is no part of its spec, which is saved and sent to workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

OnStep = Callable[[int, int, float], None]
"""Told the passes so far, the rows, and the cost J."""

step_watcher: ContextVar[OnStep | None] = ContextVar("step_watcher", default=None)


@contextmanager
def watching_steps(on_step: OnStep) -> Iterator[None]:
    token = step_watcher.set(on_step)
    try:
        yield
    finally:
        step_watcher.reset(token)
