"""Whether another λ or a higher degree would plainly do better, which is what a verdict should advise."""

from contextlib import suppress
from dataclasses import replace

from oddsmith.errors import InputError
from oddsmith.features.encoding import Encoding
from oddsmith.fitting.choosing import log_likelihood_gain
from oddsmith.fitting.options import Options
from oddsmith.fitting.sample import sample_of
from oddsmith.fitting.source import MemorySource, Source
from oddsmith.fitting.splits import Population
from oddsmith.fitting.tuned import can_raise_degree, curve_of
from oddsmith.tuning.choices import Tuning
from oddsmith.tuning.verdict import Rival

_DEGREE_ROWS = 3000
_MOST_MONOMIALS = 100
# A rival must cut the loss by this share, and gain this much log-likelihood, so that it is not luck.
_LEAST_CUT, _LEAST_GAIN = 0.05, 4.0


def better_strength(rows: Population, options: Options, tuning: Tuning) -> Rival | None:
    free = options if options.strength else replace(options, standardize=True)
    return _compared(rows.source, options, replace(tuning, choose_strength=False), free, tuning)


def better_degree(rows: Population, options: Options, tuning: Tuning, encoding: Encoding) -> Rival | None:
    if not can_raise_degree(encoding, _MOST_MONOMIALS):
        return None
    higher = replace(options, degree=options.degree + 1, standardize=True)
    # Powers may overflow, a sparse matrix has none, and a sample may miss a class.
    with suppress(InputError):
        sample = MemorySource(sample_of(rows.source, _DEGREE_ROWS))
        return _compared(
            sample, replace(options, standardize=True), replace(tuning, choose_strength=True), higher, tuning
        )
    return None


def _compared(
    source: Source, ours: Options, our_tuning: Tuning, theirs: Options, tuning: Tuning
) -> Rival | None:
    own = curve_of(source, ours, replace(our_tuning, folds=None), thorough=False)
    rival = curve_of(source, theirs, Tuning(seed=tuning.seed), thorough=False)
    if own is None or rival is None:
        return None
    before, after = own.best.held_out, rival.best.held_out
    gain = log_likelihood_gain(own.problem.kind, before, after, min(own.cases, rival.cases))
    if not (after < (1 - _LEAST_CUT) * before and gain > _LEAST_GAIN):
        return None
    return Rival(rival.best.strength, theirs.degree, 1 - after / before)
