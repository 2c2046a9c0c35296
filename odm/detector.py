"""Outlier detection against a coreset, as a pyod detector."""

from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from pyod.models.base import BaseDetector
from sklearn.utils.validation import check_is_fitted

from odm._checks import Seed, check_choice, check_count, check_rows
from odm._estimator import ODM
from odm._index import ObserverIndex, chunks


class ODMDetector(BaseDetector):
    """Score each row by its distance to its nearest rows, as a coreset stands for them.

    An observer counts as many neighbours as it has rows, at a distance that allows for their
    spread about it. A table of at most `max_observers` distinct rows gets the exact scores
    of pyod's `KNN`. As there, `decision_scores_` leaves each row out of its own neighbours.

    Parameters
    ----------
    n_neighbors : rows' worth of observers to measure. Cut to the number of other rows.
    max_observers : the size budget of the coreset, or None for the paper's unbounded one.
    method : "mean" of the distances, or the "largest".
    contamination : the share of training rows that `labels_` flags.
    random_state : seeds the order in which the coreset sees the rows.
    n_jobs : threads that score rows, as in joblib.
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        max_observers: int | None = 2000,
        method: str = "mean",
        contamination: float = 0.1,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.n_neighbors = n_neighbors
        self.max_observers = max_observers
        self.method = method
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the coreset of `X` and score its rows. `y` is ignored."""
        check_count("n_neighbors", self.n_neighbors)
        check_choice("method", self.method, ("mean", "largest"))
        X = check_rows(self, X, reset=True, ensure_min_samples=2)
        self._set_n_classes(None)
        self.n_neighbors_ = min(self.n_neighbors, len(X) - 1)
        self.odm_ = odm = ODM(
            max_observers=self.max_observers,
            # Under a budget, radii that grow would only swallow the rows that we are looking for.
            expansion=0.0 if self.max_observers else 0.1,
            random_state=self.random_state,
        ).fit(X)
        # The nearest few rows of a crowded observer lie closer than its spread. The power is the
        # one that best kept the order of exact scores on real tables.
        shares = np.minimum(self.n_neighbors_ / odm.populations_, 1)
        self.spreads_ = odm.spreads_ * shares**0.25
        self._index = ObserverIndex(odm.observers_, "euclidean", odm.populations_, self.spreads_)
        self.decision_scores_ = self._score(X, odm.labels_)
        self._process_decision_scores()
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Score new rows, each on its own. Higher is more abnormal."""
        check_is_fitted(self, "decision_scores_")
        return self._score(check_rows(self, X, reset=False), None)

    def _score(self, X: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        """`own` names the observer that holds each row, for rows that the coreset has seen."""
        k = self.n_neighbors_

        def score(chunk: slice) -> np.ndarray:
            holders = None if own is None else own[chunk]
            if self.method == "mean":
                return self._index.mean_distance(X[chunk], k, holders)[0]
            return self._index.kth_distance(X[chunk], k, holders)

        tasks = map(delayed(score), chunks(len(X), min(k, len(self.odm_.observers_))))
        return np.concatenate(Parallel(self.n_jobs, require="sharedmem")(tasks))
