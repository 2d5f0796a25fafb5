"""A dataset made ready for solving: its change of coordinates, and a pilot sample of its rows.

Solvers work on theta, of shape (terms + 1, K). Row 0 is the intercept of the *shifted* terms.
Nothing is ever rescaled, because Newton-like steps do not depend on units.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.gathered import Gathered
from oddsmith.objective.moments import Moments, moments
from oddsmith.objective.row_space import Narrowed
from oddsmith.objective.sampling import draw_pilot
from oddsmith.partitions import Batch, Dataset

_PILOT_SHARE = 1 / 16
_PILOT_ENTRIES = 5_000_000
_SMALLEST_PILOT, _QUADRATIC_PILOT = 1000, 2000
_SURVEY_ROWS = 6000
_FEW_ENTRIES = 200_000
# A mean this many deviations from zero would cost the scores three digits.
_FAR_OFF = 1e3
# Sparse terms are not centred for Hessians, which would lose as many at this distance.
_FAR_OFF_SPARSE = 30.0
# A term whose variance rests on fewer sampled rows than this cannot be judged from the sample.
_THIN_ROWS = 15


class NotFinite(ValueError):
    """A sum over the rows was NaN or infinite. The caller knows the columns' names, and finds why."""


@dataclass(frozen=True)
class Design:
    dataset: Dataset
    """The rows, with `shift` subtracted."""
    totals: Array
    """Each class's total weight; a single total for regression."""
    intercept: bool
    shift: Array
    centre: Array
    """A further shift, for Hessians only, where an offset costs twice the digits."""
    survey: Dataset
    """A few thousand rows, or all of them, that stand for the rest."""
    pilot_rows: Dataset | None
    partitions: tuple[slice, ...] = ()
    """Runs of terms that add up to 1 in every row, as a category's levels do. They end the block."""
    surveyed: Moments | None = None
    """Of the survey's terms, before the shift."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        totals: Array,
        intercept: bool = True,
        shifted: bool = True,
        quadratic: bool = False,
    ) -> "Design":
        """A `quadratic` loss needs no start from the pilot, which then serves only as a survey."""
        size = min(_pilot_size(dataset), _QUADRATIC_PILOT) if quadratic else _pilot_size(dataset)
        pilot = draw_pilot(dataset, totals, size) if size else None
        survey = pilot or dataset
        if pilot and pilot.n_rows > 2 * _SURVEY_ROWS:
            survey = draw_pilot(pilot, totals, _SURVEY_ROWS)
        _, mean, deviation = surveyed = moments(survey)
        if not np.isfinite(deviation).all():
            raise NotFinite
        # An outlier drags the mean too, but never beyond the deviation, and is then left alone.
        is_off = np.abs(mean) > deviation
        shift, centre = np.zeros(len(mean)), np.zeros(len(mean))
        if intercept and np.count_nonzero(is_off):
            if shifted:
                shift = np.where(is_off & _terms_to_shift(dataset, surveyed, pilot is None), mean, 0.0)
            dense = slice(dataset.dense_terms)
            centre[dense] = (np.where(is_off, mean, 0.0) - shift)[dense]
            if np.count_nonzero(shift):
                dataset, survey = _shifted(dataset, shift), _shifted(survey, shift)
                pilot = pilot and _shifted(pilot, shift)
        return cls(dataset, totals, intercept, shift, centre, survey, pilot, (), surveyed)

    @cached_property
    def weight(self) -> float:
        return float(sum(self.totals.tolist()))

    @cached_property
    def is_off_centre(self) -> bool:
        return bool(np.count_nonzero(self.centre))

    def centred(self, gradient: Array) -> Array:
        """A gradient, or a stack of them, in the Hessian's coordinates. It may be the same array."""
        if not self.is_off_centre:
            return gradient
        moved: Array = gradient.copy()
        moved[..., 1:, :] -= self.centre[:, None] * gradient[..., :1, :]
        return moved

    def centred_step(self, step: Array) -> Array:
        """A change of theta in the Hessian's coordinates. It may be the same array."""
        return np.vstack([step[0] + self.centre @ step[1:], step[1:]]) if self.is_off_centre else step

    def uncentred(self, step: Array) -> Array:
        """A step, or a stack of them, carried back from the Hessian's coordinates in its own memory."""
        if self.is_off_centre:
            step[..., 0, :] -= self.centre @ step[..., 1:, :]
        return step

    @cached_property
    def gathered(self) -> Gathered | None:
        return Gathered.of(self.dataset)

    @cached_property
    def pilot(self) -> "Design | None":
        """The pilot sample as a design of its own, in the same coordinates."""
        if self.pilot_rows is None:
            return None
        smaller = self.survey if self.survey is not self.pilot_rows else None
        if smaller is not None and 2 * smaller.n_rows > self.pilot_rows.n_rows:
            smaller = None
        pilot = replace(self, dataset=self.pilot_rows, pilot_rows=smaller)
        pilot.__dict__["_tails"] = self._tails
        return pilot

    @cached_property
    def _tails(self) -> tuple[Array, Array]:
        def sums(batch: Batch) -> tuple[Array, Array]:
            squares = batch.block.shifted(self.centre).squared()
            ones = np.ones((squares.n_rows, 1))
            return squares.t_times(ones)[:, 0], squares.squared().t_times(ones)[:, 0]

        return self.survey.total(sums, result_size=2 * self.dataset.n_terms)

    @cached_property
    def thin_terms(self) -> Array:
        """Terms that are rare or heavy-tailed, so that a plain sample may miss the rows that matter."""
        second, fourth = self._tails
        return np.flatnonzero(~(second * second > _THIN_ROWS * fourth))

    @cached_property
    def indicators(self) -> Array:
        """Terms that are 0 or 1, as far as the survey shows."""
        second, fourth = self._tails
        return np.flatnonzero(second == fourth)

    @cached_property
    def typical_squares(self) -> Array:
        """The square of each term on the rows where it counts: 1 for an indicator, however rare."""
        second, fourth = self._tails
        return np.asarray(np.divide(fourth, second, out=np.ones(len(second)), where=fourth > 0))

    @cached_property
    def narrowings(self) -> list[tuple[Array, Narrowed | None]]:
        """The last shape of penalty and what it was narrowed to, kept for the next λ."""
        return []

    @cached_property
    def constant_grams(self) -> dict[tuple[int | None, bool], Array]:
        """The Gram matrix of a quadratic loss, by fold and by whether it is in single precision."""
        return {}

    def moments(self, fold: int | None = None) -> Moments:
        """Exact moments of the shifted terms."""
        if self.intercept:
            return moments(self.dataset, fold, self.centre if self.centre.any() else None)
        rough = moments(self.survey)
        return moments(self.dataset, fold, np.where(np.abs(rough.mean) > rough.deviation, rough.mean, 0.0))

    def in_user_units(self, theta: Array) -> Array:
        """Theta with the intercept of the terms as given."""
        moved = theta.copy()
        moved[0] -= self.shift.dot(theta[1:])
        return moved

    def from_user_units(self, coefficients: Array) -> Array:
        theta = coefficients.copy()
        theta[0] += self.shift @ coefficients[1:]
        return theta


def _pilot_size(dataset: Dataset) -> int:
    """0 where the rows are too few, or too wide, for a sample to save time."""
    size = int(min(dataset.n_rows * _PILOT_SHARE, _PILOT_ENTRIES / (dataset.entries_per_row + 8)))
    if size >= _SMALLEST_PILOT and (dataset.n_terms < size or not dataset.resident):
        return size
    is_large = dataset.n_rows * dataset.dense_terms > 1_000_000
    return min(_SMALLEST_PILOT, dataset.n_rows // 4) if is_large and dataset.n_rows > 2000 else 0


def _terms_to_shift(dataset: Dataset, surveyed: Moments, is_whole: bool) -> Array:
    """Those that are far from zero. Shifting one dense term costs as much as shifting all."""
    limits = np.full(dataset.n_terms, _FAR_OFF_SPARSE)
    dense = slice(dataset.dense_terms)
    limits[dense] = _FAR_OFF
    is_far = np.abs(surveyed.mean) > limits * surveyed.deviation
    is_nearly_free = is_whole and dataset.n_rows * dataset.dense_terms < _FEW_ENTRIES
    is_far[dense] = is_nearly_free or is_far[dense].any()
    return np.asarray(is_far)


def _shifted(dataset: Dataset, shift: Array) -> Dataset:
    return dataset.mapped(lambda batch: batch._replace(block=batch.block.shifted(shift)))
