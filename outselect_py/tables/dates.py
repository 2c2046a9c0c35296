"""Dates and times written as text."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import TableError
from outselect_py.tables.text import keep_where, matches

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_TIME = r"((T|,? +)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?(?i:[ap]m)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?)?"
_SPELLINGS = (
    r"[12]\d{3}[-/](0[1-9]|1[0-2])",
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/]\d{1,2}[-/](\d\d){1,2}",
    r"\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d",
    rf"([A-Z][a-z]+,? )?({_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ](\d\d){{1,2}}",
    rf"{_MONTH}[- ]\d{{4}}",
)
DATE = f"({'|'.join(_SPELLINGS)}){_TIME}"
DURATION = r"(-?\d+ days?,? \+?|-)?\d+:[0-5]\d(:[0-5]\d([.,]\d+)?)?( ?(?i:[ap]m))?|-?\d+ days?"
_YEAR_LAST = r"^(?P<first>\d{1,2})(?P<mark>[-/.])(?P<second>\d{1,2})[-/.](?P<year>\d+)"
_SHORT_YEAR = (
    r"^(?P<start>(?:\d\d?[-/.]\d\d?|[^:]*\pL[^:]*)[-/. ])(?P<year>\d\d)(?P<rest>|[T, ].*)$"
)


def is_day_first(text: pa.Array, name: str, otherwise: bool | None = None) -> bool | None:
    """Whether 01/02/2024 is in February, going by the other dates. None if that is moot."""
    parts = pc.extract_regex(keep_where(text, matches(text, DATE)), _YEAR_LAST)
    year_last = text.filter(parts.is_valid())
    first, mark, second, _ = parts.drop_null().flatten()
    first, second = (part.cast(pa.int8()).to_numpy() for part in (first, second))
    if (first == second).all():
        return otherwise
    # A few dates in the other order are mistakes, and do not put the column in doubt.
    day_first, month_first = ((a > 12) & (b <= 12) for a, b in ((first, second), (second, first)))
    if max(day_first.sum(), month_first.sum()) > 2 * min(day_first.sum(), month_first.sum()):
        return bool(day_first.sum() > month_first.sum())
    if matches(mark, r"\.").all():
        return otherwise is not False
    if otherwise is not None:
        return otherwise
    example = year_last[int(np.argmax(first != second))].as_py()
    raise TableError(
        f"Column {name!r} has dates such as {example!r}, and does not show whether the day or the "
        "month comes first. Pass --date-order day-first or month-first (in Python, date_order= of "
        "read_table, or convert the column with pandas.to_datetime), or ignore the column."
    )


def century_start(text: pa.Array) -> int:
    """The first of the hundred years that two digits stand for.

    It keeps the column's years together, and most of them in the past.
    """
    years = _short_years(text)[1].drop_null().to_numpy()
    ordered, today = np.unique(years), date.today().year
    gaps = np.diff(ordered, append=ordered[:1] + 100)
    if not len(years) or gaps.max() < 10:
        return today - 99
    start = int(ordered[gaps.argmax()] + gaps.max() // 2) % 100
    middle = int(np.median((years - start) % 100))
    soon = today + 10 * int(gaps.max() > 80)  # a short run of years may be due dates
    return start + (soon - start - middle) // 100 * 100


def parse_dates(text: pa.Array, day_first: bool, first_year: int) -> pd.Series:
    """The moment in each tidied cell, in UTC, NaT where it is not a date."""
    cells = text.dictionary_encode(null_encoding="encode")
    distinct = keep_where(cells.dictionary, matches(cells.dictionary, DATE))
    start, year, rest = _short_years(distinct)
    full = pc.add(pa.array((year.fill_null(0).to_numpy() - first_year) % 100), first_year)
    nothing = pa.scalar("", text.type)
    spelled = pc.binary_join_element_wise(start, full.cast(text.type), rest, nothing)
    spelled = pc.replace_substring_regex(
        pc.coalesce(spelled, distinct),
        r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})",
        r"\3-\2-\1" if day_first else r"\3-\1-\2",
    )
    # pandas would quietly swap the day and the month of 2024-13-01.
    spelled = keep_where(spelled, ~matches(spelled, r"\d{4}\D(1[3-9]|[2-9]\d)\D.*")).to_pandas()
    moments = _to_moments(spelled, "ISO8601")
    # Month names and 12-hour clocks need pandas' general parser, which is far slower.
    if (unread := moments.isna() & spelled.notna()).any():
        moments = moments.fillna(_to_moments(spelled[unread], "mixed"))
    return pd.Series(moments.to_numpy()[cells.indices.to_numpy()])


def parse_durations(text: pa.Array) -> pd.Series:
    """The length of time in each tidied cell. A time of day counts from midnight."""
    spelled = keep_where(text, matches(text, DURATION) & ~matches(text, r".*\d{6}[: ].*"))
    for pattern, replacement in (
        (",(\\d)", r".\1"),
        (r"^(-?\d+:\d\d)( ?\pL*)$", r"\1:00\2"),
        (r"^12(:.*\d ?\pL+)$", r"0\1"),
        (r" ?(?i:[ap]m)$", ""),
    ):
        spelled = pc.replace_substring_regex(spelled, pattern, replacement)
    afternoon = matches(text, r"(0?\d|1[0-2]):.*(?i:pm)") * np.timedelta64(12, "h")
    return pd.to_timedelta(spelled.to_pandas(), errors="coerce") + afternoon


def _short_years(text: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    short = keep_where(text, matches(text, DATE) & ~matches(text, r"[^:]*\d{4}.*"))
    start, year, rest = pc.extract_regex(short, _SHORT_YEAR).flatten()
    return start, year.cast(pa.int64()), rest


def _to_moments(spelled: pd.Series, spelling: str) -> pd.Series:
    moments = pd.to_datetime(spelled, format=spelling, errors="coerce", utc=True)
    return moments.dt.tz_localize(None).dt.as_unit("us")
