"""Ridge regression on fewer rows than terms, solved in the rows' own space. The dual value proves it."""

from collections.abc import Sequence

import numpy as np

from oddsmith.objective.centred_rows import MOST_DENSE_ENTRIES, CentredRows
from oddsmith.objective.objective import Objective
from oddsmith.objective.start import Start

# With more, conjugate gradients take less time than the kernel does.
_MOST_ROWS = 2000


def _suits(objectives: Sequence[Objective]) -> bool:
    first, dataset = objectives[0], objectives[0].dataset
    if not (first.family.quadratic and dataset.resident and dataset.n_rows < dataset.dense_terms):
        return False
    is_small = dataset.n_rows <= _MOST_ROWS and dataset.n_rows * dataset.n_terms <= MOST_DENSE_ENTRIES
    return is_small and all(
        each.fold is None and each.penalty.is_ridge and each.free[1:].all() for each in objectives
    )


def by_kernel(objectives: Sequence[Objective]) -> list[Start] | None:
    """Each objective's theta, with a ceiling and a floor on its minimum; None where this does not suit.

    Under the penalty λ Σ (w / s)² / 2, the duals u solve (A S² A' + λ I) u = B, and w = S² A' u.
    """
    if not _suits(objectives):
        return None
    l2 = np.hstack([each.penalty.l2[1:] for each in objectives])
    strengths, scales = l2[0], np.sqrt(l2[0, 0] / l2[:, 0])
    if np.abs(l2 * np.square(scales)[:, None] / strengths - 1).max() > 1e-14:
        return None  # the penalties differ by more than a factor
    rows = CentredRows(objectives)
    matrix = rows.dense(scales)
    kernel, duals = rows.kernel(matrix), np.empty_like(rows.targets)
    try:
        for strength in set(strengths.tolist()):
            own = strengths == strength
            duals[:, own] = np.linalg.solve(kernel + strength * np.eye(len(kernel)), rows.targets[:, own])
    except np.linalg.LinAlgError:
        return None
    scaled = matrix.T @ duals
    squares = strengths * np.square(duals).sum(axis=0) + np.square(scaled).sum(axis=0)
    floors = strengths * ((duals * rows.targets).sum(axis=0) - squares / 2)
    if not np.isfinite(floors).all():
        return None
    nulls = np.square(rows.targets).sum(axis=0) / 2
    return list(map(Start, rows.thetas(scales[:, None] * scaled), 2 * nulls, floors))
