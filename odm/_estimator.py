"""The scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from odm import _storage
from odm._batches import Batches, is_dask
from odm._checks import Seed, check_choice, check_count, check_number, check_rows, make_generator
from odm._coreset import Coreset
from odm._index import METRICS, ObserverIndex
from odm._merging import shrink
from odm._radius import mean_deviation, sample_rows
from odm._stream import Settings, Stream

_NO_ROWS = np.empty(0, np.int64)


class ODM(BaseEstimator):
    """Summarise a table by weighted observers, in one pass.

    From Meghdouri, Iglesias Vázquez and Zseby, "Modeling data with observers" (2022). A row within
    the radius of its nearest observer joins it, pulls it closer and shrinks its radius. Any other
    row widens that radius and becomes an observer. Scale the columns first.

    Parameters
    ----------
    radius : of a new observer (the paper's R0). None estimates it or, with `max_observers`,
        starts from zero and lets the budget set it.
    expansion : the share of a row's distance by which a radius changes (f).
    n_observers : keep only this many of the most populous observers (m). Never pads.
    max_observers : merge neighbouring observers to stay within this many. No row is lost.
    shuffle : visit the rows in random order.
    random_state : seeds the order of the rows, and the sample behind the radius.
    sample_ratio : the share of rows that the radius is estimated from (rho).
    radius_correction : multiplies the estimated radius (beta).
    inertia : multiplies an observer's step (alpha). At 1, it is the mean of its rows.
    metric : "euclidean" or "manhattan".
    batch_size : `fit` summarises runs of this many rows apart, and joins their coresets. Dask
        arrays and data frames are always summarised block by block.
    n_jobs : threads that run those batches, as in joblib. The result does not depend on it.

    Attributes
    ----------
    observers_ : one row each, in order of creation, or of population with `n_observers`.
    radii_ : each observer's final radius.
    populations_ : the number of rows that each observer stands for.
    spreads_ : the root mean square Euclidean distance from each observer to its rows, under either
        metric. After a merge with `inertia` other than 1, an estimate.
    labels_ : the observer that took each row of the last `fit` or `partial_fit`, or -1 if
        `n_observers` dropped it. Empty after `merge` and `load`.
    radius_ : the radius given to new observers.
    """

    observers_: np.ndarray
    radius_: float
    _stream: Stream

    def __init__(
        self,
        radius: float | None = None,
        expansion: float = 0.1,
        n_observers: int | None = None,
        max_observers: int | None = None,
        shuffle: bool = True,
        random_state: Seed = None,
        *,
        sample_ratio: float = 0.025,
        radius_correction: float = 1.0,
        inertia: float = 1.0,
        metric: str = "euclidean",
        batch_size: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.expansion = expansion
        self.n_observers = n_observers
        self.max_observers = max_observers
        self.shuffle = shuffle
        self.random_state = random_state
        self.sample_ratio = sample_ratio
        self.radius_correction = radius_correction
        self.inertia = inertia
        self.metric = metric
        self.batch_size = batch_size
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Summarise an array, a data frame or a Dask collection. `y` is ignored."""
        self._check_parameters()
        if is_dask(X):
            batches = Batches.of_dask(X)
            validate_data(self, X._meta, skip_check_array=True)  # the column names
            return self._fit_batches(batches)
        X = check_rows(self, X, reset=True)
        if self.batch_size is not None and self.batch_size < len(X):
            return self._fit_batches(Batches.of_array(X, self.batch_size, self.n_jobs))
        return self._start(X)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add the next rows of a stream.

        With a given radius and no shuffling, any chunks give exactly the result of one `fit`.
        Otherwise the first chunk sets the radius, and each chunk is shuffled on its own.
        """
        self._check_parameters()
        if not hasattr(self, "observers_"):
            return self._start(check_rows(self, X, reset=True))
        X = check_rows(self, X, reset=False)
        if self._estimates_radius and not self.radius_:  # all the rows so far were the same
            self.radius_ = self._radius_for(np.vstack([self.observers_[:1], X]))
        elif self.radius is not None:
            self.radius_ = float(self.radius)
        if self._settings() != self._stream.settings:
            self._stream = Stream(self._settings(), self._stream.coreset())
        return self._feed(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the nearest observer of each row."""
        check_is_fitted(self)
        X = check_rows(self, X, reset=False)
        return ObserverIndex(self.observers_, self.metric).query(X)[1][:, 0]

    def merge(self, *others: "ODM") -> Self:
        """Return one coreset of the rows behind this one and `others`, with this one's settings.

        The observers are joined, and then `max_observers` and `n_observers` apply.
        """
        models: list[ODM] = [self, *others]
        for model in models:
            check_is_fitted(model)
            if (model.metric, model._columns()) != (self.metric, self._columns()):
                raise ValueError(
                    "Coresets with different columns or metrics cannot be merged. "
                    "Fit each with the same metric, on the same columns in the same order."
                )
        joined = Coreset.join(model._stream.coreset() for model in models)
        return clone(self)._restore(joined, self.radius_, self._column_names())

    def save(self, path: _storage.PathLike) -> None:
        """Write the coreset and its settings to a NumPy archive, without pickle."""
        check_is_fitted(self)
        parameters = self.get_params()
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        coreset = Coreset(self.observers_, self.radii_, self.populations_, self.spreads_)
        details = {
            "parameters": parameters,
            "radius": self.radius_,
            "columns": self._column_names(),
        }
        _storage.write(path, coreset, details)

    @classmethod
    def load(cls, path: _storage.PathLike) -> Self:
        """Read what `save` wrote. The result can predict, merge and take more rows."""
        coreset, details = _storage.read(path)
        try:
            model = cls(**details["parameters"])
            model._check_parameters()
            radius, names = details["radius"], details["columns"]
            check_number("radius", radius, zero=True)
            if names is not None and len(names) != coreset.observers.shape[1]:
                raise ValueError("the names do not match the columns")
            return model._restore(coreset, radius, names)
        except (KeyError, TypeError, ValueError) as error:
            raise _storage.FORMAT.damaged(path) from error

    def _check_parameters(self) -> None:
        if self.radius is not None:
            check_number("radius", self.radius, zero=True)
        check_number("expansion", self.expansion, zero=True)
        check_number("sample_ratio", self.sample_ratio, zero=False, highest=1)
        check_number("radius_correction", self.radius_correction, zero=False)
        check_number("inertia", self.inertia, zero=True, highest=2)  # more overshoots the row
        check_choice("metric", self.metric, METRICS)
        check_choice("shuffle", self.shuffle, (True, False))
        for name in ("n_observers", "max_observers", "batch_size"):
            check_count(name, getattr(self, name), optional=True)

    @property
    def _estimates_radius(self) -> bool:
        return self.radius is None and self.max_observers is None

    def _radius_for(self, rows: np.ndarray | Batches) -> float:
        if not self._estimates_radius:
            return float(self.radius or 0)
        if isinstance(rows, Batches):
            sample = rows.sample(self.sample_ratio, self._rng)
        else:
            sample = sample_rows(rows, self.sample_ratio, self._rng)
        return float(self.radius_correction * mean_deviation(sample, self.metric))

    def _settings(self) -> Settings:
        expansion, inertia = float(self.expansion), float(self.inertia)
        return Settings(self.radius_, expansion, inertia, self.metric, self.max_observers)

    def _new_generator(self) -> np.random.Generator:
        """Rows in a fixed order give a fixed result, so the sample behind the radius is fixed."""
        unseeded_order = self.random_state is None and not self.shuffle
        return make_generator(0 if unseeded_order else self.random_state)

    def _column_names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _columns(self) -> list[str] | int:
        return self._column_names() or self.n_features_in_

    def _start(self, X: np.ndarray) -> Self:
        self._rng = self._new_generator()
        self.radius_ = self._radius_for(X)
        self._stream = Stream(self._settings())
        return self._feed(X)

    def _feed(self, X: np.ndarray) -> Self:
        return self._publish(self._stream.feed(X, self._rng if self.shuffle else None))

    def _fit_batches(self, batches: Batches) -> Self:
        self._rng = self._new_generator()
        self.radius_ = self._radius_for(batches)
        coreset, labels = batches.summarise(self._settings(), self.shuffle, self._rng)
        return self._adopt(coreset, labels)

    def _restore(self, coreset: Coreset, radius: float, names: list[str] | None) -> Self:
        self._rng, self.radius_ = self._new_generator(), radius
        if names is not None:
            self.feature_names_in_ = np.array(names, object)
        return self._adopt(coreset, _NO_ROWS)

    def _adopt(self, coreset: Coreset, labels: np.ndarray) -> Self:
        """Take over observers that were built elsewhere."""
        self.n_features_in_ = coreset.observers.shape[1]
        coreset, places = shrink(coreset, self.max_observers, self.metric)
        self._stream = Stream(self._settings(), coreset)
        return self._publish(places[labels], coreset)

    def _publish(self, labels: np.ndarray, coreset: Coreset | None = None) -> Self:
        """Cut a copy of the stream to size. The stream itself goes on as if it had not paused."""
        coreset, places = shrink(coreset or self._stream.coreset(), self.max_observers, self.metric)
        if self.n_observers is not None:
            coreset, ranks = coreset.most_populous(self.n_observers)
            places = ranks[places]
        self.observers_, self.radii_ = coreset.observers, coreset.radii
        self.populations_, self.spreads_ = coreset.populations, coreset.spreads
        self.labels_ = places[labels]
        return self
