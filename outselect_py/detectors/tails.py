"""pyod's ECOD and COPOD, with scores for new rows that do not depend on their batch."""

from typing import Self

import numpy as np
from pyod.models import copod, ecod
from pyod.models.base import BaseDetector

from outselect_py.detectors.formulas import Tails


class FittedTails(BaseDetector):
    """Take tail probabilities from the fitted rows alone, where pyod pools them with the batch."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        skew_sign = np.sign(ecod.skew(X))
        self.tails_ = Tails(np.sort(X.T, axis=1), skew_sign, isinstance(self, copod.COPOD))
        return super().fit(X, y)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.tails_.decision_function(X)


class ECOD(FittedTails, ecod.ECOD):
    pass


class COPOD(FittedTails, copod.COPOD):
    pass
