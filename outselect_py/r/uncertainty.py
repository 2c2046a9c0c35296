"""How far rounding may move each row's density, residual and neighbours, and the components.

Each bound comes from repeating the step on a table whose last bits were shaken. Bounds have one
row per fit, and one column per row of the table.
"""

from collections.abc import Sequence

import numpy as np

from outselect_py.features.original import ks, regression
from outselect_py.features.space import CLUSTER_DIMENSIONS

MARGIN = 10
"""R's rounding errors are taken to be up to this many times those seen here."""

_LAST_BITS = 4 * np.finfo(float).eps
_FFT_NOISE = 4e-16  # of a grid's peak: the largest negative density seen in ks
_UNBOUNDED = 1e9


def shake(table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return table + _LAST_BITS * np.abs(table).max(axis=0) * random.uniform(-1, 1, table.shape)


def principal_scores(table: np.ndarray, axes: np.ndarray | None = None) -> np.ndarray:
    """Plain NumPy, so that a fault in the features' own components cannot pass for noise."""
    centred = table - table.mean(axis=0)
    if axes is None:
        axes = np.linalg.svd(centred, full_matrices=False)[2].T
    return centred @ axes[:, :CLUSTER_DIMENSIONS]


def are_arbitrary(scores: np.ndarray, rivals: Sequence[np.ndarray]) -> bool:
    """Whether some rival's components differ from these in direction or sign."""
    limit = 1e-4 * scores.std(axis=0)
    return any(np.any(np.abs(rival - scores) >= limit) for rival in rivals)


def is_collinear(scores: np.ndarray) -> bool:
    """Whether the last component holds nothing but rounding noise."""
    return bool(scores[:, -1].std() <= 1e-12 * scores[:, 0].std())


def overlooked_neighbours(table: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which entries of two sets of neighbour lists differ because of rounding.

    FNN prunes its tree by a rounded bound, so it can overlook a row that is nearer than its last
    neighbour by one bit. Exact ties are no excuse: we break those as it does.
    """
    differs = ours != theirs
    for row in np.flatnonzero(differs.any(axis=1)):
        squared = ((table - table[row]) ** 2).cumsum(axis=1)[:, -1]  # in FNN's order
        is_near = np.isclose(squared, squared[theirs[row, -1]], rtol=1e-13, atol=0)
        differs[row] &= is_near[ours[row]] & is_near[theirs[row]] & (np.ptp(squared[is_near]) > 0)
    return differs


def of_density(
    scaled: np.ndarray, scores: np.ndarray, rivals: Sequence[np.ndarray], newer_ks: bool
) -> np.ndarray:
    planes = [slice(first, first + 2) for first in range(scores.shape[1] - 1)]
    return MARGIN * np.array(
        [
            _of_plane(scaled[:, plane], [each[:, plane] for each in (scores, *rivals)], newer_ks)
            for plane in planes
        ]
    )


def _of_plane(at: np.ndarray, samples: list[np.ndarray], newer_ks: bool) -> np.ndarray:
    fits = [(sample, ks.plugin_bandwidth(sample, newer_ks=newer_ks)) for sample in samples]
    densities = np.array([ks.kernel_density(*fit, at, newer_ks=newer_ks) for fit in fits])
    # The spacing matters far from the data, where a density has only a few bits left.
    error = np.ptp(densities, axis=0) + np.spacing(np.abs(densities[0])) * (densities[0] != 0)
    if len(at) <= ks.MOST_UNBINNED_ROWS:
        return error
    sample, bandwidth = fits[0]
    peak = ks.kernel_density(sample, bandwidth, sample, newer_ks=newer_ks).max()
    return error + _FFT_NOISE * peak * (densities != 0).any(axis=0)  # 0 only off the grid


def of_quotient(
    above: np.ndarray, below: np.ndarray, above_error: np.ndarray, below_error: np.ndarray
) -> np.ndarray:
    """Noise over noise can be anything, but a quotient with an exact 0 in it is taken as 0."""
    is_zero = ((above == 0) & (above_error == 0)) | ((below == 0) & (below_error == 0))
    error = (above_error + np.abs(above / below) * below_error) / np.abs(below)
    return np.select([is_zero, np.abs(below) <= below_error], [0, _UNBOUNDED], error)


def of_residuals(residuals: np.ndarray, rivals: Sequence[np.ndarray]) -> np.ndarray:
    """One bound for each fit, since a QR decomposition spreads its errors unevenly over rows."""
    others = np.array([regression.absolute_residuals(rival) for rival in rivals])
    return MARGIN * np.abs(others - residuals).max(axis=(0, 2))[:, None]
