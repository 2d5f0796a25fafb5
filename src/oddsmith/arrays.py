"""The array type, and the few operations that differ between NumPy and GPU arrays."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_DEVICE_LIBRARIES = {"torch", "cupy", "array_api_strict"}


def is_device_array(data: Any) -> bool:
    """Whether `data` is an array that must be worked on where it is. Nothing is imported to find out."""
    return hasattr(data, "__dlpack__") and not _DEVICE_LIBRARIES.isdisjoint(packages_of(data))


def packages_of(data: Any) -> tuple[str, ...]:
    """The packages that define the type of `data`, and each of its bases."""
    kind: type = type(data)
    return _packages(kind)


@lru_cache
def _packages(kind: type) -> tuple[str, ...]:
    return tuple(base.__module__.partition(".")[0] for base in kind.__mro__)


def is_tensor(array: Any) -> bool:
    """Whether a device array is PyTorch's."""
    return hasattr(array, "detach")


def namespace(array: Any) -> Any:
    """The array-API module that operates on `array` where it lives."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def largest(array: Any) -> Any:
    """Its largest entry, or a NaN if it has one."""
    if not isinstance(array, np.ndarray):
        return namespace(array).max(array)
    entries = array.ravel("K")
    return entries[entries.argmax()]  # a third of the time that `max` takes on a small array


def beside(array: Any, neighbour: Any) -> Any:
    """`array` on the device where `neighbour` lives. One that is not NumPy's is there already."""
    if isinstance(neighbour, np.ndarray) or not isinstance(array, np.ndarray):
        return array
    # PyTorch takes neither read-only memory nor negative strides, and a copy has neither.
    return namespace(neighbour).asarray(np.array(array), device=neighbour.device)


def to_host(array: Any) -> Array:
    """`array` as a NumPy array. This is the only way by which numbers leave a device."""
    if isinstance(array, np.ndarray):
        return array
    if is_tensor(array):
        is_narrow_float = array.is_floating_point() and array.itemsize < 4  # NumPy has no bfloat16
        return np.asarray((array.float() if is_narrow_float else array).numpy(force=True))
    if hasattr(array, "get"):
        return np.asarray(array.get())
    return np.from_dlpack(array, device="cpu")


def on_host(data: Any) -> Any:
    """A device array as a NumPy array, and anything else as it is."""
    return to_host(data) if is_device_array(data) else data


def look_up(table: Array, positions: Array) -> Array:
    """`table[positions]`, beside the positions. No device holds text, so that comes back to the host."""
    if isinstance(positions, np.ndarray) or table.dtype.kind not in "biuf":
        return table.take(to_host(positions))
    return rows_at(beside(table, positions), positions)


def rows_at(array: Any, positions: Array) -> Array:
    """The rows of a device array at `positions`, on its device."""
    xp = namespace(array)
    positions, dtype = xp.astype(beside(positions, array), xp.int64), array.dtype
    if is_tensor(array) and not dtype.is_signed and array.itemsize > 1:
        # PyTorch gathers no unsigned numbers wider than a byte, but their bits pass as signed ones.
        signed = array.view(getattr(xp, f"int{8 * array.itemsize}"))
        rows: Array = xp.take(signed, positions, axis=0).view(dtype)
    else:
        rows = xp.take(array, positions, axis=0)
    return rows


def is_w_and_b(parameters: Any) -> bool:
    """Whether it is the course's pair of weights and an intercept, which no array could hold."""
    if not (isinstance(parameters, tuple | list) and len(parameters) == 2):
        return False
    w, b = parameters
    return np.size(b) == 1 and np.shape(w) != np.shape(b)
