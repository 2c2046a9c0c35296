"""The linear algebra that features, detectors and training share."""

import numpy as np
from scipy.linalg import eigh

NEGLIGIBLE_VARIANCE = 1e-10
"""A direction with less than this share of the largest variance holds only rounding noise."""


def leading_axes(scatter: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` sums of squares, largest first, and their axes as rows. None is negligible."""
    leading = [len(scatter) - count, len(scatter) - 1] if 8 * count < len(scatter) else None
    squares, vectors = eigh(scatter, subset_by_index=leading, driver="evx" if leading else "evd")
    kept = np.flatnonzero(squares > NEGLIGIBLE_VARIANCE * squares[-1])[::-1][:count]
    return squares[kept], vectors[:, kept].T


def principal_axes(offsets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `leading_axes` of rows that are centred already, through the smaller product."""
    if offsets.shape[1] <= len(offsets):
        return leading_axes(offsets.T @ offsets, count)
    squares, vectors = leading_axes(offsets @ offsets.T, count)
    return squares, vectors @ offsets / np.sqrt(squares)[:, None]


def ridge_slopes(X: np.ndarray, Y: np.ndarray, penalty: float | np.ndarray) -> np.ndarray:
    """The ridge regression of `Y` on a centred `X`. Several penalties add a first axis.

    Rows that were multiplied by the roots of weights give a weighted fit. An infinite penalty
    ignores `X`.
    """
    is_wide = X.shape[1] > len(X)
    gram, right = (X @ X.T, Y) if is_wide else (X.T @ X, X.T @ Y)

    def solve(strength: float) -> np.ndarray:
        if strength == np.inf:
            return np.zeros((X.shape[1], *Y.shape[1:]))
        solution = np.linalg.solve(gram + strength * np.eye(len(gram)), right)
        return X.T @ solution if is_wide else solution

    return np.array([*map(solve, penalty)]) if isinstance(penalty, np.ndarray) else solve(penalty)
