"""Files of named arrays (NumPy and MATLAB), and Weka's ARFF."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.frames import as_grid, column_names
from outselect_py.tables.options import ReadOptions


def read_numpy(path: Path, options: ReadOptions) -> pd.DataFrame:
    try:
        with path.open("rb") as stream:
            stored = np.load(stream, allow_pickle=False)
            arrays = {"X": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise TableError(
            "It holds pickled objects or is not a NumPy file. Loading a pickle could run code, "
            "so save numbers with X.astype(float), or save a mixed table as Parquet or CSV."
        ) from error
    if {"format", "shape", "data"} <= arrays.keys():
        import scipy.sparse

        arrays = {"X": scipy.sparse.load_npz(path)}
    return table_among(arrays, options.sheet)


def read_matlab(path: Path, options: ReadOptions) -> pd.DataFrame:
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] < 2:
        stored = scipy.io.loadmat(path)
        arrays = {name: array for name, array in stored.items() if not name.startswith("__")}
    else:
        import h5py

        # Version 7.3 is HDF5, which holds each matrix transposed.
        with h5py.File(path) as file:
            arrays = {name: item[()].T for name, item in file.items() if hasattr(item, "shape")}
    return table_among(arrays, options.sheet)


def read_arff(path: Path, options: ReadOptions) -> pd.DataFrame:
    from scipy.io import arff

    try:
        with path.open(encoding=options.encoding) as stream:
            records, _ = arff.loadarff(io.StringIO(stream.read().removeprefix("\ufeff")))
    except NotImplementedError as error:
        raise TableError(
            "It has string attributes, which the ARFF reader does not take. Save it as CSV."
        ) from error
    frame = pd.DataFrame(records)
    for name in frame.columns[frame.dtypes.map(pd.api.types.is_object_dtype)]:
        levels = frame[name].str.decode("ascii").str.strip("'\"")
        frame[name] = levels.mask(levels == "?").astype("category")
    return frame


def table_among(objects: Mapping[str, Any], name: str | None) -> pd.DataFrame:
    """The object called `name`, else `X`, else the only table; with `y` as a last column."""
    if name is None:
        tables = [key for key, item in objects.items() if _is_table(item)]
        found = [key for key in objects if key == "X"] or tables or list(objects)
        name = found[0] if len(found) == 1 else None
    if name is None or name not in objects:
        raise TableError(f"It holds {listing(objects) or 'nothing'}. Name a table with --sheet.")

    table = objects[name]
    if not hasattr(table, "shape"):
        raise TableError("What it holds is not a table. Save a data frame or a matrix.")
    is_vector = isinstance(table, np.ndarray) and table.ndim == 1 and not table.dtype.names
    grid = as_grid(table[:, np.newaxis] if is_vector else table)
    frame = table if isinstance(table, pd.DataFrame) else _named(grid)
    labels = np.ravel(objects.get("y", ()))
    if name != "y" and "y" not in frame.columns and len(labels) == len(frame):
        frame = pd.concat([frame, pd.Series(labels, name="y")], axis=1)
    return frame


def _is_table(item: Any) -> bool:
    shape = getattr(item, "shape", ())
    return isinstance(item, pd.DataFrame) or (len(shape) == 2 and min(shape) > 1)


def _named(grid: np.ndarray | pd.DataFrame) -> pd.DataFrame:
    frame = pd.DataFrame(grid, copy=False)
    frame.columns = column_names(grid)
    return frame
