"""An effect in a line of plain words. Each figure compares the values that the line names."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.column import NUMBER
from oddsmith.explanation.traces import Ruler, Trace, ranges_of
from oddsmith.explanation.units import Units, odds_ratio
from oddsmith.model import Model

NO_EFFECT = "no effect"

# Knots follow the rows, so leaving out this share of them at each end leaves out the thin tails.
_TAIL = 0.04
# Levels with a smaller share of the rows are named only where there are not two others.
_COMMON = 0.01
# A turn, a cycle or a missing cell gets a mention at this share of the main effect's size.
_WORTH_A_MENTION = 0.25
# A curve counts as level until it has made this share of its move.
_LEVEL = 0.02
# A curve is uneven where it travels this many times further than the words account for.
_UNEVEN = 2.0
# An uneven curve still has a direction where it follows the column's ranks this closely.
_TRENDING = 0.5
# A larger odds ratio rests on the few rows that go against the rule, and its digits mean nothing.
_LARGEST_RATIO = 10_000
# Of a normal distribution: the distance from its first decile to its last, in standard deviations.
_DECILES_APART = 2.563


@dataclass(frozen=True)
class Outcome:
    """The one score that the words are about: a weighted sum of the model's."""

    model: Model
    weights: Array
    name: str = ""

    @classmethod
    def of(cls, model: Model, trace: Trace) -> "Outcome":
        """Of many classes, the two that the column tells apart most."""
        count, first = len(model.intercept), trace.scores_by_effect[0]
        weights = np.eye(1, count, first)[0]
        if count == 1:
            return cls(model, weights)
        names = score_labels(model)
        if not model.family.base_scores:
            return cls(
                model, weights, f"{names[first]} against the rest" if model.family.has_odds else names[first]
            )
        scores = trace.in_view
        second = int(np.where(weights, -1, (scores - scores[:, [first]]).std(axis=0)).argmax())
        weights[second] = -1
        return cls(model, weights, f"{names[first]} against {names[second]}")

    def change(self, score: float) -> str:
        if not self.model.family.has_odds:
            amount = target_units(self.model).amount(score)
            return f"+{amount}" if score >= 0 else amount
        if abs(score) > log(_LARGEST_RATIO):
            return f"odds over ×{_LARGEST_RATIO:,}" if score > 0 else f"odds under ×{1 / _LARGEST_RATIO:g}"
        return f"odds ×{odds_ratio(score)}"


def outcome_of(model: Model) -> str:
    """What a higher score makes more likely, where there is one such thing; otherwise just the target."""
    if model.family.has_event or model.family.compares_within_sets:
        return f"{model.target} = {score_names(model)[1]}"
    return f"a higher {model.target}" if model.cut_names else model.target


def score_names(model: Model) -> list[str]:
    if model.classes is None:
        return [f"target {at + 1}" for at in range(len(model.intercept))]
    return [str(label) for label in model.classes.tolist()]


def score_labels(model: Model) -> list[str]:
    """A bare number would be taken for a figure."""
    return [f"class {name}" if name.isdigit() else name for name in score_names(model)]


def target_units(model: Model) -> Units:
    return Units(model.columns.target or NUMBER)


def effect_words(model: Model, traces: list[Trace], importance: float) -> str:
    if not importance:
        return NO_EFFECT
    if not traces or len(traces[0].rulers) > 1:
        return _of_pair(model, importance)
    sizes = [float(trace.in_view.std(axis=0).max()) for trace in traces]
    subject = Outcome.of(model, traces[int(np.argmax(sizes))])
    said = []
    for size, trace in sorted(zip(sizes, traces, strict=True), key=lambda pair: -pair[0]):
        if size >= _WORTH_A_MENTION * max(sizes):
            words, aspect = _of_column(subject, trace), trace.rulers[0].units.cycle or "trend"
            said.append(f"{aspect}: {words}" if len(traces) > 1 else words)
    return f"{subject.name}: {'; '.join(said)}" if subject.name else "; ".join(said)


def _of_pair(model: Model, importance: float) -> str:
    size = f"×{odds_ratio(importance)}" if model.family.has_odds else target_units(model).amount(importance)
    return f"each alters the other's effect, typically by {size}"


def _of_column(subject: Outcome, trace: Trace) -> str:
    (ruler,), scores = trace.rulers, trace.values @ subject.weights
    if not len(ruler.points):
        return _of_levels(subject, ruler, scores)
    curve = scores[: len(ruler.points)]
    said = [_of_curve(subject, ruler, curve)] if np.ptp(curve) > 0 else []
    if sqrt(ruler.shares[-1]) * abs(scores[-1]) > _WORTH_A_MENTION * curve.std():
        said.append(f"if missing, {subject.change(scores[-1])}")
    return "; ".join(said) or NO_EFFECT


def _of_levels(subject: Outcome, ruler: Ruler, scores: Array) -> str:
    common = np.flatnonzero(~(ruler.shares < _COMMON))
    slots = common if len(common) > 1 and np.ptp(scores[common]) > 0 else ruler.shown
    high, low = slots[scores[slots].argmax()], slots[scores[slots].argmin()]
    if high == low:
        return NO_EFFECT
    change, top, bottom = subject.change(scores[high] - scores[low]), ruler.labels[high], ruler.labels[low]
    if len(ruler.shown) == 2 or np.ptp(scores[ruler.shown]) > scores[high] - scores[low]:
        return f"{change} for {top}, against {bottom}"
    return f"highest for {top}, lowest for {bottom} ({change})"


def _of_curve(subject: Outcome, ruler: Ruler, curve: Array) -> str:
    points = ruler.points
    if ruler.units.cycle is not None:
        return _of_extremes(subject, ruler.labels, curve, "in" if ruler.units.cycle == "season" else "at")
    if ruler.is_line(curve):
        return _of_line(subject, ruler, (curve[-1] - curve[0]) / (points[-1] - points[0]))
    inner = _without_tails(subject.model, ruler)
    inner = inner if np.ptp(curve[inner]) > _WORTH_A_MENTION * np.ptp(curve) else slice(len(points))
    return _of_bends(subject, ruler.labels[inner], curve[inner])


def _of_extremes(subject: Outcome, labels: list[str], curve: Array, at: str) -> str:
    high, low = labels[curve.argmax()], labels[curve.argmin()]
    return f"highest {at} {high}, lowest {at} {low} ({subject.change(np.ptp(curve))})"


def _deciles(model: Model, ruler: Ruler) -> Array | None:
    found = ranges_of(model, ruler.axis.column)
    if found is None:
        return None
    ranges, row = found
    return np.asarray(ranges.cuts[row].clip(*ruler.points[[0, -1]]))


def _without_tails(model: Model, ruler: Ruler) -> slice:
    """A heap of rows at an end is no tail."""
    count, deciles = len(ruler.points), _deciles(model, ruler)
    start, stop = round(_TAIL * count), count - round(_TAIL * count)
    if deciles is None:
        return slice(start, stop)
    first, last = ruler.points.searchsorted(deciles[0], "right") - 1, ruler.points.searchsorted(deciles[-1])
    return slice(min(start, first), max(stop, last + 1))


def _of_line(subject: Outcome, ruler: Ruler, slope: float) -> str:
    units, (low, high) = ruler.units, ruler.points[[0, -1]]
    if (low, high) == (0, 1) and units.is_plain:
        return f"{subject.change(slope)} at 1, against 0"
    deciles, deviation = _deciles(subject.model, ruler), (high - low) / 4
    if deciles is not None and np.ptp(deciles) > 0:
        deviation = np.ptp(deciles) / _DECILES_APART
    is_count = units.column.kind == "number" and not (units.column.unit == "%" or low % 1 or high % 1)
    step = units.step_near(max(deviation, 1.0) if is_count else deviation)
    amount, further = units.amount(step).removeprefix("1 "), "later" if units.is_date else "more"
    return f"a straight line, {subject.change(slope * step)} for each {amount} {further}"


def _of_bends(subject: Outcome, labels: list[str], curve: Array) -> str:
    """By one move, or by two where it turns back."""
    out, back = np.abs(curve - curve[0]), np.abs(curve[-1] - curve)
    turn = int((out + back).argmax())
    if np.abs(np.diff(curve)).sum() > _UNEVEN * (out + back)[turn]:
        trend, move = np.corrcoef(np.arange(len(curve)), curve)[0, 1], curve[-1] - curve[0]
        if trend * np.sign(move) < _TRENDING:
            return f"uneven: {_of_extremes(subject, labels, curve, 'at')}"
        return f"{_verb(move)} unevenly between {labels[0]} and {labels[-1]} ({subject.change(move)})"
    stops = [0, turn, len(curve) - 1]
    turns_back = (curve[turn] - curve[0]) * (curve[-1] - curve[turn]) < 0
    if not turns_back:
        del stops[1]
    elif min(out[turn], back[turn]) < _WORTH_A_MENTION * max(out[turn], back[turn]):
        del stops[0 if out[turn] < back[turn] else 2]
    stops[0], stops[-1] = _start_of_move(curve, *stops[:2]), _start_of_move(curve, stops[-1], stops[-2])
    moves = np.diff(curve[stops])
    said = f"{_verb(moves[0])} between {labels[stops[0]]} and {labels[stops[1]]} ({subject.change(moves[0])})"
    if len(moves) > 1:
        said += f", then {_verb(moves[1])} until {labels[stops[2]]} ({subject.change(moves[1])})"
    return said


def _verb(move: float) -> str:
    return "rises" if move > 0 else "falls"


def _start_of_move(curve: Array, start: int, stop: int) -> int:
    """The last point, on the way from `start` to `stop`, up to which the curve is all but level."""
    way = np.arange(start, stop, 1 if stop > start else -1)
    has_moved = np.abs(curve[way] - curve[start]) > _LEVEL * abs(curve[stop] - curve[start])
    return int(way[has_moved.argmax() - 1])
