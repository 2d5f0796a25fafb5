"""The ways in which scikit-learn's releases spell a logistic penalty, as one λ and one L1 share."""

from math import inf
from numbers import Real
from typing import Any

from oddsmith.errors import InputError
from oddsmith.estimators.warning import warn_caller
from oddsmith.model.spec import require_number

FROM_L1_RATIO = "from l1_ratio"
"""The default of `penalty`, which leaves the kind of penalty to `l1_ratio`."""

_NAMED_SHARES = {"l1": 1.0, "l2": 0.0}
_NO_PENALTY = (None, "none")


def is_unset(value: Any, default: Any) -> bool:
    """Whether a parameter is at our default, or at scikit-learn's for one that it has deprecated."""
    return value is default or (isinstance(value, str | Real) and value in (default, "deprecated"))


def warn_of_contradiction(text: str) -> None:
    warn_caller(text, UserWarning)


def strength_of(C: Any) -> float:
    """λ = 1 / C."""
    if not (isinstance(C, float | Real) and float(C) > 0):
        raise InputError(f"C must be a positive number, or np.inf for no penalty; got {C!r}.")
    return 1 / float(C)


def asked_strength(C: Any, alpha: Any, penalty: str | None, firth: bool) -> float:
    """The λ of `LogisticRegression`."""
    strength = 1.0 if is_unset(C, 1.0) else strength_of(C)
    if alpha is not None:
        require_number("alpha", alpha, 0, inf, "a finite number, 0 or more")
        if is_unset(C, 1.0):
            strength = float(alpha)
        elif alpha == 1:  # scikit-learn's default, which its get_params lists beside a chosen C
            warn_of_contradiction(f"alpha=1 is ignored, since C={C!r} is given. Set only one of them.")
        else:
            raise InputError("You must set either 'alpha' or 'C', but not both: alpha is 1 / C.")
    if not firth and penalty not in _NO_PENALTY:
        return strength
    if strength not in (0, 1):
        asker = "firth=True" if firth else "penalty=None"
        warn_of_contradiction(f"{asker} means no penalty, so C and alpha are ignored.")
    return 0.0


def l1_share(penalty: str | None, l1_ratio: float | None) -> float:
    """The L1 share, where the older `penalty` has the last word."""
    if penalty not in (FROM_L1_RATIO, "deprecated", "elasticnet", *_NAMED_SHARES, *_NO_PENALTY):
        raise InputError(f'penalty must be "l1", "l2", "elasticnet" or None; got {penalty!r}.')
    if penalty == "elasticnet" and l1_ratio is None:
        raise InputError('penalty="elasticnet" needs an l1_ratio, between 0 and 1.')
    if penalty in _NO_PENALTY and l1_ratio:
        warn_of_contradiction(f"penalty=None means no penalty, so l1_ratio={l1_ratio} is ignored.")
    if penalty not in _NAMED_SHARES:
        return l1_ratio or 0.0
    if l1_ratio and l1_ratio != _NAMED_SHARES[penalty]:
        warn_of_contradiction(f"l1_ratio={l1_ratio} is ignored under penalty={penalty!r}. Leave penalty out.")
    return _NAMED_SHARES[penalty]


def require_penalty(penalty: str | None) -> None:
    if penalty in _NO_PENALTY:
        raise InputError("penalty=None leaves nothing to choose. Use LogisticRegression(alpha=0).")


def check_mixes(penalty: str | None, l1_ratios: list[float]) -> None:
    """An elastic net whose L1 share was left at its default of 0 is not what its user meant."""
    if penalty == "elasticnet" and not any(l1_ratios):
        warn_of_contradiction('penalty="elasticnet" with an l1_ratio of 0 is plain L2. Set l1_ratio above 0.')
