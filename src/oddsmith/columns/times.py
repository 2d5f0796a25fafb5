"""Dates, times of day and durations as people write them, in days. NaN stands for no reading."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MONTH_STEMS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?|oct(ober)?"
MONTH = f"({_MONTHS}|nov(ember)?|dec(ember)?)"
_WEEKDAY = r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\.?,? "
DATE_LIKE = (
    rf"{_WEEKDAY}|^\d{{1,4}}((st|nd|rd|th)?[-/. ]?{MONTH}|[-/._] ?\d\d?[-/._] ?\d|[年년])"
    rf"|^{MONTH}\.?[-/ ]?['’]?\d|^\d{{8}}[t _]\d\d(:|\d{{4}})"
    r"|^\d{4}([-/m]\d\d?|[- ]?q\d|-?w\d\d(-\d)?)$|^(\d\d?[-/]|q\d[- ])\d{4}$"
)
DURATION_LIKE = r"^-?(\d+:\d\d|(pt?)?\d[\d.]* ?[wdhms])"
_TIME = (
    r"(?<hour>\d{1,2}):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?$"
)
_TIME_AFTER_DATE = r"(?:t|:|,? +)" + _TIME
# Other ways to write a time of day, each with its plain form: 12h48, and 6:15 p. m.
_CLOCKS = {
    r"(^| )([0-9]{1,2}) ?h ?([0-5][0-9])$": "${1}${2}:${3}",
    r"([0-9]) ?([ap])\. ?m\.": "${1} ${2}m",
}
# Other ways to stamp a time: ISO 8601's basic one, C's, Oracle's and Java's.
_STAMPS = {
    **_CLOCKS,
    r"^([0-9]{4})([0-9]{2})([0-9]{2})[t _]": "${1}-${2}-${3} ",
    r"(-[0-9]{2} [0-9]{2})([0-5][0-9])([0-5][0-9])": "${1}:${2}:${3}",
    r" ([0-9]+:[0-9:]+)( utc| gmt| [+-][0-9]{4})? ([0-9]{4})$": " ${3} ${1}${2}",
    r"[ -]([0-9]{2})\.([0-5][0-9])\.([0-5][0-9])": " ${1}:${2}:${3}",
    r"\[[a-z_/]+\]$| (?:at|à|um)( )": "${1}",
}
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
# Not 1.2.10, which is more often a version than a date.
_SHORT_YEAR = rf"^(\d\d?/\d\d?/|\d\d[-.]\d\d[-.]|\d\d?\W*{MONTH}\W*|{MONTH}(-|\W+\d\d?\W+))\d\d$"
_YEAR = r"(1[89]|2[01])\d\d"  # beside a month alone, any other four digits are a code
_AMOUNT = r"\d+(?:\.\d+)?"
_SPAN = (
    rf"^(?<minus>-)?p?(?:(?<weeks>{_AMOUNT}) ?w(?:eeks?)?,? ?)?(?:(?<days>{_AMOUNT}) ?d(?:ays?)?,? ?\+?)?t?"
    rf"(?:(?<hours>{_AMOUNT}) ?h(?:(?:ou)?rs?)?,? ?)?(?:(?<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?"
    rf"(?:(?<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?"
    r"(?:(?<first>\d{1,4}):(?<second>[0-5]\d)(?::(?<third>[0-5]\d))?(?<fraction>[.,]\d+)?)?$"
)


def floats(words: pl.Series) -> Floats:
    return words.cast(pl.Float64, strict=False).to_numpy(writable=True)


def dates(keys: pl.Series, last_year: int) -> Floats:
    """Three rows: with the day first, with the month first, and the year where only two digits gave it."""
    keys = _rewritten(keys, _STAMPS)
    has_times = keys.str.contains(":", literal=True).any()
    days = keys.str.replace(_TIME_AFTER_DATE, "") if has_times else keys
    if days.str.contains(_ISO_DATE).all():
        numbers = _parsed(days, "%Y-%m-%d")
        found = np.array([numbers, numbers, np.full(len(days), np.nan)])
    else:
        found = _written_dates(days, last_year)
    if has_times:
        found[:2] += _day_fraction(keys, _TIME_AFTER_DATE)
    return found


def _rewritten(keys: pl.Series, plain_forms: dict[str, str]) -> pl.Series:
    if keys.str.contains("|".join(plain_forms)).any():
        for form, plain in plain_forms.items():
            keys = keys.str.replace(form, plain)
    return keys


def _written_dates(days: pl.Series, last_year: int) -> Floats:
    distinct = days.unique()
    index = days.cast(pl.Enum(distinct)).to_physical().to_numpy()
    distinct = _plain_dates(distinct)
    years = last_year - (last_year - floats(distinct.str.slice(-2))) % 100
    years[~distinct.str.contains(_SHORT_YEAR).to_numpy()] = np.nan
    if not np.isnan(years).all():
        written = pl.Series(years, nan_to_null=True).cast(pl.Int32).cast(pl.String)
        distinct = (distinct.str.head(-2) + written).fill_null(distinct)
    return np.array([*_day_numbers(distinct), years])[:, index]


def _plain_dates(days: pl.Series) -> pl.Series:
    """Without weekdays, ordinals and the signs of East Asian dates, and with a quarter as its first month."""
    days = days.str.replace(_WEEKDAY, "").str.replace(r"(\d)(st|nd|rd|th)\b", "${1}")
    days = days.str.replace(r"[月월日일.]$", "").str.replace_all(r"[年月년월_] ?| ?['’]", "-")
    days = days.str.replace_all(r"([0-9]\.) ", "${1}").str.replace(r"-?w([0-9]{2})$", "w${1}-1")
    days = days.str.replace(r"^(\d{4})m|^(\d{4})[- ]?(q\d)$|^(q\d)[- ](\d{4})$", "${1}${2}${5}-${3}${4}")
    return days.str.replace_many(["-q1", "-q2", "-q3", "-q4"], ["-1", "-4", "-7", "-10"])


def _day_numbers(days: pl.Series) -> Floats:
    """Two rows: with the day first, and with the month first."""
    shapes = {
        r"^\d{4}[-/.]\d\d?[-/.]\d\d?$": "%Y %m %d",
        r"^\d\d?[-/.]\d\d?[-/.]\d{4}$": "%d %m %Y",
        rf"^\d\d?\W*{MONTH}\W*\d{{4}}$": "%d %b %Y",
        rf"^{MONTH}\W+\d\d?\W+\d{{4}}$": "%b %d %Y",
        rf"^\d{{4}}\W+{MONTH}\W+\d\d?$": "%Y %b %d",
        rf"^{_YEAR}[-/]\d\d?$": "%Y %m",
        rf"^\d\d?[-/]{_YEAR}$": "%m %Y",
        rf"^{MONTH}\W*{_YEAR}$": "%b %Y",
        rf"^{_YEAR}\W*{MONTH}$": "%Y %b",
        rf"^{_YEAR}-?w\d\d-\d$": "%G %V %u",
    }
    spaced = days.str.replace(r"([a-z]{3})[a-z]*", " ${1} ").str.replace_all(r"[\Ww]+", " ").str.strip_chars()
    numbers = np.full((2, len(days)), np.nan)
    for shape, pattern in shapes.items():
        if (found := np.flatnonzero(days.str.contains(shape).to_numpy())).size:
            text = spaced.gather(found)
            if pattern.count("%") == 2:
                text, pattern = text + " 1", pattern + " %d"
            orders = dict.fromkeys([pattern, pattern.replace("%d %m", "%m %d")])
            numbers[:, found] = [_parsed(text, order) for order in orders]
    return numbers


def _parsed(days: pl.Series, pattern: str) -> Floats:
    return floats(days.str.to_date(pattern, strict=False).to_physical())


def _parts(keys: pl.Series, pattern: str) -> tuple[pl.DataFrame, dict[str, Floats]]:
    """The pattern's groups, as text and as numbers."""
    parts = keys.str.extract_groups(pattern).struct.unnest()
    return parts, {part.name: floats(part.str.replace(",", ".", literal=True)) for part in parts}


def _day_fraction(keys: pl.Series, pattern: str) -> Floats:
    """The time of day, in UTC where a zone is given."""
    parts, numbers = _parts(keys, pattern)
    hour, minute, second, zone_hour, zone_minute = (
        np.nan_to_num(numbers[name]) for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half, west = parts["half"], parts["sign"].eq_missing("-").to_numpy()
    hour[hour > 24] = np.nan
    hour = np.where(half.is_null().to_numpy(), hour, hour % 12 + 12 * half.eq_missing("pm").to_numpy())
    zone = np.where(west, -1, 1) * (60 * zone_hour + zone_minute)
    return np.asarray(((60 * hour + minute - zone) * 60 + second) / 86_400)


def durations(keys: pl.Series) -> Floats:
    """Two rows: with 12:30 as hours and minutes, and as minutes and seconds."""
    keys = _rewritten(keys, _CLOCKS)
    parts, numbers = _parts(keys, _SPAN)
    known = {name: np.nan_to_num(values) for name, values in numbers.items()}
    days, sign = 7 * known["weeks"] + known["days"], np.where(parts["minus"].is_null().to_numpy(), 1, -1)
    named = 3600 * known["hours"] + 60 * known["minutes"] + known["seconds"]
    is_short = np.isnan(numbers["third"])
    pair = 60 * known["first"] + known["second"]
    in_hours = 60 * pair + known["third"] + np.where(is_short, 60, 1) * known["fraction"]
    clocks = np.array([in_hours, np.where(is_short, pair + known["fraction"], in_hours)])
    # pandas and Python write an hour less than nothing as -1 days +23:00:00.
    found = sign * (days + named / 86_400) + np.where(days > 0, 1, sign) * clocks / 86_400
    found[:, np.isnan(list(numbers.values())).all(axis=0)] = np.nan
    of_day = np.flatnonzero(np.isnan(found[0]) & keys.str.contains("^" + _TIME).to_numpy())
    if of_day.size:
        found[:, of_day] = _day_fraction(keys.gather(of_day), _TIME)
    return np.asarray(found)
