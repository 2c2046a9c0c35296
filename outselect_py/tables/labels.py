"""Known labels, taken out of the table and read as True for an outlier."""

from typing import Any

import numpy as np
import pandas as pd

from outselect_py.tables import frames
from outselect_py.tables.errors import TableError, counted, listing
from outselect_py.tables.text import as_text, distinct_levels, tidy
from outselect_py.tables.typed_frames import as_table

_OUTLIER = {"1", "y", "t", "o", "outlier", "anomaly", "anomalous", "abnormal", "fraud", "attack"}
_INLIER = {"0", "n", "f", "inlier", "normal", "nominal", "regular", "benign", "ok"}


def split_labels(X: Any, y: Any) -> tuple[Any, np.ndarray | None]:
    """The table without its label column, and a mask of the outliers.

    `y` is None, the name of a column, or one label per row: 0/1, booleans or yes/no.
    """
    if y is None:
        return X, None
    grid = as_table(X)
    if not pd.api.types.is_list_like(y):
        positions = frames.find_columns(grid, y)
        mask = outlier_mask(frames.columns_at(grid, positions)[0])
        return frames.drop_columns(grid, positions), mask

    mask = outlier_mask(y)
    if len(mask) != len(grid):
        raise TableError(
            f"There are {counted(len(mask), 'label')} for {counted(len(grid), 'row')}. "
            "Give one label per row."
        )
    return frames.drop_columns(grid, _copies_of(y, grid)), mask


def outlier_mask(labels: Any) -> np.ndarray:
    """Read one label per row as True for an outlier."""
    cells = np.asarray(labels)
    if cells.ndim == 0 or cells.size != len(cells):
        raise TableError(f"The labels have shape {cells.shape}. Give one label per row.")
    if cells.dtype == bool:
        return cells.ravel()
    levels, places = distinct_levels(pd.Series(cells.ravel()))
    if tidy(levels).null_count:
        raise TableError(
            "Some labels are missing. Mark every row, with 1 for an outlier and 0 for the rest."
        )
    words = [level.strip("'").lower() for level in levels.to_pylist()]
    if not set(words) <= _OUTLIER | _INLIER:
        raise TableError(
            f"The labels {listing(sorted(set(words)))} do not say which rows are outliers. "
            "Use 1, True or 'yes' for an outlier, and 0, False or 'no' for the rest."
        )
    return np.array([word in _OUTLIER for word in words], dtype=bool)[places]


def _copies_of(y: Any, grid: frames.Grid) -> list[int]:
    """The named columns that the labels were taken from, and that were left in the table."""
    if not isinstance(grid, pd.DataFrame) or not frames.has_names(grid):
        return []
    name = getattr(y, "name", None)
    if isinstance(name, str) and name in grid.columns:
        return frames.find_columns(grid, name)
    labels = pd.Series(np.ravel(y))
    return [
        position
        for position, (_, column) in enumerate(grid.items())
        if _same_cells(column.iloc[:20], labels.iloc[:20]) and _same_cells(column, labels)
    ]


def _same_cells(first: pd.Series, second: pd.Series) -> bool:
    return as_text(first).equals(as_text(second))
