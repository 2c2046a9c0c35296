"""NumPy and MATLAB files, and the choice of a table among a file's named objects."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.frames import as_grid, column_names
from outselect_py.tables.options import ReadOptions, with_notes

_MATLAB_NUMBERS = re.compile(rb"double|single|logical|u?int\d+")


def read_numpy(path: Path, options: ReadOptions) -> pd.DataFrame:
    try:
        with path.open("rb") as stream:
            stored = np.load(stream, allow_pickle=False)
            arrays = {} if isinstance(stored, np.ndarray) else dict(stored)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise TableError(
            "It holds pickled objects or is not a NumPy file. Loading a pickle could run code, "
            "so save numbers with X.astype(float), or save a mixed table as Parquet or CSV."
        ) from error
    if {"format", "shape", "data"} <= arrays.keys():
        import scipy.sparse

        return as_frame(scipy.sparse.load_npz(path))
    return table_among(arrays, options.sheet) if arrays else as_frame(stored)


def read_matlab(path: Path, options: ReadOptions) -> pd.DataFrame:
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] < 2:
        stored = scipy.io.loadmat(path)
        return table_among({k: v for k, v in stored.items() if k[:2] != "__"}, options.sheet)
    import h5py

    with h5py.File(path) as file:
        return table_among(
            {k: _from_hdf5(v) for k, v in file.items() if k[0] != "#"}, options.sheet
        )


def _from_hdf5(item: Any) -> Any:
    """A variable of version 7.3, which holds each matrix transposed. None unless it is numbers."""
    from scipy.sparse import csc_array

    if "MATLAB_sparse" in item.attrs:
        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        return csc_array(tuple(item.get(part, [])[:] for part in ("data", "ir", "jc")), shape)
    is_numbers = _MATLAB_NUMBERS.fullmatch(item.attrs.get("MATLAB_class", b"double"))
    return item[()].T if is_numbers and hasattr(item, "shape") else None


def table_among(objects: Mapping[str, Any], name: str | None) -> pd.DataFrame:
    """The object called `name`, else `X`, else the only table; with `y` as a last column."""
    if name is None:
        tables = [key for key, item in objects.items() if _is_table(item)]
        found = [key for key in objects if key == "X"] or tables or list(objects)
        name = found[0] if len(found) == 1 else None
    if name is None or name not in objects:
        raise TableError(f"It holds {listing(objects) or 'nothing'}. Name a table with --sheet.")
    frame, notes = as_frame(objects[name]), [f"Object {name!r} was read."]
    labels = objects.get("y") if name != "y" and "y" not in frame.columns else None
    if labels is not None and np.shape(labels) in ((n := len(frame),), (n, 1), (1, n)):
        frame = frame.assign(y=as_frame(labels).to_numpy().ravel())
        notes.append("Object 'y' was added as the last column.")
    return with_notes(frame, notes)


def as_frame(table: Any) -> pd.DataFrame:
    if not hasattr(table, "shape"):
        raise TableError("What it holds is not a table. Save a data frame or a matrix.")
    if isinstance(table, pd.DataFrame):
        return table
    is_vector = isinstance(table, np.ndarray) and table.ndim == 1 and not table.dtype.names
    grid = as_grid(table[:, np.newaxis] if is_vector else table)
    return pd.DataFrame(grid, copy=False).set_axis(column_names(grid), axis=1)


def _is_table(item: Any) -> bool:
    shape = getattr(item, "shape", ())
    return isinstance(item, pd.DataFrame) or (len(shape) == 2 and min(shape) > 1)
