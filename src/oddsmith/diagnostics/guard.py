"""Whether new rows match the training rows well enough to be scored. It changes no score."""

from collections.abc import Iterator
from math import inf, isclose, sqrt
from typing import NamedTuple

import numpy as np

from oddsmith.columns.inputs import Inputs
from oddsmith.diagnostics.departures import Departures, LevelCounts, NumberCounts
from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.notes import Note, counted, listing

FEWEST_ROWS = 20
# At this rate in training, more than half of 20 rows would happen by chance less than once in a million.
_RARE = 0.1
# A value falls outside the range of n training rows 2 / n of the time on average, and seldom over 12 / n.
_CHANCE_ROWS, _LEAST_SHARE = 12, 0.01
# A count is beyond chance at so many standard errors above this multiple of its training rate.
_STANDARD_ERRORS, _USUAL_MARGIN = 4, 1.5
# A column has shrunk when its mean is this many times smaller than in training.
_SHRUNK = 5
# A factor is taken for one of the usual mistakes when it is within this ratio of it.
_NEAR_MISTAKE = 1.25
_SCREENED_ROWS = 2000
_MOST_SHOWN = 5
_USUAL_MISTAKES = {
    7: "days for weeks",
    12: "months for years",
    30.4: "days for months",
    60: "seconds for minutes",
    100: "cents for dollars, or percent for a share",
    365: "days for years",
    1000: "units for thousands",
}


class Finding(NamedTuple):
    text: str
    is_plain_mismatch: bool


def frame_notes(model: Model, inputs: Inputs) -> list[Note]:
    """Warnings about a frame. Many rows are counted only if a sample of them shows something."""
    if inputs.names is None or model.profile is None or inputs.n_rows < FEWEST_ROWS:
        return []
    if inputs.n_rows > 2 * _SCREENED_ROWS:
        rows = np.random.default_rng(0).integers(inputs.n_rows, size=_SCREENED_ROWS)
        if not frame_notes(model, inputs.take(rows)):
            return []
    departures = Departures(model, model.profile)
    departures.add(model.read(inputs, []))
    return check_departures(departures, allow_drift=True)


def check_departures(departures: Departures, allow_drift: bool) -> list[Note]:
    """The warnings; or, where enough rows plainly do not match, an InputError."""
    found = list(_findings(departures))
    mismatches = [each.text for each in found if each.is_plain_mismatch]
    if mismatches and not allow_drift and departures.n_rows >= FEWEST_ROWS:
        said = ["The data does not match the model's training rows.", *mismatches[:_MOST_SHOWN]]
        if len(mismatches) > _MOST_SHOWN:
            said.append(f"The same goes for {counted(len(mismatches) - _MOST_SHOWN, 'more column')}.")
        raise InputError(" ".join([*said, "Correct the data, or pass --allow-drift to score it as it is."]))
    return [Note(each.text) for each in found]


def _findings(departures: Departures) -> Iterator[Finding]:
    for column, counts in departures.numbers.items():
        yield from _on_range(departures, column, counts)
        yield from _on_shrinking(departures, column, counts)
        yield from _on_missing(departures, column, counts.missing, departures.ranges.shares[counts.row, -1])
    for column, levels in departures.levels.items():
        yield from _on_unseen(departures, column, levels)
        category = levels.category
        usual = category.shares[category.levels.index(None)] if None in category.levels else 0.0
        yield from _on_missing(departures, column, levels.missing, usual)


def _is_beyond_chance(departures: Departures, count: int, usual: float) -> bool:
    by_chance = max(_LEAST_SHARE, _CHANCE_ROWS / departures.model.record.rows_used)
    share = min(_USUAL_MARGIN * usual + by_chance, 1 - _RARE)
    expected = departures.n_rows * share
    return count > expected + _STANDARD_ERRORS * sqrt(expected * (1 - share)) + 1


def _count_text(departures: Departures, column: int, count: int, what: str) -> str:
    name = departures.model.encoding.name(column)
    return f"Column {name!r} {what} in {count:,} of {counted(departures.n_rows, 'row')}"


def _on_range(departures: Departures, column: int, counts: NumberCounts) -> Iterator[Finding]:
    if departures.ranges.shares[counts.row, -1] == 1:  # it was always missing, so its values have no effect
        return
    is_date = departures.model.columns[column].kind == "date"
    far = int(counts.outside[0] + (0 if is_date else counts.outside[3]))
    is_far = far > departures.n_rows / 2
    if not (is_far or _is_beyond_chance(departures, counts.out_of_range, 0.0)):
        return
    low, high = (_shown(end, is_date) for end in departures.ranges.ends[counts.row, 1:3])
    what = f"is {'far outside' if is_far else 'outside'} its training range ({low} to {high})"
    text = _count_text(departures, column, far if is_far else counts.out_of_range, what)
    if not is_far:
        yield Finding(f"{text}, where the model has seen nothing.", False)
    elif is_date:
        yield Finding(f"{text}: the dates may be of another kind, or in another century.", True)
    else:
        mean = counts.total / (departures.n_rows - counts.missing)
        yield Finding(f"{text}: {_likely_cause(mean, float(departures.ranges.means[counts.row]))}.", True)


def _on_shrinking(departures: Departures, column: int, counts: NumberCounts) -> Iterator[Finding]:
    """Values in a larger unit, such as years for months, stay within a range that begins at zero."""
    ranges, present = departures.ranges, departures.n_rows - counts.missing
    usual = float(ranges.means[counts.row])
    if present < FEWEST_ROWS or counts.out_of_range or not 0 < _SHRUNK * counts.total / present < usual:
        return
    above = ranges.shares[counts.row, ranges.cuts[counts.row].searchsorted(counts.greatest) + 1 : -1].sum()
    is_one_segment = isclose(counts.total / present, counts.greatest)  # such as January's rows
    if above >= 0.5 and not is_one_segment:
        text = _count_text(departures, column, present, f"is at most {counts.greatest:,.4g}")
        cause = _likely_cause(counts.total / present, usual)
        yield Finding(f"{text}, though {_percent(above)} of training rows were higher: {cause}.", False)


def _shown(value: float, is_date: bool) -> str:
    return str(np.datetime64(int(value // 1), "D")) if is_date and abs(value) < 1e7 else f"{value:,.12g}"


def _likely_cause(mean: float, usual: float) -> str:
    ratio = mean / usual if usual else inf
    factor = max(ratio, 1 / ratio) if ratio > 0 else inf
    if not 2 < factor < inf:
        return f"its mean is {mean:,.4g}, not {usual:,.12g}, so it may hold codes, or another column"
    direction, reverse = ("larger", "") if ratio > 1 else ("smaller", ", in reverse")
    size = f"about {float(f'{factor:.2g}'):,.12g} times {direction}"
    cause = f"its values are {size} than in training, so its unit has probably changed"
    for usual_factor, mistake in _USUAL_MISTAKES.items():
        if 1 / _NEAR_MISTAKE < factor / usual_factor < _NEAR_MISTAKE:
            return f"{cause} ({mistake}{reverse}?)"
    return cause


def _on_missing(departures: Departures, column: int, count: int, usual: float) -> Iterator[Finding]:
    text = f"{_count_text(departures, column, count, 'is missing')}, against {_percent(usual)} in training"
    if count > departures.n_rows / 2 and usual < _RARE and departures.n_rows >= FEWEST_ROWS:
        yield Finding(f"{text}: the export or a join may have emptied it.", True)
    elif usual and _is_beyond_chance(departures, count, usual):  # otherwise its term has said so
        yield Finding(f"{text}.", False)


def _on_unseen(departures: Departures, column: int, counts: LevelCounts) -> Iterator[Finding]:
    if counts.unseen <= departures.n_rows / 2 or departures.n_rows < FEWEST_ROWS:
        return  # its term names the levels
    # Good and Turing (1953): new levels turn up about as often as those that were seen once.
    shares = np.array(counts.category.shares)
    usual = 1 - shares[shares * departures.model.record.rows_used > 1.5].sum()
    known = [level for level in counts.category.levels if level is not None]
    if known and usual < _RARE and not _are_next_periods(list(counts.examples), known):
        text = _count_text(departures, column, counts.unseen, "has levels that training did not")
        examples = f"such as {listing([*counts.examples][:3])} in place of {listing(known[:3])}"
        yield Finding(f"{text}, {examples}: it may be coded another way, which --map can undo.", True)


def _are_next_periods(unseen: list[str], known: list[str]) -> bool:
    """Whether they carry on a category of years or numbered periods."""
    if not all(level.isdecimal() and len(level) < 10 for level in (*unseen, *known)):
        return False
    last = max(map(int, known))
    return all(last < int(level) <= 1.01 * last + 3 for level in unseen)


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.99 else f"{share:.0%}"
