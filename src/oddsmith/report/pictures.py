"""The plots, as SVG to set in the page."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from oddsmith import plots
from oddsmith.diagnostics.assessment import Assessment
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.explanation.traces import Trace
from oddsmith.fitting import Chunk
from oddsmith.model import Model
from oddsmith.plots.canvas import axes, blank, grow_by_legend, legend_height
from oddsmith.plots.forest import draw_effects, height_for
from oddsmith.plots.ranking import RankedEffects
from oddsmith.plots.scene import drawable_columns, has_boundary
from oddsmith.plots.style import Style
from oddsmith.plots.traces import (
    LEVEL_CHARACTERS,
    STRIP_DEPTH,
    STRIP_GAP,
    STRIP_WIDTH,
    Painter,
    drawn_levels,
    upright,
)
from oddsmith.printable import printable
from oddsmith.selection.results import Search

# Narrow enough that its text can still be read when it fills a phone's screen.
_WIDTH = 4.4
_PLOT_HEIGHT, _BOUNDARY_HEIGHT = 2.85, 3.5
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.85, 0.2, 0.58, 0.2
_PLOTTED_EFFECTS = 12


class Picture(NamedTuple):
    title: str
    caption: str
    svg: Markup
    key: Sequence[tuple[str, str]] = ()
    """A colour and a name for each class that is drawn."""


def of_trace(painter: Painter, trace: Trace, caption: str) -> Picture:
    with _settings(trace.title):
        figure = _figure_for(trace, painter.observed is not None)
        key = [(to_hex(line.get_color()), str(name)) for line, name in painter.draw(trace, figure.axes[0])]  # type: ignore[attr-defined]
        return Picture(trace.title, caption, _inline(trace.title, figure), key)


def _figure_for(trace: Trace, has_strip: bool) -> Figure:
    ruler = upright(trace)[0]
    longest = min(max(len(ruler.labels[slot]) for slot in ruler.shown), LEVEL_CHARACTERS)
    if len(trace.rulers) > 1:
        left, right, bottom, top, height = 0.45 + 0.065 * longest, 0.95, 0.95, 0.1, 2.3
    elif len(ruler.points):
        left, right, top, height = 0.95, 0.25, 0.1, 1.6 if has_strip else 2.2
        bottom = 0.55 + has_strip * height * (STRIP_GAP + STRIP_DEPTH)
    else:
        left, bottom, top = 0.15 + 0.075 * longest, 0.5, 0.25
        height = max(0.2 * len(drawn_levels(trace)), 0.7) * (1 + 0.3 * (trace.values.shape[1] > 1))
        beside = has_strip * (STRIP_GAP + STRIP_WIDTH)
        right = 0.55 + (_WIDTH - left - 0.55) * beside / (1 + beside)
    figure = Figure()
    _place(figure.add_axes((0, 0, 1, 1)), left, right, bottom, top, height)
    return figure


def of_effects(ranking: RankedEffects) -> Markup | None:
    if not ranking.count:
        return None
    height = height_for(ranking, _PLOTTED_EFFECTS)
    return _fitted_svg(
        "The largest effects", lambda ax: draw_effects(ranking, _PLOTTED_EFFECTS, axes(ax), Style({})), height
    )


def of_scores(scored: Evaluation | None, rows_name: str) -> list[Picture]:
    if not (scored and scored.curves):
        return []
    on = f"On the {rows_name} rows."
    wanted = [
        ("Calibration", "On the diagonal, a probability means what it says.", plots.calibration),
        ("ROC", "Each point is a threshold; the top left is best.", plots.roc),
        ("Precision and recall", "Of the rows flagged, the share that are right.", plots.precision_recall),
    ]
    return [_picture(title, f"{on} {caption}", partial(draw, scored)) for title, caption, draw in wanted]


def of_boundary(model: Model, sample: Chunk | None) -> list[Picture]:
    """Where one picture can hold the whole model."""
    fits = has_boundary(model) and len(drawable_columns(model)) == model.encoding.n_columns <= 2
    has_one_target = model.classes is not None or len(model.coef) == 1
    if not (sample and fits and has_one_target):
        return []
    draw = partial(plots.decision_boundary, model, sample.inputs, sample.targets)
    title = "Decision boundary" if model.family.has_odds else "Fit"
    return [Picture(title, "The model over the rows.", _fitted_svg(title, draw, _BOUNDARY_HEIGHT))]


def of_method(search: Search | None, assessment: Assessment | None) -> list[Picture]:
    found = []
    if search and len(search.strengths) > 1:
        overfit = "To the left of the lowest point the model overfits, and to the right it underfits."
        shrinks = "How the penalty shrinks each term as λ grows."
        found.append(_picture("λ curve", overfit, partial(plots.lambda_curve, search)))
        found.append(_picture("Coefficient path", shrinks, partial(plots.coefficient_path, search)))
    if assessment and assessment.learning_curve:
        advice = "While the two curves are apart and closing, more rows will help."
        found.append(_picture("Learning curve", advice, partial(plots.learning_curve, assessment)))
    return found


def _picture(title: str, caption: str, draw: Callable[..., Any]) -> Picture:
    """Of a plot whose ticks are short numbers, so that margins by rule will do."""
    with _settings(title):
        figure = Figure((_WIDTH, _PLOT_HEIGHT))
        ax = figure.add_axes((_LEFT / _WIDTH, 0, 1 - (_LEFT + _RIGHT) / _WIDTH, 1))
        draw(ax=ax)
        _place(ax, _LEFT, _RIGHT, _BOTTOM + legend_height(ax), _TOP, _PLOT_HEIGHT)
        return Picture(title, caption, _inline(title, figure))


def _place(ax: Axes, left: float, right: float, bottom: float, top: float, height: float) -> None:
    """Margins by rule, in inches. To fit them to the text would take longer than all the drawing."""
    whole, figure = bottom + height + top, ax.get_figure(root=True)
    assert figure is not None
    figure.set_size_inches(_WIDTH, whole)
    ax.set_position((left / _WIDTH, bottom / whole, 1 - (left + right) / _WIDTH, height / whole))


def _fitted_svg(title: str, draw: Callable[..., Any], height: float) -> Markup:
    """With margins that are fitted to its text."""
    with _settings(title):
        figure = blank(_WIDTH, height)
        draw(ax=figure.add_subplot())
        return _inline(title, grow_by_legend(figure))


@contextmanager
def _settings(title: str) -> Iterator[None]:
    """Text stays text, so that it can be searched and the browser finds a font for any script."""
    salt = printable(title)
    settings = {"svg.fonttype": "none", "svg.hashsalt": salt, "svg.image_inline": True, "font.size": 10.5}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _inline(title: str, figure: Figure) -> Markup:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    # Matplotlib has escaped all text, so these patterns can match only its own markup.
    body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("<svg ")[2].partition(">")[2])
    body = re.sub(r"<style.*?</style>", "", body, flags=re.DOTALL)
    body = re.sub(r"(<text [^>]*?)font-family:[^;\"]*;?", r"\1", body)
    body = re.sub(r'<path d="[^"]*', lambda path: re.sub(r"(\.\d\d)\d+\s*", r"\1 ", path[0]), body)
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return opening.format(72 * _WIDTH, 72 * figure.get_figheight(), printable(title)) + Markup(body)
