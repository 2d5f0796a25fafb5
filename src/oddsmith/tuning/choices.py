from oddsmith.selection.choices import Tuning

__all__ = ["Tuning"]
