"""The parts of a model as plain JSON values, and back. Loading builds only known dataclasses."""

import pkgutil
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import msgspec
import numpy as np

from oddsmith import terms
from oddsmith.terms.tagged import Tagged

Loaded = TypeVar("Loaded")
_PLAIN = {str, int, float, bool, bytes, type(None)}


def as_plain(value: Any) -> Any:
    """A term or an expression gains a `kind`. What JSON has no form for, such as a date, becomes text."""
    if type(value) in _PLAIN:
        return value
    if is_dataclass(value):
        tag: dict[str, Any] = {"kind": type(value).__name__} if isinstance(value, Tagged) else {}
        return tag | {field.name: as_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): as_plain(entry) for key, entry in value.items()}
    if hasattr(value, "tolist"):
        return as_plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return list(value) if set(map(type, value)) <= _PLAIN else [as_plain(entry) for entry in value]
    return str(value)


def from_plain(stored: Any, kind: type[Loaded]) -> Loaded:
    return msgspec.convert(stored, kind, str_keys=True, dec_hook=_built)


def _built(base: type, stored: Any) -> Any:
    if not (isinstance(base, type) and issubclass(base, Tagged)):
        return np.array(stored, float)
    _load_every_kind()
    if not (isinstance(stored, dict) and str(stored.get("kind")) in base.kinds):
        raise ValueError("it has an unknown kind of term")
    return from_plain(stored, base.kinds[stored["kind"]])


@cache
def _load_every_kind() -> None:
    for module in pkgutil.iter_modules(terms.__path__):
        import_module(f"{terms.__name__}.{module.name}")
