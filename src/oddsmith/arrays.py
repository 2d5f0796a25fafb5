"""The array type, and the few operations that differ between NumPy and GPU arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def namespace(array: Any) -> Any:
    """The array-API module that operates on `array` where it lives."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def beside(host: Any, neighbour: Any) -> Any:
    """`host` on the device where `neighbour` lives."""
    if isinstance(neighbour, np.ndarray):
        return host
    from array_api_compat import device

    return namespace(neighbour).asarray(np.array(host), device=device(neighbour))


def to_host(array: Any) -> Array:
    """`array` as a NumPy array."""
    if isinstance(array, np.ndarray):
        return array
    from array_api_compat import is_numpy_array, to_device

    moved = array if hasattr(array, "__array_namespace__") else to_device(array, "cpu")
    return np.asarray(moved) if is_numpy_array(moved) else np.from_dlpack(moved)
