"""pyod's ECOD and COPOD, with scores for new rows that do not depend on their batch."""

from typing import Self

import numpy as np
from pyod.models import copod, ecod
from pyod.models.base import BaseDetector


class FittedTails(BaseDetector):
    """Take tail probabilities from the fitted rows alone, where pyod pools them with the batch."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.ordered_ = np.sort(X.T, axis=1)
        self.skew_sign_ = np.sign(ecod.skew(X))
        return super().fit(X, y)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        n = self.ordered_.shape[1]
        # A value beyond the fitted range counts as half a row.
        surprise = -np.log(np.maximum(np.arange(n + 1), 0.5) / n)
        scores = np.zeros(len(X))
        for ordered, sign, column in zip(self.ordered_, self.skew_sign_, X.T, strict=True):
            left = surprise[np.searchsorted(ordered, column, "right")]
            right = surprise[n - np.searchsorted(ordered, column, "left")]
            scores += np.maximum(left * (sign <= 0) + right * (sign >= 0), self._both(left, right))
        return scores

    def _both(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class ECOD(FittedTails, ecod.ECOD):
    def _both(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.maximum(left, right)


class COPOD(FittedTails, copod.COPOD):
    def _both(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left + right) / 2
