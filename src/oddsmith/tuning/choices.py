from oddsmith.model.tuning import Tuning

__all__ = ["Tuning"]
