"""Columns that say when a row was made. Time goes on, so a later value is not an unusual one."""

import re
from typing import NamedTuple

import numpy as np

from outselect_py.tables.categories import Categories
from outselect_py.tables.roles import Coder, plain_name

_YEARS_AHEAD = 10
_NAMES = re.compile(r"(.*_)?(year|yr|quarter|month|week|yday|day|date|timestamp|time)(_id)?")
# The values that each part of a date can take, and how many of them make a year, if it grows.
_PARTS = {"quarter": (1, 4, 0), "month": (1, 12, 0), "week": (0, 53, 0), "yday": (0, 366, 0)}
_PARTS |= {"day": (1, 31, 0), "date": (19_000_101, 21_001_231, 10_000)}
_PARTS |= dict.fromkeys(("year", "yr"), (1_500, 2_100, 1))
_PARTS |= dict.fromkeys(("timestamp", "time"), (10**9, 4 * 10**9, 31_557_600))


class Period(NamedTuple):
    first: float
    last: float
    """The span of the fitted rows, without any that lie far from the rest."""
    earliest: float
    latest: float
    """The span that rows from another time may have."""
    strays: np.ndarray

    def is_another_time(self, values: np.ndarray) -> np.ndarray:
        is_outside = (values < self.first) | (values > self.last)
        if len(self.strays):
            is_outside &= ~np.isin(values, self.strays)
        return is_outside & (values >= self.earliest) & (values <= self.latest)


def find_period(name: str, coder: Coder, values: np.ndarray) -> Period | None:
    part = match[2] if (match := _NAMES.fullmatch(plain_name(name))) else None
    if (coder.noun != "date" and part is None) or coder.noun == "time":
        return None
    if isinstance(coder, Categories):  # such as the names of months, where any new level will do
        return Period(0, len(coder.levels) - 1, 0, len(coder.levels), values[:0])
    if not (values := values[np.isfinite(values)]).size:
        return None
    least, most, year = (-np.inf, np.inf, 365.25) if coder.noun == "date" else _PARTS[str(part)]
    low, high = np.quantile(values, [0.05, 0.95], method="nearest")
    if low < least or high > most:
        return None
    is_near = (values >= 2 * low - high) & (values <= 2 * high - low)
    first, last, ahead = values[is_near].min(), values[is_near].max(), _YEARS_AHEAD * year
    span = (first - ahead, last + ahead) if year else (least, most)
    return Period(first, last, span[0], span[1], np.unique(values[~is_near]))


def is_time_axis(days: np.ndarray) -> bool:
    """Whether the rows are in date order, in one run or a few, with no date far from the others."""
    days = days[~np.isnan(days)]
    steps = np.diff(days)
    ups, downs = (steps > 0).sum(), (steps < 0).sum()
    in_order = ups + downs and min(ups, downs) <= 0.05 * (ups + downs)
    return bool(in_order and np.diff(np.sort(days)).max() < np.ptp(days) / 2)
