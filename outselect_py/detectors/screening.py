"""A quick first guess at which rows are outliers. Rows must come in random order."""

import numpy as np

from odm import ObserverIndex
from outselect_py.linear import ridge_slopes

REFERENCE_ROWS = 512
FIRST_CORE_SHARE = 0.8
CORE_SHARE = 0.75
SUSPECT_SHARE = 0.1
NEIGHBOURS = 0.06  # as a share of the core


def neighbour_distance(
    points: np.ndarray, reference: np.ndarray, share: float, own: np.ndarray | None = None
) -> np.ndarray:
    """Mean distance to the nearest `share` of `reference`, which is `points[own]` if given."""
    k, holders = max(1, min(max(3, round(share * len(reference))), len(reference) - 1)), None
    if own is not None and len(own) > 1:
        holders = np.full(len(points), -1)
        holders[own] = np.arange(len(own))
    return ObserverIndex(reference).mean_distance(points, k, holders)[0]


def lowest(scores: np.ndarray, share: float) -> np.ndarray:
    """Mark the lowest `share` of scores, with all that tie with them but for rounding."""
    cut = np.quantile(scores, share, method="lower")
    return scores <= cut + 1e-9 * (abs(cut) + 1)


def first_core(points: np.ndarray) -> np.ndarray:
    """The positions of the less remote rows, among the first few hundred."""
    head = points[:REFERENCE_ROWS]
    remoteness = neighbour_distance(head, head, 0.2, np.arange(len(head)))
    return np.flatnonzero(lowest(remoteness, FIRST_CORE_SHARE))


def remoteness(points: np.ndarray, core: np.ndarray) -> np.ndarray:
    return neighbour_distance(points, points[core], NEIGHBOURS, core)


def direction_towards(points: np.ndarray, is_suspect: np.ndarray) -> np.ndarray:
    """The ridge regression that tells suspects from other rows, penalised by the mean variance."""
    centred = points - points.mean(axis=0)
    return ridge_slopes(centred, is_suspect, len(points) * centred.var(axis=0).mean() or 1.0)


def in_core(points: np.ndarray) -> np.ndarray:
    """Mark the rows that are neither remote nor on the way to the remote ones.

    Outliers that are left out of a fit cannot mask each other.
    """
    distance = remoteness(points, first_core(points))
    along = points @ direction_towards(points, ~lowest(distance, 1 - SUSPECT_SHARE))
    along -= np.median(along)
    suspicion = distance + distance.std() / 2 * along / (abs(along).mean() + 1e-9)
    return lowest(suspicion, CORE_SHARE)
