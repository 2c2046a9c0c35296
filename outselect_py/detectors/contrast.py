"""A detector for outliers that mostly deviate the same way, as frauds or patients do."""

from typing import Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.utils import check_array

from outselect_py.detectors.remoteness import in_core, remoteness


class Contrast(BaseDetector):
    """Score rows along the direction that separates the most remote rows from the others.

    The direction is a ridge regression on a first guess of who the outliers are: the share
    `contamination` of rows farthest from the core. `ridge` is in units of the mean variance.
    """

    def __init__(self, contamination: float = 0.1, ridge: float = 1.0) -> None:
        super().__init__(contamination=contamination)
        self.ridge = ridge

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X)
        self._set_n_classes(y)
        radius = remoteness(X, X[in_core(X)], 0.02)
        suspect = (radius > np.quantile(radius, 1 - self.contamination)).astype(float)
        self.centre_ = X.mean(axis=0)
        centred = X - self.centre_
        penalty = self.ridge * len(X) * centred.var(axis=0).mean() or 1.0
        if X.shape[1] > len(X):  # the same solution through the smaller matrix
            gram = centred @ centred.T + penalty * np.eye(len(X))
            self.direction_ = centred.T @ np.linalg.solve(gram, suspect)
        else:
            scatter = centred.T @ centred + penalty * np.eye(X.shape[1])
            self.direction_ = np.linalg.solve(scatter, centred.T @ suspect)
        self.decision_scores_ = centred @ self.direction_
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return (check_array(X) - self.centre_) @ self.direction_
