"""Which rows the user has marked as known outliers and known inliers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from outselect_py.tables.frames import Grid, column_names, numbered_names

IN_FOLDS = (
    "To cross-validate, give a DataFrame and a boolean Series, or pass a boolean mask to fit, as "
    "in cross_validate(..., params={{'{name}': mask}})."
)


class Marks(NamedTuple):
    """Each is None, row positions, a boolean mask, or a pandas Index or boolean Series."""

    known_outliers: Any = None
    known_inliers: Any = None

    @property
    def need_index(self) -> bool:
        return any(isinstance(marks, pd.Index | pd.Series) for marks in self)

    def rows(self, n_rows: int, index: pd.Index | None) -> tuple[np.ndarray, np.ndarray]:
        """The positions of both kinds. `index` is the table's, if it has one."""
        outliers, inliers = (
            known_rows(_aligned(marks, index, name), n_rows, name)
            for name, marks in self._asdict().items()
        )
        if 2 * len(outliers) > n_rows:
            raise ValueError(
                f"{len(outliers)} of {n_rows} rows are marked as known outliers. "
                "Mark the rare rows."
            )
        if both := np.intersect1d(outliers, inliers).tolist():
            raise ValueError(f"Rows {both[:5]} are marked as outliers and as inliers. Choose one.")
        return outliers, inliers

    def positions(self, n_rows: int) -> dict[str, np.ndarray]:
        """Those given as bare positions, which do not show what table they were meant for."""
        given = {
            name: _as_array(marks)
            for name, marks in self._asdict().items()
            if not isinstance(marks, pd.Index) and not _is_mask(marks)
        }
        return {n: rows for n, rows in given.items() if rows.size and not _is_mask(rows, n_rows)}


def known_rows(marks: Any, n_rows: int, name: str = "known_outliers") -> np.ndarray:
    """Row positions, from positions or a boolean mask."""
    given, words = _as_array(marks), name.replace("_", " ")
    if given.ndim > 1 or (given.size and given.dtype.kind not in "biu"):
        raise ValueError(f"{name} must be row positions (whole numbers) or a boolean mask.")
    if _is_mask(given, n_rows):
        if len(given) != n_rows:
            raise ValueError(
                f"The mask of {words} has {len(given)} entries for {n_rows} rows. "
                f"Give one per row, or give row positions. {IN_FOLDS.format(name=name)}"
            )
        given = np.flatnonzero(given)
    if outside := given[(given < 0) | (given >= n_rows)].tolist():
        raise ValueError(
            f"{words.capitalize()} {outside[:5]} are not in the table. Positions run from 0 to "
            f"{n_rows - 1}, whatever the index or the ids."
        )
    return np.unique(given).astype(np.intp)


def index_confirms(grid: Grid, rows: np.ndarray) -> bool | None:
    """Whether these positions are also the rows' labels. None if the index cannot tell."""
    if not (isinstance(grid, pd.DataFrame) and pd.api.types.is_integer_dtype(grid.index)):
        return None
    if not np.array_equal(grid.index[rows], rows):
        return False
    # A transformer that turns an array into a frame numbers the rows anew, and the columns too.
    return None if column_names(grid) == numbered_names(grid.shape[1]) else True


def _as_array(marks: Any) -> np.ndarray:
    listed = sorted(marks) if isinstance(marks, set | frozenset) else marks
    return np.atleast_1d(np.asarray([] if marks is None else listed))


def _is_mask(marks: Any, n_rows: int = -1) -> bool:
    if isinstance(marks, pd.Series):
        return bool(marks.isin([0, 1]).all())
    # As positions, a 0 or 1 for every row would name two rows many times over.
    return isinstance(marks, np.ndarray) and (
        marks.dtype == bool or (len(marks) == n_rows and bool(np.isin(marks, [0, 1]).all()))
    )


def _aligned(marks: Any, index: pd.Index | None, name: str) -> Any:
    """Match a pandas Index or mask to the rows by label, as pandas itself would."""
    if isinstance(marks, pd.Index):
        if index is None:
            raise ValueError(
                f"{name} is a pandas Index, but the table has no index to match it with, as after "
                "a transformer. Give a boolean mask, or the positions as a list."
            )
        if missing := marks.difference(index).tolist():
            raise ValueError(
                f"{name.replace('_', ' ').capitalize()} {missing[:5]} are not in the table's "
                f"index. {IN_FOLDS.format(name=name)}"
            )
        if index.isin(marks).sum() > marks.nunique():
            raise ValueError("The index repeats a marked row's label. Give a boolean mask.")
        return index.isin(marks)
    if index is not None and isinstance(marks, pd.Series) and _is_mask(marks):
        is_aligned = marks.index.is_unique and index.isin(marks.index).all()
        return marks.reindex(index).to_numpy(dtype=bool) if is_aligned else marks
    return marks
