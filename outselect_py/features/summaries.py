"""The eight statistics of weighted groups of points, and the groups that features compare."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from odm.jit import kernel

STATISTICS = ("mean", "median", "standard deviation", "IQR", "maximum", "minimum",
              "95th percentile", "5th percentile")  # fmt: skip
MEAN, MEDIAN, SD, IQR, MAX, MIN, Q95, Q05 = range(8)


@kernel
def _quantile(values: np.ndarray, ends: np.ndarray, share: float) -> float:
    """The usual interpolated quantile, which is the mean over a window that is one row wide."""
    start = (ends[-1] - 1) * share
    first, high = 0, len(ends) - 1
    while first < high:
        middle = (first + high) // 2
        first, high = (middle + 1, high) if ends[middle] <= start else (first, middle)
    total, reached, last = 0.0, start, first
    for last in range(first, len(ends)):
        total += (min(ends[last], start + 1) - reached) * values[last]
        reached = ends[last]
        if reached >= start + 1:
            break
    return values[first] if values[first] == values[last] else total


@kernel
def _summarise(ordered: np.ndarray, order: np.ndarray, groups: np.ndarray) -> np.ndarray:
    result = np.empty((len(ordered), 8))
    size = ordered.shape[1]
    kept, weights, cumulative = np.empty(size), np.empty(size), np.empty(size)
    for vector in range(len(ordered)):
        group, out = groups[vector % len(groups)], result[vector]
        count, rows, total = 0, 0.0, 0.0
        for j in range(size):
            weight = group[np.uint64(order[vector, j])]
            if weight > 0:
                rows += weight
                total += weight * ordered[vector, j]
                slot = np.uint64(count)
                kept[slot], weights[slot], cumulative[slot] = ordered[vector, j], weight, rows
                count += 1
        if count == 0:
            for statistic in range(8):
                out[statistic] = np.nan
            continue
        values, ends = kept[:count], cumulative[:count]
        out[MIN], out[MAX] = values[0], values[-1]
        out[MEAN] = values[0] if values[0] == values[-1] else total / rows
        unit, squares = max(values[-1] - values[0], 1e-300), 0.0  # so that squares keep precision
        mean, per_unit = out[MEAN], 1 / unit
        for j in range(count):
            squares += weights[j] * ((values[j] - mean) * per_unit) ** 2
        out[SD] = np.sqrt(squares / (rows - 1) * unit * unit) if rows > 1.5 else np.nan
        out[MEDIAN] = _quantile(values, ends, 0.5)
        out[IQR] = _quantile(values, ends, 0.75) - _quantile(values, ends, 0.25)
        out[Q95], out[Q05] = _quantile(values, ends, 0.95), _quantile(values, ends, 0.05)
    return result


class Ties(NamedTuple):
    """When values count as equal, and how equal points divide the places that are left."""

    tolerance: float
    divide: Callable[[np.ndarray, np.ndarray], np.ndarray]


def share_equally(tied: np.ndarray, places: np.ndarray) -> np.ndarray:
    return tied * (places / tied.sum(axis=1, keepdims=True))


class Ranked:
    """Vectors of one value per point, sorted once for every group that is drawn from them.

    A group says how many of each point's rows belong to it, for all vectors or for each.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = np.ascontiguousarray(np.atleast_2d(vectors), dtype=np.float64)
        self.order = np.argsort(self.vectors, axis=1)
        self.ordered = np.take_along_axis(self.vectors, self.order, axis=1)

    def summarise(self, group: np.ndarray) -> np.ndarray:
        """The eight statistics of each vector on the group, NaN where it is too small."""
        return _summarise(self.ordered, self.order, np.atleast_2d(group))

    def extremes(self, counts: np.ndarray, size: int, ties: Ties, *, largest: bool) -> np.ndarray:
        """The group of the `size` rows with the largest or smallest values of each vector."""
        if size == 0:
            return np.zeros_like(self.vectors)
        leading = (self.order[:, ::-1] if largest else self.order)[:, :size]
        place = (counts[leading].cumsum(axis=1) < size).sum(axis=1)
        each = np.arange(len(leading))
        threshold = self.vectors[each, leading[each, place]][:, None]
        below = self.vectors < threshold * (1 - ties.tolerance)
        above = self.vectors > threshold * (1 + ties.tolerance)
        group = (above if largest else below) * counts
        group += ties.divide(~(below | above) * counts, size - group.sum(axis=1, keepdims=True))
        return group


def overlap(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How many rows two groups have in common, on average over the ways to break their ties."""
    return np.vecdot(first, second / counts)
