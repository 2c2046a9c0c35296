"""Numbers, dates and durations, each with the spelling that its column was seen to use."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from outselect_py.tables import dates, numbers
from outselect_py.tables.frames import R_GAP
from outselect_py.tables.text import as_mask, as_text, is_one_of, keep_where, tidy

SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Spelled:
    markers: tuple[str, ...] = ()
    """The column's own words for a missing value, such as "pending", in lower case."""

    def spoken(self, column: pd.Series) -> pa.Array:
        """The tidied cells, null where they say nothing."""
        text = tidy(as_text(column))
        return keep_where(text, ~is_one_of(text, frozenset(self.markers))) if self.markers else text

    def unreadable(self, column: pd.Series, values: np.ndarray) -> np.ndarray:
        """Mark the cells that say something, yet gave no value."""
        if (mask := np.isnan(values)).any():
            mask[mask] = as_mask(self.spoken(column[mask]).is_valid())
        return mask


@dataclass(frozen=True)
class Numbers(Spelled):
    decimal: str = "."
    units: tuple[str, ...] = ()
    noun = "number"

    def parse(self, column: pd.Series) -> pd.Series:
        values = numbers.plain_numbers(as_text(column), self.decimal)
        if values is None:
            text = self.spoken(column)
            values = numbers.parse_numbers(text, self.decimal, self.units)
            # A column that was fitted as booleans may come back as text.
            for value, word in enumerate(("false", "true")):
                values[is_one_of(text, frozenset({word}))] = value
        if column.dtype == object:
            # Real numbers among the text have no spelling to get wrong.
            is_number = np.array([isinstance(cell, float) for cell in column], dtype=bool)
            values[is_number] = column[is_number].to_numpy(dtype=float)
        return pd.Series(values, copy=False)

    def measure(self, column: pd.Series) -> np.ndarray:
        typed = column if column.dtype.kind in "biuf" else self.parse(column)
        return typed.to_numpy(dtype=float, na_value=np.nan)

    def measure_cell(self, cell: object) -> float | None:
        """What `measure` gives, or None if the cell is not plain enough to say without it."""
        is_plain = isinstance(cell, float | int) and cell != R_GAP and not abs(cell) > 2**63
        return float(cell) if is_plain else None  # type: ignore[arg-type]


@dataclass(frozen=True)
class Dates(Spelled):
    day_first: bool | None = None
    first_year: int | None = None
    """Each is None if the fitted column did not show it, as when it held real dates."""
    noun = "date"

    def parse(self, column: pd.Series) -> pd.Series:
        text, order = self.spoken(column), self.day_first
        order = dates.is_day_first(text, str(column.name)) if order is None else order
        return dates.parse_dates(text, bool(order), self.first_year or dates.century_start(text))

    def measure(self, column: pd.Series) -> np.ndarray:
        """Days since 1970."""
        typed = column if column.dtype.kind == "M" else self.parse(column)
        ticks = pa.array(typed).cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        return np.asarray(ticks, dtype=float) / (SECONDS_PER_DAY * 1e6)

    def measure_cell(self, cell: object) -> float | None:
        if isinstance(cell, pd.Timestamp) and not cell.nanosecond:
            return float(cell.asm8.astype("M8[us]").astype(np.int64)) / (SECONDS_PER_DAY * 1e6)
        return None


@dataclass(frozen=True)
class Durations(Spelled):
    noun = "time"

    def parse(self, column: pd.Series) -> pd.Series:
        return dates.parse_durations(self.spoken(column))

    def measure(self, column: pd.Series) -> np.ndarray:
        """Seconds."""
        typed = column if column.dtype.kind == "m" else self.parse(column)
        return typed.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)

    def measure_cell(self, cell: object) -> float | None:
        is_plain = isinstance(cell, pd.Timedelta) and not (cell.microseconds or cell.nanoseconds)
        return cell.total_seconds() if is_plain else None  # type: ignore[attr-defined]


Kind = Numbers | Dates | Durations
