"""Dates and times written as text."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables.errors import TableError
from outselect_py.tables.text import keep_where, matches

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th|\.)?"
_CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?"
_TIME = rf"((T|,? +){_CLOCK} ?(?i:[ap]m)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)?)?"
_SPELLINGS = (
    r"[12]\d{3}[-/](0[1-9]|1[0-2])",
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/]\d{1,2}[-/](\d\d){1,2}",
    r"\d{1,2}\.\d{1,2}\.\d{4}|\d\d\.\d\d\.\d\d",
    rf"([A-Z][a-z]+,? )?({_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ](\d\d){{1,2}}",
    rf"{_MONTH}[- ]\d{{4}}",
)
DATE = f"({'|'.join(_SPELLINGS)}){_TIME}"
DURATION = rf"(-?\d+ days?,? \+?)?{_CLOCK}|-?\d+ days?"
_YEAR_LAST = r"^(?P<first>\d{1,2})(?P<mark>[-/.])(?P<second>\d{1,2})[-/.]"


def is_day_first(text: pa.Array, name: str) -> bool:
    """Whether 01/02/2024 is in February, going by the other dates in the column."""
    parts = pc.extract_regex(keep_where(text, matches(text, DATE)), _YEAR_LAST)
    year_last = text.filter(parts.is_valid())
    first, mark, second = parts.drop_null().flatten()
    first, second = (part.cast(pa.int8()).to_numpy() for part in (first, second))
    if (first == second).all():
        return False
    if (first > 12).any() != (second > 12).any():
        return bool((first > 12).any())
    if matches(mark, r"\.").all():
        return True
    example = year_last[int(np.argmax(first != second))].as_py()
    raise TableError(
        f"Column {name!r} has dates such as {example!r}, and does not show whether the day or the "
        "month comes first. Pass --date-order day-first or month-first (in Python, date_order= of "
        "read_table, or convert the column with pandas.to_datetime), or ignore the column."
    )


def parse_dates(text: pa.Array, day_first: bool) -> pd.Series:
    """The moment in each tidied cell, in UTC, NaT where it is not a date."""
    cells = text.dictionary_encode(null_encoding="encode")
    distinct = keep_where(cells.dictionary, matches(cells.dictionary, DATE))
    spelled = _year_first(distinct, day_first).to_pandas()
    moments = _to_moments(spelled, "ISO8601")
    # Month names and 12-hour clocks need pandas' general parser, which is far slower.
    rest = moments.isna() & spelled.notna()
    if rest.any():
        moments = moments.fillna(_to_moments(spelled[rest], "mixed"))
    return pd.Series(moments.to_numpy()[cells.indices.to_numpy()])


def parse_durations(text: pa.Array) -> pd.Series:
    """The length of time in each tidied cell. A time of day counts from midnight."""
    spelled = keep_where(text, matches(text, DURATION))
    spelled = pc.replace_substring_regex(spelled, r"^(\d+:\d\d)$", r"\1:00")
    return pd.to_timedelta(spelled.to_pandas(), errors="coerce")


def _year_first(text: pa.Array, day_first: bool) -> pa.Array:
    month_and_day = r"\2-\1" if day_first else r"\1-\2"
    start = r"^(\d{1,2})[-/.](\d{1,2})[-/.]"
    for year, century in ((r"(\d{4})\b", ""), (r"([0-6]\d)\b", "20"), (r"([7-9]\d)\b", "19")):
        text = pc.replace_substring_regex(text, start + year, rf"{century}\3-{month_and_day}")
    return text


def _to_moments(spelled: pd.Series, spelling: str) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        moments = pd.to_datetime(spelled, format=spelling, errors="coerce", utc=True)
    return moments.dt.tz_localize(None).dt.as_unit("us")
