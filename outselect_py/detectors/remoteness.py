"""A quick first look at which rows lie far from the rest."""

import numpy as np

REFERENCE_ROWS = 512
CORE_SHARE = 0.8


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return np.maximum(squares, 0, out=squares)


def remoteness(points: np.ndarray, reference: np.ndarray, share: float) -> np.ndarray:
    """The squared radius at which each point takes in `share` of the (shuffled) reference rows."""
    # float32 also rounds away the noise that would order tied rows differently in other units.
    squares = squared_distances(points, reference[:REFERENCE_ROWS]).astype(np.float32)
    rank = min(max(2, int(share * squares.shape[1])), squares.shape[1] - 1)
    squares.partition(rank, axis=1)
    return squares[:, rank]


def in_core(points: np.ndarray) -> np.ndarray:
    """Mark all but the most remote rows. Outliers left out of a fit cannot mask each other."""
    radius = remoteness(points, points, 0.12)
    return radius <= np.quantile(radius, CORE_SHARE, method="higher")
