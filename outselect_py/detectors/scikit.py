"""A scikit-learn detector, or any of its density models, as a pyod detector."""

from typing import Any, Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.base import clone, is_classifier


class ScikitDetector(BaseDetector):
    """scikit-learn scores normal rows higher, and pyod outliers."""

    def __init__(
        self, estimator: Any, contamination: float = 0.1, random_state: int | None = None
    ) -> None:
        super().__init__(contamination=contamination)
        if is_classifier(estimator):
            raise TypeError(f"{estimator!r} is a classifier, and a detector is given no labels.")
        self.estimator, self.random_state = estimator, random_state

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.estimator_ = model = clone(self.estimator)
        for key, value in model.get_params().items():
            if key.endswith("random_state") and value is None:
                model.set_params(**{key: self.random_state})
            elif key.endswith("novelty"):  # or LocalOutlierFactor would not score new rows
                model.set_params(**{key: True})
        self._set_n_classes(y)
        model.fit(X)
        # Scored anew, each fitted row would be its own nearest neighbour.
        last = model[-1] if hasattr(model, "steps") else model
        own = getattr(last, "negative_outlier_factor_", None)
        self.decision_scores_ = self.decision_function(X) if own is None else -own
        return self._process_decision_scores()

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        model = self.estimator_
        return -(
            model.score_samples if hasattr(model, "score_samples") else model.decision_function
        )(X)
