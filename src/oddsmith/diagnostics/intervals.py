"""95% intervals for the figures that a decision rests on."""

from math import inf, sqrt

from oddsmith.diagnostics.sums import ClassSums

_NORMAL = 1.959963984540054
# Student's t at 97.5%, from one degree of freedom up. Folds are few, and SciPy is slow to import.
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
_LIMITS = {"log_loss": (0.0, inf), "auc": (0.0, 1.0)}


def half_widths_by_row(sums: ClassSums, weights_are_counts: bool) -> dict[str, float]:
    """For independent rows. Weights that are no counts stand for Kish's effective number of rows."""
    weight = sums.weight
    unit = 1.0 if weights_are_counts else sums.squared_weights / weight
    variances = {}
    if weight > unit:
        mean = float(sums.losses.sum()) / weight
        variances["log_loss"] = max(sums.squared_losses / weight - mean**2, 0.0) * unit / (weight - unit)
    of_auc = sums.rankings[0].auc_variance(unit) if len(sums.rankings) == 1 else None
    if of_auc is not None:
        variances["auc"] = of_auc
    return {name: _NORMAL * sqrt(variance) for name, variance in variances.items()}


def half_width_by_fold(standard_error: float, folds: int) -> float:
    return standard_error * _STUDENT[min(folds - 1, len(_STUDENT)) - 1]


def intervals(figures: dict[str, float], half_widths: dict[str, float]) -> dict[str, tuple[float, float]]:
    found = {
        name: (max(figures[name] - half, _LIMITS[name][0]), min(figures[name] + half, _LIMITS[name][1]))
        for name, half in half_widths.items()
    }
    if "auc" in found:
        found["gini"] = (2 * found["auc"][0] - 1, 2 * found["auc"][1] - 1)
    return found
