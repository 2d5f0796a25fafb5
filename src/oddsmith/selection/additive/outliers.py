"""Which of a number's cells lie too far out to steer its term."""

from collections.abc import Mapping, Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.notes import Note, counted
from oddsmith.selection.additive.backfitting import SampleTargets
from oddsmith.terms.cells import Cells
from oddsmith.terms.distribution import Distribution

# Among the outer hundredth, a value is an outlier past a gap this many times the range of all nearer ones.
_OUTER_SHARE, _OUTLIER_GAP = 0.01, 2.0
# In the log-likelihood of a line. It takes a target that lies five standard deviations out.
_GAIN_OF_TRUE_OUTLIERS = 12.0


def trusted_values(cells: Cells, columns: Sequence[int], rows: SampleTargets) -> dict[int, Distribution]:
    """Of each number column, winsorised unless a numeric target goes as far out as its outliers do."""
    found = {column: Distribution.of(cells.numbers(column), rows.shares) for column in columns}
    kept = {column: _winsorised(values) for column, values in found.items()}
    outliers = {column: len(found[column].values) - len(kept[column].values) for column in columns}
    suspects = [column for column in columns if outliers[column]]
    followed = _followed(cells, kept, suspects, rows) if suspects and rows.family.has_dispersion else []
    for column in suspects:
        if column in followed:
            kept[column] = found[column]
            continue
        text = f"Column {cells.name(column)!r} has {counted(outliers[column], 'value')} far outside the"
        advice = "read as the nearest end of that range. Check for a typing error."
        cells.notes.append(Note(f"{text} others' range: {advice}"))
    return kept


def _winsorised(column: Distribution) -> Distribution:
    """With each outlier counted as the nearest value that is not one."""
    if not len(column.values):
        return column
    values, below = column.values, np.cumsum(column.counts)
    outer = max(_OUTER_SHARE * below[-1], min(1.0, below[-1] / 10))
    low, high = int(np.searchsorted(below, outer, "right")), int(np.searchsorted(below, below[-1] - outer))
    if low >= high:
        return column
    start = low - _count_before_gap(-values[low::-1], -values[high]) + 1
    stop = high + _count_before_gap(values[high:], values[low])
    counts = column.counts[start:stop].astype(float)
    counts[0] += column.counts[:start].sum()
    counts[-1] += column.counts[stop:].sum()
    return Distribution(values[start:stop], counts)


def _count_before_gap(rising: Array, far_end: float) -> int:
    """How many of a tail's values come before its first wide gap."""
    is_wide = np.diff(rising) > _OUTLIER_GAP * (rising[:-1] - far_end)
    return int(is_wide.argmax()) + 1 if is_wide.any() else len(rising)


def _followed(
    cells: Cells, kept: Mapping[int, Distribution], suspects: Sequence[int], rows: SampleTargets
) -> list[int]:
    """The suspects whose line fits better with their outliers as they are than with them winsorised.

    The other columns' lines are first taken out of the target, or their long tails would pass for noise.
    """
    columns = [column for column, each in kept.items() if len(each.values) > 1]
    whole = np.array([_scaled(cells.numbers(column), kept[column]) for column in columns])
    clipped = whole.clip(0, 1)
    is_outlier = (whole < 0) | (whole > 1)
    is_ordinary = ~is_outlier.any(axis=0)
    slopes, residuals = _least_squares(clipped, rows.targets[:, 0], rows.shares * is_ordinary)
    followed = []
    for column in suspects:
        at = columns.index(column)
        weights = rows.shares * (is_ordinary | is_outlier[at])
        own_target = residuals + slopes[at] * clipped[at]
        covariance = np.cov([own_target, clipped[at], whole[at]], aweights=weights, bias=True)
        losses = (covariance[0, 0] - covariance[0, 1:] ** 2 / covariance.diagonal()[1:]).clip(0)
        freedom = max(weights.sum() - len(columns), 0)
        if rows.family.log_likelihood_gain(losses[0], losses[1], freedom) > _GAIN_OF_TRUE_OUTLIERS:
            followed.append(column)
    return followed


def _scaled(numbers: Array, kept: Distribution) -> Array:
    """From 0 to 1 over the kept values. A missing cell gets their mean."""
    low, high = kept.values[[0, -1]]
    filled = np.where(np.isfinite(numbers), numbers, np.average(kept.values, weights=kept.counts))
    return np.asarray((filled - low) / (high - low))


def _least_squares(columns: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """The slopes on these (columns, rows), and every row's residual."""
    design = np.vstack([np.ones(len(targets)), columns])
    weighted = design * weights
    theta = np.linalg.lstsq(weighted @ design.T, weighted @ targets)[0]
    return theta[1:], targets - theta @ design
