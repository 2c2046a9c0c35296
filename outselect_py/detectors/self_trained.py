"""Detectors for outliers that resemble each other, as frauds, faults and patients tend to.

Both ask which rows are like a first guess: the share `contamination` farthest from the core.
"""

from typing import Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.utils import check_array

from outselect_py.detectors import screening

NEAREST_SUSPECTS = 0.25  # guesses are unsure, so distances to them are averaged


class LikeSuspects(BaseDetector):
    def __init__(self, contamination: float = screening.SUSPECT_SHARE) -> None:
        super().__init__(contamination=contamination)

    def _guess(self, remoteness: np.ndarray) -> np.ndarray:
        return ~screening.lowest(remoteness, 1 - self.contamination)


class Contrast(LikeSuspects):
    """Position along the direction that separates the suspects from the other rows."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X)
        self._set_n_classes(y)
        is_suspect = self._guess(screening.remoteness(X, screening.first_core(X)))
        self.direction_ = screening.direction_towards(X, is_suspect)
        self.decision_scores_ = X @ self.direction_
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return check_array(X) @ self.direction_


class Kinship(LikeSuspects):
    """Distance to the core, as a share of the distances to the core and to the suspects."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = check_array(X)
        self._set_n_classes(y)
        core = screening.first_core(X)
        to_core = screening.remoteness(X, core)
        guessed = np.flatnonzero(self._guess(to_core))
        self.core_ = X[core]
        self.suspects_ = X[guessed]
        self.decision_scores_ = self._share(X, to_core, guessed)
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        X = check_array(X)
        return self._share(X, screening.neighbour_distance(X, self.core_, screening.NEIGHBOURS))

    def _share(
        self, X: np.ndarray, to_core: np.ndarray, own: np.ndarray | None = None
    ) -> np.ndarray:
        if not len(self.suspects_):  # no row stood out, so there is nothing to resemble
            return to_core
        to_suspects = screening.neighbour_distance(X, self.suspects_, NEAREST_SUSPECTS, own)
        return to_core / (to_core + to_suspects + 1e-9)
