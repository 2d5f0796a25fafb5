"""A model as SQL or ONNX. Both walk the terms' own expressions, so there is no second reading of a model."""

from importlib import import_module
from types import ModuleType

from oddsmith.errors import InputError


def library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise InputError(
            f"This export needs {name}. Install oddsmith with its extra, as oddsmith[export]."
        ) from None
