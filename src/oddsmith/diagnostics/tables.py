"""An evaluation as tables of plain text, which the terminal and the report both show."""

from collections.abc import Mapping
from math import isnan

from oddsmith.diagnostics.evaluation import FIGURE_NAMES, Band, Evaluation
from oddsmith.inference.display import Table

_SHARES = ("accuracy", "predicted", "observed")
_BY_SEGMENT = (
    "observed",
    "predicted",
    "auc",
    "gini",
    "ks",
    "log_loss",
    "set_log_loss",
    "concordance",
    "calibration_slope",
    "rmse",
    "mae",
    "r2",
)


def figure_text(key: str, value: float | None) -> str:
    if value is None or isnan(value):
        return ""
    if key in _SHARES:
        return f"{value:.2%}"
    is_plain = 1e-3 < abs(value) < 1e9 or key.startswith("calibration")
    return f"{round(value, 4) + 0.0:,.4f}" if is_plain else f"{value:.4g}"


def interval_texts(evaluation: Evaluation) -> dict[str, str]:
    return {key: f"{low:.3f} to {high:.3f}" for key, (low, high) in evaluation.intervals.items()}


def figure_table(columns: Mapping[str, Mapping[str, float | str]], title: str = "") -> Table:
    """A row for each figure, and a column for each set of them that is not empty."""

    def cell(key: str, value: float | str | None) -> str:
        return value if isinstance(value, str) else figure_text(key, value)

    columns = {name: figures for name, figures in columns.items() if figures}
    rows = [
        [name, *(cell(key, figures.get(key)) for figures in columns.values())]
        for key, name in FIGURE_NAMES.items()
        if any(key in figures for figures in columns.values())
    ]
    return Table(title, ["figure", *columns], rows)


def decile_table(evaluation: Evaluation, title: str = "Tenths of the rows, the most probable first") -> Table:
    header = ["decile", "rows", "events", "from", "predicted", "observed", "lift", "gain"]
    rows = [[str(number), *_band_cells(band)] for number, band in enumerate(evaluation.deciles, 1)]
    return Table(title, header, rows)


def _band_cells(band: Band) -> list[str]:
    rates = [f"{band.cut_off:.3g}", f"{band.predicted:.1%}", f"{band.observed:.1%}"]
    gains = ["", ""] if isnan(band.gain) else [f"{band.lift:.2f}", f"{band.gain:.1%}"]
    return [count_text(band.rows), count_text(band.events), *rates, *gains]


def count_text(weight: float) -> str:
    """Weights and ties make counts fractional."""
    return f"{weight:,.0f}" if weight >= 100 or not round(weight, 9) % 1 else f"{weight:.3g}"


def top_text(band: Band) -> str:
    found = "" if isnan(band.gain) else f": {band.gain:.1%} of all events, and a lift of {band.lift:.2f}"
    return (
        f"The top {count_text(band.rows)} rows have a probability of {band.cut_off:.6g} or more. "
        f"{count_text(band.events)} of them ({band.observed:.1%}) have the event{found}."
    )


def segment_table(evaluation: Evaluation, column: str = "") -> Table:
    segments = evaluation.segments
    keys = [key for key in _BY_SEGMENT if any(key in found.figures for found in segments.values())]
    rows = []
    for name, found in segments.items():
        rows.append([name, f"{found.rows:,}", *(figure_text(key, found.figures.get(key)) for key in keys)])
        if found.top is not None:
            rows[-1] += [f"{found.top.cut_off:.4g}", figure_text("observed", found.top.observed)]
    budget = [] if evaluation.top is None else ["cut-off", "observed in top"]
    return Table("", [column, "rows", *(FIGURE_NAMES[key] for key in keys), *budget], rows)
