"""Detectors that ask how near a row is to its few nearest rows, by an exact search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.utils import check_array

from odm import ObserverIndex
from outselect_py.detectors.drawing import distinct, row_keys

SOFTENING = 0.1  # of the mean distance, so that a crowd of copies does not make a ratio infinite


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Points that each stand for a number of rows."""

    points: np.ndarray
    metric: str = "euclidean"
    populations: np.ndarray | None = None
    spreads: np.ndarray | None = None

    @cached_property
    def index(self) -> ObserverIndex:
        return ObserverIndex(self.points, self.metric, self.populations, self.spreads)


class Nearest(BaseDetector):
    """The mean Manhattan distance to the nearest rows."""

    def __init__(self, n_neighbors: int = 3, contamination: float = 0.1) -> None:
        super().__init__(contamination=contamination)
        self.n_neighbors = n_neighbors

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X, dtype=float, ensure_min_samples=self.n_neighbors + 1)
        self._set_n_classes(y)
        rows, codes = distinct(row_keys(X))
        self.rows_ = Neighbourhood(X[rows], "manhattan", np.bincount(codes))
        own = np.arange(len(rows))
        found = self.rows_.index.mean_distance(X[rows], self.n_neighbors, own)
        self.decision_scores_ = self._learn(*found)[codes]
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        X = np.asarray(X, dtype=float)
        return self._score(*self.rows_.index.mean_distance(X, self.n_neighbors))

    def _learn(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        return distances

    def _score(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        return distances


class Sparsity(Nearest):
    """The logarithm of that distance over those rows' own, so that a sparse region is no fault."""

    def __init__(self, n_neighbors: int = 5, contamination: float = 0.1) -> None:
        super().__init__(n_neighbors, contamination)

    def _learn(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        self.softening_ = float(SOFTENING * distances.mean() + 1e-3)
        self.reaches_ = distances
        is_itself = (found == np.arange(len(found))[:, None]) & (
            np.asarray(self.rows_.populations) == 1
        )[found]
        return self._score(distances, np.where(is_itself, -1, found))

    def _score(self, distances: np.ndarray, found: np.ndarray) -> np.ndarray:
        theirs = (self.reaches_[found] * (found >= 0)).sum(axis=1) / (found >= 0).sum(axis=1)
        return np.log((distances + self.softening_) / (theirs + self.softening_))
