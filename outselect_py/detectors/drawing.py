"""Recognise rows, and draw some of them."""

import numpy as np
import pandas as pd

from outselect_py.threads import blocks


def row_keys(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, equal for equal rows."""
    weights = pd.util.hash_array(np.arange(values.shape[1])) | np.uint64(1)
    keys = np.empty(len(values), np.uint64)
    for rows in blocks(*values.shape):
        block = values[rows] + 0.0  # turns -0.0 into 0.0
        keys[rows] = pd.util.hash_array(block.ravel()).reshape(block.shape) @ weights
    return keys


def shuffled_rows(values: np.ndarray, seed: int, size: int) -> np.ndarray:
    """Up to `size` rows in random order: the same rows, however the table is sorted or scaled."""
    low, high = values.min(axis=0), values.max(axis=0)
    weights = (1 + np.random.default_rng(0).random(len(low))) / np.where(high > low, high - low, 1)
    parts = [np.einsum("ij,j->i", values[rows] - low, weights) for rows in blocks(*values.shape)]
    places = np.random.default_rng(seed).choice(len(values), min(len(values), size), replace=False)
    return np.concatenate(parts).argsort()[places]
