"""Compiled sweeps of dual coordinate ascent over sparse rows, one for each likelihood.

A row's dual variables are its `misses`: the probability that it gives to each wrong class. They imply
scores of its own, and they set the coefficients, which imply scores too. A visit moves the misses, and
the coefficients with them, until the two agree. The intercept follows the sum of the moves, times
`stiffness`.

A row's *reach* is how far a unit of miss moves its score by way of the coefficients. Its *coupling* is the
reach times its curvature: the higher that is, the more visits the row needs.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oddsmith.arrays import Array
from oddsmith.blocks.compiler import compiled, compiled_in_order

# The columns of the table of rows. The last three repeat for each score.
_CLASS, _WEIGHT, _REACH, _COUPLING, _GAP, _OFFSET, _OWN_SCORE, _MISS = range(8)
_LANES = 8
_ONE, _TWO = np.arange(1, 3, dtype=np.uint64)
# A row's own Newton steps: the longest that is safe, the one that needs no check, and how many.
_LONGEST, _SHORT, _MOST_STEPS = 2.0, 0.1, 40


class SweptRows(NamedTuple):
    """All that a visit needs to know of a row, side by side so that it shares a cache line."""

    table: Array

    @classmethod
    def of(
        cls, classes: Array, weights: Array, reaches: Array, offsets: Array | None, scores: Array
    ) -> "SweptRows":
        table = np.zeros((len(classes), _OFFSET + 3 * len(scores)))
        table[:, _CLASS], table[:, _WEIGHT], table[:, _REACH] = classes, weights, reaches
        table[:, _OWN_SCORE::3] = scores
        if offsets is not None:
            table[:, _OFFSET::3] = offsets
        return cls(table)

    @property
    def couplings(self) -> Array:
        return self.table[:, _COUPLING]

    @property
    def own_scores(self) -> Array:
        return self.table[:, _OWN_SCORE::3]

    @property
    def offsets(self) -> Array:
        return self.table[:, _OFFSET::3]

    @property
    def misses(self) -> Array:
        """With several scores, the right class's is zero."""
        return self.table[:, _MISS::3]


def zero_coefficients(n_terms: int, width: int) -> Array:
    """Several scores are padded to fill vector instructions, in single precision to stay in the cache."""
    if width == 1:
        return np.zeros((n_terms, 1))
    return np.zeros((n_terms, -(-width // _LANES) * _LANES), np.float32)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any, pointee: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [place]), pointee.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start loading `array.flat[place]`. No processor can guess which row a shuffle visits next."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], ir.IntType(8))
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, into the nearest cache, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[flag.type for flag in flags]])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *flags])

    return types.void(array, types.uint64), build


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, target: Any, first: Any, source: Any, second: Any, factor: Any) -> Any:
    """target.flat[first:] += factor * source.flat[second:] in 8 lanes, too few for Numba to vectorise."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(values[4].type, _LANES)
        to = _address(context, builder, target, values[0], values[1], vector)
        of = _address(context, builder, source, values[2], values[3], vector)
        factors = ir.Constant(vector, ir.Undefined)
        for lane in range(_LANES):
            factors = builder.insert_element(factors, values[4], ir.IntType(32)(lane))
        product = builder.fmul(factors, builder.load(of, align=1))
        builder.store(builder.fadd(builder.load(to, align=1), product), to, align=1)

    return types.void(target, types.uint64, source, types.uint64, target.dtype), build


@compiled
def plan_visits(rows: Array, extra: float, seed: int) -> Array:
    """A shuffle of the rows that have weight, with `extra` repeats per unit of coupling, or twice as long."""
    couplings = rows[:, _COUPLING].sum()
    extra = min(extra, len(rows) / couplings) if 0 < couplings < np.inf else 0.0
    order = np.empty(2 * len(rows) + 4, np.uint32)
    due, count = seed * 0.618 % 1, 0  # by the golden ratio, other rows are rounded up in each sweep
    for row in range(len(rows)):
        due += (rows[row, _WEIGHT] > 0) + (extra * rows[row, _COUPLING] if extra else 0.0)
        order[count] = order[count + 1] = row  # spares most rows the loop, whose length is hard to predict
        for place in range(count + 2, int(due)):
            order[place] = row
        count = int(due)
    state = np.uint64(seed)
    for last in range(count):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's MMIX
        other = (state >> np.uint64(32)) * np.uint64(last + 1) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]
    return order[:count]


@compiled
def _totals(rows: Array) -> tuple[float, float]:
    """The weighted sums of the gaps and of the misses."""
    gap = missed = 0.0
    for row in range(len(rows)):
        gap += rows[row, _WEIGHT] * rows[row, _GAP]
        for column in range(_MISS, rows.shape[1], 3):
            missed += rows[row, _WEIGHT] * rows[row, column]
    return gap, missed


@compiled
def _look_ahead(
    starts: Array, indices: Array, data: Array | None, order: Array, rows: Array, visit: int
) -> None:
    near, far = order[min(visit + 2, len(order) - 1)], order[min(visit + 6, len(order) - 1)]
    _prefetch(starts, far)
    _prefetch(rows, far * rows.shape[1])
    _prefetch(rows, far * rows.shape[1] + _MISS)
    for at in range(starts[near], starts[near + 1] + np.uint64(8), np.uint64(8)):
        _prefetch(indices, at)
        if data is not None:
            _prefetch(data, at)


@compiled_in_order
def logistic_sweep(
    starts: Array,
    indices: Array,
    data: Array | None,
    order: Array,
    rows: Array,
    coefficients: Array,
    intercept: Array,
    variance: float,
    stiffness: float,
) -> tuple[float, float]:
    shift = intercept[0]
    for visit, row in enumerate(order):
        _look_ahead(starts, indices, data, order, rows, visit)
        at, stop = starts[row], starts[row + 1]
        even = odd = 0.0  # two sums, so that neither waits for the other
        while at + _ONE < stop:
            even += coefficients[indices[at]] * (1.0 if data is None else data[at])
            odd += coefficients[indices[at + _ONE]] * (1.0 if data is None else data[at + _ONE])
            at += _TWO
        if at < stop:
            even += coefficients[indices[at]] * (1.0 if data is None else data[at])
        sign, reach, before = 2 * rows[row, _CLASS] - 1, rows[row, _REACH], rows[row, _MISS]
        margin, own = sign * (even + odd + rows[row, _OFFSET] + shift), sign * rows[row, _OWN_SCORE]
        apart = margin - own
        for _ in range(_MOST_STEPS):
            miss = 1 / (1 + np.exp(own))
            curvature = miss * (1 - miss)
            step = (margin + reach * (miss - before) - own) * (1 / (1 + reach * curvature))
            if abs(step) < _SHORT:
                own, miss = own + step, miss - curvature * step
                break
            own += min(max(step, -_LONGEST), _LONGEST)
        rows[row, _OWN_SCORE], rows[row, _MISS] = sign * own, miss
        rows[row, _COUPLING], rows[row, _GAP] = reach * curvature, curvature * apart * apart / 2
        move = sign * rows[row, _WEIGHT] * (miss - before)
        shift += stiffness * move
        move *= variance
        for at in range(starts[row], stop):
            coefficients[indices[at]] += move if data is None else move * data[at]
    intercept[0] = shift
    return _totals(rows)  # type: ignore[no-any-return]


@compiled
def _settle(own: Array, aims: Array, reach: float, chances: Array, dampers: Array, steps: Array) -> None:
    """Solve own + reach * softmax(own) = aims by Newton's method, and leave the softmax in `chances`."""
    for _ in range(_MOST_STEPS):
        top, total, pull, slack, longest = own.max(), 0.0, 0.0, 0.0, 0.0
        for k in range(len(own)):
            chances[k] = np.exp(own[k] - top)
            total += chances[k]
        # The Hessian is a diagonal less p p', which the Sherman-Morrison formula inverts.
        for k in range(len(own)):
            chances[k] *= 1 / total
            dampers[k] = 1 / (1 + reach * chances[k])
            steps[k] = (aims[k] - reach * chances[k] - own[k]) * dampers[k]
            pull, slack = pull + chances[k] * steps[k], slack + chances[k] * dampers[k]
        for k in range(len(own)):
            steps[k] -= dampers[k] * (pull / slack)
            longest = max(longest, abs(steps[k]))
        for k in range(len(own)):
            own[k] += min(1.0, _LONGEST / longest) * steps[k]
        if longest < _SHORT:
            for k in range(len(own)):
                chances[k] *= 1 + steps[k]
            return


@compiled
def softmax_sweep(
    starts: Array,
    indices: Array,
    data: Array | None,
    order: Array,
    rows: Array,
    coefficients: Array,
    intercept: Array,
    variance: float,
    stiffness: float,
) -> tuple[float, float]:
    width = len(intercept)
    padded = -(-width // _LANES) * _LANES
    totals, moves = np.zeros(padded, coefficients.dtype), np.zeros(padded, coefficients.dtype)
    own, aims, apart = np.empty(width), np.empty(width), np.empty(width)
    chances, dampers, steps = np.empty(width), np.empty(width), np.empty(width)
    for visit, row in enumerate(order):
        _look_ahead(starts, indices, data, order, rows, visit)
        totals[:] = 0
        for lane in range(0, padded, _LANES):
            for at in range(starts[row], starts[row + 1]):
                value = 1.0 if data is None else data[at]
                _add_lanes(totals, lane, coefficients, indices[at] * padded + lane, value)
        right, reach, missed = int(rows[row, _CLASS]), rows[row, _REACH], 0.0
        for k in range(width):
            score = totals[k] + rows[row, _OFFSET + 3 * k] + intercept[k]
            own[k] = rows[row, _OWN_SCORE + 3 * k]
            aims[k], apart[k] = score + reach * rows[row, _MISS + 3 * k], score - own[k]
            missed += rows[row, _MISS + 3 * k]
        aims[right] += reach * (1 - missed)
        _settle(own, aims, reach, chances, dampers, steps)
        mean = square = purity = 0.0
        for k in range(width):
            mean, square = mean + chances[k] * apart[k], square + chances[k] * apart[k] ** 2
            purity += chances[k] ** 2
        rows[row, _COUPLING], rows[row, _GAP] = reach * max(1 - purity, 0.0) / 2, (square - mean * mean) / 2
        chances[right] = 0.0
        for k in range(width):
            steps[k] = rows[row, _MISS + 3 * k] - chances[k]
            rows[row, _OWN_SCORE + 3 * k], rows[row, _MISS + 3 * k] = own[k], chances[k]
        steps[right] = -steps.sum()
        for k in range(width):
            intercept[k] += stiffness * rows[row, _WEIGHT] * steps[k]
            moves[k] = variance * rows[row, _WEIGHT] * steps[k]
        for lane in range(0, padded, _LANES):
            for at in range(starts[row], starts[row + 1]):
                value = 1.0 if data is None else data[at]
                _add_lanes(coefficients, indices[at] * padded + lane, moves, lane, value)
    return _totals(rows)  # type: ignore[no-any-return]
