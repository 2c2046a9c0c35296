"""The radius of a new observer, when none is given (the paper's equation 9)."""

import math

import numpy as np

from odm._index import chunks


def estimate_radius(
    X: np.ndarray, sample_ratio: float, metric: str, rng: np.random.Generator
) -> float:
    """Mean distance from a sample of the rows to its centroid.

    A sample of identical rows would give zero, and then every distinct row would become an
    observer. All rows are used in that case.
    """
    sample = rng.choice(len(X), math.ceil(len(X) * sample_ratio), replace=False)
    return mean_deviation(X, sample, metric) or mean_deviation(X, np.arange(len(X)), metric)


def mean_deviation(X: np.ndarray, rows: np.ndarray, metric: str) -> float:
    """Mean distance from the given rows to their centroid, without copying them all at once."""
    parts = [rows[chunk] for chunk in chunks(len(rows), X.shape[1])]
    first = X[rows[0]].astype(np.float64)  # measured from a row, duplicates give exactly zero
    centroid = sum((X[part] - first).sum(axis=0) for part in parts) / len(rows)
    norm = 1 if metric == "manhattan" else 2
    total = sum(np.linalg.norm(X[part] - first - centroid, norm, axis=1).sum() for part in parts)
    return float(total / len(rows))
