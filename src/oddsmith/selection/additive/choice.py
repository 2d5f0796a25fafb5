"""From the columns' axes to an additive model's terms, each with its prior."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.backfitting import Backfit, SampleTargets
from oddsmith.selection.additive.layout import ColumnAxes
from oddsmith.selection.additive.monotone import direction_of, monotone_basis
from oddsmith.selection.additive.pairs import PairSearch
from oddsmith.selection.additive.priors import FIRST_VARIANCES, Part, PlacedAxis, evidence_needed
from oddsmith.selection.additive.reach import final_knots, onto_knots
from oddsmith.selection.additive.smoothers import GridSmoother, Smoother, WhitenedTerm
from oddsmith.selection.additive.steps import bins_along
from oddsmith.terms.assembly import SMALL_CELLS
from oddsmith.terms.axes import Axis, Knots
from oddsmith.terms.cells import Cells
from oddsmith.terms.shape import Shape

_STRAIGHT_STEPS, _BENDING_STEPS, _LAST_STEPS = 2, 4, 2
# The log evidence that a number needs to bend, or a date to keep a cycle. Luck gives it once in 40 times.
_EVIDENCE_TO_BEND = 1.5
_EVIDENCE_TO_JUMP = 0.5
# New rows lose about one more than training rows for each degree of freedom. Margins are wide where that
# is over this share of the training loss.
_WIDE_MARGINS = 0.5
# So many of the most promising numbers are given the chance to bend, and any others with this log evidence.
_CURVES_ALWAYS_TRIED, _EVIDENCE_TO_TRY = 40, 0.5

Pairs = Literal["auto"] | int | Sequence[tuple[int, int]]
"""Those that the evidence asks for, a number of the best, or just these."""


class TermOptions(NamedTuple):
    """What the user asked for, with columns by position."""

    pairs: Pairs
    directions: Literal["auto"] | Mapping[int, int]
    steps: bool

    def allows_cycles(self, column: int) -> bool:
        """A date's cycles are curves, and have no direction."""
        return not (self.steps or isinstance(self.directions, str) or column in self.directions)


class Choice(NamedTuple):
    shapes: list[Shape]
    bases: list[WhitenedTerm]
    intercept: Array
    dispersion: float
    is_small: bool
    """Whether the rows were few enough to be written out in full."""
    has_wide_margins: bool
    """Whether the classes lie so far apart that the evidence cannot be trusted with the priors' size."""


def choose(
    cells: Cells, rows: SampleTargets, columns: Sequence[ColumnAxes], options: TermOptions, scale: Array
) -> Choice:
    """The terms for a fit to rows that know `scale` times as much of each score as these."""
    chooser = _Chooser(cells, rows, columns)
    chooser.bend()
    if options.steps:
        chooser.cut_into_steps()
    chooser.add_pairs(options.pairs)
    chooser.simplify()
    return chooser.choice(options.directions, scale)


class _Chooser:
    def __init__(self, cells: Cells, rows: SampleTargets, columns: Sequence[ColumnAxes]) -> None:
        self.cells, self.coarse = cells, [column.coarse for column in columns]
        self.fit = fit = Backfit(
            rows, cells.n_rows * sum(column.fine.size for column in columns) <= SMALL_CELLS
        )
        fit.smoothers = [fit.smoother(self._placed(column.fine), bends=False) for column in columns]
        fit.linearise()
        # Lines come first, or the smooth parts would take their place and keep it.
        fit.improve(_STRAIGHT_STEPS)

    def _placed(self, axis: Axis) -> PlacedAxis:
        return PlacedAxis.of(axis, axis.positions(self.cells), self.fit.rows.shares)

    def _curves(self) -> list[GridSmoother]:
        return [
            each for each in self.fit.smoothers if isinstance(each, GridSmoother) and len(each.placed) == 1
        ]

    def bend(self) -> None:
        fit = self.fit
        variances = FIRST_VARIANCES * fit.dispersion
        for curve in self._curves():
            curve.grow(curve.placed[0].prior(), variances)
        fit.linearise()
        curves = [each for each in self._curves() if each.placed[0].can_bend]
        self.n_candidates = len(curves)
        if len(curves) > _CURVES_ALWAYS_TRIED:
            self._straighten_unpromising(curves)
        fit.improve(_BENDING_STEPS)

    def _straighten_unpromising(self, curves: list[GridSmoother]) -> None:
        """A wide table's time would go into curves that then stay straight."""
        promise = {curve: curve.promise(self.fit.residuals) for curve in curves}
        for curve in sorted(curves, key=promise.__getitem__)[:-_CURVES_ALWAYS_TRIED]:
            if promise[curve] < _EVIDENCE_TO_TRY and curve.has_line:
                self.fit.keep(curve, curve.is_plain)
        self.fit.linearise()

    def cut_into_steps(self) -> None:
        fit, curvature = self.fit, self.fit.information
        for curve in self._curves():
            at, axis = fit.smoothers.index(curve), curve.placed[0].axis
            assert isinstance(axis, Knots)
            scores, cells = curve.scores(curve.coefficients)[:-1], self.cells.numbers(axis.column)
            self.coarse[at] = bins = bins_along(axis, scores, cells, fit.rows.shares, curvature)
            fit.shrink(curve, False)
            fit.smoothers[at] = steps = fit.smoother(self._placed(bins))
            steps.variances = curve.variances
            steps.weigh(fit.curvature)
            fit.update(steps)
        fit.linearise()
        fit.improve(_LAST_STEPS)

    def add_pairs(self, wanted: Pairs) -> None:
        if not wanted:
            return
        if isinstance(wanted, str | int):
            search = PairSearch(self.fit, [*map(self._coarsely_placed, range(len(self.coarse)))])
            search.add_best(wanted if isinstance(wanted, int) else None)
            return
        # A column's first axis is its own, before any cycles.
        own = {axis.column: at for at, axis in reversed([*enumerate(self.coarse)])}
        placed = {column: self._coarsely_placed(own[column]) for pair in wanted for column in pair}
        search = PairSearch(self.fit, [*placed.values()])
        for first, second in wanted:
            search.add_named(placed[first], placed[second])
        self.fit.improve(_BENDING_STEPS)

    def _coarsely_placed(self, at: int) -> PlacedAxis:
        fine = self.fit.smoothers[at].placed[0]
        return fine if fine.axis == self.coarse[at] else self._placed(self.coarse[at])

    def simplify(self) -> None:
        """Take from each curve the bends, or else the jumps, that it cannot show a need for."""
        fit, found = self.fit, 0
        curves = [each for each in self._curves() if each.placed[0].can_bend and not each.is_plain.all()]
        whole = {curve: curve.evidence(fit.residuals) for curve in curves}
        gains = {curve: whole[curve] - curve.evidence(fit.residuals, curve.is_plain) for curve in curves}
        kept = {}
        for curve in sorted(curves, key=gains.__getitem__, reverse=True):
            is_smooth = curve.parts != Part.WALK
            if gains[curve] < evidence_needed(self.n_candidates, found, _EVIDENCE_TO_BEND):
                kept[curve] = curve.is_plain & curve.placed[0].is_ordered
                continue
            found += 1
            if whole[curve] - curve.evidence(fit.residuals, is_smooth) < _EVIDENCE_TO_JUMP:
                kept[curve] = is_smooth
        for curve, own in kept.items():
            fit.keep(curve, own)
        fit.linearise()
        fit.improve(_LAST_STEPS)

    def choice(self, directions: Literal["auto"] | Mapping[int, int], scale: Array) -> Choice:
        if isinstance(directions, str):
            curves = [each for each in self._curves() if each.placed[0].is_ordered]
            directions = {each.placed[0].axis.column: direction_of(each) for each in curves}
        shapes, bases = zip(
            *(self._term(each, directions, scale) for each in self.fit.smoothers), strict=True
        )
        fit = self.fit
        has_wide_margins = not fit.family.quadratic and fit.freedom > _WIDE_MARGINS * fit.loss * float(
            scale.min()
        )
        return Choice([*shapes], [*bases], fit.intercept, fit.dispersion, fit.is_small, has_wide_margins)

    def _term(
        self, smoother: Smoother, directions: Mapping[int, int], scale: Array
    ) -> tuple[Shape, WhitenedTerm]:
        axes = tuple(each.axis for each in smoother.placed)
        basis, errors = smoother.basis(scale)
        if isinstance(smoother, GridSmoother) and any(axis.column in directions for axis in axes):
            basis = monotone_basis(smoother, directions)
        if len(axes) > 1:
            return Shape(axes), basis
        if not (isinstance(smoother, GridSmoother) and isinstance(axes[0], Knots) and smoother.has_line):
            return Shape(axes, _as_tuples(errors)), basis
        is_straight = bool(smoother.is_plain.all())
        if not smoother.placed[0].can_bend:
            return Shape(axes, _as_tuples(errors), is_straight), basis
        seen = axes[0]
        final = final_knots(smoother, seen, self.cells.numbers(seen.column), self.fit)
        moved = onto_knots(seen, final)
        band, seen_range = _as_tuples(errors @ np.abs(moved).T), (seen.points[0], seen.points[-1])
        return Shape((final,), band, is_straight, seen_range), basis._replace(root=moved @ basis.root)


def _as_tuples(table: Array) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, table.tolist()))
