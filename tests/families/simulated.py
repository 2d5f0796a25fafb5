"""Seeded tables whose true coefficients are known, each with the options that fit it."""

import numpy as np
import polars as pl
from scipy.special import expit

LEVELS = ["low", "medium", "high", "top"]
SLOPES, CUTS = [0.8, -0.5, 0.4], [-1.0, 0.2, 1.5]


def _features(rng, rows):
    x, group = rng.normal(size=rows), rng.integers(3, size=rows)
    frame = pl.DataFrame({"x": x, "g": np.array([*"abc"])[group]})
    return frame, np.column_stack([x, group == 1, group == 2]) @ SLOPES


def trials(rng, rows=120):
    frame, scores = _features(rng, rows)
    tried = rng.integers(1, 15, rows)
    return frame.with_columns(y=rng.binomial(tried, expit(scores - 0.3)), n=tried)


def ordinal(rng, rows=400):
    frame, scores = _features(rng, rows)
    return frame.with_columns(y=np.array(LEVELS)[np.digitize(scores + rng.logistic(size=rows), CUTS)])


def matched(rng, rows=600):
    """Sets of any size, scattered through the table, whose own intercepts go with x."""
    frame, scores = _features(rng, rows)
    sets = rng.integers(rows // 6, size=rows)
    own = rng.normal(size=rows)[sets]
    is_case = rng.random(rows) < expit(scores + SLOPES[0] * own + own - 0.5)
    return frame.with_columns(x=pl.col("x") + own, y=is_case.astype(int), set=sets)


KINDS = {
    "trials": (trials, {"trials": "n"}, [-0.3, *SLOPES]),
    "ordinal": (ordinal, {"order": LEVELS}, [*CUTS, *SLOPES]),
    "matched": (matched, {"matched": "set"}, SLOPES),
}


def coverage(kind, runs):
    """For each coefficient, the share of the 95% intervals that hold its true value."""
    import oddsmith

    table, options, truth = KINDS[kind]
    found = (oddsmith.fit("y ~ x + g", table(np.random.default_rng(seed)), **options) for seed in range(runs))
    return np.mean(
        [(each.low < truth) & (truth < each.high) for each in (m.summary() for m in found)], axis=0
    )
