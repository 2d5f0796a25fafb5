"""The axes of each column: a category's from the counts of all rows, and a number's from the sample."""

from dataclasses import replace

from oddsmith.columns.levels import LEAST_ROWS
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted
from oddsmith.selection.additive.backfitting import SampleTargets
from oddsmith.selection.additive.choice import TermOptions
from oddsmith.selection.additive.layout import ColumnAxes, Resolution, cycle_axes, level_axes, number_axes
from oddsmith.selection.additive.outliers import trusted_values
from oddsmith.sources.counting import Tally
from oddsmith.terms.axes import Levels
from oddsmith.terms.cells import Cells
from oddsmith.terms.census import Census
from oddsmith.terms.plain import levels_of


def axes_of(
    cells: Cells, rows: SampleTargets, tally: Tally, counts: Census, spec: Spec, options: TermOptions
) -> list[ColumnAxes]:
    """Decisions are added to the notes of `cells`."""
    census, knots, columns = tally.census, Resolution.of(float(rows.shares.sum())), []
    numbers = [column for column in range(census.n_columns) if column not in census.levels]
    values = trusted_values(cells, numbers, rows)
    for column in range(census.n_columns):
        if column in census.levels:
            columns.append(level_axes(_common_levels(cells, column, census, counts, spec)))
            continue
        if missing := int(census.sums[column][0]) if column in census.sums else 0:
            text = f"Column {cells.name(column)!r} has {counted(missing, 'missing cell')}"
            cells.notes.append(Note(f"{text}: given an effect of their own.", "decision"))
        columns.append(own := number_axes(column, values[column], bool(missing), knots))
        if tally.columns[column].kind == "date" and options.allows_cycles(column):
            columns += cycle_axes(cells.numbers(column), own)
    return columns


def _common_levels(cells: Cells, column: int, census: Census, counts: Census, spec: Spec) -> Levels:
    name, totals = cells.name(column), census.levels[column]
    least = max(LEAST_ROWS, spec.min_level)
    common = {level: total for level, total in totals.items() if counts.levels[column][level] >= least}
    reference = (spec.reference or {}).get(name)
    levels = levels_of(replace(census, levels={column: common}), column, reference, spec.missing, cells.notes)
    whole = sum(totals.values())
    if rare := len(totals) - len(common):
        text = f"Column {name!r} has {counted(rare, 'level')} with under {least:,} rows"
        cells.notes.append(Note(f"{text}: pooled into one effect, which new levels also get.", "decision"))
    pooled = sum(total for level, total in totals.items() if level not in common)
    return Levels(column, tuple(levels), tuple(common[level] / whole for level in levels), pooled / whole)
