"""A table seen as distinct, scaled points, without a scaled copy of it."""

from typing import NamedTuple

import numpy as np

from odm.jit import kernel
from outselect_py.scalings import Scaling
from outselect_py.threads import blocks

TIE = 1e-9
"""Values this close, relatively, are equal: a change of units moves them by far less."""

LONG = 250_000
"""Past this many points, saving memory comes before saving time."""


class Points(NamedTuple):
    """Point i is (table[rows[i]] - centre) / spread, and stands for counts[i] rows."""

    table: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.table.shape[1]

    def take(self, chosen: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The coordinates of the chosen points, as a new array."""
        return _scaled(
            self.table, np.ascontiguousarray(self.rows[chosen]), self.centre, self.spread
        )

    def project(self, origin: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """(points - origin) @ axes, block by block."""
        projected = np.empty((len(self.rows), axes.shape[1]))
        for block in blocks(*self.shape):
            projected[block] = (self.take(block) - origin) @ axes
        return projected


@kernel
def _scaled(
    table: np.ndarray, rows: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    coordinates = np.empty((len(rows), table.shape[1]))
    for point in range(len(rows)):
        row = np.uint64(rows[point])
        for column in range(table.shape[1]):
            coordinates[point, column] = (table[row, column] - centre[column]) / spread[column]
    return coordinates


def as_points(
    table: np.ndarray,
    rows: np.ndarray | None = None,
    counts: np.ndarray | None = None,
    scaling: Scaling | None = None,
) -> Points:
    """By default every row is a point of its own, unscaled."""
    table = np.ascontiguousarray(table, dtype=np.float64).view()
    table.flags.writeable = False  # numba would compile again for a writable table
    rows = np.arange(len(table)) if rows is None else rows
    counts = np.ones(len(rows)) if counts is None else counts
    scaling = scaling or Scaling(np.zeros(table.shape[1]), np.ones(table.shape[1]))
    return Points(table, rows, counts, scaling.centre, scaling.spread)


class Distinct(NamedTuple):
    """The distinct rows of a table, in an order that depends on their values alone."""

    rows: np.ndarray  # one row of the table for each
    counts: np.ndarray
    point_of_row: np.ndarray


def distinct_rows(values: np.ndarray) -> Distinct:
    """Sort the rows lexicographically, looking at a column only for rows that still tie."""
    n_rows, n_columns = values.shape
    order = np.arange(n_rows)
    is_first = order == 0
    for column in range(n_columns):
        run = np.cumsum(is_first) - 1
        tied = np.flatnonzero(np.bincount(run)[run] > 1)
        if not len(tied):
            break
        keys, run = values[order[tied], column], run[tied]
        if np.any((keys[1:] != keys[:-1]) & (run[1:] == run[:-1])):
            ranks = np.unique(keys, return_inverse=True)[1]
            resorted = np.argsort(run * n_rows + ranks)
            order[tied], keys = order[tied[resorted]], keys[resorted]
            is_first[tied[1:]] |= keys[1:] != keys[:-1]
        elif _only_twins_tie(values, order, is_first):
            break
    point_of_row = np.empty(n_rows, dtype=np.int64)
    point_of_row[order] = np.cumsum(is_first) - 1
    return Distinct(order[is_first], np.bincount(point_of_row).astype(float), point_of_row)


def _only_twins_tie(values: np.ndarray, order: np.ndarray, is_first: np.ndarray) -> bool:
    later = np.flatnonzero(~is_first)
    return all(
        np.array_equal(values[order[later[block]]], values[order[later[block] - 1]])
        for block in blocks(len(later), values.shape[1])
    )
