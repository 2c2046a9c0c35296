"""Statistics of single columns, and the scalings built from them."""

from typing import NamedTuple

import numpy as np

from outselect_py.threads import blocks, in_threads

SCALINGS = {"min_max": 1, "median_iqr": 3}
"""Each scaling, and the number that ends the names of its features."""


class Columns(NamedTuple):
    """One value per column. The moments of a constant column are NaN."""

    minimum: np.ndarray
    span: np.ndarray
    median: np.ndarray
    iqr: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    skewness: np.ndarray
    kurtosis: np.ndarray
    is_binary: np.ndarray
    cuts: np.ndarray  # the requested order statistics, one row per column

    def select(self, chosen: np.ndarray) -> "Columns":
        return Columns(*(statistic[chosen] for statistic in self))


class Scaling(NamedTuple):
    """The map from x to (x - centre) / spread, column by column."""

    centre: np.ndarray
    spread: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = values - self.centre
        scaled /= self.spread
        return scaled


def quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """Interpolate along the sorted last axis, exactly so between equal values."""
    position = (ordered.shape[-1] - 1) * share
    low, high = ordered[..., int(position)], ordered[..., int(np.ceil(position))]
    return np.where(low == high, low, (1 - position % 1) * low + position % 1 * high)


def describe_columns(values: np.ndarray, cut_ranks: np.ndarray | None = None) -> Columns:
    """Sort each column once and read everything from it, so that row order cannot matter."""
    n_rows, n_columns = values.shape
    ranks = np.empty(0, dtype=int) if cut_ranks is None else cut_ranks

    def describe(block: slice) -> Columns:
        ordered = values[:, block].T.copy()
        ordered.sort()
        minimum, maximum = ordered[:, 0].copy(), ordered[:, -1]
        span = maximum - minimum
        median = quantile(ordered, 0.5)
        iqr = quantile(ordered, 0.75) - quantile(ordered, 0.25)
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
        return Columns(minimum, span, median, iqr, mean, sd, skewness, kurtosis, is_binary, cuts)

    parts = in_threads(describe, blocks(n_columns, n_rows))
    return Columns(*(np.concatenate(statistic) for statistic in zip(*parts, strict=True)))


def column_scaling(columns: Columns, name: str) -> Scaling:
    """A scaling whose result does not depend on any column's units.

    A column whose IQR is 0, or negligible beside its range, is divided by its range instead.
    """
    if name not in SCALINGS:
        raise ValueError(f"Unknown scaling {name!r}. Choose from {list(SCALINGS)}.")
    span = np.where(columns.span > 0, columns.span, 1.0)
    if name == "min_max":
        return Scaling(columns.minimum, span)
    return Scaling(columns.median, np.where(columns.iqr > 1e-12 * span, columns.iqr, span))


def fit_scaling(values: np.ndarray, name: str) -> Scaling:
    """The "min_max" or "median_iqr" scaling of a finite two-dimensional array."""
    return column_scaling(describe_columns(np.asarray(values, dtype=np.float64)), name)
