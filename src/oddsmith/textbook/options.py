"""The options of `fminunc`, under Octave's names."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from oddsmith.errors import InputError
from oddsmith.textbook.parameters import documented
from oddsmith.textbook.shapes import count

_NAMES = ("GradObj", "MaxIter", "Display", "TolFun", "TolX")
_DISPLAYS = ("off", "iter", "final")


@documented(
    pairs='str and value, in turn: As in Octave: `optimset("GradObj", "on", "MaxIter", 400)`.',
    named="value: The same as keywords: `optimset(MaxIter=400)`.",
)
def optimset(*pairs: Any, **named: Any) -> dict[str, Any]:
    """The options for `fminunc`, which says what they mean.

    Returns
    -------
    dict
        The value of each option, by name.

    Examples
    --------
    >>> optimset("GradObj", "on", "MaxIter", 400)
    {'GradObj': 'on', 'MaxIter': 400}
    """
    if len(pairs) % 2:
        raise InputError('optimset takes a value after each name, as in optimset("MaxIter", 400).')
    return dict(zip(pairs[::2], pairs[1::2], strict=True)) | named


@dataclass(frozen=True)
class Options:
    most_steps: float
    display: str

    @classmethod
    def of(cls, options: Mapping[str, Any] | None) -> "Options":
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a dict, as optimset makes; got {options!r}.")
        given = {_spelled(name): value for name, value in (options or {}).items()}
        if given.get("GradObj", "on") not in ("on", True):
            raise InputError('fminunc needs the gradient: return (J, grad), and leave GradObj "on".')
        if (display := given.get("Display", "off")) not in _DISPLAYS:
            raise InputError(f"Display must be one of {', '.join(_DISPLAYS)}; got {display!r}.")
        return cls(count("MaxIter", given["MaxIter"]) if "MaxIter" in given else inf, display)


def _spelled(name: object) -> str:
    """Octave takes the names in any case."""
    for known in _NAMES:
        if known.lower() == str(name).lower():
            return known
    raise InputError(f"fminunc has no option {name!r}. Its options are {', '.join(_NAMES)}.")
