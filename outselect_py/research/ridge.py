"""Weighted ridge regression whose penalty is chosen on held-out folds."""

from typing import NamedTuple

import numpy as np

from outselect_py.linear import ridge_slopes

PENALTIES = np.array([np.inf, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3])


class Fit(NamedTuple):
    slopes: np.ndarray
    held_out: np.ndarray
    """Each row's predicted deviation from the mean, by a fit without its fold."""
    error: float
    penalty: float


def tuned_ridge(X: np.ndarray, Y: np.ndarray, weight: np.ndarray, folds: np.ndarray) -> Fit:
    """One penalty for all columns of `Y`. `weight` sums to 1. An infinite penalty ignores `X`."""
    predictions = np.zeros((len(PENALTIES), *Y.shape))
    errors = np.zeros(len(PENALTIES))
    for fold in np.unique(folds):
        test = folds == fold
        train = np.where(test, 0, weight) / weight[~test].sum()
        predictions[:, test] = predicted = (X[test] - train @ X) @ _path(X, Y, train)
        misses = Y[test] - train @ Y - predicted
        errors += np.vecdot(misses, misses) @ weight[test]
    best = errors.argmin()
    return Fit(_path(X, Y, weight)[best], predictions[best], errors[best], PENALTIES[best])


def _path(X: np.ndarray, Y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The slopes under every penalty."""
    root = np.sqrt(weight)[:, None]
    return ridge_slopes((X - weight @ X) * root, Y * root, PENALTIES)
