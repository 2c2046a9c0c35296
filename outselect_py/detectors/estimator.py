"""The pyod detector that users get: raw table in, one finite score per row out."""

import copy
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outselect_py.detectors.attribution import NormalRows
from outselect_py.detectors.candidates import Candidate, as_candidate
from outselect_py.detectors.ensemble import Ensemble
from outselect_py.detectors.faults import Faults
from outselect_py.detectors.sample import Sample, Seed, as_seed
from outselect_py.detectors.threshold import check_contamination, find_threshold
from outselect_py.tables import encode
from outselect_py.tables.frames import Columns


class RawTableDetector(BaseDetector):
    """Encodes a table, fits the candidate that a subclass picks, and sets a threshold.

    Attributes after `fit`
    ----------------------
    decision_scores_ : one score per row, in mean absolute deviations above the median score.
    labels_ : 1 for a row whose score is above `threshold_`, else 0.
    threshold_method_ : how the threshold was set, in words.
    contamination_ : the share of fitted rows that are flagged.
    name_ : the candidate that was fitted.
    detectors_ : its fitted pyod detectors.
    notes_ : what was done to which input column.
    """

    contamination: float | None
    ignore: Columns
    random_state: Seed

    # pyod's versions of these rewrite the global warning filters, and cannot be called on a class.
    get_params = BaseEstimator.get_params
    __repr__ = BaseEstimator.__repr__
    _get_param_names = BaseEstimator.__dict__["_get_param_names"]

    @abstractmethod
    def _pick(self, sample: Sample) -> tuple[Candidate, Any]:
        """The candidate to fit, and the rows of any known outliers."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on any table that `recommend_detector` takes. `y` is ignored."""
        check_contamination(self.contamination)
        table = encode(X, ignore=self.ignore)
        sample = Sample(table, as_seed(self.random_state))
        candidate, examples = self._pick(sample)
        examples = None if examples is None else sample.view(table.encoder.read(examples))
        self._ensemble, self._view = Ensemble(candidate, sample, examples), sample.view
        scores = self._ensemble.calibrate(sample.all_values, sample)
        self._faults, self._fence = Faults(table), find_threshold(scores, None)
        self.decision_scores_ = scores = self._faults.lift(scores, table, self._fence.value)
        is_given = self.contamination is not None
        threshold = find_threshold(scores, self.contamination) if is_given else self._fence
        self.threshold_, self.threshold_method_ = threshold
        self.labels_ = (scores > self.threshold_).astype(int)
        self.contamination_ = float(self.labels_.mean())
        self.name_, self.notes_, self._encoder = candidate.name, table.notes, table.encoder
        self.detectors_ = [member.detector for member in self._ensemble.members]
        self._normal_rows = NormalRows(sample, self.labels_ == 1, table.sources)
        self._classes, self._mu, self._sigma = 2, scores.mean(), scores.std()  # for predict_proba
        self.n_features_in_ = len(table.encoder.names)
        if table.encoder.has_names:
            self.feature_names_in_ = np.array(table.encoder.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Score one row or many. Higher is more abnormal, and no row affects another's score."""
        check_is_fitted(self, "decision_scores_")
        table = self._encoder.read(X)
        scores = self._ensemble.score(self._view(table))
        return self._faults.lift(scores, table, self._fence.value)

    def predict(self, X: Any, return_confidence: bool = False) -> Any:
        """1 for an outlier and 0 for any other row."""
        labels = (self.decision_function(X) > self.threshold_).astype(int)
        return (labels, self.predict_confidence(X)) if return_confidence else labels

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).labels_

    def unusual_columns(self, X: Any, top: int = 3) -> list[list[str]]:
        """For each row of `X`, the columns in which it differs most from similar unflagged rows."""
        check_is_fitted(self, "decision_scores_")
        table = self._encoder.read(X)
        named = self._normal_rows.unusual_columns(self._view(table), top)
        for fault in self._faults.find(table):
            name = self._encoder.columns[fault.column].name
            for row in fault.rows:
                named[row] = list(dict.fromkeys([name, *named[row]]))[:top]
        return named

    def predict_confidence(self, X: Any) -> np.ndarray:
        return BaseDetector.predict_confidence(self._with_rate(), X)

    def predict_with_rejection(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        return BaseDetector.predict_with_rejection(self._with_rate(), X, *args, **kwargs)

    def compute_rejection_stats(self, *args: Any, **kwargs: Any) -> Any:
        return BaseDetector.compute_rejection_stats(self._with_rate(), *args, **kwargs)

    def _with_rate(self) -> Self:
        """pyod's confidence methods read the rate from `contamination`, which may be None here."""
        check_is_fitted(self, "decision_scores_")
        twin = copy.copy(self)
        twin.contamination = max(self.contamination_, 1.5 / len(self.labels_))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = inputs.categorical = True
        return tags


class TableDetector(RawTableDetector):
    """A named candidate as a pyod detector that takes raw tables. `rec.build()` returns one.

    Parameters
    ----------
    candidate : a name such as `"KNN(k=3%) on robust + IForest on minmax"`.
    contamination : the share of rows to flag. With None, the threshold is estimated.
    random_state : seeds the sample of rows and the detectors.
    examples : rows that are known outliers, with the table's columns. Rows like them score higher.
    ignore : columns to leave out, by name or position.
    """

    def __init__(
        self,
        candidate: str | Candidate,
        contamination: float | None = None,
        random_state: Seed = 0,
        examples: Any = None,
        ignore: Columns = None,
    ) -> None:
        self.candidate = candidate
        self.contamination = contamination
        self.random_state = random_state
        self.examples = examples
        self.ignore = ignore

    def _pick(self, sample: Sample) -> tuple[Candidate, Any]:
        return as_candidate(self.candidate), self.examples

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.examples is None or not hasattr(self, "_encoder"):
            return state
        examples = self._encoder.read(self.examples)  # a file must not hold their identifiers
        return state | {"examples": examples.take(np.arange(len(examples))).grid}
