"""A file's cells as a DataFrame whose columns have the types that they spell out."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outselect_py.tables.dates import is_day_first
from outselect_py.tables.frames import (
    ColumnChoice,
    Grid,
    as_grid,
    column_names,
    columns_at,
    find_listed_columns,
)
from outselect_py.tables.inference import NUMBERS, find_kinds, remembering
from outselect_py.tables.kinds import Dates, Kind, Numbers
from outselect_py.tables.numbers import shown_decimal
from outselect_py.tables.options import DECIMAL_HINT, SAVED_INDEX, FilePath, ReadOptions
from outselect_py.tables.reading import read_cells
from outselect_py.tables.text import as_mask, as_text, is_one_of, matches, spread_sample, tidy

# No padding, no leading zero, and few enough digits for a float to hold them all.
_EXACT_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d{1,21})?([eE][-+]?\d{1,2})?"


def read_table(path: FilePath, *, ignore: ColumnChoice = None, **options: Any) -> pd.DataFrame:
    """Read a file into typed columns with distinct names. Those in `ignore` stay as they are.

    The suffix gives the format: CSV, TSV, JSON Lines, Parquet, Excel, ARFF, NPY, NPZ, MAT, RDS or
    RDA. The options are `encoding`, `delimiter`, `decimal`, `date_order`, `header`, `skip_rows`
    and `sheet`.
    """
    cells = read_cells(path, **options)
    kinds = text_kinds(cells, ReadOptions(**options), find_listed_columns(cells, ignore))
    table = with_kinds(cells, kinds).set_axis(column_names(cells), axis=1)
    index = table.attrs.pop(SAVED_INDEX, None)
    return table.set_index(index) if index else table


def as_table(X: Any, *, allow_row: bool = False, ignore: ColumnChoice = None) -> Grid:
    """A path or any in-memory table as a numeric array or a DataFrame."""
    is_path = isinstance(X, str | os.PathLike)
    return read_table(X, ignore=ignore) if is_path else as_grid(X, allow_row=allow_row)


def text_kinds(
    cells: pd.DataFrame, options: ReadOptions, ignored: list[int]
) -> dict[int, Kind | None]:
    texts = [p for p, dtype in enumerate(cells.dtypes) if _is_text(dtype) and p not in ignored]
    return find_kinds(cells, texts, options)


def respelled(
    cells: pd.DataFrame, fitted: Mapping[int, Kind], options: ReadOptions
) -> dict[int, Kind]:
    """The fitted kinds of the text columns, with any other spelling that these cells show."""
    dtypes = cells.dtypes.tolist()
    kinds = {p: kind for p, kind in fitted.items() if _is_text(dtypes[p])}
    texts = dict(zip(kinds, map(as_text, columns_at(cells, list(kinds))), strict=True))
    for mark in ".,":
        alike = [p for p in kinds if getattr(fitted[p], "decimal", None) == mark]
        if samples := [tidy(spread_sample(texts[p])) for p in alike]:
            shown = shown_decimal(pa.concat_arrays(samples)) or cells.attrs.get(DECIMAL_HINT, mark)
            kinds |= {p: replace(kinds[p], decimal=options.decimal or shown) for p in alike}  # type: ignore[arg-type]
    for p, kind in kinds.items():
        if isinstance(kind, Dates) and options.date_order:
            kinds[p] = replace(kind, day_first=options.date_order == "day-first")
        elif isinstance(kind, Dates):
            order = is_day_first(tidy(texts[p].unique()), str(cells.columns[p]), kind.day_first)
            kinds[p] = replace(kind, day_first=order)
    return kinds


def with_kinds(cells: pd.DataFrame, kinds: Mapping[int, Kind | None]) -> pd.DataFrame:
    """Convert the columns at these positions. The frame remembers how they were spelled."""
    table, names = cells.copy(deep=False), column_names(cells)
    if kinds:
        table.attrs = {}  # pandas would copy them for each column
        columns = enumerate(column for _, column in table.items())
        arrays = {
            p: _typed(column, kinds[p]) if p in kinds else column.array for p, column in columns
        }
        table = pd.DataFrame(arrays, cells.index, copy=False).set_axis(cells.columns, axis=1)
    table.attrs = {key: value for key, value in cells.attrs.items() if key != DECIMAL_HINT}
    table.attrs |= remembering({names[p]: kind for p, kind in kinds.items() if kind})
    return table


def with_exact_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn text columns into numbers where that loses nothing: 12.5 is turned, 00123 is not."""
    exact = [
        position
        for position, (_, column) in enumerate(cells.items())
        if _is_text(column.dtype) and matches(as_text(column).drop_null(), _EXACT_NUMBER).all()
    ]
    return with_kinds(cells, dict.fromkeys(exact, NUMBERS))


def _is_text(dtype: object) -> bool:
    return isinstance(dtype, pd.StringDtype) or dtype == "O"


def _typed(column: pd.Series, kind: Kind | None) -> object:
    if kind is None:
        text = tidy(as_text(column))
        present = as_mask(text.is_valid())
        if present.any() and is_one_of(text.drop_null(), frozenset({"true", "false"})).all():
            flags = is_one_of(text, frozenset({"true"}))
            return flags if present.all() else pd.arrays.BooleanArray(flags, ~present)
        return column.array
    typed = kind.parse(column)
    if (unreadable := kind.unreadable(column, values := kind.measure(typed))).any():
        return np.where(unreadable, column.astype(object), typed.astype(object))
    return _narrowed(values.copy(), column) if isinstance(kind, Numbers) else typed.array


def _narrowed(values: np.ndarray, column: pd.Series) -> np.ndarray:
    """Whole numbers as integers, with every digit of the long ones."""
    if not (values == np.round(values)).all():
        return values
    if (np.abs(values) < 2**53).all():
        return values.astype(np.int64)
    try:
        return as_text(column).cast(pa.int64()).to_numpy().copy()
    except pa.ArrowInvalid:
        return values
