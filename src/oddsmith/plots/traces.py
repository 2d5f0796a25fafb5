"""One effect: a curve or levels beside the rows' counts and outcomes, or a heat map of a pair."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from oddsmith.arrays import Array
from oddsmith.explanation.observed import Binned, Observed, counted_unit
from oddsmith.explanation.traces import MISSING, Ruler, Trace
from oddsmith.explanation.units import Units
from oddsmith.explanation.words import score_labels, target_units
from oddsmith.inference.distributions import critical_value
from oddsmith.model import Model
from oddsmith.plots.canvas import AS_TYPED, Entry, axes, label, short
from oddsmith.plots.style import GUIDE, INK, Style
from oddsmith.plots.ticks import ratio_ticks, round_ticks, stretched_ticks, value_ticks

LEVEL_CHARACTERS = 20
STRIP_GAP, STRIP_DEPTH, STRIP_WIDTH = 0.13, 0.45, 0.75
"""The rows' strip lies under a curve and beside levels. Its sizes are shares of the effect's plot."""

_MOST_LEVELS, _MOST_SCORES = 16, 4
_STRETCHED_POINTS = 60
_BARS = "#dcdcdc"
# An axis reaches at least this share of the scores' range, so that a tiny effect looks tiny.
_LEAST_REACH = 0.15
_SHADES = colormaps["RdBu_r"].with_extremes(bad="#d0d0d0")


@dataclass(frozen=True)
class Painter:
    """Effects are drawn in the units of the score, and labelled as odds ratios where it is log odds."""

    model: Model
    observed: Observed | None
    style: Style

    def draw(self, trace: Trace, ax: Axes) -> list[Entry]:
        """Returns the key to the classes, where there are several."""
        axes(ax).tick_params(labelsize="small")
        if len(trace.rulers) > 1:
            return self._heat_map(trace, ax)
        scores = sorted(trace.scores_by_effect[:_MOST_SCORES])
        binned = self.observed.along(trace, scores) if self.observed else None
        lines = (self._curve if len(trace.rulers[0].points) else self._levels)(trace, scores, binned, ax)
        if len(self.model.intercept) == 1:
            return []
        return [(line, score_labels(self.model)[score]) for line, score in zip(lines, scores, strict=True)]

    def _look(self, scores: list[int], score: int, **defaults: Any) -> dict[str, Any]:
        """A class keeps its colour from picture to picture, where there are colours enough."""
        index = score if len(self.model.intercept) <= _MOST_SCORES else scores.index(score)
        return self.style.series(index, **defaults)

    def _band(self, trace: Trace, score: int) -> tuple[Array, Array]:
        values = trace.values[:, score]
        reach = np.nan if trace.errors is None else critical_value(0.95, np.inf) * trace.errors[:, score]
        return values - reach, values + reach

    def _curve(self, trace: Trace, scores: list[int], binned: Binned | None, ax: Axes) -> list[Any]:
        (ruler,), lines = trace.rulers, []
        stretch, count, has_missing = trace.stretch, len(ruler.points), bool(len(ruler.named))
        x = stretch.places(ruler.points)
        if stretch.knee is not None:  # the pieces are straight in the values, and so bend in the picture
            x = np.union1d(x, np.linspace(x[0], x[-1], _STRETCHED_POINTS))
        along = partial(np.interp, stretch.values(x), ruler.points)
        span = np.ptp(x) or 1.0
        margin = max(0.03 * span, binned.width / 2 if binned else 0)
        apart = x[-1] + 2 * margin + 0.08 * span
        for score in scores:
            look, (low, high) = self._look(scores, score), self._band(trace, score)
            lines += ax.plot(x, along(trace.values[:count, score]), gid="effect", **look)
            if trace.errors is not None:
                ax.fill_between(
                    x, along(low[:count]), along(high[:count]), color=look["color"], alpha=0.18, linewidth=0
                )
            if has_missing:
                ax.plot(apart, trace.values[-1, score], "o", color=look["color"], markersize=4)
                ax.plot([apart] * 2, [low[-1], high[-1]], color=look["color"], alpha=0.4)
        ax.axhline(0, **GUIDE)
        ax.set_xlim(x[0] - margin, apart + margin + 0.04 * span if has_missing else x[-1] + margin)
        self._score_axis(ax.yaxis, trace.in_view[:, scores])
        foot = ax
        if binned is not None:
            ax.set_xticks([])
            foot = _strip_of(ax, beside=False, xlim=ax.get_xlim())
            places = np.append(binned.centres, apart)[: len(binned.centres) + has_missing]
            self._strip_under(foot, places, binned, scores)
        if stretch.knee is None:
            value_ticks(foot.xaxis, ruler.units, *ruler.points[[0, -1]])
        else:
            stretched_ticks(foot.xaxis, ruler.units, stretch, ruler.points[-1])
        if has_missing:
            place = foot.get_xaxis_transform()
            foot.text(apart, 1.02, MISSING, transform=place, ha="center", va="bottom", size="x-small")
        foot.set_xlabel(short(ruler.title, 30) + ("" if stretch.knee is None else " (log scale)"), **AS_TYPED)
        return lines

    def _strip_under(self, ax: Axes, places: Array, binned: Binned, scores: list[int]) -> None:
        rows, half = binned.rows[: len(places)], 0.46 * binned.width
        # One outline draws all the bars, which is many times quicker than a patch for each.
        x, heights = np.add.outer(places, [-half, -half, half, half]), np.outer(rows, [0, 1, 1, 0])
        shares = 0.85 * heights.ravel() / max(rows.max(), 1)
        ax.fill(x.ravel(), shares, color=_BARS, linewidth=0, transform=ax.get_xaxis_transform())
        tallest = f"tallest bar: {binned.counts[rows.argmax()]} {counted_unit(self.model)}"
        ax.text(0.01, 1.02, tallest, transform=ax.transAxes, va="bottom", size="x-small", color="#595959")
        for score, outcomes in binned.outcomes.items():
            ax.plot(places, outcomes[: len(places)], **self._dots(scores, score))
        self._outcome_axis(ax.yaxis, binned)

    def _dots(self, scores: list[int], score: int) -> dict[str, Any]:
        colour = self._look(scores, score)["color"] if len(self.model.intercept) > 1 else INK
        return {"color": colour, "marker": "o", "markersize": 3, "linestyle": "none", "gid": "observed"}

    def _levels(self, trace: Trace, scores: list[int], binned: Binned | None, ax: Axes) -> list[Any]:
        (ruler,), slots, lines = trace.rulers, drawn_levels(trace), []
        places = np.arange(len(slots))
        for rank, score in enumerate(scores):
            look = self._look(scores, score, marker="o", markersize=5 if len(scores) == 1 else 3.5)
            look["linestyle"] = "none"
            y, (low, high) = places + 0.7 * ((rank + 0.5) / len(scores) - 0.5), self._band(trace, score)
            lines += ax.plot(trace.values[slots, score], y, gid="effect", **look)
            if trace.errors is not None:
                ax.hlines(y, low[slots], high[slots], color=look["color"], alpha=0.4, linewidth=2)
        ax.axvline(0, **GUIDE)
        ax.set_yticks(places, [short(ruler.labels[slot], LEVEL_CHARACTERS) for slot in slots], **AS_TYPED)
        ax.set_ylim(len(slots) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        self._score_axis(ax.xaxis, trace.values[slots][:, scores], most_ticks=3)
        if binned is not None:
            side = _strip_of(ax, beside=True, ylim=ax.get_ylim(), yticks=[])
            self._strip_beside(side, slots, binned, scores)
        return lines

    def _strip_beside(self, ax: Axes, slots: Array, binned: Binned, scores: list[int]) -> None:
        rows, places, across = binned.rows[slots], np.arange(len(slots)), ax.get_yaxis_transform()
        y, lengths = np.add.outer(places, [-0.4, -0.4, 0.4, 0.4]), np.outer(rows, [0, 1, 1, 0])
        ax.fill(lengths.ravel() / max(rows.max(), 1), y.ravel(), color=_BARS, linewidth=0, transform=across)
        for place, count in [
            *enumerate(binned.counts[slot] for slot in slots),
            (-0.85, counted_unit(self.model)),
        ]:
            ax.text(1.04, place, count, transform=across, va="center", size="x-small", color="#595959")
        for score, outcomes in binned.outcomes.items():
            ax.plot(outcomes[slots], places, **self._dots(scores, score))
        self._outcome_axis(ax.xaxis, binned)

    def _heat_map(self, trace: Trace, ax: Axes) -> list[Entry]:
        score, (down, across) = trace.scores_by_effect[0], upright(trace)
        values = trace.values[..., score] if down is trace.rulers[0] else trace.values[..., score].T
        rows, columns = _drawn_cells(down), _drawn_cells(across)
        seen = np.zeros(values.shape, bool) if self.observed is None else self.observed.has_rows(down, across)
        if seen[np.ix_(rows, columns)].any():
            rows, columns = rows[seen[rows].any(axis=1)], columns[seen[:, columns].any(axis=0)]
            values = np.where(seen, values, np.nan)
        values = values[np.ix_(rows, columns)]
        reach = max(np.nan_to_num(np.abs(values)).max(), self._least_reach)
        look: dict[str, Any] = {"aspect": "auto", "interpolation": "none", "origin": "lower"}
        image = ax.imshow(values, _SHADES, vmin=-reach, vmax=reach, **look)
        _cell_ticks(ax.yaxis, down, rows, LEVEL_CHARACTERS)
        _cell_ticks(ax.xaxis, across, columns, 14)
        for text in ax.get_xticklabels():
            text.set(rotation=40, ha="right", rotation_mode="anchor")
        label(ax, short(across.title, 36), short(down.title, 30))
        bar = ax.inset_axes((1.04, 0, 0.04, 1), xticks=[])
        bar.imshow(np.linspace(-reach, reach, 64)[:, None], image.cmap, extent=(0, 1, -reach, reach), **look)
        bar.yaxis.tick_right()
        bar.yaxis.set_label_position("right")
        self._score_ticks(bar.yaxis, -reach, reach, 5)
        if len(self.model.intercept) > 1:
            bar.set_ylabel(f"{bar.get_ylabel()}: {short(score_labels(self.model)[score], 14)}")
        return []

    @property
    def _least_reach(self) -> float:
        profile = self.model.profile
        assert profile is not None
        deciles = profile.ranges.cuts[-len(self.model.intercept) :]
        return _LEAST_REACH * float(np.ptp(deciles, axis=1).max()) / 2 or 1.0

    def _score_axis(self, axis: Axis, values: Array, most_ticks: int = 5) -> None:
        """A wide band may leave the picture, but must not flatten the effect."""
        low, high = min(values.min(), -self._least_reach), max(values.max(), self._least_reach)
        drawn, room = axis.get_data_interval(), high - low
        low, high = np.clip(drawn[0], low - room / 2, low), np.clip(drawn[1], high, high + room / 2)
        self._score_ticks(axis, low - 0.05 * room, high + 0.05 * room, most_ticks)

    def _score_ticks(self, axis: Axis, low: float, high: float, most: int) -> None:
        if self.model.family.has_odds:
            ticks, name = ratio_ticks(low, high, most), "odds ratio"
            texts = [f"×{ratio:g}" for ratio in np.exp(ticks)]
        else:
            ticks, name = round_ticks(low, high, most), "change"
            texts = [_signed(target_units(self.model), tick) for tick in ticks]
        axis.set_ticks(ticks, texts, size="small", **AS_TYPED)
        axis.set_view_interval(low, high, ignore=True)
        axis.axes.autoscale(False)
        axis.set_label_text(name, size="small", **AS_TYPED)

    def _outcome_axis(self, axis: Axis, binned: Binned) -> None:
        axis.axes.tick_params(labelsize="small")
        if not any(np.isfinite(outcomes).any() for outcomes in binned.outcomes.values()):
            axis.set_ticks([])
            return
        low, high = axis.get_data_interval()
        is_rate = self.model.classes is not None
        low = 0 if is_rate else low
        room = 0.12 * ((high - low) or abs(high) or 1)
        units = Units(target_units(self.model).column, high - low)
        ticks = round_ticks(low, high + room, 2 if axis.axis_name == "x" else 3)  # type: ignore[attr-defined]
        texts = [f"{100 * tick:.3g}%" if is_rate else units.value(tick) for tick in ticks]
        axis.set_ticks(ticks, texts, **AS_TYPED)
        axis.set_view_interval(low - room, high + room, ignore=True)
        axis.axes.autoscale(False)
        axis.set_label_text("observed", size="small")


def _strip_of(ax: Axes, beside: bool, **limits: Any) -> Axes:
    """The plot shares its cell of a grid with the strip. One that was placed by hand keeps its size."""
    if (cell := ax.get_subplotspec()) is None:
        under = (0, -STRIP_GAP - STRIP_DEPTH, 1, STRIP_DEPTH)
        return axes(ax.inset_axes((1 + STRIP_GAP, 0, STRIP_WIDTH, 1) if beside else under, **limits))
    if beside:
        halves = cell.subgridspec(1, 2, width_ratios=[1, STRIP_WIDTH])
    else:
        halves = cell.subgridspec(2, 1, height_ratios=[1, STRIP_DEPTH])
    ax.set_subplotspec(halves[0])
    return axes(ax.figure.add_subplot(halves[1], **limits))


def _signed(units: Units, size: float) -> str:
    text = units.amount(size).replace(" percentage point", " pt")
    return f"+{text}" if size > 0 else text


def drawn_levels(trace: Trace) -> Array:
    """Those that matter most: in their own order if they have one, and otherwise the highest first."""
    (ruler,), sizes = trace.rulers, np.square(trace.values).sum(axis=1)
    slots = ruler.shown
    matter = np.nan_to_num(ruler.shares[slots], nan=1.0) * (sizes[slots] + sizes[slots].mean())
    slots = np.sort(slots[np.argsort(-matter, kind="stable")[:_MOST_LEVELS]])
    if ruler.is_ordered:
        return slots
    return slots[np.argsort(-trace.values[slots, trace.scores_by_effect[0]], kind="stable")]


def upright(trace: Trace) -> list[Ruler]:
    """A pair's rulers, with the longer labels first: they go down the side."""
    return sorted(trace.rulers, key=lambda ruler: -max(len(ruler.labels[slot]) for slot in ruler.shown))


def _drawn_cells(ruler: Ruler) -> Array:
    slots, most = ruler.shown, _MOST_LEVELS
    if len(ruler.points) or len(slots) <= most:
        return slots
    return np.sort(slots[np.argsort(-ruler.shares[slots], kind="stable")[:most]])


def _cell_ticks(axis: Axis, ruler: Ruler, slots: Array, characters: int) -> None:
    count = int((slots < len(ruler.points)).sum())
    some_points = np.linspace(0, count - 1, min(count, 6)).round().astype(int)
    marked = np.union1d(some_points, np.arange(count, len(slots)))
    texts = [short(ruler.labels[slots[at]], characters) for at in marked]
    axis.set_ticks(marked, texts, size="x-small", **AS_TYPED)
