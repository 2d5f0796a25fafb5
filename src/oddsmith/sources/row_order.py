"""Rows are paired by position, so all that is paired must come out of Dask in one order.

Dask's shuffle through the disk, which a merge or a sort uses where there is no client, orders the rows
of each partition anew whenever it runs.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dask.base import collections_to_expr
from dask.core import flatten, get_dependencies
from dask.utils import key_split

from oddsmith.errors import InputError

_REMEDY = (
    "Dask orders rows anew each time that it computes a merge, sort or shuffle. "
    "Fix their order first, with frame = frame.persist(), and take {} from that frame."
)


def refuse_unpaired_rows(groups: Sequence[Mapping[str, Any]], in_memory: Iterable[str]) -> None:
    """Each group holds the collections, by role, that are computed in one go."""
    shuffles: dict[str, set[Any]] = {role: set() for role in in_memory}
    for at, group in enumerate(groups):
        for role, found in zip(group, _shuffles(list(group.values())), strict=True):
            shuffles[role] = {(at, shuffle) for shuffle in found}
    for role, found in shuffles.items():
        if found != shuffles["X"]:
            remedy = _REMEDY.format(f"X and {role}")
            raise InputError(f"The rows of X and {role} would not line up. {remedy}")


def refuse_unordered_rows(collection: Any, role: str) -> None:
    """For a collection from which a result is made that the user will pair with its rows."""
    if any(_shuffles([collection])):
        raise InputError(f"The predictions would not line up with the rows of {role}. {_REMEDY.format(role)}")


def _shuffles(collections: list[Any]) -> list[set[Any]]:
    """For each collection, the disk shuffles that its rows pass through, by the keys of their barriers."""
    # A frame's tasks are settled only as it is optimised, and then together with its companions'.
    if hasattr(collections[0], "expr"):
        expression = collections_to_expr(collections).optimize()
        graph, keys = dict(expression.__dask_graph__()), expression.__dask_keys__()
    else:
        graph = {key: task for data in collections for key, task in data.__dask_graph__().items()}
        keys = [data.__dask_keys__() for data in collections]
    barriers = {key for key in graph if key_split(key) == "barrier"}
    return [_met(graph, list(flatten(own)), barriers) if barriers else set() for own in keys]


def _met(graph: dict[Any, Any], partitions: list[Any], barriers: set[Any]) -> set[Any]:
    needs = _needs(graph, partitions)
    # What both ends need is a total or a table to look up, and so does not order the rows.
    shared = _needs(graph, partitions[:1]).keys() & _needs(graph, partitions[1:][-1:]).keys()
    return {barrier for key in needs.keys() - shared for barrier in needs[key] & barriers}


def _needs(graph: dict[Any, Any], keys: list[Any]) -> dict[Any, set[Any]]:
    """Each task that `keys` rest on, with its own dependencies."""
    needs: dict[Any, set[Any]] = {}
    waiting = list(keys)
    while waiting:
        if (key := waiting.pop()) in graph and key not in needs:
            needs[key] = set(get_dependencies(graph, key))
            waiting += needs[key]
    return needs
