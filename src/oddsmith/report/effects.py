"""A linear model's effects term by term, with its coefficients."""

from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

from oddsmith.explanation.units import number, odds_ratio
from oddsmith.explanation.words import outcome_of
from oddsmith.inference import Summary, Table, format_p
from oddsmith.inference.display import format_number
from oddsmith.model import Model
from oddsmith.notes import counted
from oddsmith.plots.fitted import class_names
from oddsmith.plots.ranking import Effect, RankedEffects

_SHOWN = 14
_FEW_ROWS = 30
_FOLDED = 500
# Outside these, the odds ratio for one unit is too near to 1, or too far from it, to tell a reader anything.
_LEAST_LOG_ODDS, _MOST_LOG_ODDS = 1e-9, 12
_MOST_COEFFICIENTS = 2000


class EffectRow(NamedTuple):
    subject: str
    change: str
    remark: str
    size: str
    per_unit: str
    interval: str
    p: str


@dataclass(frozen=True)
class EffectSection:
    paragraphs: list[str]
    size_name: str
    interval_name: str
    """Empty where there are no intervals."""
    rows: list[EffectRow]
    more_rows: list[EffectRow]
    unlisted: int
    coefficients: list[Table]
    facts: list[tuple[str, str]]


def section(ranking: RankedEffects, summary: Summary) -> EffectSection:
    shown = _SHOWN if ranking.count > 1.5 * _SHOWN else ranking.count
    model, first = ranking.model, ranking.effects(0, shown)
    is_odds, has_intervals = model.family.has_odds, any(not isnan(effect.low) for effect in first)
    return EffectSection(
        _paragraphs(ranking, summary),
        "Odds ratio" if is_odds else "Change",
        f"{summary.level:.0%} interval" if has_intervals else "",
        [_row(model, effect) for effect in first],
        [_row(model, effect) for effect in ranking.effects(shown, _FOLDED)],
        max(ranking.count - _FOLDED, 0),
        _coefficients(summary),
        summary.facts() if summary.has_errors else [],
    )


def coefficient_section(summary: Summary) -> EffectSection:
    """For a formula whose curves or interactions give no coefficient an effect of its own."""
    facts = summary.facts() if summary.has_errors else []
    return EffectSection([*summary.notes], "", "", [], [], 0, _coefficients(summary), facts)


def _coefficients(summary: Summary) -> list[Table]:
    return summary.tables() if summary.coef.size <= _MOST_COEFFICIENTS else []


def _paragraphs(ranking: RankedEffects, summary: Summary) -> list[str]:
    model, largest = ranking.model, ranking.effects(0, 1)
    if not largest:
        return ["Every coefficient is zero, so the model gives every row the same prediction."]
    reading = [_example(model, largest[0])]
    caveats = list(summary.notes)
    if summary.shrunk:
        caveats = [
            "The penalty shrinks every effect toward none, so there are no intervals or p-values. "
            "For those, fit with λ = 0."
        ]
    if model.spec.l1_ratio and summary.shrunk:
        caveats.append(f"It set {(model.coef == 0).sum():,} of the {model.coef.size:,} coefficients to zero.")
    if ranking.moves:
        caveats.append(
            "With polynomial terms, a column's effect depends on where it starts. Each number is moved from "
            "its median to its 10th and its 90th percentile, with the others at their medians."
        )
    return [" ".join(sentences) for sentences in (reading, caveats) if sentences]


def _example(model: Model, effect: Effect) -> str:
    change = f"raising {effect.subject} by {number(effect.step)}"
    if effect.level is not None:
        change = f"having {effect.subject} = {effect.level} rather than {effect.reference}"
    start, size = f"With the other columns unchanged, {change}", effect.coef * effect.step
    if not model.family.has_odds:
        verb = "raises" if size > 0 else "lowers"
        return f"{start} {verb} {effect.outcome or model.target} by {number(abs(size))}."
    outcome = outcome_of(model)
    if len(model.intercept) > 1:
        outcome = f"{model.target} = {effect.outcome or class_names(model)[1]}{_against(model)}"
    return f"{start} multiplies the odds of {outcome} by {odds_ratio(size)}. An odds ratio of 1 is no effect."


def _against(model: Model) -> str:
    if model.family.has_event or model.classes is None:
        return ""
    return f" against {model.family.comparisons(class_names(model))[0][1]}"


def _row(model: Model, effect: Effect) -> EffectRow:
    is_odds = model.family.has_odds
    remarks = [f"for {effect.outcome}{_against(model)}"] if effect.outcome else []
    if effect.rows < _FEW_ROWS:
        remarks.append(f"rests on about {counted(max(round(effect.rows), 1), 'row')}")
    shown = odds_ratio if is_odds else format_number
    size, low, high = (effect.step * value for value in (effect.coef, effect.low, effect.high))
    is_readable = not is_odds or _LEAST_LOG_ODDS < abs(effect.coef) < _MOST_LOG_ODDS
    return EffectRow(
        effect.subject,
        f"+{number(effect.step)}" if effect.level is None else f"= {effect.level} vs {effect.reference}",
        "; ".join(remarks),
        shown(size),
        f"{shown(effect.coef)} per unit" if effect.step != 1 and is_readable else "",
        "" if isnan(low) else f"{shown(low)} to {shown(high)}",
        format_p(effect.p),
    )
