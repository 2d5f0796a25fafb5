"""The largest effects, as a forest plot."""

import numpy as np
from matplotlib.axes import Axes

from oddsmith.explanation.units import number
from oddsmith.explanation.words import outcome_of
from oddsmith.model import Model
from oddsmith.plots.canvas import AS_TYPED, label, legend, plain_log_ticks, short
from oddsmith.plots.fitted import class_names
from oddsmith.plots.ranking import Effect, RankedEffects
from oddsmith.plots.style import GREY, Style

# Matplotlib's logarithmic axes overflow not far beyond this.
_LARGEST_LOG_ODDS = 100
_LEVEL_CHARACTERS = 28


def height_for(ranking: RankedEffects, most: int) -> float:
    return 1.2 + 0.35 * max(min(most, ranking.count), 2)


def draw_effects(ranking: RankedEffects, most: int, ax: Axes, style: Style) -> Axes:
    model, chosen = ranking.model, ranking.effects(0, most)
    values = np.array([[one.step * value for value in (one.coef, one.low, one.high)] for one in chosen])
    values, places = values.reshape(-1, 3), np.arange(len(chosen))
    is_odds = model.family.has_odds
    if is_odds:
        values = np.exp(values.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))
        ax.set_xscale("log")
    ax.axvline(float(is_odds), color=GREY, linewidth=1)
    ax.plot(values[:, 0], places, **style.series(marker="o", markersize=6, linestyle="none"))
    ax.hlines(places, values[:, 1], values[:, 2], **style.line(linewidth=1.5))
    ax.set_yticks(places, [_name(effect) for effect in chosen], fontsize="small", linespacing=1.1, **AS_TYPED)
    ax.set_ylim(max(len(chosen), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#e8e8e8")
    ax.set_axisbelow(True)
    if is_odds:
        plain_log_ticks(ax.xaxis)
    else:
        ax.locator_params(axis="x", nbins=4)
    label(ax, _odds_label(model) if is_odds else f"change in {model.target}", "")
    captions = [] if chosen else ["Every coefficient is zero."]
    if ranking.count > len(chosen):
        captions.append(f"The {len(chosen)} largest of {ranking.count:,}.")
    if ranking.summary and np.isfinite(values[:, 1]).any():
        captions.append(f"Bars: {ranking.summary.level:.0%} intervals.")
    if captions:
        legend(ax, [], " ".join(captions))
    return ax


def _odds_label(model: Model) -> str:
    event, others = model.family.comparisons([short(name, 16) for name in class_names(model)])[0]
    if model.family.has_event:
        return f"odds ratio of {short(model.target, 16)} = {event}"
    if len(model.intercept) == 1:
        return f"odds ratio of {short(outcome_of(model), 36)}"
    return f"odds ratio, against {others}"


def _name(effect: Effect) -> str:
    """On two short lines at most, so that the labels leave room for the plot."""
    subject = short(effect.subject, 24)
    outcome = f"for {short(effect.outcome, 12)}" if effect.outcome else ""
    if effect.level is None:
        return f"{subject} +{number(effect.step)}\n{outcome}".rstrip()
    reference = short(effect.reference, max(_LEVEL_CHARACTERS - len(effect.level), _LEVEL_CHARACTERS // 2))
    level = short(effect.level, _LEVEL_CHARACTERS - len(reference))
    heading = f"{subject}, {outcome}" if outcome else subject
    return f"{heading}\n{level} vs {reference}"
