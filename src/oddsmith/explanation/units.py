"""Numbers as their column wrote them: dates as dates, percentages as percentages, money with its sign."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import exp, floor, log10

import numpy as np

from oddsmith.columns.column import Column
from oddsmith.terms.axes import PERIODS, Cycle

_EPOCH = datetime(1970, 1, 1)
_CALENDAR = (date.min - _EPOCH.date()).days, (date.max - _EPOCH.date()).days
_MONTHS = "January February March April May June July August September October November December"
_YEAR = PERIODS["season"]
_SPANS = {
    "second": 1 / 86400,
    "minute": 1 / 1440,
    "hour": 1 / 24,
    "day": 1,
    "month": _YEAR / 12,
    "year": _YEAR,
}


def number(value: float) -> str:
    """Three digits or so, with an exponent only for the very large and the very small."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{float(f'{value:.3g}') + 0.0:g}"


def _so_many(size: float, noun: str) -> str:
    count = number(size)
    return f"1 {noun}" if count == "1" else f"{count} {noun}s"


def odds_ratio(log_odds: float) -> str:
    """With enough digits to tell a ratio near 1 from 1."""
    if abs(log_odds) > 690:
        return "> 1e+299" if log_odds > 0 else "< 1e-299"
    if 0 < abs(log_odds) < 0.1:
        return f"{exp(log_odds):.{min(1 - floor(log10(abs(log_odds))), 10)}f}"
    return number(exp(log_odds)) if abs(log_odds) > 4 else f"{exp(log_odds):#.3g}"


def round_step(size: float) -> float:
    """The nearest of 1, 2 or 5 times a power of ten."""
    if not size:
        return 1.0
    steps = 10.0 ** np.floor(np.log10(size)) * np.array([1, 2, 5, 10])
    return float(steps[np.abs(np.log(steps / size)).argmin()])


@dataclass(frozen=True)
class Units:
    column: Column
    span: float = 0.0
    """How far apart the values in view lie, which says how many of their digits matter."""
    cycle: Cycle | None = None

    @property
    def is_date(self) -> bool:
        return self.column.kind == "date" and self.cycle is None

    def are_dates(self, *values: float) -> bool:
        """Whether they are dates, and within the calendar."""
        return self.is_date and all(_CALENDAR[0] <= value < _CALENDAR[1] for value in values)

    @property
    def is_plain(self) -> bool:
        return self.column.kind == "number" and not self.column.unit

    def value(self, value: float) -> str:
        """One of the column's own values."""
        if self.cycle == "season":
            return _MONTHS.split()[min(int(12 * value / _YEAR + 1e-9), 11)]
        if self.cycle == "time of day":
            return "{:02}:{:02}".format(*divmod(round(value * 1440), 60))
        if self.are_dates(value):
            moment = _EPOCH + timedelta(minutes=round(value * 1440))
            return moment.isoformat(" ", "minutes") if 0 < self.span < 3 else moment.date().isoformat()
        if self.column.kind == "boolean" and value in (0, 1):
            return "true" if value else "false"
        if self.column.kind == "duration":
            return self.amount(value)
        return self._signed(value, self._digits(value * self.factor))

    def amount(self, size: float) -> str:
        """A difference between two values."""
        if self.column.kind in ("date", "duration"):
            name = self._time_unit(size)
            return _so_many(size / _SPANS[name], name)
        if self.column.unit == "%":
            return _so_many(100 * size, "percentage point")
        return self._signed(size, number(abs(size)))

    def step_near(self, size: float) -> float:
        """A round amount."""
        if self.column.kind not in ("date", "duration"):
            return round_step(size)
        unit = _SPANS[self._time_unit(2 * size)]  # a year is rounder than 10 months
        return unit * max(round_step(size / unit), 1)

    @property
    def factor(self) -> int:
        """From the number that the model sees to the one that is written."""
        return 100 if self.column.unit == "%" else 1

    @staticmethod
    def _time_unit(days: float) -> str:
        return next((name for name in reversed(_SPANS) if abs(days) >= _SPANS[name]), "second")

    def _digits(self, value: float) -> str:
        """Three, or more where the values lie close together far from zero. A year gets no comma."""
        size, span = abs(value), self.span * self.factor
        if not 1e-4 <= size < 1e15:
            return f"{size:.3g}"
        decimals = max(2 - floor(log10(size)), 1 - floor(log10(span)) if span > 0 else 0, 0)
        is_year = size < 2200 and span < 300 and not self.column.unit
        separator = "" if is_year else ","
        text = f"{size:{separator}.{min(decimals, 15)}f}"
        return text.rstrip("0").rstrip(".") if decimals else text

    def _signed(self, value: float, digits: str) -> str:
        sign, unit = "-" if value < 0 else "", self.column.unit
        return f"{sign}{digits}%" if unit == "%" else f"{sign}{unit}{digits}"
