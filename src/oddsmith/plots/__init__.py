"""Pictures of data, models and the ideas behind them, on Matplotlib. See docs/plots.md.

Each plot takes `ax=` and Matplotlib's styling keywords, and returns what it drew on. None needs a screen.
"""

from oddsmith.plots.averages import predictions
from oddsmith.plots.boundary import data, decision_boundary, fitted_curve, model_figure
from oddsmith.plots.demo import demo_figures
from oddsmith.plots.descent import convexity, cost_surface
from oddsmith.plots.drivers import effects
from oddsmith.plots.files import check_format, save
from oddsmith.plots.formulas import loss, sigmoid
from oddsmith.plots.history import cost_history
from oddsmith.plots.overfit import overfitting
from oddsmith.plots.penalty import coefficient_path, lambda_curve, learning_curve
from oddsmith.plots.scores import calibration, precision_recall, roc

__all__ = [
    "calibration",
    "check_format",
    "coefficient_path",
    "convexity",
    "cost_history",
    "cost_surface",
    "data",
    "decision_boundary",
    "demo_figures",
    "effects",
    "fitted_curve",
    "lambda_curve",
    "learning_curve",
    "loss",
    "model_figure",
    "overfitting",
    "precision_recall",
    "predictions",
    "roc",
    "save",
    "sigmoid",
]
