"""Principal components and least squares on weighted points."""

import numpy as np

from outselect_py.features.points import Points
from outselect_py.linear import NEGLIGIBLE_VARIANCE, leading_axes, principal_axes
from outselect_py.threads import blocks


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


def component_axes(points: Points, mean: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` leading axes as columns, without those that hold no variance."""
    n_points, n_columns = points.shape
    # Balanced categories give equal variances, between which rounding would choose the axes.
    # A slight stretch, different for each column, chooses instead.
    stretch = 1 + 1e-5 * np.sqrt(np.arange(n_columns) / n_columns)
    if n_columns <= n_points:
        axes = leading_axes(scatter_matrix(points, mean) * np.outer(stretch, stretch), most)[1]
    else:
        axes = principal_axes(_weighted_offsets(points, mean, slice(None)) * stretch, most)[1]
    return (axes * stretch).T


def residual_axes(
    points: Points, columns: np.ndarray, correlation: np.ndarray, n_targets: int
) -> np.ndarray:
    """Axes that take standardised points to each target's residuals on the rest of `columns`.

    The targets are the first of `columns`. One that the rest determine exactly gets no axis.
    """
    variances, axes = np.linalg.eigh(correlation)
    is_real = variances > NEGLIGIBLE_VARIANCE * variances[-1]
    is_free = (axes[:n_targets, ~is_real] ** 2).sum(axis=1) < NEGLIGIBLE_VARIANCE
    targets = columns[:n_targets][is_free]
    whiten = np.zeros((points.shape[1], is_real.sum()))
    whiten[columns] = axes[:, is_real] / np.sqrt(variances[is_real])
    duals = whiten[targets].T
    if variances[is_real][0] < 1e-4 * variances[-1]:
        # Correlations lose digits on nearly collinear columns. A second pass wins them back.
        scatter = np.zeros((whiten.shape[1],) * 2)
        for block in blocks(*points.shape, least=1024):
            whitened = _weighted_offsets(points, np.zeros(len(whiten)), block) @ whiten
            scatter += whitened.T @ whitened
        duals = np.linalg.solve(scatter, duals)
    precision = whiten @ duals
    return precision / precision[targets, np.arange(len(targets))]
