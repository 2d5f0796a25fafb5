"""Rows that do not live in this process's memory: Dask collections and GPU arrays."""

from collections.abc import Callable
from typing import Any

from oddsmith.arrays import Array
from oddsmith.fitting import Source
from oddsmith.model import Model


def source_elsewhere(X: Any, y: Any, task: str, weights: Any, offsets: Any, groups: Any) -> Source | None:
    return None


def apply_elsewhere(model: Model, finish: Callable[[Model, Array], Array], X: Any, offset: Any) -> Any:
    return None
