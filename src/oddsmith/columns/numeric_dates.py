"""Dates that can be read as numbers too: 09.2018, 2018.09 and 20180930."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Array

_FIRST_YEAR, _LAST_YEAR = 1900, 2099


def days_of_numbers(numbers: Array) -> Array:
    """Days since 1970, and NaN for a number that is no date."""
    numbers = np.where((numbers > 0) & (numbers < 1e8), numbers, 0).astype(np.float64)
    is_month_first, has_day = numbers < 13, numbers >= 1e4
    scaled = numbers * np.select([is_month_first, has_day], [10_000, 1], 100)
    digits = np.rint(scaled).astype(np.int64)
    digits, day = np.where(has_day, divmod(digits, 100), (digits, np.ones_like(digits)))
    year, month = np.where(is_month_first, divmod(digits, 10_000)[::-1], divmod(digits, 100))
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_date = (np.abs(scaled - np.rint(scaled)) < 1e-6) & (days.astype("datetime64[M]") == months)
    is_date &= (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12)
    return np.where(is_date, days.astype(np.float64), np.nan)


def are_dates(low: float, high: float, numbers: Callable[[], Array]) -> bool:
    """Whether all of a column's numbers are dates. The least and the greatest nearly always say no."""
    if not (_may_be_date(low) and _may_be_date(high)):
        return False
    values = numbers()
    present = values[~np.isnan(values)]
    # 1.2 and 3.2 are seldom months of the year 2000, and 2018.1 is seldom October.
    is_rough = high < 1e4 and np.allclose(present.round(2 if high < 13 else 1), present, rtol=0)
    return not is_rough and not np.isnan(days_of_numbers(present)).any()


def _may_be_date(number: float) -> bool:
    years = (number % 1 * 10_000,) if number < 13 else (number, number / 10_000)
    return number > 1 and any(_FIRST_YEAR <= year <= _LAST_YEAR + 1 for year in years)
