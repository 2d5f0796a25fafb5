"""Column names and cell values in messages."""

import difflib
import re
from collections.abc import Iterable, Sequence

from oddsmith.errors import InputError
from oddsmith.printable import printable

_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|uid|uuid)$|^id[\W_])|[a-z](Id|ID)$")
_ID_NAME = re.compile(
    r"(?i)[\W_]*(unnamed\W*_?\d*|index(_level_\d)?|idx|key|no|nr|obs|#|"
    r"(row|record|case|serial|s[lr]?|cust(omer)?|client|account|order|invoice|transaction|loan|policy|patient|"
    r"subject|sample|student|emp(loyee)?|member|passenger|user)[\W_]*(id|no|nr|nbr|num|number)|"
    r"row(names?|s)?|serial)[\W_]*"
)


def quoted(text: object) -> str:
    shown = str(text)
    return f"'{printable(shown if len(shown) <= 80 else shown[:77] + '...')}'"


def listed(texts: Iterable[object], limit: int = 6) -> str:
    texts = list(texts)
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quoted, texts[:limit])) + rest


def unnamed(position: int) -> str:
    """The name of a column whose header cell is blank."""
    return f"unnamed_{position + 1}"


def looks_like_id(name: str) -> bool:
    return bool(_ID_WORD.search(name) or _ID_NAME.fullmatch(name))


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
