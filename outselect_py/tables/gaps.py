"""Stand-ins for missing and infinite numbers."""

from dataclasses import dataclass

import numpy as np

_MEDIAN_SAMPLE = 255
_FOLDED_WIDTH = 512

LARGEST = 1e305
"""Beyond this a number counts as infinite: it is a marker, and its differences would overflow."""

SMALLEST_SPAN = 1e-305
"""A column that varies by less counts as constant, since its spread would underflow."""


@dataclass(frozen=True)
class Ranges:
    """The smallest, middle and largest finite value of each column."""

    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray

    def take(self, columns: np.ndarray) -> "Ranges":
        return Ranges(self.low[columns], self.middle[columns], self.high[columns])

    def fill(self, values: np.ndarray) -> np.ndarray:
        """A copy in which a missing cell is typical and an infinite one lies beyond the rest."""
        span = self.high - self.low
        span = np.where(span >= SMALLEST_SPAN, span, abs(self.high))
        span[span < SMALLEST_SPAN] = 1
        filled = values.copy()
        np.copyto(filled, self.middle, where=np.isnan(values))
        np.copyto(filled, self.low - span, where=values < -LARGEST)
        np.copyto(filled, self.high + span, where=values > LARGEST)
        return filled


def survey(values: np.ndarray) -> tuple[Ranges, np.ndarray, np.ndarray]:
    """Each column's range, and its counts of missing and of infinite cells."""
    low, high = extremes(values)
    # A complete column needs its middle only for gaps in later rows, so a sample will do.
    middle = _lower_median(values[:: len(values) // _MEDIAN_SAMPLE + 1])
    n_missing, n_infinite = np.zeros((2, values.shape[1]), dtype=int)
    for column in np.flatnonzero(~((low >= -LARGEST) & (high <= LARGEST))):
        cells = np.ascontiguousarray(values[:, column])
        finite = cells[abs(cells) <= LARGEST]
        n_infinite[column] = (abs(cells) > LARGEST).sum()
        n_missing[column] = len(cells) - len(finite) - n_infinite[column]
        finite = finite if finite.size else np.zeros(1)
        low[column], high[column] = finite.min(), finite.max()
        middle[column] = _lower_median(finite)
    return Ranges(low, middle, high), n_missing, n_infinite


def extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the largest value of each column."""
    if not values.flags.c_contiguous:
        return values.min(axis=0), values.max(axis=0)
    return _reduce(np.minimum, values), _reduce(np.maximum, values)


def _lower_median(values: np.ndarray) -> np.ndarray:
    # Always one of the values, so a 0/1 column stays 0/1 and no sum can overflow.
    return np.sort(values, axis=0)[(len(values) - 1) // 2].copy()


def _reduce(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
    # NumPy is slow along short rows, so many rows are first laid side by side.
    n_rows, n_columns = values.shape
    fold = max(1, min(n_rows, _FOLDED_WIDTH // n_columns))
    whole = n_rows - n_rows % fold
    folded = extreme.reduce(values[:whole].reshape(-1, fold * n_columns)).reshape(fold, n_columns)
    return extreme.reduce(np.vstack([folded, values[whole:]]))
