"""The figures and curves of a model on some rows."""

from dataclasses import dataclass, field

from oddsmith.arrays import Array
from oddsmith.notes import Note
from oddsmith.printable import prints_on_any_console

FIGURE_NAMES = {
    "log_loss": "log loss",
    "set_log_loss": "log loss per set",
    "concordance": "concordance within sets",
    "accuracy": "accuracy",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "average_precision": "average precision",
    "brier": "Brier score",
    "predicted": "predicted rate",
    "observed": "observed rate",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "error_cost": "cost of errors per row",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
"""Every key that `Evaluation.figures` may have, in the order to show them."""


@prints_on_any_console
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
class Band:
    """Rows that are next to each other in the order of their probabilities of the event."""

    rows: float
    events: float
    cut_off: float
    """The lowest probability among them."""
    predicted: float
    """Their mean probability."""
    observed: float
    """The share of them that have the event."""
    lift: float
    """`observed`, over the same share of all the rows."""
    cumulative_lift: float
    """The lift of these rows and all above them."""
    gain: float
    """The share of all events that are in these rows or above them."""


@prints_on_any_console
@dataclass(frozen=True)
class Evaluation:
    """How well a model predicts some rows."""

    rows: int
    figures: dict[str, float]
    """A figure that is undefined on these rows, such as the AUC of a single class, is absent."""
    baseline: dict[str, float]
    """The same figures for a model with no features, but with any offset."""
    standard_errors: dict[str, float] = field(default_factory=dict)
    """From how each figure varies between folds. Only held-out figures have them."""
    confusion: Array | None = None
    """The weight of each true class (rows) by predicted class (columns), in the model's order."""
    curves: tuple[ClassCurves, ...] = ()
    """Where asked for: the positive class of two, and otherwise every class that has rows."""
    notes: tuple[Note, ...] = ()
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """At 95%: of the log loss, and with two classes of the AUC and Gini."""
    deciles: tuple[Band, ...] = ()
    """With two classes: tenths of the rows, the most probable first."""
    top: Band | None = None
    """The rows that a budget allows, where one was given."""
    segments: dict[str, "Evaluation"] = field(default_factory=dict)
    """The same for the rows of each month or segment, where a column was named."""
