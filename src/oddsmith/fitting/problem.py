"""Rows that are ready to be fitted: their objectives at any λ, and the model that solutions make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import Family
from oddsmith.fitting.bounds import bounds_of
from oddsmith.fitting.convergence import convergence_notes
from oddsmith.fitting.profiling import profiled
from oddsmith.fitting.targets import Classes
from oddsmith.inference.rank import ROUNDING
from oddsmith.model import Model, Record
from oddsmith.model.spec import Spec
from oddsmith.notes import Note
from oddsmith.objective import Design, Objective, Penalty, PenaltyBlock
from oddsmith.solvers import Solution
from oddsmith.sources.counting import Tally
from oddsmith.sources.source import Source
from oddsmith.terms.by_name import penalty_factors
from oddsmith.terms.encoding import Encoding


@dataclass(frozen=True)
class Problem:
    source: Source
    """The rows that count."""
    spec: Spec
    encoding: Encoding
    classes: Classes | None
    design: Design
    family: Family
    outputs: Sequence[int]
    """One separate model is fitted for each."""
    notes: list[Note]
    tally: Tally
    given: Source
    """The rows before any were left out."""
    _scales: dict[int | None, Array] = field(default_factory=dict)

    def free(self) -> Array:
        """The rows of theta that have a term: all but baseline levels, and an unwanted intercept."""
        free = np.concatenate([[self.design.intercept], self.encoding.estimated()])
        return self._with_own_terms(free, True)

    def _with_own_terms(self, by_place: Array, value: float) -> Array:
        """With an entry for each term that the family adds."""
        count = self.family.own_terms
        return np.append(by_place, [value] * count) if count else by_place

    def scales(self, fold: int | None = None) -> Array:
        """The unit in which each term is penalised, learnt from the fold's training rows."""
        if not self.spec.standardize:
            return np.ones(self.encoding.width)
        if fold not in self._scales:
            _, mean, deviation = self.design.moments(fold)
            varies = deviation > ROUNDING * np.abs(mean + self.design.shift)
            own = slice(self.encoding.width)
            self._scales[fold] = np.where(varies[own] & self.encoding.standardizable(), deviation[own], 1.0)
        return self._scales[fold]

    def objectives(self, strength: float, l1_ratio: float, fold: int | None = None) -> list[Objective]:
        """One for each output."""
        penalty, free = self._penalty(strength, l1_ratio, fold), self.free()
        factors = self.spec.output_factors or (1.0,) * len(self.outputs)
        # Outputs that have the very same penalty can share a Hessian.
        penalties = {factor: penalty if factor == 1 else penalty.scaled(factor) for factor in factors}
        return [
            Objective(self.design, self.family, penalties[factor], free, output, fold)
            for output, factor in zip(self.outputs, factors, strict=True)
        ]

    def _penalty(self, strength: float, l1_ratio: float, fold: int | None) -> Penalty:
        encoding, asked = self.encoding, self.spec.penalty_factor
        scales = self.scales(fold) if strength else np.ones(encoding.width)
        factors = 1.0 if asked is None else penalty_factors(encoding, asked)
        if self.family.own_terms:
            factors = self._with_own_terms(np.broadcast_to(factors, len(scales)), 0.0)
        penalty = Penalty.of(strength, l1_ratio, self._with_own_terms(scales, 1.0), factors)
        blocks = [PenaltyBlock(terms, strength * own) for terms, own in encoding.penalty_blocks if strength]
        bounds = bounds_of(self.spec, encoding, self.family)
        return replace(penalty, blocks=tuple(blocks), bounds=bounds) if blocks or bounds else penalty

    def model(
        self,
        solutions: Sequence[Solution],
        strength: float,
        l1_ratio: float,
        expanded: Callable[[Array], Array] | None = None,
    ) -> Model:
        """The model made of one solution for each output. `expanded` leads back from other coordinates."""
        theta = self.design.in_user_units(np.concatenate([solution.theta for solution in solutions], axis=1))
        if expanded is not None:
            theta = expanded(theta)
        family, theta = self.family.fitted(theta)
        if self.family.base_scores:
            theta[0] -= theta[0].mean()
        spec, encoding, classes = self.spec, self.encoding, self.classes
        if (strength, l1_ratio) != (spec.strength, spec.l1_ratio):
            spec = replace(spec, strength=float(strength), l1_ratio=float(l1_ratio))
        levels = {at: (*each.levels, *each.pools) for at, each in encoding.categories.items()}
        model = Model(
            family,
            encoding,
            coef=np.ascontiguousarray(encoding.in_user_order(theta[1:]).T),
            intercept=theta[0].copy(),
            classes=None if classes is None else classes.labels,
            spec=spec,
            record=self._record(solutions),
            class_weights=None
            if classes is None or classes.weights is None
            else tuple(classes.weights.tolist()),
            against_rest=classes is not None and classes.against_rest,
            columns=self.tally.columns.with_levels(levels),
        )
        return profiled(model, self.source, self.design)

    def _record(self, solutions: Sequence[Solution]) -> Record:
        weight = self.design.weight
        return Record(
            rows_used=self.tally.rows,
            weight=weight,
            cost=sum(solution.value for solution in solutions) / weight,
            histories=tuple(tuple(value / weight for value in solution.history) for solution in solutions),
            passes=self.design.dataset.count.passes,
            notes=(*self.notes, *convergence_notes(solutions, self.spec, self.source, self.encoding)),
            incomplete=self.tally.unlabelled + self.tally.incomplete,
        )
