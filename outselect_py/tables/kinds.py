"""What a column holds (numbers, dates or durations), and how its cells become floats."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outselect_py.tables import dates, numbers
from outselect_py.tables.errors import TableError
from outselect_py.tables.options import ReadOptions
from outselect_py.tables.text import as_mask, as_text, is_one_of, matches, spread_sample, tidy

# A column is of a kind when this share of its cells are. The others count as missing.
_MAJORITY = 0.8
# Many different numbers beside one or two words, such as "<LOD", are numbers at any share.
_MANY_NUMBERS, _FEW_WORDS = 10, 2
# Longer than any 64-bit integer: a card or parcel number, not a count.
_LONG_CODE = r"\d{20,40}"
_VOTING_COLUMNS = 100
_MICROSECONDS_PER_DAY = 86_400e6


def holds_numbers(dtype: object) -> bool:
    return getattr(dtype, "kind", "O") in "iuf" or dtype == np.dtype(bool)


@dataclass(frozen=True)
class Numbers:
    decimal: str = "."
    unit: str = ""
    noun = "number"

    def parse(self, text: pa.Array) -> pd.Series:
        values = numbers.parse_numbers(numbers.without_unit(text, self.unit), self.decimal)
        # A column that was fitted as booleans may come back as text.
        for value, word in enumerate(("false", "true")):
            values[is_one_of(text, frozenset({word}))] = value
        return pd.Series(values)

    def measure(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "biuf":
            return column.to_numpy(dtype=float, na_value=np.nan)
        text = as_text(column)
        values = numbers.plain_numbers(text, self.decimal)
        if values is None:
            values = self.parse(tidy(text)).to_numpy(copy=True)
        if column.dtype == object:
            # Real numbers among the text have no spelling to get wrong.
            is_number = np.array([isinstance(cell, float) for cell in column])
            values[is_number] = column[is_number].to_numpy(dtype=float)
        return values


@dataclass(frozen=True)
class Dates:
    day_first: bool | None = None
    """None if the fitted column held real dates, and so never showed an order."""
    noun = "date"

    def parse(self, text: pa.Array) -> pd.Series:
        return dates.parse_dates(text, bool(self.day_first))

    def measure(self, column: pd.Series) -> np.ndarray:
        """Days since 1970."""
        if column.dtype.kind != "M":
            text, day_first = tidy(as_text(column)), self.day_first
            if day_first is None:
                day_first = dates.is_day_first(text, str(column.name))
            column = dates.parse_dates(text, day_first)
        ticks = pa.array(column).cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return np.asarray(ticks, dtype=float) / _MICROSECONDS_PER_DAY


@dataclass(frozen=True)
class Durations:
    noun = "time"

    def parse(self, text: pa.Array) -> pd.Series:
        return dates.parse_durations(text)

    def measure(self, column: pd.Series) -> np.ndarray:
        """Seconds."""
        if column.dtype.kind != "m":
            column = self.parse(tidy(as_text(column)))
        return column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)


Kind = Numbers | Dates | Durations


def declared_kind(column: pd.Series) -> Kind | None:
    """The kind that the column's type states, if it states one."""
    if holds_numbers(column.dtype):
        return Numbers()
    if column.dtype.kind == "m" or pd.api.types.infer_dtype(column) == "timedelta":
        return Durations()
    return Dates() if column.dtype.kind == "M" else None


def written_kinds(
    texts: Mapping[int, pa.Array], names: Sequence[str], options: ReadOptions, hint: str = "."
) -> dict[int, Kind | None]:
    """By position, the kind of value that each column spells out, or None if it is just text.

    `hint` is the decimal mark to assume where no cell in the table shows which it is.
    """
    samples = [tidy(spread_sample(text)) for text in islice(texts.values(), _VOTING_COLUMNS)]
    shown = numbers.shown_decimal(pa.concat_arrays(samples)) if samples else None
    spellings = _Spellings(options, shown, hint)
    return {position: spellings.kind_of(text, names[position]) for position, text in texts.items()}


def unread_cells(column: pd.Series, values: np.ndarray) -> pa.Array:
    """The cells that say something, yet gave no value."""
    return tidy(as_text(column[np.isnan(values)])).drop_null()


@dataclass(frozen=True)
class _Spellings:
    """What is known of how one table spells its numbers and dates."""

    options: ReadOptions
    shown_decimal: str | None
    hint: str

    def kind_of(self, text: pa.Array, name: str) -> Kind | None:
        decimal = self.options.decimal or self.shown_decimal
        if _is_plain(text, decimal):
            return Numbers(decimal or ".")
        # Most text is told from a few cells, which spares tidying the rest.
        sample = tidy(spread_sample(text)).drop_null() or spread_sample(tidy(text))
        if not matches(sample, r".*\d.*").any() or matches(sample, _LONG_CODE).all():
            return None
        if matches(sample, dates.DATE).mean() >= _MAJORITY:
            order = self.options.date_order
            return Dates(
                order == "day-first" if order else dates.is_day_first(tidy(text.unique()), name)
            )
        if matches(sample, dates.DURATION).mean() >= _MAJORITY:
            return Durations()
        unit = numbers.shared_unit(sample)
        sample = numbers.without_unit(sample, unit)
        if np.isnan(numbers.parse_numbers(sample, ".")).all():
            return None

        present = numbers.without_unit(tidy(text).drop_null(), unit)
        if not _are_numbers(present):
            return None
        return Numbers(self.options.decimal or self._decimal_of(present, sample, name), unit)

    def _decimal_of(self, text: pa.Array, sample: pa.Array, name: str) -> str:
        if not as_mask(pc.match_substring_regex(text, "[.,]")).any():
            return "."
        shown = numbers.shown_decimal(sample) or numbers.shown_decimal(text) or self.shown_decimal
        if shown:
            return shown
        # Every mark has three digits after it. Beside numbers such as 987, it may group thousands.
        marked = text.filter(pc.match_substring_regex(text, rf"\d[{self.hint}]\d{{3}}"))
        if marked and matches(text, r"-?\d{3}").any():
            raise TableError(
                f"Column {name!r} has numbers such as {marked[0].as_py()!r}, and nothing shows "
                f"whether {self.hint!r} marks decimals or thousands. Pass --decimal . or "
                "--decimal , (in Python, decimal= of read_table, or convert the column)."
            )
        return self.hint


def _are_numbers(text: pa.Array) -> bool:
    values = numbers.parse_numbers(text, ".")
    unread = np.isnan(values)
    if 1 - unread.mean() >= _MAJORITY:
        return True
    has_few_words = pc.count_distinct(text.filter(unread)).as_py() <= _FEW_WORDS
    return has_few_words and len(np.unique(values[~unread])) > _MANY_NUMBERS


def _is_plain(text: pa.Array, decimal: str | None) -> bool:
    """Whether the column is certainly numbers, in the spelling that is quickest to read."""
    if len(text) and re.fullmatch(_LONG_CODE, text[0].as_py() or ""):
        return False
    if decimal is None and pc.any(pc.match_substring(text, ".")).as_py():
        return False
    return numbers.plain_numbers(text, decimal or ".") is not None
