"""Folds that train on the past and score what follows."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.partitions import TEST, TRAIN
from oddsmith.selection.distinct import DistinctSample
from oddsmith.selection.folds import Assignment, Folds, RowCounts, Rows, StratifiedSplitter, Total, occupancy
from oddsmith.tuning.choices import FOLDS

_TIMES_SAMPLED = 20_000
# One period is the latest fifth of the rows. Several share the later half.
_LATEST_SHARE, _LATER_SHARE = 0.2, 0.5


@dataclass(frozen=True)
class TimeSplitter:
    """A part is a period, or one fold of the groups within a period. The last period holds undated rows."""

    starts: Array
    """The first time of each period after the first."""
    groups: StratifiedSplitter | None

    @property
    def group_parts(self) -> int:
        return 1 if self.groups is None else self.groups.n_parts

    @property
    def n_parts(self) -> int:
        return (len(self.starts) + 2) * self.group_parts

    def assign(self, rows: Rows) -> Assignment:
        assert rows.times is not None
        periods = np.searchsorted(self.starts, rows.times, side="right") + np.isnan(rows.times)
        within = 0 if self.groups is None else self.groups.assign(rows).parts
        return Assignment(None, rows.weights, periods * self.group_parts + within)

    def roles(self) -> Array:
        """Of each part in each fold. A group's later rows are scored by a model that saw none of it."""
        parts = np.arange(self.n_parts)
        period, within = np.divmod(parts[:, None], self.group_parts)
        scored_period, scored_within = np.divmod(
            parts[: len(self.starts) * self.group_parts], self.group_parts
        )
        is_scored_group = within == scored_within
        trains = (period <= scored_period) & (~is_scored_group | (self.groups is None))
        return np.asarray(TRAIN * trains + TEST * ((period == scored_period + 1) & is_scored_group), np.uint8)


def forward_folds(total: Total, count: RowCounts, periods: int | None, seed: int) -> Folds:
    """Each of the later `periods` is scored in turn. Rows of the same time are never parted."""
    times: DistinctSample = total(_distinct_times)
    groups = None if count.groups is None else StratifiedSplitter.of(count, FOLDS, seed)
    splitter = TimeSplitter(_period_starts(times, periods), groups)
    occupied = occupancy(splitter, total, len(count.rows))
    folds = Folds.of(splitter, occupied, splitter.roles(), by_group=groups is not None)
    later = len(splitter.starts)
    title = "the latest rows" if later < 2 else f"each of the {later} latest periods"
    return replace(folds, title=f"training on earlier rows and scoring {title}")


def _distinct_times(rows: Rows) -> DistinctSample:
    assert rows.times is not None
    return DistinctSample.of(rows.times[rows.present & ~np.isnan(rows.times)], _TIMES_SAMPLED)


def _period_starts(times: DistinctSample, periods: int | None) -> Array:
    if len(times.values) < 2:
        return times.values[:0]
    wanted = np.array([_LATEST_SHARE]) if periods is None else np.linspace(0, _LATER_SHARE, periods + 1)[1:]
    later_shares = 1 - np.cumsum(times.counts[:-1]) / times.counts.sum()
    nearest = np.abs(later_shares - wanted[:, None]).argmin(axis=1)
    return np.asarray(times.values[1 + np.unique(nearest)])
