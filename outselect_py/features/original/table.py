"""A user's table as the original sees it: one number per cell, and no column left out by guess."""

import numpy as np
import pandas as pd

from outselect_py.tables import TableError, frames
from outselect_py.tables.frames import Grid
from outselect_py.tables.gaps import survey
from outselect_py.tables.inference import find_kinds
from outselect_py.tables.kinds import Numbers
from outselect_py.tables.limits import require_enough
from outselect_py.tables.text import as_text, tidy
from outselect_py.tables.typed_frames import with_kinds

NO_FEATURES = ("id", "outlier")
"""The original leaves out the columns with exactly these names."""

_NAMELESS = "Unnamed: 0"


def _has_row_names(frame: pd.DataFrame) -> bool:
    """Whether the first column has no name, and is written as anything but plain numbers."""
    if frame.columns[:1].tolist() != [_NAMELESS]:
        return False
    kind = find_kinds(frame, [0])[0]
    return not isinstance(kind, Numbers) or bool(kind.units)


def as_r_frame(grid: Grid, ignore: list[str]) -> pd.DataFrame:
    """The data frame that R would hold, with floats, factors and text under distinct names.

    Dates count in days and durations in seconds.
    """
    require_enough(*grid.shape)
    frame = grid if isinstance(grid, pd.DataFrame) else pd.DataFrame(grid, copy=False)
    frame = frame.set_axis(frames.column_names(grid), axis=1)
    left_out = [*ignore, _NAMELESS] if _has_row_names(frame) else ignore
    frame = frame.drop(columns=left_out) if left_out else frame
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.astype(float)
    kinds = find_kinds(frame, range(frame.shape[1]))
    is_factor = [isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes]
    words = [p for p, kind in kinds.items() if kind is None and not is_factor[p]]
    columns = {}
    for position, (name, column) in enumerate(with_kinds(frame, dict.fromkeys(words)).items()):
        if kind := kinds[position]:
            columns[name] = kind.measure(column)
        elif column.dtype.kind == "b":
            columns[name] = column.to_numpy(dtype=float, na_value=np.nan)
        elif is_factor[position]:
            columns[name] = column.array
        else:
            columns[name] = pd.array(tidy(as_text(column)).to_pylist(), dtype="string")
    return pd.DataFrame(columns, index=range(len(frame)))


def as_numbers(frame: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The values and names of the columns of `as_r_frame` that the original describes.

    A level becomes its number, from 1. The original stops at a gap, so gaps are filled.
    """
    if left_out := [name for name in NO_FEATURES if name in frame.columns]:
        frame = frame.drop(columns=left_out)
    for name in [name for name, dtype in frame.dtypes.items() if dtype != np.float64]:
        codes = pd.Categorical(frame[name]).codes
        frame = frame.assign(**{str(name): np.where(codes < 0, np.nan, codes + 1.0)})
    values, names = frame.to_numpy(dtype=float), frame.columns
    if not np.isfinite(values).all():
        ranges, n_missing, _ = survey(values)
        has_cells = n_missing < len(values)
        values, names = ranges.fill(values)[:, has_cells], names[has_cells]
    if names.empty:
        raise TableError(
            f"No column is left once the empty ones, those that you ignore and {NO_FEATURES} are "
            "left out, as in R. Give at least two others."
        )
    return values, names.tolist()
