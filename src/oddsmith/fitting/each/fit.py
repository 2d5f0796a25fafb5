"""The shared fit, then each column's: most of them together, and the awkward ones by the full solver."""

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError, SeparationError
from oddsmith.fitting.each.candidates import Candidates
from oddsmith.fitting.each.together import SharedFit
from oddsmith.fitting.fit import fit
from oddsmith.fitting.inference import column_tests
from oddsmith.fitting.profiling import without_profiles
from oddsmith.inference.covariance import degrees_of_freedom, theta_rows
from oddsmith.inference.screening import CONSTANT, DEPENDENT, FITTED, JOINT, SEPARATES, UNSETTLED, Screening
from oddsmith.inference.summary import equation_names, summarise
from oddsmith.model import Model, Spec
from oddsmith.notes import listing
from oddsmith.partitions.threads import in_parallel, own_threads
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import numbered_rows, usable_rows
from oddsmith.sources.source import MemorySource

# With fewer cells at a time, the threads spend their time waiting for the interpreter.
_TILE_CELLS = 160_000
_ARRAYS_PER_TILE = 20
# Every model starts from the shared one, and takes its gradient to be zero.
_TOLERANCE = 1e-14


def fit_each(inputs: Inputs, shared: Chunk, spec: Spec) -> Screening:
    """`shared` has the covariates and the target. Its incomplete rows are left out of every model."""
    spec = replace(spec, strength=0.0, missing="drop", drop_unlabelled=True, tolerance=_TOLERANCE)
    with without_profiles(), own_threads(), np.errstate(all="ignore"):
        model = fit(MemorySource(shared), spec)
        if model.classes is not None and not model.family.has_event:
            raise InputError(
                f"fit_each needs two classes, and y has {listing(model.classes.tolist())}. "
                'Name one with positive=, or pass task="regression".'
            )
        screen = _Screen.of(model, inputs, usable_rows(numbered_rows(shared), spec))
        found, width = screen.found, max(_TILE_CELLS // len(screen.shared.scores), 1)
        # Once glibc has freed so large a block, it keeps the tiles' memory from one step to the next.
        np.empty(_ARRAYS_PER_TILE * _TILE_CELLS)
        in_parallel(screen.fit_tile, [slice(at, at + width) for at in range(0, inputs.n_columns, width)])
        for position in np.flatnonzero(found.status == UNSETTLED).tolist():
            screen.fit_alone(position)
    return found


@dataclass(frozen=True)
class _Screen:
    """Rows are sorted by class, so that each class is a slice of them."""

    model: Model
    candidates: Candidates
    covariates: Array
    shared: SharedFit
    found: Screening

    @classmethod
    def of(cls, model: Model, inputs: Inputs, rows: Chunk) -> "_Screen":
        assert rows.times is not None
        targets = model.codes_of(rows.targets) if isinstance(rows.targets, Coded) else rows.targets
        order = np.argsort(targets.ravel(), kind="stable")
        terms, theta = model.encoding.block(rows.inputs).dense()[order], model.theta[:, 0]
        covariates = terms[:, theta_rows(model)[1:] - 1]
        shared = SharedFit.of(model.family, targets[order], theta[0] + terms @ theta[1:], covariates)
        candidates = Candidates(inputs, rows.times[order])
        found = Screening.blank(model, equation_names(model), candidates.terms)
        return cls(model, candidates, covariates, shared, found)

    def fit_tile(self, span: slice) -> None:
        values, found = self.candidates.values(span), self.found
        status, present = self._plain_outcomes(values, span), None
        found.rows[span] = values.shape[1]
        if np.isnan(values.sum()):
            present = ~np.isnan(values)
            found.rows[span] = present.sum(axis=1)
            np.copyto(values, np.nansum(values, axis=1)[:, None] / found.rows[span, None], where=~present)
        coef, variance, loss = self.shared.estimates(values, present)
        df = np.full(len(coef), inf)
        if self.model.family.has_dispersion:
            df = found.rows[span] - len(self.shared.basis) - 1.0
            variance *= 2 * loss / df
        is_found = (status == UNSETTLED) & np.isfinite(coef + variance) & (df > 0)
        is_found &= [at not in self.candidates.categories for at in range(span.start, span.start + len(df))]
        found.status[span] = np.where(is_found, FITTED, status)
        found.coef[span], found.se[span], found.df[span] = np.where(is_found, [coef, variance**0.5, df], nan)

    def _plain_outcomes(self, values: Array, span: slice) -> Array:
        """What the range of a column in each class proves, whatever the covariates."""
        has_classes = self.model.classes is not None
        starts = [0, int(np.searchsorted(self.shared.targets, 1))] if has_classes else [0]
        lows, highs = (each.reduceat(values, starts, axis=1) for each in (np.fmin, np.fmax))
        low, high = np.fmin.reduce(lows, axis=1), np.fmax.reduce(highs, axis=1)
        is_infinite = np.isinf(low) | np.isinf(high)
        if is_infinite.any():
            at = is_infinite.argmax()
            place = self.candidates.inputs.place(int(self.candidates.rows[np.isinf(values[at]).argmax()]))
            raise InputError(f"Column {self.candidates.names[span][at]!r} is infinite (inf) in {place}.")
        status = np.full(len(values), UNSETTLED, object)
        if has_classes:  # for a category too: levels on either side of a threshold then hold one class each
            status[~(highs > lows[:, ::-1]).all(axis=1)] = SEPARATES
        status[~(low < high)] = CONSTANT
        return status

    def fit_alone(self, position: int) -> None:
        cells, found, targets = self.candidates.cells(position), self.found, self.shared.targets
        inputs = Inputs(len(targets), None, [*self.covariates.T, cells])
        source = MemorySource(Chunk.of(inputs, targets, self.model.spec.task))
        try:
            model = fit(source, replace(self.model.spec, positive=None, reference=None))
        except SeparationError:
            found.status[position] = SEPARATES
            return
        except InputError:  # its cells are too large to square
            return
        if model.statistics is None or not degrees_of_freedom(model) > 0:
            return
        if isinstance(cells, Coded):
            found.joint_p[position] = p = column_tests(model, source).p[-1]
            found.status[position] = DEPENDENT if np.isnan(p) else JOINT
            return
        summary = summarise(model)
        found.coef[position], found.se[position] = summary.coef[-1], summary.se[-1]
        found.df[position] = degrees_of_freedom(model)
        found.status[position] = FITTED if summary.estimable[-1] else DEPENDENT
