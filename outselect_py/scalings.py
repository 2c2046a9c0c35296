"""Column scalings, for features and detectors. Only `none` depends on a column's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from outselect_py.linear import principal_axes
from outselect_py.rank_kernels import interpolate_columns, twice_mid_ranks
from outselect_py.tables.gaps import extremes
from outselect_py.threads import lazy

Transform = Callable[[np.ndarray], np.ndarray]

FARTHEST = 1e6  # keeps squares finite in the float32 that some detectors use
ASINH_KNEE = 1.5
NORMAL_KNOTS = 257
WHITENING_RIDGE = 0.1
DECORRELATING_RIDGE = 0.01
WHITENED_AXES = 100


@dataclass(frozen=True)
class Scaling:
    """The map from x to (x - centre) / spread. Called, it also bounds the result."""

    centre: Any
    spread: Any

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = values - self.centre
        scaled /= self.spread
        return scaled

    def __call__(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scaled = self.apply(values)
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)


def quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """Interpolate along the sorted last axis as R does, exactly so between equal values."""
    position = (ordered.shape[-1] - 1) * share
    low, high = ordered[..., int(position)], ordered[..., int(np.ceil(position))]
    return np.where(low == high, low, (1 - position % 1) * low + position % 1 * high)


class Columns:
    """Statistics of a table's columns: the range from all rows, the rest from a sample."""

    def __init__(self, values: np.ndarray, sample: np.ndarray | None = None) -> None:
        self.sample = values if sample is None else sample
        self.low: np.ndarray
        self.low, high = self.ordered[:, [0, -1]].T if sample is None else extremes(values)
        self.span = np.where(high > self.low, high - self.low, 1.0)

    @lazy
    def ordered(self) -> np.ndarray:
        """One sorted row per column."""
        ordered = self.sample.T.copy()
        ordered.sort(axis=1)
        return ordered

    @lazy
    def median(self) -> np.ndarray:
        return quantile(self.ordered, 0.5)

    def between(self, low: float, high: float) -> np.ndarray:
        return quantile(self.ordered, high) - quantile(self.ordered, low)

    @property
    def iqr(self) -> np.ndarray:
        return self.between(0.25, 0.75)

    @lazy
    def standard(self) -> Scaling:
        # Moments are taken in units of the range, where squares cannot overflow or vanish.
        unit = (self.sample - self.median) / self.span
        deviation = unit.std(axis=0)
        # A column that varies only outside the sample counts as if one sampled row differed.
        deviation[deviation == 0] = 1 / np.sqrt(len(unit))
        mean = self.median + unit.mean(axis=0) * self.span
        return Scaling(mean, deviation * self.span)

    @lazy
    def normal(self) -> "NormalScores":
        """Its knots are each column's evenly ranked standardised values."""
        n = len(self.sample)
        positions = np.linspace(0, n - 1, min(n, NORMAL_KNOTS)).round().astype(int)
        knots = np.ascontiguousarray(self.standard(self.ordered[:, positions].T).T)
        scores = ndtri(np.arange(2 * n) / (2 * n))
        return NormalScores(self.standard, knots, scores[twice_mid_ranks(self.ordered, positions)])

    def about_median(self, spread: np.ndarray) -> Scaling:
        """Scale by a robust spread, unless ties have made it zero or minute."""
        floor = self.between(0.01, 0.99) / 200
        usable = np.where(spread > 0, np.maximum(spread, floor), self.standard.spread)
        return Scaling(self.median, usable)


def standard(columns: Columns) -> Scaling:
    """Mean 0 and standard deviation 1."""
    return columns.standard


def minmax(columns: Columns) -> Scaling:
    """The range 0 to 1."""
    return Scaling(columns.low, columns.span)


def robust(columns: Columns) -> Scaling:
    """Median 0, and the interquartile range of a standard normal."""
    return columns.about_median(columns.iqr / 1.349)


def median_iqr(columns: Columns) -> Scaling:
    """outselect's own: median 0 and IQR 1, or range 1 if the IQR is next to nothing."""
    iqr = columns.iqr
    return Scaling(columns.median, np.where(iqr > 1e-12 * columns.span, iqr, columns.span))


def mad(columns: Columns) -> Scaling:
    """Median 0, and the median absolute deviation of a standard normal."""
    return columns.about_median(np.median(abs(columns.sample - columns.median), axis=0) / 0.6745)


def asinh(columns: Columns) -> Transform:
    """Robust scaling with tails damped to a logarithm, so that no column drowns the others."""
    return Damped(robust(columns))


def normal(columns: Columns) -> Transform:
    """Each value's rank in its column, as a standard normal score."""
    return columns.normal


def blend(columns: Columns) -> Transform:
    """The mean of `asinh` and `normal`: skew is evened out, yet gaps and far values still count."""
    return MeanOf(asinh(columns), normal(columns))


def whitened(columns: Columns) -> Transform:
    """Standard scaling, then the principal axes shrunk to about equal variance."""
    return _whitening(columns.standard, columns.sample, WHITENING_RIDGE)


def decorrelated(columns: Columns) -> Transform:
    """`normal`, then whitened more strongly: a broken relation between columns counts in full."""
    return _whitening(normal(columns), columns.sample, DECORRELATING_RIDGE)


def _whitening(first: Transform, sample: np.ndarray, ridge: float) -> Transform:
    variances, axes = sampled_axes(first(sample), WHITENED_AXES)
    return Whitened(first, axes, 1 - np.sqrt(ridge / (variances + ridge)), ridge)


def none(columns: Columns) -> Transform:
    """The columns as they are."""
    return Unchanged()


SCALINGS: dict[str, Callable[[Columns], Transform]] = {
    scaling.__name__: scaling
    for scaling in (
        standard,
        minmax,
        robust,
        median_iqr,
        mad,
        asinh,
        normal,
        blend,
        whitened,
        decorrelated,
        none,
    )
}


def sampled_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading variances and principal axes, from as many rows as are quick to take."""
    centred = points[: max(1_000, 10_000_000 // points.shape[1] ** 2)] - points.mean(axis=0)
    squares, axes = principal_axes(centred, count)
    return squares / len(centred), axes


def narrowed(points: np.ndarray, width: int) -> Transform:
    """Reduce to `width` columns: the leading principal axes, and the distance from their span."""
    return Projection(points.mean(axis=0), sampled_axes(points, width - 1)[1])


@dataclass(frozen=True)
class Projection:
    centre: np.ndarray
    axes: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        centred = points - self.centre
        along = centred @ self.axes.T
        return np.column_stack([along, np.linalg.norm(centred - along @ self.axes, axis=1)])


@dataclass(frozen=True)
class Damped:
    first: Transform

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ASINH_KNEE * np.arcsinh(self.first(values) / ASINH_KNEE)


@dataclass(frozen=True)
class MeanOf:
    first: Transform
    second: Transform

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (self.first(values) + self.second(values)) / 2


@dataclass(frozen=True)
class NormalScores:
    first: Transform
    knots: np.ndarray
    scores: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        points = np.ascontiguousarray(self.first(values))
        return interpolate_columns(points, self.knots, self.scores)


@dataclass(frozen=True)
class Whitened:
    first: Transform
    axes: np.ndarray
    shrinkage: np.ndarray
    ridge: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = self.first(values)
        return (scaled - (scaled @ self.axes.T * self.shrinkage) @ self.axes) / np.sqrt(self.ridge)


@dataclass(frozen=True)
class Unchanged:
    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values


class Scaled:
    """Some rows under any scalings, each worked out once. Callers must not change the results."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._done: dict[int, np.ndarray] = {}

    def by(self, transform: Transform) -> np.ndarray:
        if id(transform) not in self._done:
            if isinstance(transform, MeanOf):
                points = (self.by(transform.first) + self.by(transform.second)) / 2
            else:
                points = transform(self.values)
            self._done[id(transform)] = points
        return self._done[id(transform)]
