"""Clustering of a coreset, with its labels extended to all the rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from odm._checks import Seed, check_rows, make_generator
from odm._estimator import ODM


class ODMClustering(ClusterMixin, BaseEstimator):
    """Cluster the observers, weighted by population, and extend the labels to the rows.

    A row goes to the cluster that the clusterer predicts for it, which for k-means is the nearest
    centre, as in the paper. If the clusterer cannot predict, it follows its nearest observer.

    Parameters
    ----------
    n_clusters : for the default clusterer, k-means++.
    max_observers : the size budget of the coreset, or None for the paper's unbounded one.
    clusterer : any scikit-learn clusterer, to use with its own settings in place of k-means.
    metric : of the coreset, "euclidean" or "manhattan".
    random_state : seeds the coreset and k-means.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        max_observers: int | None = 2000,
        clusterer: Any = None,
        metric: str = "euclidean",
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_observers = max_observers
        self.clusterer = clusterer
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set `odm_`, `clusterer_`, `observer_labels_` and `labels_`. `y` is ignored."""
        X = check_rows(self, X, reset=True)
        seed = int(make_generator(self.random_state).integers(2**31))
        odm = ODM(max_observers=self.max_observers, metric=self.metric, random_state=seed).fit(X)
        if self.clusterer is None:
            self.clusterer_ = KMeans(self.n_clusters, n_init=10, random_state=seed)
            if len(odm.observers_) < self.n_clusters:
                raise ValueError(
                    f"{self.n_clusters} clusters need as many observers, and n_samples={len(X)} "
                    f"gave {len(odm.observers_)}. Lower n_clusters or raise max_observers."
                )
        else:
            self.clusterer_ = clone(self.clusterer)
        weighted = has_fit_parameter(self.clusterer_, "sample_weight")
        options = {"sample_weight": odm.populations_} if weighted else {}
        self.odm_ = odm
        self.observer_labels_ = self.clusterer_.fit_predict(odm.observers_, **options)
        self.labels_ = self._extend(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster of each row."""
        check_is_fitted(self)
        return self._extend(check_rows(self, X, reset=False))

    def _extend(self, X: np.ndarray) -> np.ndarray:
        if hasattr(self.clusterer_, "predict"):
            return self.clusterer_.predict(X.astype(np.float64, copy=False))
        return self.observer_labels_[self.odm_.predict(X)]
