"""Recognise rows, and draw some of them."""

from typing import Any

import numpy as np
import pandas as pd

from odm.jit import kernel, subroutine
from outselect_py.tables.gaps import extremes
from outselect_py.threads import blocks, in_threads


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


@kernel
def places_among(ordered: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key stands among the ordered ones, or -1."""
    places, span = np.zeros(len(keys), np.int64), len(ordered)
    while span > 1:  # One step of every search at a time, so that none waits on its own last.
        half = span // 2
        for i in range(len(keys)):
            places[i] += half * (ordered[np.uint64(places[i] + half)] <= keys[i])
        span -= half
    for i in range(len(keys)):
        places[i] = places[i] if ordered[np.uint64(places[i])] == keys[i] else -1
    return places


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each key, and each row's place among those."""
    if np.diff(np.sort(keys)).all():  # Sorting is many times quicker than hashing.
        return np.arange(len(keys)), np.arange(len(keys))
    codes = pd.factorize(keys)[0]
    representative = np.empty(codes.max(initial=-1) + 1, np.intp)
    representative[codes] = np.arange(len(codes))
    return representative, codes


def shuffled_rows(values: np.ndarray, seed: int, size: int) -> np.ndarray:
    """Up to `size` rows in random order: the same rows, however the table is sorted or scaled."""
    low, high = extremes(values)
    weights = (1 + np.random.default_rng(0).random(len(low))) / np.where(high > low, high - low, 1)
    parts = in_threads(
        lambda rows: np.einsum("ij,j->i", values[rows] - low, weights), blocks(*values.shape)
    )
    places = np.random.default_rng(seed).choice(len(values), min(len(values), size), replace=False)
    return np.concatenate(parts).argsort()[places]
