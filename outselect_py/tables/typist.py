"""Give the text columns of a file the types that their cells spell out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from outselect_py.tables import kinds
from outselect_py.tables.frames import column_names
from outselect_py.tables.numbers import plain_numbers
from outselect_py.tables.options import DECIMAL_HINT, ReadOptions
from outselect_py.tables.text import as_mask, as_text, is_one_of, matches, tidy

_EXACT_WHOLE = 2**53
# No padding, no leading zero, and few enough digits for a float to hold them all.
_EXACT_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d{1,21})?([eE][-+]?\d{1,2})?"


@dataclass(frozen=True)
class Typist:
    """The kind of each text column, by position, so that later batches are typed alike."""

    found: dict[int, kinds.Kind | None]

    @classmethod
    def fit(cls, cells: pd.DataFrame, options: ReadOptions) -> "Typist":
        texts = {
            position: as_text(column)
            for position, (_, column) in enumerate(cells.items())
            if _is_text(column)
        }
        hint = cells.attrs.get(DECIMAL_HINT, ".")
        return cls(kinds.written_kinds(texts, column_names(cells), options, hint))

    def apply(self, cells: pd.DataFrame) -> pd.DataFrame:
        if not self.found:
            return cells.copy(deep=False)
        columns = [
            _typed(column, self.found[position]) if position in self.found else column.array
            for position, (_, column) in enumerate(cells.items())
        ]
        return _like(cells, columns)


def with_exact_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn text columns into numbers where that loses nothing: 12.5 is turned, 00123 is not."""

    def restore(column: pd.Series) -> object:
        is_exact = _is_text(column) and matches(as_text(column).drop_null(), _EXACT_NUMBER).all()
        return _typed(column, kinds.Numbers()) if is_exact else column.array

    return _like(cells, [restore(column) for _, column in cells.items()])


def _is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype) or column.dtype == object


def _like(cells: pd.DataFrame, columns: list) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=cells.index, copy=False)
    frame.columns = cells.columns
    return frame


def _typed(column: pd.Series, kind: kinds.Kind | None) -> object:
    text = as_text(column)
    if isinstance(kind, kinds.Numbers) and (plain := plain_numbers(text, kind.decimal)) is not None:
        return _narrowed(plain, text)
    text = tidy(text)
    if kind is None:
        present = as_mask(text.is_valid())
        if present.any() and is_one_of(text.drop_null(), frozenset({"true", "false"})).all():
            flags = is_one_of(text, frozenset({"true"}))
            return flags if present.all() else pd.arrays.BooleanArray(flags, ~present)
        return column.array

    values = kind.parse(text)
    unread = values.isna().to_numpy() & as_mask(text.is_valid())
    if unread.any():
        # They stay as they are, for `encode` to report.
        return np.where(unread, text.to_numpy(zero_copy_only=False), values.astype(object))
    return (
        _narrowed(values.to_numpy(copy=True), text)
        if isinstance(kind, kinds.Numbers)
        else values.array
    )


def _narrowed(values: np.ndarray, text: pa.Array) -> object:
    """Whole numbers as integers, with every digit of the long ones."""
    if not (values == np.round(values)).all():
        return values
    if (np.abs(values) < _EXACT_WHOLE).all():
        return values.astype(np.int64)
    try:
        return text.cast(pa.int64()).to_numpy().copy()
    except pa.ArrowInvalid:
        return values
