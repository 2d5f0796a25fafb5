"""The figures broken down: beside those of other rows, by decile, within a budget and by segment."""

from typing import NamedTuple

from oddsmith.diagnostics import tables
from oddsmith.diagnostics.assessment import Assessment
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.inference import Table

_DECILES = (
    "The rows are put in order of probability and cut into tenths. Predicted and observed rates should "
    "agree. Lift is the observed rate over that of all rows, and gain is the share of events found so far."
)


class FigureSection(NamedTuple):
    title: str
    text: str
    tables: list[Table]


def sections(
    scored: Evaluation | None, rows_name: str, assessment: Assessment | None, test: Evaluation | None
) -> list[FigureSection]:
    """`scored` holds the page's main figures, which are those of the `rows_name` rows."""
    if scored is None:
        return []
    found, name = [], f"{rows_name.capitalize()} rows"
    if test is not None:
        text = f"The test file has {test.rows:,} rows. Large differences call for a closer look."
        found.append(
            FigureSection("Development and test", text, [_side_by_side({name: scored, "Test file": test})])
        )
    if assessment is not None and (latest := assessment.latest) is not None:
        text = (
            f"A model fitted to the earlier rows by {latest.column} scored the {latest.evaluation.rows:,} "
            "latest. That is the nearest that this table comes to the future."
        )
        found.append(
            FigureSection(
                "The latest rows", text, [_side_by_side({name: scored, "Latest rows": latest.evaluation})]
            )
        )
    if scored.deciles:
        deciles = [
            tables.decile_table(each, title) for title, each in ((name, scored), ("Test file", test)) if each
        ]
        found.append(FigureSection("Lift and gains", _DECILES, deciles))
    if scored.top is not None:
        found.append(FigureSection("Within the budget", tables.top_text(scored.top), []))
    if scored.segments:
        text = "A small segment's figures are rough, and one with a single class has no AUC."
        found.append(FigureSection("By segment", text, [tables.segment_table(scored)]))
    return found


def _side_by_side(evaluations: dict[str, Evaluation]) -> Table:
    columns: dict[str, dict[str, float] | dict[str, str]] = {}
    for name, evaluation in evaluations.items():
        columns |= {name: evaluation.figures, f"{name}: 95% interval": tables.interval_texts(evaluation)}
    return tables.figure_table(columns)
