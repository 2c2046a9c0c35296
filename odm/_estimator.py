"""The scikit-learn estimator."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from odm._checks import Seed, check_rows, make_generator
from odm._merging import shrink
from odm._radius import estimate_radius
from odm._stream import Settings, Stream


class ODM(BaseEstimator):
    """Summarise a table by weighted observers."""

    def __init__(
        self,
        radius: float | None = None,
        expansion: float = 0.1,
        n_observers: int | None = None,
        max_observers: int | None = None,
        shuffle: bool = True,
        random_state: Seed = None,
        *,
        metric: str = "euclidean",
    ) -> None:
        self.radius = radius
        self.expansion = expansion
        self.n_observers = n_observers
        self.max_observers = max_observers
        self.shuffle = shuffle
        self.random_state = random_state
        self.metric = metric

    def fit(self, X: Any, y: Any = None) -> Self:
        X = check_rows(self, X, reset=True)
        rng = make_generator(self.random_state)
        radius = self.radius
        if radius is None:
            radius = 0.0 if self.max_observers else estimate_radius(X, 0.025, self.metric, rng)
        stream = Stream(
            Settings(float(radius), float(self.expansion), 1.0, self.metric, self.max_observers)
        )
        labels = stream.feed(X, rng.permutation(len(X)) if self.shuffle else None)
        coreset = stream.coreset()
        if self.max_observers:
            coreset, places = shrink(coreset, self.max_observers, self.metric)
            labels = places[labels]
        if self.n_observers:
            coreset, places = coreset.most_populous(self.n_observers)
            labels = places[labels]
        self.observers_, self.radii_ = coreset.observers, coreset.radii
        self.populations_, self.spreads_ = coreset.populations, coreset.spreads
        self.labels_ = labels
        return self
