"""The figures and curves of a model on some rows."""

from dataclasses import dataclass, field

from oddsmith.arrays import Array
from oddsmith.notes import Note

FIGURE_NAMES = {
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "brier": "Brier score",
    "error_cost": "cost of errors per row",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
"""Every key that `Evaluation.figures` may have, in the order to show them."""


@dataclass(frozen=True)
class ClassCurves:
    """One class against the rest. The first four arrays have an entry for each cut, strictest first."""

    label: object
    false_positive_rate: Array
    true_positive_rate: Array
    """Also the recall. Both rates run from 0 to 1."""
    precision: Array
    thresholds: Array
    """The probability at or above which a row is called positive."""
    auc: float
    average_precision: float
    prevalence: float
    predicted: Array
    """For calibration: the mean probability in each of up to ten bins of about equal weight."""
    observed: Array
    """The class's share of each bin."""


@dataclass(frozen=True)
class Evaluation:
    rows: int
    figures: dict[str, float]
    """A figure that is undefined on these rows, such as the AUC of a single class, is absent."""
    baseline: dict[str, float]
    """The same figures for a model with no features."""
    spread: dict[str, float] = field(default_factory=dict)
    """Each figure's standard error, from how it varies between folds. Only held-out figures have one."""
    confusion: Array | None = None
    """The weight of each true class (rows) by predicted class (columns), in the model's order."""
    curves: tuple[ClassCurves, ...] = ()
    """Where asked for: the positive class of two, and otherwise every class that has rows."""
    notes: tuple[Note, ...] = ()
