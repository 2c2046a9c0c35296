"""Detectors that learn from their own first guess, for outliers that resemble each other.

Frauds, faults and patients tend to deviate in the same way. Both detectors take the share
`contamination` of rows farthest from the core as suspects, and ask what else is like them.
"""

from typing import Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.utils import check_array

from outselect_py.detectors import screening


class Contrast(BaseDetector):
    """Position along the direction that separates the suspects from the other rows."""

    def __init__(self, contamination: float = screening.SUSPECT_SHARE) -> None:
        super().__init__(contamination=contamination)

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X)
        self._set_n_classes(y)
        distance = screening.remoteness(X, screening.first_core(X))
        is_suspect = ~screening.lowest(distance, 1 - self.contamination)
        self.direction_ = screening.direction_towards(X, is_suspect)
        self.decision_scores_ = X @ self.direction_
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return check_array(X) @ self.direction_


class Kinship(BaseDetector):
    """Distance to the core, as a share of the distances to the core and to the suspects."""

    def __init__(self, contamination: float = screening.SUSPECT_SHARE) -> None:
        super().__init__(contamination=contamination)

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X)
        self._set_n_classes(y)
        core = screening.first_core(X)
        distance = screening.remoteness(X, core)
        suspects = np.flatnonzero(~screening.lowest(distance, 1 - self.contamination))
        self.core_, self.suspects_ = X[core], X[suspects]
        self.decision_scores_ = self._share(X, distance, suspects)
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        X = check_array(X)
        return self._share(X, screening.neighbour_distance(X, self.core_, screening.NEIGHBOURS))

    def _share(
        self, X: np.ndarray, to_core: np.ndarray, own: np.ndarray | None = None
    ) -> np.ndarray:
        if not len(self.suspects_):  # no row stood out, so there is nothing to resemble
            return to_core
        to_suspects = screening.neighbour_distance(X, self.suspects_, 0.25, own)
        return to_core / (to_core + to_suspects + 1e-9)
