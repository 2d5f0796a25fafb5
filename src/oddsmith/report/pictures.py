"""The plots, as SVG to set in the page."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
from markupsafe import Markup

from oddsmith import plots
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.fitting import Chunk
from oddsmith.model import Model
from oddsmith.plots.canvas import axes, blank, grow_by_legend
from oddsmith.plots.forest import draw_effects, height_for
from oddsmith.plots.ranking import Ranking
from oddsmith.plots.scene import drawable_columns
from oddsmith.plots.style import Style
from oddsmith.selection.results import Assessment, Search

# Narrow enough that its text can still be read when it fills a phone's screen.
_WIDTH = 4.4
_PLOTTED_EFFECTS = 12


class Picture(NamedTuple):
    title: str
    caption: str
    svg: Markup


def of_effects(ranking: Ranking) -> Markup | None:
    if not ranking.count:
        return None
    height = height_for(ranking, _PLOTTED_EFFECTS)
    return _svg(
        "The largest effects", lambda ax: draw_effects(ranking, _PLOTTED_EFFECTS, axes(ax), Style({})), height
    )


def gallery(
    model: Model,
    search: Search | None,
    assessment: Assessment | None,
    scored: Evaluation | None,
    rows_name: str,
    sample: Chunk | None,
) -> list[Picture]:
    wanted: list[tuple[str, str, Callable[..., Any]]] = []
    if search and len(search.strengths) > 1:
        overfit = "To the left of the lowest point the model overfits, and to the right it underfits."
        wanted += [
            ("λ curve", overfit, partial(plots.lambda_curve, search)),
            (
                "Coefficient path",
                "How the penalty shrinks each term as λ grows.",
                partial(plots.coefficient_path, search),
            ),
        ]
    if assessment and assessment.learning_curve:
        advice = "While the two curves are apart and closing, more rows will help."
        wanted += [("Learning curve", advice, partial(plots.learning_curve, assessment))]
    if scored and scored.curves:
        on = f"On the {rows_name} rows."
        wanted += [
            ("ROC", f"{on} Each point is a threshold; the top left is best.", partial(plots.roc, scored)),
            (
                "Precision and recall",
                f"{on} Of the rows flagged, the share that are right.",
                partial(plots.precision_recall, scored),
            ),
            (
                "Calibration",
                f"{on} On the diagonal, a probability means what it says.",
                partial(plots.calibration, scored),
            ),
        ]
    if (
        sample
        and len(drawable_columns(model)) == model.encoding.n_columns <= 2
        and (model.classes is not None or len(model.coef) == 1)
    ):
        title = "Fit" if not model.family.has_odds else "Decision boundary"
        wanted += [
            (
                title,
                "The model over the rows.",
                partial(plots.decision_boundary, model, sample.inputs, sample.targets),
            )
        ]
    return [Picture(title, caption, _svg(title, draw, 3.5)) for title, caption, draw in wanted]


def _svg(title: str, draw: Callable[..., Any], height: float) -> Markup:
    """Text stays text, so that it can be searched and the browser finds a font for any script."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": title, "svg.image_inline": True, "font.size": 10.5}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, text = blank(_WIDTH, height), io.StringIO()
        draw(ax=figure.add_subplot())
        grow_by_legend(figure).savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    # Matplotlib has escaped all text, so these patterns can match only its own markup.
    body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("<svg ")[2].partition(">")[2])
    body = re.sub(r"<style.*?</style>", "", body, flags=re.DOTALL)
    body = re.sub(r"(<text [^>]*?)font-family:[^;\"]*;?", r"\1", body)
    body = re.sub(r'<path d="[^"]*', lambda path: re.sub(r"(\.\d\d)\d+\s*", r"\1 ", path[0]), body)
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return opening.format(72 * _WIDTH, 72 * figure.get_figheight(), title) + Markup(body)
