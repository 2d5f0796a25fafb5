"""Which strategies to try, and in what order. Only the time depends on it.

| what is tried first              | what replaces it       | when                                  |
| -------------------------------- | ---------------------- | ------------------------------------- |
| L-BFGS (large and sparse)        | the lines below        | progress is slow                      |
| the pilot's rows                 | a sample of all rows   | the Hessian has gone stale            |
| a sample                         | a larger one, then all | progress is slow, or a step is short  |
| conjugate gradients (large)      | a factor, if it fits   | a step costs as much as a factor      |
| coordinate descent (L1, bounds)  | active sets            | progress is slow                      |
| single precision                 | double, then QR        | a pivot is small, or rounding shows   |
"""

from collections.abc import Hashable
from functools import partial
from math import inf
from typing import Any, NamedTuple

from oddsmith.objective import Objective
from oddsmith.solvers.costs import PRODUCTS_PER_STEP, Costs
from oddsmith.solvers.direct import QR, ByLevels, Cholesky, Inverse, NudgedCholesky
from oddsmith.solvers.iterative import LBFGS, ConjugateGradient
from oddsmith.solvers.preconditioner import Preconditioning
from oddsmith.solvers.strategy import Strategy

LARGEST_FACTOR = 8000
"""The most unknowns whose Hessian is ever formed: it then takes half a gigabyte."""
# A sample has between these many rows per term. The pilot serves where it has this many per unknown.
_FEWEST_PER_TERM, _MOST_PER_TERM, _PILOT_PER_UNKNOWN = 12, 2000, 150
_SLOW_QR_PRODUCTS = 1e9
# A copy of the rows in single precision holds at most this many entries.
_SINGLE_ENTRIES = 30_000_000
_MEMORY_SHARE = 1 / 3

Shared = dict[Hashable, Any] | None


class _Source(NamedTuple):
    rows: int
    single: bool = False
    pilot: bool = False


def plan(
    objective: Objective, costs: Costs, method: str = "auto", searches: int = 1, shared: Shared = None
) -> list[Strategy]:
    """`searches` is how many like this one share each pass, and the memory."""
    if not objective.penalty.is_smooth:
        return proximal_plan(objective, costs, objective.family.quadratic, shared)
    is_plain_newton = method == "newton" or costs.is_tiny
    exact = _exact_factors(objective, costs, shared, lasting=not is_plain_newton)
    if not is_plain_newton or not exact or method == "lbfgs":
        return [*_approximations(objective, costs, method, searches, shared, is_plain_newton), *exact]
    if _suits_inverse(objective):
        return [Inverse(objective, costs, costs.rows, lasting=False), *exact]
    return exact


def _exact_factors(objective: Objective, costs: Costs, shared: Shared, lasting: bool) -> list[Strategy]:
    """Of all the rows in double precision, where such a Hessian fits in memory."""
    if costs.unknowns > LARGEST_FACTOR:
        return []
    is_qr_slow = costs.contrasts * (costs.rows * costs.terms**2 + costs.unknowns**3) > _SLOW_QR_PRODUCTS
    rows = objective, costs, costs.rows
    nudged = [NudgedCholesky(*rows, lasting=lasting)] if is_qr_slow else []  # whose nudges are its own
    plain, qr = (kind(*rows, shared=shared, lasting=lasting) for kind in (Cholesky, QR))
    return [plain, *nudged, qr]


def _approximations(
    objective: Objective, costs: Costs, method: str, searches: int, shared: Shared, is_plain_newton: bool
) -> list[Strategy]:
    """What comes before an exact factor: L-BFGS, then conjugate gradients, then rougher factors."""
    family, fits = objective.family, costs.unknowns <= LARGEST_FACTOR
    # A quadratic's whole Hessian gives the answer in one step.
    is_whole = is_plain_newton or (family.quadratic and costs.factor(costs.rows) < 8 * costs.one_pass)
    rows = costs.rows if is_whole else _sample_size(objective, costs, searches)
    is_cheaper = costs.factor(rows) < 2.5 * PRODUCTS_PER_STEP * costs.product(rows)
    is_direct = fits and (is_whole or is_cheaper or method == "cholesky")
    if not is_direct and family.width > 1:  # products are cheap enough for a larger sample
        rows = max(rows, min(costs.rows // 4, 40 * costs.unknowns))
    may_round = not is_whole or (not is_plain_newton and _repays_rounding(objective, costs, searches))
    sources, preconditioning = _sources(objective, costs, rows, may_round), Preconditioning(costs)
    found: list[Strategy] = [Cholesky(objective, costs, *source, shared) for source in sources if fits]
    if not is_direct:
        found = _after_conjugate_gradients(found, objective, costs, sources, preconditioning)
    if method == "lbfgs" or (not is_whole and _suits_lbfgs(objective, costs, is_direct)):
        seconds = costs.factor(rows) if is_direct and method != "lbfgs" else inf
        lbfgs = LBFGS(objective, costs, costs.rows, preconditioning=preconditioning, factor_seconds=seconds)
        return [lbfgs, *found]
    return found


def _after_conjugate_gradients(
    factors: list[Strategy], objective: Objective, costs: Costs, sources: list[_Source], kept: Preconditioning
) -> list[Strategy]:
    """Conjugate gradients on each source, which give way to a factor once they have cost as much."""
    dense = objective.dataset.dense_terms
    sources = [each for each in sources if not each.single or each.rows * dense <= _SINGLE_ENTRIES]
    seconds = {source: costs.factor(source.rows) for source in (*sources, _Source(costs.rows))}
    by_levels = ByLevels(objective, costs, costs.rows)
    if costs.unknowns > LARGEST_FACTOR:
        seconds = dict.fromkeys(seconds, inf)
    elif objective.family.width > 1 and by_levels.seconds < costs.factor(costs.rows) / 2:
        factors, seconds = [by_levels], dict.fromkeys(seconds, by_levels.seconds)
    iterative = partial(ConjugateGradient, objective, costs, preconditioning=kept)
    return [*(iterative(*source, factor_seconds=own) for source, own in seconds.items()), *factors]


def proximal_plan(objective: Objective, costs: Costs, lasting: bool, shared: Shared = None) -> list[Strategy]:
    """A `lasting` model will serve many steps or many λ, which repays a larger sample."""
    from oddsmith.solvers.l1.proximal import Proximal  # which most fits do without

    common = objective, costs, costs.rows, False, False, shared
    return [
        *(Proximal(*common, multiplier * (8 if lasting else 1)) for multiplier in (1, 4, 16, 64)),
        Proximal(*common, inf, solves_exactly=True),
        Proximal(*common, inf, solves_exactly=True, uses_qr=True),
    ]


def _sources(objective: Objective, costs: Costs, rows: int, may_round: bool) -> list[_Source]:
    """The sources of curvature that come before all rows in double precision."""
    design, family = objective.design, objective.family
    single = may_round and (costs.is_dense or family.width > 1) and not family.couples_rows
    sources = []
    if rows < costs.rows and design.pilot_rows is not None and not len(design.thin_terms):
        wanted = _PILOT_PER_UNKNOWN if design.dataset.resident else _FEWEST_PER_TERM
        if design.pilot_rows.n_rows >= wanted * costs.unknowns:
            sources.append(_Source(rows, single, pilot=True))
    while rows < costs.rows:
        sources.append(_Source(rows, single))
        rows = 3 * rows if design.dataset.resident and 3 * rows < 0.4 * costs.rows else costs.rows
    return [*sources, _Source(costs.rows, single)] if single else sources


def _sample_size(objective: Objective, costs: Costs, searches: int) -> int:
    """As many rows as cost about one pass, or all of them where that is most."""
    dataset = objective.dataset
    if objective.design.pilot_rows is None or not costs.is_dense:
        return costs.rows
    affordable = 0.7 * costs.one_pass / (costs.row_gram + 2 * costs.row_product)
    fewest = _FEWEST_PER_TERM * costs.terms
    size = max(min(affordable, _MOST_PER_TERM * costs.terms, costs.rows / 4 / searches), fewest)
    if not dataset.resident:
        size = min(size, _SINGLE_ENTRIES / 4 / (dataset.entries_per_row + 4))
        if size < 60 * costs.terms and costs.factor(costs.rows) < 8 * costs.fetch:
            return costs.rows  # so small a sample would cost more readings than it saves
    if dataset.memory_bytes and dataset.dense_terms > dataset.entries_per_row:
        # The sample writes out, in four bytes each, the terms that a pass only looks up.
        size = min(size, max(_MEMORY_SHARE * dataset.memory_bytes / 4 / dataset.dense_terms, fewest))
    return int(size) if fewest <= size < costs.rows / 2 else costs.rows


def _repays_rounding(objective: Objective, costs: Costs, searches: int) -> bool:
    """Whether a quadratic's Gram matrix in single precision saves more than the pass that must check it."""
    saved, check = costs.gram(costs.rows) / 2, costs.one_pass * (1 + searches / 4)
    return saved > check and not costs.is_cheap and objective.penalty.covers_all


def _suits_inverse(objective: Objective) -> bool:
    """Not a quadratic, which needs just one factor, and whose factor others go on to use."""
    design, family = objective.design, objective.family
    return family.width == 1 and bool(design.gathered) and not (design.is_off_centre or family.quadratic)


def _suits_lbfgs(objective: Objective, costs: Costs, is_direct: bool) -> bool:
    if costs.is_dense or objective.family.width > 1 or not objective.dataset.resident:
        return False
    has_dear_levels = bool(objective.design.partitions) and costs.factor(costs.rows) > 6 * costs.one_pass
    return (has_dear_levels or not is_direct) and objective.penalty.covers_all
