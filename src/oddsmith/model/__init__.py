"""A fitted model, and the file that it is saved in."""

from oddsmith.model.model import Model, Record, Training

__all__ = ["Model", "Record", "Training"]
