"""NumPy and MATLAB files, and the choice of a table among a file's named objects."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from outselect_py.tables.errors import TableError, listing
from outselect_py.tables.frames import as_grid, column_names
from outselect_py.tables.options import READ_NOTES, ReadOptions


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
        return as_frame(scipy.sparse.load_npz(path))
    return table_among(arrays, options.sheet) if arrays else as_frame(stored)


def read_matlab(path: Path, options: ReadOptions) -> pd.DataFrame:
    if scipy.io.matlab.matfile_version(path)[0] < 2:
        stored = scipy.io.loadmat(path)
        return table_among({k: v for k, v in stored.items() if k[:2] != "__"}, options.sheet)
    import h5py

    with h5py.File(path) as file:
        stored = {name: _from_hdf5(item) for name, item in file.items() if name[0] != "#"}
    return table_among(stored, options.sheet)


def _from_hdf5(item: Any) -> Any:
    """A variable of version 7.3, which holds each matrix transposed. None unless it is numbers."""
    if "MATLAB_sparse" in item.attrs:
        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        return scipy.sparse.csc_array(tuple(item[k][:] for k in ("data", "ir", "jc")), shape)
    kind = item.attrs.get("MATLAB_class", b"double")
    return item[()].T if re.fullmatch(rb"double|single|logical|u?int\d+", kind) else None


def table_among(objects: Mapping[str, Any], wanted: str | None) -> pd.DataFrame:
    """The object called `wanted`, else `X`, else the only table; with `y` as a last column."""
    grids = {key: item for key, item in objects.items() if getattr(item, "ndim", 0) == 2}
    tables = [k for k, grid in grids.items() if min(grid.shape) > 1 or type(grid) is pd.DataFrame]
    found = [wanted] if wanted else ["X"] if "X" in objects else tables or list(objects)
    if len(found) != 1 or (name := found[0]) not in objects:
        raise TableError(f"It holds {listing(objects) or 'nothing'}. Name a table with --sheet.")
    frame, note = as_frame(objects[name]), f"Object {name!r} was read"
    has_labels = np.shape(objects.get("y", ())) in ((len(frame),), (len(frame), 1), (1, len(frame)))
    if has_labels and name != "y" and "y" not in frame.columns:
        frame = frame.assign(y=as_frame(objects["y"]).to_numpy().ravel())
        note += ", with 'y' as its last column"
    frame.attrs[READ_NOTES] = [f"{note}."]
    return frame


def as_frame(table: Any) -> pd.DataFrame:
    if not hasattr(table, "shape"):
        raise TableError("What it holds is not a table. Save a data frame or a matrix.")
    is_vector = isinstance(table, np.ndarray) and table.ndim == 1 and not table.dtype.names
    grid = as_grid(table[:, np.newaxis] if is_vector else table)
    named = pd.DataFrame(grid, copy=False).set_axis(column_names(grid), axis=1)
    return table if isinstance(table, pd.DataFrame) else named
