"""A fitted model, and the file that it is saved in."""

from oddsmith.model.model import Model, Record
from oddsmith.model.spec import Spec

__all__ = ["Model", "Record", "Spec"]
