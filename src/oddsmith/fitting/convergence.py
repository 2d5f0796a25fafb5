"""What a user is told when a fit cannot be proved to be at its optimum."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted, listing
from oddsmith.solvers import Solution, Status
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source
from oddsmith.terms.encoding import Encoding

_CELLS_NAMED = 5


def convergence_notes(
    solutions: Sequence[Solution], spec: Spec, source: Source, encoding: Encoding
) -> list[Note]:
    short = [solution for solution in solutions if solution.status is not Status.CONVERGED]
    if not short:
        return []
    worst = max(short, key=lambda solution: solution.gap / (solution.value or 1.0))
    if worst.cell_limits is not None:
        remedy = _about_huge_cells(worst.cell_limits, source, encoding)
    elif worst.status is not Status.OUT_OF_STEPS:
        remedy = "Rounding stopped it: use a stronger penalty, or drop columns that nearly repeat others."
    elif spec.solver != "auto":
        remedy = 'Allow more iterations, or use the "auto" solver.'
    elif spec.max_iterations:
        remedy = "Allow more iterations."
    else:
        remedy = "Use a stronger penalty, or standardize the columns."
    steps = counted(len(worst.history), "step")
    return [Note(f"The solver did not converge in {steps}: {_how_far(worst)}. {remedy}", "convergence")]


def _how_far(solution: Solution) -> str:
    """The gap is measured against the least that the minimum can be, and rounded up."""
    least = solution.value - solution.gap
    if not least > 0:
        return "the cost may be far above its minimum"
    return f"the cost is at most about {1.06 * solution.gap / least:.1e} of itself above its minimum"


def _about_huge_cells(limits: Array, source: Source, encoding: Encoding) -> str:
    cells = source.total(partial(_huge_cells, limits=limits, encoding=encoding))
    columns = dict.fromkeys(name for name, _ in cells)
    named = "; ".join(text for _, text in cells[:_CELLS_NAMED])
    return (
        f"A few huge cells in {listing([*columns])} leave too few digits for the other rows: {named}. "
        "If they stand for missing values, mark them as missing. Otherwise transform or cap the column."
    )


def _huge_cells(chunk: Chunk, limits: Array, encoding: Encoding) -> list[tuple[str, str]]:
    """The first few of each term, as its name and a description."""
    places = np.flatnonzero(np.isfinite(limits))
    cells = []
    for place, values in zip(places, encoding.block(chunk.inputs).columns(places).dense().T, strict=True):
        name = encoding.at(int(place)).name
        for row in np.flatnonzero(np.abs(values) > limits[place])[:_CELLS_NAMED]:
            cells.append((name, f"{name!r} is {values[row]:.10g} in {chunk.inputs.place(int(row))}"))
    return cells
