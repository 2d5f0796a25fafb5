"""The errors of a sample survey, by linearisation (Binder, 1983), as R's `svyglm` gives them.

Units are taken as drawn with replacement within strata. A unit is a cluster, or else a row. With n units in a
stratum, whose weighted gradients are z and add up to t, the stratum adds n/(n-1) · (Σ z z' - t t'/n).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.inference.information import Information
from oddsmith.inference.sandwich import (
    clustered_covariance,
    groups_of,
    require_two_clusters,
    robust_covariance,
)
from oddsmith.partitions import Batch, Partitions

# Odd, and with its bits well mixed, so that two pairs of a stratum and a cluster do not share a key.
_MIXER = np.int64(-0x61C8864680B583EB)


class Sampled(Protocol):
    """Some rows of a survey, whether or not they are encoded."""

    @property
    def n_rows(self) -> int: ...

    @property
    def weights(self) -> Array | None: ...

    @property
    def groups(self) -> Array | None: ...

    @property
    def strata(self) -> Array | None: ...


def _strata(rows: Sampled) -> Array:
    return np.zeros(rows.n_rows, np.int64) if rows.strata is None else rows.strata


def _clusters(rows: Sampled) -> Array:
    """Clusters are nested in strata, so the same label in two strata means two clusters."""
    return np.asarray(groups_of(rows) + _strata(rows) * _MIXER)


@dataclass(frozen=True)
class Sampling:
    strata: Array
    """Their sorted keys."""
    units: Array
    """How many each has."""
    clusters: Array | None
    """Their sorted keys, or None where rows were drawn singly."""

    @classmethod
    def of(cls, rows: Partitions[Any], by_cluster: bool, weighted_only: bool = False) -> "Sampling":
        pieces = rows.total(partial(_units, by_cluster=by_cluster, weighted_only=weighted_only))
        keys, others = map(np.concatenate, zip(*pieces, strict=True))
        distinct, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
        if not by_cluster:
            return cls(distinct, np.bincount(codes, others), None)
        require_two_clusters(distinct)
        return cls(*np.unique(others[firsts], return_counts=True), distinct)

    def units_beside(self, batch: Batch) -> Array:
        """How many units each row's stratum has."""
        return np.asarray(self.units[np.searchsorted(self.strata, _strata(batch))])


def mean_weight(rows: Partitions[Any]) -> float:
    """Over the rows that have any."""
    total, count = rows.total(_weight_and_count)
    return float(total / count)


def _weight_and_count(rows: Sampled) -> tuple[float, int]:
    if rows.weights is None:
        return rows.n_rows, rows.n_rows
    return float(rows.weights.sum()), int(np.count_nonzero(rows.weights))


def _units(rows: Sampled, by_cluster: bool, weighted_only: bool) -> list[tuple[Array, Array]]:
    """Each cluster with its stratum, or else each stratum with its count of rows."""
    kept = slice(None) if rows.weights is None or not weighted_only else rows.weights > 0
    strata = _strata(rows)[kept]
    if not by_cluster:
        return [np.unique(strata, return_counts=True)]
    clusters, firsts = np.unique(_clusters(rows)[kept], return_index=True)
    return [(clusters, strata[firsts])]


def survey_covariance(information: Information, theta: Array, sampling: Sampling) -> Array:
    """In whitened coordinates. `sampling` counts the units that the fit left out too, whose gradient is 0."""
    lonely = np.count_nonzero(sampling.units == 1)
    if lonely and len(sampling.strata) > 1:
        raise InputError(
            f"The variance within a stratum needs two sampling units, but {lonely:,} of the "
            f"{len(sampling.strata):,} strata had only one. Merge each with a stratum that is like it."
        )

    def of_strata(batch: Batch) -> Array:
        return np.asarray(batch.weights_in(None) / np.sqrt(np.maximum(sampling.units_beside(batch) - 1, 1)))

    def of_units(batch: Batch) -> Array:
        return np.asarray(of_strata(batch) * np.sqrt(sampling.units_beside(batch)))

    if sampling.clusters is None:
        squares = robust_covariance(information, theta, lambda batch: np.square(of_units(batch)))
    else:
        squares = clustered_covariance(information, theta, sampling.clusters, _clusters, of_units)
    return np.asarray(squares - clustered_covariance(information, theta, sampling.strata, _strata, of_strata))
