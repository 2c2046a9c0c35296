"""pyod's KNN on our own search, which is several times faster."""

from functools import cached_property
from typing import Self

import numpy as np
from pyod.models import knn

from odm import ObserverIndex


class KNN(knn.KNN):
    """For p of 1 or 2, and the mean or largest distance."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self._set_n_classes(y)
        self.fitted_rows_ = np.asarray(X, dtype=float)
        self.__dict__.pop("_index", None)
        self.decision_scores_ = self._score(self.fitted_rows_, np.arange(len(X)))
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._score(np.asarray(X), None)

    @cached_property
    def _index(self) -> ObserverIndex:
        return ObserverIndex(self.fitted_rows_, "manhattan" if self.p == 1 else "euclidean")

    def _score(self, X: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        if self.method == "mean":
            return self._index.mean_distance(X, self.n_neighbors, own)[0]
        return self._index.kth_distance(X, self.n_neighbors, own)
