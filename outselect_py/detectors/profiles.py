"""Detectors that sum up a row's cells one by one. Each is weak alone, and errs in its own way."""

from typing import Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.utils import check_array

from outselect_py.detectors.cells.kernels import locate


class Zeros(BaseDetector):
    """The share of cells that are 0, as in records of what failed or never began."""

    def __init__(self, contamination: float = 0.1) -> None:
        super().__init__(contamination=contamination)

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self._set_n_classes(y)
        self.decision_scores_ = self.decision_function(X)
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return (check_array(X) == 0).mean(axis=1)


class Rarity(BaseDetector):
    """How few other rows have exactly the same values, column by column."""

    def __init__(self, contamination: float = 0.1) -> None:
        super().__init__(contamination=contamination)

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X, dtype=float)
        self._set_n_classes(y)
        self.ordered_ = np.sort(X.T.copy(), axis=1)
        self.decision_scores_ = -np.log(self._copies(X)).mean(axis=0)
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return -np.log1p(self._copies(np.asarray(X, dtype=float))).mean(axis=0)

    def _copies(self, X: np.ndarray) -> np.ndarray:
        counts = np.full(len(self.ordered_), self.ordered_.shape[1])
        below, through = locate(self.ordered_, counts, X.T.copy())
        return through - below
