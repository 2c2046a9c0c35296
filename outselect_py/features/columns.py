"""What the features need to know of each column, without keeping a sorted copy of the table."""

from typing import NamedTuple

import numpy as np

from outselect_py.scalings import Columns, Scaling, median_iqr, minmax
from outselect_py.threads import blocks, in_threads

SUFFIXES = {"min_max": 1, "median_iqr": 3}
"""outselect's names for its two scalings, and the number that ends the names of their features."""


class ColumnSummary(NamedTuple):
    """One value per column. The moments of a constant column are NaN."""

    span: np.ndarray
    median: np.ndarray
    iqr: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    skewness: np.ndarray
    kurtosis: np.ndarray
    is_binary: np.ndarray
    cuts: np.ndarray  # the requested order statistics, one row per column
    scalings: np.ndarray  # (column, scaling in `SUFFIXES`, centre or spread)

    def select(self, chosen: np.ndarray) -> "ColumnSummary":
        return ColumnSummary(*(statistic[chosen] for statistic in self))

    def scaling(self, name: str) -> Scaling:
        if name not in SUFFIXES:
            raise ValueError(f"Unknown scaling {name!r}. Choose from {list(SUFFIXES)}.")
        return Scaling(*self.scalings[:, list(SUFFIXES).index(name)].T.copy())


def describe_columns(values: np.ndarray, cut_ranks: np.ndarray | None = None) -> ColumnSummary:
    """Sort each column once and read everything from it, so that row order cannot matter."""
    n_rows, n_columns = values.shape
    ranks = np.empty(0, dtype=int) if cut_ranks is None else cut_ranks

    def describe(block: slice) -> ColumnSummary:
        columns = Columns(values[:, block])
        ordered, median, iqr = columns.ordered, columns.median, columns.iqr
        span = ordered[:, -1] - ordered[:, 0]
        scalings = np.array([(s.centre, s.spread) for s in (minmax(columns), median_iqr(columns))])
        is_binary = np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1) < 2
        cuts = ordered[:, ranks]
        with np.errstate(invalid="ignore", divide="ignore"):
            # Powers are taken in units of the span, where they cannot overflow.
            ordered -= median[:, None]
            ordered /= span[:, None]
            offset = ordered.mean(axis=1)
            ordered -= offset[:, None]
            squares = ordered * ordered
            variance = squares.mean(axis=1)
            skewness = np.vecdot(squares, ordered) / n_rows / variance**1.5
            kurtosis = np.vecdot(squares, squares) / n_rows / variance**2
            sd = span * np.sqrt(variance * n_rows / (n_rows - 1))
        mean = median + offset * span
        moments = mean, sd, skewness, kurtosis
        return ColumnSummary(
            span, median, iqr, *moments, is_binary, cuts, np.moveaxis(scalings, 2, 0)
        )

    parts = in_threads(describe, blocks(n_columns, n_rows))
    return ColumnSummary(*(np.concatenate(statistic) for statistic in zip(*parts, strict=True)))


def fit_scaling(values: np.ndarray, name: str) -> Scaling:
    """The "min_max" or "median_iqr" scaling of a finite two-dimensional array."""
    return describe_columns(np.asarray(values, dtype=np.float64)).scaling(name)
