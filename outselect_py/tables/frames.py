"""Every kind of in-memory table becomes a numeric 2-D array or a pandas DataFrame."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.limits import require_within_limits

Grid: TypeAlias = np.ndarray | pd.DataFrame
ColumnChoice = Hashable | Iterable[Hashable]
R_GAP = -(2**31)


def as_grid(X: Any, *, allow_row: bool = False) -> Grid:
    """Convert without copying where possible. With `allow_row`, 1-D input is a single row."""
    if hasattr(X, "__dask_graph__"):
        X = X.compute()
    if isinstance(X, pd.DataFrame):
        grid = X
    elif isinstance(X, pd.Series):
        grid = X.to_frame().T.infer_objects() if allow_row else X.to_frame()
    elif isinstance(X, Mapping):
        grid = _from_mapping(X)
    elif _is_sparse(X) and X.ndim == 2:
        require_within_limits(*X.shape)
        grid = _from_array(X.astype(np.result_type(X.dtype, float)).toarray(order="C"), allow_row)
    elif hasattr(X, "__arrow_c_stream__"):
        grid = _from_arrow(X)
    elif isinstance(X, list | tuple):
        grid = _from_rows(X, allow_row)
    elif hasattr(X, "__array__"):
        grid = _from_array(X if np.ma.isMaskedArray(X) else np.asarray(X), allow_row)
    else:
        raise TableError(
            f"An object of type {type(X).__name__} is not a table. Give a NumPy array, a list of "
            "rows, a pandas or Polars DataFrame, a SciPy sparse matrix or the path of a file."
        )
    require_within_limits(*grid.shape)
    return _without_r_gaps(grid)


def has_names(grid: Grid) -> bool:
    """Whether the columns carry names, not just the numbers 0, 1, 2 and so on."""
    return isinstance(grid, pd.DataFrame) and not grid.columns.equals(pd.RangeIndex(grid.shape[1]))


def numbered_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def column_names(grid: Grid) -> list[str]:
    """One distinct name for each column. Blanks and repeats are named as pandas names them."""
    if not isinstance(grid, pd.DataFrame) or not has_names(grid):
        return numbered_names(grid.shape[1])
    given = [
        str(label).strip() or f"Unnamed: {position}"
        for position, label in enumerate(grid.columns.tolist())
    ]
    taken = set(given)
    repeats: dict[str, int] = {}
    names = []
    for name in given:
        distinct = name
        while name in repeats and distinct in taken:
            repeats[name] += 1
            distinct = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(distinct)
        names.append(distinct)
    return names


def find_columns(grid: Grid, wanted: ColumnChoice) -> list[int]:
    """Positions of the columns given by name or by position. A repeated name finds them all.

    Letter case matters only between names that differ in nothing else.
    """
    keys = _as_keys(wanted)
    if not keys:
        return []
    names = column_names(grid)
    labels = grid.columns.tolist() if isinstance(grid, pd.DataFrame) else range(len(names))
    places: dict[str, set[int]] = {}
    for position, (name, label) in enumerate(zip(names, labels, strict=True)):
        for alias in (name, str(label).strip()):
            places.setdefault(alias, set()).add(position)

    found: set[int] = set()
    for key in keys:
        if str(key).strip() in places:
            found |= places[str(key).strip()]
        elif len(alike := [n for n in names if n.lower() == str(key).strip().lower()]) == 1:
            found |= places[alike[0]]
        elif isinstance(key, int | np.integer) and -len(names) <= key < len(names):
            found.add(int(key) % len(names))
        else:
            raise TableError(f"The table has no column {key!r}. Its columns are {listing(names)}.")
    return sorted(found)


def find_listed_columns(grid: Grid, wanted: ColumnChoice) -> list[int]:
    """As `find_columns`, but commas separate names, unless a column has that very name."""
    names = set(column_names(grid))
    parts = [
        k.split(",") if isinstance(k, str) and k not in names else [k] for k in _as_keys(wanted)
    ]
    return find_columns(grid, [key for part in parts for key in part])


def _as_keys(wanted: ColumnChoice) -> list[Any]:
    if pd.api.types.is_list_like(wanted):
        return list(wanted)  # type: ignore[arg-type]
    return [] if wanted is None else [wanted]


def take_columns(grid: Grid, positions: Sequence[int]) -> Grid:
    if list(positions) == list(range(grid.shape[1])):
        return grid
    if isinstance(grid, pd.DataFrame):
        return grid.iloc[:, list(positions)]
    return grid.take(positions, axis=1)


def drop_columns(grid: Grid, positions: Iterable[int]) -> Grid:
    return take_columns(grid, sorted(set(range(grid.shape[1])).difference(positions)))


def columns_at(grid: Grid, positions: Sequence[int]) -> list[pd.Series]:
    if isinstance(grid, pd.DataFrame):
        chosen: pd.DataFrame = take_columns(grid, positions)
        return [column for _, column in chosen.items()]
    return [pd.Series(grid[:, position]) for position in positions]


def _without_r_gaps(grid: Grid) -> Grid:
    """reticulate hands R's integer NA over as the smallest 32-bit integer."""
    if not isinstance(grid, pd.DataFrame):
        has_gaps = grid.dtype.kind == "i" and grid.min(initial=0) == R_GAP
        return np.where(grid == R_GAP, np.nan, grid) if has_gaps else grid
    whole = [position for position, dtype in enumerate(grid.dtypes) if dtype in ("i4", "i8")]
    has_gaps = np.asarray(take_columns(grid, whole)).min(axis=0, initial=0) == R_GAP
    for position in np.compress(has_gaps, whole).tolist():
        grid, column = grid.copy(deep=False), grid.iloc[:, position]
        grid.isetitem(position, column.astype("Int64").mask(column == R_GAP))
    return grid


def _is_sparse(X: Any) -> bool:
    # A sparse matrix can exist only once SciPy is loaded, so there is no need to load it.
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def _from_mapping(columns: Mapping) -> pd.DataFrame:
    if not any(map(pd.api.types.is_list_like, columns.values())):
        return pd.DataFrame([dict(columns)])
    try:
        return pd.DataFrame(dict(columns))
    except ValueError as error:
        raise TableError(
            f"The dict does not form a table ({error}). Give one list per column, all one length."
        ) from error


def _from_arrow(X: Any) -> pd.DataFrame:
    # Polars' own export avoids the string views that older pyarrow cannot hand to pandas.
    data = X.to_arrow() if hasattr(X, "to_arrow") else X
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table({getattr(X, "name", "") or "x0": data})
    return arrow_to_frame(pa.table(data))


def arrow_to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert every column, keeping text in Arrow's compact form and whole numbers exact."""
    text = pd.StringDtype("pyarrow")
    dtypes = {pa.string(): text, pa.large_string(): text, pa.string_view(): text}
    for column in table.columns:
        if column.type not in dtypes and not _suits_numpy(column):
            dtypes[column.type] = pd.ArrowDtype(column.type)
    # pyarrow confuses the types of columns that share a name.
    numbered = with_int32_codes(table.rename_columns(numbered_names(table.num_columns)))
    frame = numbered.to_pandas(types_mapper=dtypes.get, ignore_metadata=True)
    frame.columns = table.column_names
    return frame


def with_int32_codes(table: pa.Table) -> pa.Table:
    """One code type for all categories: Polars' are unsigned, and pandas' vary between batches."""
    for position, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            wide = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(position, field.name, table.column(position).cast(wide))
    return table


def _suits_numpy(column: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return not column.null_count
    kinds = (pa.types.is_floating, pa.types.is_timestamp, pa.types.is_duration)
    return any(is_kind(column.type) for is_kind in (*kinds, pa.types.is_dictionary))


def _from_rows(rows: Sequence, allow_row: bool) -> Grid:
    if not rows:
        return np.empty((0, 1))
    if all(isinstance(row, Mapping | pd.Series) or hasattr(row, "_fields") for row in rows):
        return pd.DataFrame(list(rows))
    try:
        array = np.asarray(rows)
    except ValueError as error:
        raise TableError(
            "The rows differ in length, or hold lists. Give every row one cell per column, with "
            "None where a value is missing."
        ) from error
    if array.dtype.kind in "US":
        array = np.asarray(rows, dtype=object)
    return _from_array(array, allow_row)


def _from_array(array: np.ndarray, allow_row: bool) -> Grid:
    if array.dtype.names and array.ndim <= 1:
        return pd.DataFrame(np.atleast_1d(array))
    if array.ndim == 1 and allow_row:
        array = array[np.newaxis]
    if array.ndim != 2:
        remedy = "X.reshape(len(X), -1)" if array.ndim > 2 else "X.reshape(-1, 1) for one column"
        raise TableError(
            f"A table has rows and columns, but this has shape {array.shape}. "
            f"Reshape your data with {remedy}."
        )
    if array.dtype.kind == "c":
        raise TableError("Complex data not supported. Give the real and imaginary parts apart.")
    if array.dtype.kind not in "biuf":
        return pd.DataFrame(array).infer_objects()
    return np.ma.filled(array.astype(float), np.nan) if np.ma.isMaskedArray(array) else array
