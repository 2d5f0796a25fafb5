"""Which spellings in a text column are one level."""

from collections import Counter
from collections.abc import Mapping, Sequence

from oddsmith.columns.advice import column_flag
from oddsmith.columns.levels import LEAST_ROWS, fold, gap_test, may_be_genotype, tidy
from oddsmith.columns.names import listed, quoted
from oddsmith.notes import counted

_MOST_NAMED = 3


def tidy_spellings(typed: Mapping[str, int], markers: Sequence[str]) -> Counter[str]:
    """The rows of each spelling once it is tidy, less the missing cells."""
    spellings, is_gap = dict[str, int](), gap_test(markers)
    for word, rows in zip(map(tidy, typed), typed.values(), strict=True):
        if not is_gap(word):
            spellings[word] = spellings.get(word, 0) + rows
    return Counter(spellings)


def other_spellings(spellings: Counter[str]) -> dict[str, list[str]] | None:
    """Of each level that has several, under its commonest. None where case is what tells levels apart."""
    keys = list(map(fold, spellings))
    if len(set(keys)) == len(keys):
        return {}
    groups: dict[str, list[str]] = {}
    for key, word in zip(keys, spellings, strict=True):
        groups.setdefault(key, []).append(word)
    alike = {key: group for key, group in groups.items() if len(group) > 1}
    mixed = (key for key, group in alike.items() if not all(w.islower() or w.isupper() for w in group))
    if len(groups) == 1 or any(map(may_be_genotype, mixed)):
        return None
    ranked = (sorted(group, key=lambda w: (w.endswith("."), -spellings[w], w)) for group in alike.values())
    return {level: others for level, *others in ranked}


def merge_note(name: str, merges: Mapping[str, list[str]], levels: Counter[str]) -> str:
    """Notes are saved with the model, so they must not name the rare levels that it pools."""
    common = (level for level in merges if levels[level] >= LEAST_ROWS)
    told = sorted(f"{listed(sorted(merges[level]), _MOST_NAMED)} into {quoted(level)}" for level in common)
    del told[_MOST_NAMED:]
    if rest := len(merges) - len(told):
        told.append(f"and {rest:,} more" if told else f"those of {counted(rest, 'rare level')}")
    return (
        f"In {quoted(name)}, merged spellings that differ in case or a full stop: {'; '.join(told)} "
        f"({column_flag('--keep-spelling', name)} keeps them apart)."
    )
