"""Principal components and least squares on weighted points."""

import numpy as np

from outselect_py.features.points import Points
from outselect_py.features.threads import blocks

NEGLIGIBLE_VARIANCE = 1e-10
"""A direction with less than this share of the largest variance holds only rounding noise."""


def scatter_matrix(points: Points, origin: np.ndarray) -> np.ndarray:
    """The sum over rows of the outer products of their offsets from `origin`."""
    scatter = np.zeros((len(origin), len(origin)))
    for block in blocks(*points.shape, least=1024):
        offsets = _weighted_offsets(points, origin, block)
        scatter += offsets.T @ offsets
    return scatter


def _weighted_offsets(points: Points, origin: np.ndarray, block: slice) -> np.ndarray:
    offsets = points.take(block)
    offsets -= origin
    offsets *= np.sqrt(points.counts[block, None])
    return offsets


def principal_axes(points: Points, mean: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` leading axes as columns, without those that hold no variance."""
    n_points, n_columns = points.shape
    # Balanced categories give equal variances, between which rounding would choose the axes.
    # A slight stretch, different for each column, chooses instead.
    stretch = 1 + 1e-5 * np.sqrt(np.arange(n_columns) / n_columns)
    if n_columns <= n_points:
        variances, axes = np.linalg.eigh(scatter_matrix(points, mean) * np.outer(stretch, stretch))
    else:
        offsets = _weighted_offsets(points, mean, slice(None)) * stretch
        variances, left = np.linalg.eigh(offsets @ offsets.T)
        axes = offsets.T @ left[:, -most:]
    kept = min(most, np.count_nonzero(variances > NEGLIGIBLE_VARIANCE * variances[-1]))
    axes = axes[:, ::-1][:, :kept]
    return axes * stretch[:, None] / np.linalg.norm(axes, axis=0)


def residual_axes(correlation: np.ndarray, n_targets: int) -> np.ndarray:
    """Axes that take standardised columns to the residuals of each target on all the others.

    The targets are the first columns. One that the others determine exactly gets no axis.
    """
    variances, axes = np.linalg.eigh(correlation)
    is_real = variances > NEGLIGIBLE_VARIANCE * variances[-1]
    is_free = (axes[:n_targets, ~is_real] ** 2).sum(axis=1) < NEGLIGIBLE_VARIANCE
    targets = np.flatnonzero(is_free)
    precision = (axes[:, is_real] / variances[is_real]) @ axes[targets][:, is_real].T
    return precision / precision[targets, np.arange(len(targets))]
