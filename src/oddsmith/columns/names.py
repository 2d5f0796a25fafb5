"""Column names: what they suggest of their columns, how they are matched, and how messages show them."""

import difflib
import re
from collections.abc import Iterable, Sequence

from oddsmith.errors import InputError
from oddsmith.printable import printable

_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|uid|uuid)$|^id[\W_])|[a-z](Id|ID)$")
_ROW_LABEL = re.compile(r"(?i)[\W_]*(unnamed\W*_?\d*|index_level_\d|row[\W_]?names?)[\W_]*")
# These may also be measurements: NO is a gas, and obs a count.
_VAGUE_NAME = re.compile(r"(?i)[\W_]*(index|idx|key|no|nr|obs|#|rows?|serial)[\W_]*")
_THING = (
    "(row|record|case|serial|s[lr]?|cust(omer)?|client|account|order|invoice|transaction|loan|policy|patient|"
    "subject|sample|student|emp(loyee)?|member|passenger|user)"
)
_ID_NAME = re.compile(rf"(?i)[\W_]*{_THING}[\W_]*(id|no|nr|nbr|num|number)[\W_]*")
_ADDRESS = re.compile(
    r"(?i)(^|[\W_])(zip([\W_]?code|5)?|post(al)?[\W_]?code|plz|fips|(tele)?phone([\W_]?(no|number))?)$"
)
_CODE_WORD = re.compile(
    rf"(?i)^{_THING}$|(code|nr|nummer|(^|[\W_])(key|ref|reference|sku|no|num|number|ssn))[\W_]*$"
)
_LONGEST_SHOWN = 80


def quoted(text: object) -> str:
    shown = str(text)
    return f"'{printable(shown if len(shown) <= _LONGEST_SHOWN else shown[: _LONGEST_SHOWN - 3] + '...')}'"


def listed(texts: Iterable[object], limit: int = 6) -> str:
    texts = list(texts)
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quoted, texts[:limit])) + rest


def unnamed(position: int) -> str:
    """The name of a column whose header cell is blank."""
    return f"unnamed_{position + 1}"


def is_margin(filled: int, rows: int) -> bool:
    """Whether a column without a name has so few cells that they can only be remarks beside the table."""
    return 5 * filled < max(rows, 1)


def is_id_name(name: str) -> bool:
    return bool(_ID_WORD.search(name) or _ID_NAME.fullmatch(name))


def is_row_label(name: str) -> bool:
    """Whether it is what pandas, Dask or R call their row labels, which repeat where frames were stacked."""
    return _ROW_LABEL.fullmatch(name) is not None


def looks_like_id(name: str) -> bool:
    """Whether it could be an ID's name, if its values bear that out."""
    return is_id_name(name) or is_row_label(name) or _VAGUE_NAME.fullmatch(name) is not None


def is_address_name(name: str) -> bool:
    """Whether it is that of postcodes or telephone numbers, which are no quantities."""
    return _ADDRESS.search(name) is not None


def may_name_codes(name: str) -> bool:
    return looks_like_id(name) or is_address_name(name) or _CODE_WORD.search(name) is not None


def respelled(names: Sequence[str], wanted: Iterable[str]) -> list[str]:
    """The names, each as it is wanted where that differs only in case or outer spaces."""
    present, exact = set(names), dict.fromkeys(wanted)
    absent = {name.strip().lower(): name for name in exact if name not in present}
    return [name if name in exact else absent.pop(name.strip().lower(), name) for name in names]


def require_columns(wanted: Iterable[str], present: Sequence[str], file: str) -> None:
    """Refuse a name that the file lacks, and suggest the nearest."""
    known = set(present)
    absent = [name for name in dict.fromkeys(wanted) if name not in known]
    if not absent:
        return
    lowered = {name.lower(): name for name in present}
    nearest = difflib.get_close_matches(absent[0].lower(), lowered, n=1)
    hint = f"Did you mean {quoted(lowered[nearest[0]])}?" if nearest else f"It has {listed(present, 12)}."
    raise InputError(f"{file} has no column {listed(absent)}. {hint}")
