"""Whether another λ or a higher degree would plainly do better, which is what a verdict should advise."""

from dataclasses import replace

from oddsmith.diagnostics.verdict import Rival
from oddsmith.errors import InputError
from oddsmith.fitting.selection.choosing import Curve
from oddsmith.fitting.selection.tuned import can_raise_degree, curve_of
from oddsmith.fitting.source import MemorySource, Source
from oddsmith.fitting.sources.sample import sample_of
from oddsmith.model.spec import Spec
from oddsmith.model.tuning import Tuning
from oddsmith.terms.encoding import Encoding

_DEGREE_ROWS = 3000
_MOST_MONOMIALS = 100
# A rival must cut the loss by this share, and gain this much log-likelihood, so that it is not luck.
_LEAST_CUT, _LEAST_GAIN = 0.05, 4.0


def better_strength(source: Source, options: Spec, tuning: Tuning) -> Rival | None:
    """`options` hold the λ and degree of the model, here and below."""
    own = curve_of(source, options, Tuning(choose_strength=False, seed=tuning.seed), thorough=False)
    free = options if options.strength else replace(options, standardize=True, l1_ratio=0.0)
    return _if_better(own, curve_of(source, free, Tuning(seed=tuning.seed), thorough=False))


def better_degree(source: Source, options: Spec, tuning: Tuning, encoding: Encoding) -> Rival | None:
    if options.form == "additive" or not can_raise_degree(encoding, options.degree, _MOST_MONOMIALS):
        return None
    sample, options = MemorySource(sample_of(source, _DEGREE_ROWS)), replace(options, standardize=True)
    # Both degrees get their best λ, which the model has already if it was chosen.
    own = Tuning(choose_strength=not tuning.choose_strength, seed=tuning.seed)
    try:
        higher = curve_of(
            sample, replace(options, degree=options.degree + 1), Tuning(seed=tuning.seed), False
        )
        return _if_better(curve_of(sample, options, own, thorough=False), higher)
    except InputError:  # powers may overflow, a sparse matrix has none, and a sample may miss a class
        return None


def _if_better(own: Curve | None, rival: Curve | None) -> Rival | None:
    if own is None or rival is None or own.method != rival.method:
        return None
    before, after = own.best.held_out, rival.best.held_out
    gain = own.problem.family.log_likelihood_gain(before, after, own.cases)
    if not (after < (1 - _LEAST_CUT) * before and gain > _LEAST_GAIN):
        return None
    return Rival(rival.best.strength, rival.problem.options.degree, 1 - after / before)
