"""pyod's KNN, several times faster at scoring many rows against a small fitted sample."""

from typing import Self

import numpy as np
from pyod.models import knn
from scipy.spatial.distance import cdist

from outselect_py.detectors.screening import squared_distances
from outselect_py.threads import blocks


class KNN(knn.KNN):
    """For p of 1 or 2, and the mean or largest distance. A partition of each block's distances is
    quicker than one heap per row.
    """

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.fitted_rows_ = np.asarray(X, dtype=float)
        return super().fit(X, y)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        parts = blocks(len(X), len(self.fitted_rows_))
        return np.concatenate([self._score(X[rows]) for rows in parts])

    def _score(self, points: np.ndarray) -> np.ndarray:
        if self.p == 1:
            gaps = cdist(points, self.fitted_rows_, "cityblock")
        else:
            gaps = squared_distances(points, self.fitted_rows_)
        gaps.partition(self.n_neighbors - 1, axis=1)
        nearest = gaps[:, : self.n_neighbors] ** (1 / self.p)
        return nearest.mean(axis=1) if self.method == "mean" else nearest[:, -1]
