"""The checks that `oddsmith fit` makes of a fit with no penalty, and what it says of those that alarm."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from oddsmith.checks.rows import calibration_at, inflation_at, influential_rows
from oddsmith.errors import InputError
from oddsmith.fitting.inference import revisited
from oddsmith.inference.covariance import statistics_of, stored_roots
from oddsmith.inference.display import Result, format_p
from oddsmith.inference.hosmer_lemeshow import CalibrationTest, why_no_calibration_test
from oddsmith.inference.inflation import Inflation, has_one_covariance, inflation_of
from oddsmith.inference.influence import InfluentialRows, has_one_mean
from oddsmith.inference.optimum import Optimum
from oddsmith.model import Model
from oddsmith.model.parameters import parameter_count
from oddsmith.notes import listing
from oddsmith.sources.source import MemorySource, Source

# Rows times coefficients, up to which the rows are checked unasked. That takes some tens of milliseconds.
_CHEAP_CELLS = 500_000
_MOST_COEFFICIENTS = 200
# The usual rules of thumb: a VIF of 10, a Cook's distance of 0.5, and 5 events for each coefficient.
_LARGE_INFLATION, _LARGE_DISTANCE, _FEW_EVENTS = 10, 0.5, 5
_SMALL_P = 0.001
# Many rows prove any misfit. It matters where some group is off by this share of its rarer outcome.
_MATERIAL_MISFIT = 0.1


def diagnose(model: Model, source: Source) -> dict[str, Result]:
    """Each check that has a meaning for the model."""
    with revisited(model, source) as (optimum, rows):
        return dict(_checks(optimum, rows))


def diagnose_cheaply(model: Model, source: Source) -> dict[str, Result]:
    """Those that cost little beside the fit. Nobody asked for them, so they refuse nothing."""
    count = parameter_count(model)
    if count > _MOST_COEFFICIENTS:
        return {}
    if isinstance(source, MemorySource) and model.record.rows_used * count <= _CHEAP_CELLS:
        with suppress(InputError):
            return diagnose(model, source)
    is_plain = statistics_of(model).errors == "plain"
    roots = stored_roots(model) if is_plain and has_one_covariance(model) else None
    return {"vif": inflation_of(model, roots[0])} if roots else {}


def _checks(optimum: Optimum, rows: Source) -> Iterator[tuple[str, Result]]:
    model = optimum.model
    if has_one_covariance(model):
        yield "vif", inflation_at(optimum)
    if not why_no_calibration_test(model):
        yield "calibration_test", calibration_at(model, optimum.objectives[0], optimum.thetas[0])
    if has_one_mean(model) and len(model.intercept) == 1:
        yield "influential_rows", influential_rows(optimum, rows)


def alarms(model: Model, checks: dict[str, Result]) -> list[str]:
    found: list[str] = []
    for result in checks.values():
        if isinstance(result, Inflation):
            found += _of_collinearity(model, result)
        elif isinstance(result, CalibrationTest):
            found += _of_events(model, result)
            found += _of_calibration(result)
        elif isinstance(result, InfluentialRows):
            found += _of_influence(model, result)
    return found


def _of_collinearity(model: Model, found: Inflation) -> Iterator[str]:
    """Terms of the same column, such as a power or an interaction, are collinear by design and do no harm."""
    encoding = model.encoding
    reads = [
        {at for place in each.places for at in encoding.at(place).columns} for each in encoding.subjects()
    ]
    uses = Counter(column for columns in reads for column in columns)
    is_alone = np.array([all(uses[column] == 1 for column in columns) for columns in reads], bool)
    factors = np.where(is_alone & (found.df > 0), found.se_factor, 1)
    has_centre = model.spec.intercept or model.family.couples_rows
    count = np.count_nonzero(factors**2 > _LARGE_INFLATION)
    if has_centre and count:
        names = listing(found.columns[np.argsort(-factors)[:count]].tolist(), 5)
        yield (
            f"Collinearity: other columns nearly determine {names}, which makes intervals up to "
            f"{factors.max():,.1f} times as wide. Leave one out, or judge them together."
        )


def _of_events(model: Model, found: CalibrationTest) -> Iterator[str]:
    rarer = min(found.observed.sum(), (found.rows - found.observed).sum())
    count = parameter_count(model) - model.spec.intercept
    if rarer < _FEW_EVENTS * count and count > 1 and not model.spec.firth:
        yield (
            f"Few events: the rarer outcome occurs {rarer:,.0f} times, for {count:,} coefficients, so the "
            "effects are likely overstated. --bootstrap 200 measures by how much, and --firth lessens it."
        )


def _of_calibration(found: CalibrationTest) -> Iterator[str]:
    rarer = np.minimum(found.expected, found.rows - found.expected)
    is_material = (np.abs(found.observed - found.expected) > _MATERIAL_MISFIT * rarer).any()
    # The first test of the statistic spares most fits the import of SciPy's special functions.
    if is_material and found.statistic > 2 * found.df and found.p < _SMALL_P:
        yield (
            f"Poor calibration: the Hosmer-Lemeshow test gives p {format_p(found.p)}. "
            "A curve such as ns(x, 3), or an interaction, may be missing."
        )


def _of_influence(model: Model, found: InfluentialRows) -> Iterator[str]:
    """A row that stands for many is meant to move the fit, so its distance is no alarm."""
    statistics = statistics_of(model)
    are_counts = statistics.errors != "survey" and statistics.observations > model.record.rows_used
    is_large = found.cooks_distance > _LARGE_DISTANCE
    if is_large.any() and model.family.takes_class_codes and not are_counts:
        rows = "; ".join(
            f"{place} has {distance:.3g}"
            for place, distance in zip(found.places[is_large], found.cooks_distance, strict=False)
        )
        yield f"Influential rows, by Cook's distance: {rows}. Check their cells, and fit again without them."
