"""The radius of a new observer, when none is given (the paper's equation 9)."""

import math

import numpy as np

from odm._index import chunks

_FALLBACK_ROWS = 1000


def sample_rows(
    X: np.ndarray, ratio: float, rng: np.random.Generator, limit: float = math.inf
) -> np.ndarray:
    """Draw the rows that the radius is estimated from.

    If most are copies of one row, the radius would come out near zero and make every other row
    an observer. The sample is then that row, once, and some of the rows that differ from it.
    """
    sample = X[rng.choice(len(X), math.ceil(min(len(X) * ratio, limit)), replace=False)]
    if not len(X):
        return sample
    median = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    if (sample == median).all(axis=1).mean() <= 0.5:
        return sample
    differs = np.concatenate([(X[chunk] != median).any(axis=1) for chunk in chunks(*X.shape)])
    others = rng.permutation(np.flatnonzero(differs))[:_FALLBACK_ROWS]
    return np.vstack([median, X[others]])


def mean_deviation(sample: np.ndarray, metric: str) -> float:
    """Mean distance from rows to their centroid."""
    if not len(sample):
        return 0.0
    offsets = sample - sample[0].astype(np.float64)  # so that duplicates give exactly zero
    offsets -= offsets.mean(axis=0)
    return float(np.linalg.norm(offsets, 1 if metric == "manhattan" else 2, axis=1).mean())
