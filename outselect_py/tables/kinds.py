"""What a column holds (numbers, dates or durations), and how its cells become floats."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables import dates, numbers
from outselect_py.tables.text import as_mask, as_text, matches, spread_sample, tidy

# A column is of a kind when this share of its cells are. The others count as missing.
_MAJORITY = 0.8
# Many different numbers beside one or two words, such as "<LOD", are numbers at any share.
_MANY_NUMBERS, _FEW_WORDS = 10, 2
# Longer than any 64-bit integer: a card or parcel number, not a count.
_LONG_CODE = r"\d{20,40}"


def holds_numbers(dtype: object) -> bool:
    return getattr(dtype, "kind", "O") in "iuf" or dtype == np.dtype(bool)


@dataclass(frozen=True)
class Numbers:
    decimal: str = "."
    noun = "number"

    def parse(self, text: pa.Array) -> pd.Series:
        return pd.Series(numbers.parse_numbers(text, self.decimal))

    def measure(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "biuf":
            return column.to_numpy(dtype=float, na_value=np.nan)
        values = numbers.parse_numbers(tidy(as_text(column)), self.decimal)
        if column.dtype == object:
            # Real numbers among the text have no spelling to get wrong.
            is_number = np.array([isinstance(cell, float | bool | np.bool_) for cell in column])
            values = values.copy()
            values[is_number] = column[is_number].to_numpy(dtype=float)
        return values


@dataclass(frozen=True)
class Dates:
    day_first: bool = False
    noun = "date"

    def parse(self, text: pa.Array) -> pd.Series:
        return dates.parse_dates(text, self.day_first)

    def measure(self, column: pd.Series) -> np.ndarray:
        """Days since 1970."""
        if column.dtype.kind != "M" or isinstance(column.dtype, pd.ArrowDtype):
            column = self.parse(tidy(as_text(column)))
        moments = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class Durations:
    noun = "time"

    def parse(self, text: pa.Array) -> pd.Series:
        return dates.parse_durations(text)

    def measure(self, column: pd.Series) -> np.ndarray:
        """Seconds."""
        if column.dtype.kind != "m":
            column = self.parse(tidy(as_text(column.astype("string"))))
        return column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)


Kind = Numbers | Dates | Durations


def declared_kind(column: pd.Series) -> Kind | None:
    """The kind that the column's type states, if it states one."""
    if holds_numbers(column.dtype):
        return Numbers()
    if column.dtype.kind == "m" or pd.api.types.infer_dtype(column) == "timedelta":
        return Durations()
    return Dates() if column.dtype.kind == "M" else None


def table_decimal(texts: Mapping[int, pa.Array]) -> str | None:
    """The decimal mark that these tidied columns show, for a column such as "1,234" to follow."""
    samples = [spread_sample(text) for text in list(texts.values())[:200]]
    votes = numbers.decimal_votes(pa.concat_arrays(samples)) if samples else 0
    return None if votes == 0 else "," if votes > 0 else "."


def written_kind(
    text: pa.Array, name: str, decimal: str | None, day_first: bool | None = None
) -> Kind | None:
    """The kind of value that a tidied column spells out, or None if it is just text."""
    sample = spread_sample(text)
    if not matches(sample, r".*\d.*").any() or matches(sample, _LONG_CODE).all():
        return None
    if matches(sample, dates.DATE).mean() >= _MAJORITY:
        return Dates(dates.is_day_first(text, name) if day_first is None else day_first)
    if matches(sample, dates.DURATION).mean() >= _MAJORITY:
        return Durations()
    if all(np.isnan(numbers.parse_numbers(sample, mark)).all() for mark in ".,"):
        return None

    present = text.drop_null()
    kind = Numbers(_column_decimal(present, decimal))
    values = numbers.parse_numbers(present, kind.decimal)
    unread = np.isnan(values)
    if 1 - unread.mean() >= _MAJORITY:
        return kind
    words = pc.count_distinct(present.filter(unread)).as_py()
    return kind if words <= _FEW_WORDS and len(np.unique(values[~unread])) > _MANY_NUMBERS else None


def unread_cells(column: pd.Series, values: np.ndarray) -> pa.Array:
    """The cells that say something, yet gave no value."""
    return tidy(as_text(column[np.isnan(values)])).drop_null()


def _column_decimal(text: pa.Array, table_mark: str | None) -> str:
    if table_mark != "," and not as_mask(pc.match_substring(text, ",")).any():
        return "."
    votes = numbers.decimal_votes(spread_sample(text)) or numbers.decimal_votes(text)
    return (table_mark or ".") if votes == 0 else "," if votes > 0 else "."
