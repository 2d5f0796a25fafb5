"""The pictures that `oddsmith demo` writes."""

import numpy as np
from matplotlib.figure import Figure

from oddsmith import examples
from oddsmith.fitting import Chunk, MemorySource, Spec
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.plots.boundary import decision_boundary
from oddsmith.plots.canvas import blank
from oddsmith.plots.descent import cost_surface
from oddsmith.plots.overfit import overfitting
from oddsmith.tuning.choices import Tuning


def demo_figures() -> dict[str, Figure]:
    """New figures of the example data, by a name for each one's file."""
    ring, three_fits, descent = examples.ring(), blank(11.4, 4.2), blank()
    overfitting(
        ring.X, ring.y, (20, 0.1, 1e-7), names=ring.names, target=ring.target, ax=three_fits.subplots(1, 3)
    )
    cost_surface(np.arange(6), examples.six_points().y, alpha=0.5, start=(-1, 2), ax=descent.add_subplot())
    return {
        "boundary": _boundary(examples.exams(), Spec()),
        "bent-boundary": _boundary(examples.ring(400), Spec(form="additive")),
        "overfitting": three_fits,
        "descent": descent,
        "three-classes": _boundary(examples.three_classes(), Spec()),
    }


def _boundary(example: examples.Example, spec: Spec) -> Figure:
    source, figure = MemorySource(Chunk.of(example.X, example.y, "classification")), blank()
    model, _ = fit_tuned(source, spec, Tuning(choose_strength=spec.form == "additive"))
    decision_boundary(
        model, example.X, example.y, names=example.names, target=example.target, ax=figure.add_subplot()
    )
    return figure
