"""Nearest-neighbour classification on one coreset per class."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from odm._checks import FLOAT_TYPES, Seed, check_count, check_magnitude, check_rows, make_generator
from odm._estimator import ODM
from odm._index import ObserverIndex


class ODMClassifier(ClassifierMixin, BaseEstimator):
    """Summarise each class apart, and let the observers nearest to a row vote.

    An observer has one vote for each of its rows, until `n_neighbors` votes are cast.

    Parameters
    ----------
    n_neighbors : the number of votes.
    max_observers : the size budget, shared between the classes by their numbers of rows. Each
        share is rounded up, so no class vanishes. None gives the paper's unbounded coresets.
    metric : "euclidean" or "manhattan".
    random_state : seeds the coresets.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        max_observers: int | None = 2000,
        metric: str = "euclidean",
        random_state: Seed = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_observers = max_observers
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Set `classes_`, and `observers_` with their `populations_` and `observer_classes_`."""
        check_count("n_neighbors", self.n_neighbors)
        check_count("max_observers", self.max_observers, optional=True)
        X, y = validate_data(self, X, y, dtype=FLOAT_TYPES)
        check_magnitude(X)
        check_classification_targets(y)
        self.classes_, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        rng = make_generator(self.random_state)
        models = []
        for code, size in enumerate(sizes):
            budget = self.max_observers and math.ceil(self.max_observers * size / len(X))
            model = ODM(max_observers=budget, metric=self.metric, random_state=rng)
            models.append(model.fit(X[codes == code]))
        self.observers_ = np.vstack([model.observers_ for model in models])
        self.populations_ = np.concatenate([model.populations_ for model in models])
        self._codes = np.repeat(np.arange(len(models)), [len(m.observers_) for m in models])
        self.observer_classes_ = self.classes_[self._codes]
        self._index = ObserverIndex(self.observers_, self.metric, self.populations_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the votes, in the order of `classes_`."""
        check_is_fitted(self)
        _, found = self._index.query(check_rows(self, X, reset=False), self.n_neighbors)
        offered = np.where(found >= 0, self.populations_[found], 0)
        cast = np.diff(np.minimum(offered.cumsum(axis=1), self.n_neighbors), prepend=0)
        votes = np.zeros((len(found), len(self.classes_)))
        np.add.at(votes, (np.arange(len(found))[:, None], self._codes[found]), cast)
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the most votes for each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]
