"""What pyod's fitted detectors compute for a new row, from plain arrays.

New rows are always scored this way, so a saved model gives the same scores under any version of
pyod and scikit-learn. `freezing` makes these from the detectors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics import euclidean_distances

from outselect_py.detectors.forest import Forest
from outselect_py.detectors.nearest import Neighbourhood
from outselect_py.scalings import Scaling
from outselect_py.threads import blocks


@dataclass(frozen=True, eq=False)
class Isolation:
    forest: Forest
    """A leaf holds its depth, in units of the usual depth."""
    offset: float

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return 2 ** -self.forest.mean(np.ascontiguousarray(X.T, np.float32))[0] + self.offset


@dataclass(frozen=True, eq=False)
class Spheres:
    """Arrays have one row per set of spheres."""

    centres: np.ndarray
    squared_radii: np.ndarray
    isolations: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        total = np.zeros(len(X))
        sets = zip(self.centres, self.squared_radii, self.isolations, strict=True)
        for centres, radii, isolations in sets:
            covering = np.where(cdist(X, centres, "sqeuclidean") <= radii, radii, np.inf)
            total += np.where(covering.min(axis=1) < np.inf, isolations[covering.argmin(axis=1)], 1)
        return total / len(self.centres)


@dataclass(frozen=True, eq=False)
class MeanDistance:
    rows: Neighbourhood
    k: int

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.rows.index.mean_distance(X, self.k)[0]


@dataclass(frozen=True, eq=False)
class LocalFactor:
    rows: Neighbourhood
    k: int
    radii: np.ndarray
    """Each row's distance to its kth neighbour."""
    densities: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        distances, found = self.rows.index.query(X, self.k)
        reach = np.maximum(distances, self.radii[found]).mean(axis=1) + 1e-10
        return self.densities[found].mean(axis=1) * reach


@dataclass(frozen=True, eq=False)
class Angles:
    rows: Neighbourhood
    k: int

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        offsets = self.rows.points[self.rows.index.query(X, self.k)[1]] - X[:, None]
        squares = (offsets**2).sum(axis=2, keepdims=True)
        offsets /= np.where(squares > 0, squares, np.nan)  # a copy of the row makes no angle
        first, second = np.triu_indices(offsets.shape[1], 1)
        return -np.nanvar((offsets @ offsets.swapaxes(1, 2))[:, first, second], axis=1)


@dataclass(frozen=True, eq=False)
class Bumps:
    """A weighted sum of Gaussian kernels, or its logarithm."""

    centres: np.ndarray
    weights: np.ndarray
    sharpness: float
    offset: float
    is_logged: bool

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        sums = np.empty(len(X))
        for rows in blocks(len(X), len(self.centres)):
            powers = -self.sharpness * euclidean_distances(X[rows], self.centres, squared=True)
            sums[rows] = logsumexp(powers, axis=1, b=self.weights)
        return self.offset - (sums if self.is_logged else np.exp(sums))


@dataclass(frozen=True, eq=False)
class Histograms:
    """One for each direction, or for each column. A value on an edge belongs to the bin above."""

    directions: np.ndarray | None
    edges: np.ndarray
    surprises: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        lines = X.T if self.directions is None else self.directions @ X.T
        total = np.zeros(len(X))
        for line, edges, surprises in zip(lines, self.edges, self.surprises, strict=True):
            total += surprises[np.searchsorted(edges, line, "right")]
        return total


@dataclass(frozen=True, eq=False)
class Components:
    standard: Scaling
    axes: np.ndarray
    weights: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        points = (X - self.standard.centre) / self.standard.spread
        return (cdist(points, self.axes) / self.weights).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Minus the log density of Gaussians. Arrays have one row per component."""

    means: np.ndarray
    roots: np.ndarray
    """Each times its transpose is a precision matrix."""
    log_heights: np.ndarray

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        logs = [
            height - (((X - mean) @ root) ** 2).sum(axis=1) / 2
            for mean, root, height in zip(self.means, self.roots, self.log_heights, strict=True)
        ]
        return -np.logaddexp.reduce(logs, axis=0)


@dataclass(frozen=True, eq=False)
class Tails:
    ordered: np.ndarray
    skew_sign: np.ndarray
    is_averaged: bool
    """Whether a column's two tails count by their mean, and not by the larger."""

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        n = self.ordered.shape[1]
        # A value beyond the fitted range counts as half a row.
        surprise = -np.log(np.maximum(np.arange(n + 1), 0.5) / n)
        scores = np.zeros(len(X))
        for ordered, sign, column in zip(self.ordered, self.skew_sign, X.T, strict=True):
            left = surprise[np.searchsorted(ordered, column, "right")]
            right = surprise[n - np.searchsorted(ordered, column, "left")]
            both = (left + right) / 2 if self.is_averaged else np.maximum(left, right)
            scores += np.maximum(left * (sign <= 0) + right * (sign >= 0), both)
        return scores
