"""Recognise rows, and draw some of them."""

from typing import Any

import numpy as np
import pandas as pd

from odm.jit import kernel, subroutine
from outselect_py.threads import blocks


def row_keys(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, equal for equal rows. Saved models hold these."""
    return _row_keys(np.require(values, np.float64, ["C", "W"]))


@kernel
def _row_keys(values: np.ndarray) -> np.ndarray:
    weights = scrambled(np.arange(values.shape[1]).astype(np.uint64))
    keys, cells = np.zeros(len(values), np.uint64), np.empty(values.shape[1])
    bits = cells.view(np.uint64)
    for row in range(len(values)):
        for column in range(len(cells)):
            cells[column] = values[row, column] + 0.0  # turns -0.0 into 0.0
        for column in range(len(cells)):
            keys[row] += _scramble(bits[column]) * (weights[column] | np.uint64(1))
    return keys


@kernel
def scrambled(numbers: np.ndarray) -> np.ndarray:
    found = np.empty_like(numbers)
    for place, number in enumerate(numbers):
        found[place] = _scramble(number)
    return found


@subroutine
def _scramble(number: Any) -> Any:
    """The last step of SplitMix64."""
    number = (number ^ (number >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    number = (number ^ (number >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return number ^ (number >> np.uint64(31))


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each key, and each row's place among those."""
    codes = pd.factorize(keys)[0] if len(keys) > 1 else np.zeros(len(keys), np.intp)
    representative = np.empty(codes.max(initial=-1) + 1, np.intp)
    representative[codes] = np.arange(len(codes))
    return representative, codes


def shuffled_rows(values: np.ndarray, seed: int, size: int) -> np.ndarray:
    """Up to `size` rows in random order: the same rows, however the table is sorted or scaled."""
    low, high = values.min(axis=0), values.max(axis=0)
    weights = (1 + np.random.default_rng(0).random(len(low))) / np.where(high > low, high - low, 1)
    parts = [np.einsum("ij,j->i", values[rows] - low, weights) for rows in blocks(*values.shape)]
    places = np.random.default_rng(seed).choice(len(values), min(len(values), size), replace=False)
    return np.concatenate(parts).argsort()[places]
