"""The pyod detector that users get: raw table in, one finite score per row out."""

import copy
from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from pyod.models.base import BaseDetector
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outselect_py.detectors.candidates import Candidate, as_candidate
from outselect_py.detectors.ensemble import Ensemble, Scores
from outselect_py.detectors.faults import Faults
from outselect_py.detectors.findings import (
    Finding,
    Suspect,
    as_finding,
    distant_cells,
    faulty_cells,
    judged_cells,
)
from outselect_py.detectors.normal_rows import GROUP_SHARE, NormalRows
from outselect_py.detectors.sample import Sample, Seed, as_seed
from outselect_py.detectors.threshold import (
    CELL_OR_ROW_THRESHOLD,
    CELL_THRESHOLD,
    EAGER,
    NEAR_MISS,
    STRICT,
    Threshold,
    check_contamination,
    check_looking_for,
    fence,
    given_threshold,
)
from outselect_py.tables import Table, encode
from outselect_py.tables.frames import Columns
from outselect_py.threads import serial_libraries


class RawTableDetector(BaseDetector):
    """Encodes a table, fits the candidate that a subclass picks, and sets a threshold.

    Attributes after `fit`
    ----------------------
    decision_scores_ : one score per row. Higher is more abnormal.
    labels_ : 1 for a row whose score is above `threshold_`, else 0.
    threshold_method_ : how the threshold was set, in words.
    contamination_ : the share of fitted rows that are flagged.
    name_ : the candidate that was fitted.
    detectors_ : its fitted pyod detectors.
    groups_ : a sentence on each dense group of unusual rows.
    notes_ : what was done to which input column.
    """

    contamination: Any
    looking_for: str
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
        check_looking_for(self.looking_for)
        table = encode(X, ignore=self.ignore)
        sample = Sample(table, as_seed(self.random_state))
        candidate, examples = self._pick(sample)
        examples = None if examples is None else sample.view(table.encoder.read(examples))
        self._ensemble = ensemble = Ensemble(candidate, sample, examples)
        found = ensemble.calibrate(sample)
        self._faults, self._normal_rows = Faults(table), NormalRows(sample, found.of_rows)
        is_eager = self.looking_for == "groups" or examples is not None
        self._evidence = _evidence_needed(
            ensemble, fence(found.total, EAGER if is_eager else STRICT)
        )
        # A known outlier in a dense group shows that the group is wanted too.
        self._flags_groups = self.looking_for == "groups" or (
            examples is not None and self._normal_rows.in_a_group(examples, np.inf).any()
        )
        is_high = found.total > self._evidence.value
        self._spares_groups = examples is None and is_high.mean() > GROUP_SHARE / 4
        self.decision_scores_ = scores = self._settle(found, table)
        is_given = self.contamination is not None
        threshold = given_threshold(scores, self.contamination) if is_given else self._evidence
        self.threshold_, self.threshold_method_ = threshold
        self.labels_ = (scores > self.threshold_).astype(int)
        self.contamination_ = float(self.labels_.mean())
        self.name_, self.notes_, self._encoder = candidate.name, table.notes, table.encoder
        self.detectors_ = [*ensemble.judges, *(member.detector for member in ensemble.members)]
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
        return self._settle(self._ensemble.score(table), table)

    def _settle(self, found: Scores, table: Table) -> np.ndarray:
        """Put faulty rows above the threshold, and dense groups on the side that was asked for."""
        scores, cut, ensemble = found.total, self._evidence.value, self._ensemble
        if self._flags_groups:
            is_moved = scores <= cut
        else:  # Groups are slow to find, so they are sought only if a row depends on it.
            is_moved = (scores > cut) & ~np.asarray(found.has_wrong_cell) & self._spares_groups
        if is_moved.any():
            is_moved &= self._normal_rows.in_a_group(ensemble.view(table), found.of_rows)
            # Members keep their order, within one point of the threshold.
            near = cut + expit((scores - cut) / 10) - (not self._flags_groups)
            scores = np.where(is_moved, near, scores)
        return self._faults.lift(scores, table, cut)

    def predict(self, X: Any, return_confidence: bool = False) -> Any:
        """1 for an outlier and 0 for any other row."""
        labels = (self.decision_function(X) > self.threshold_).astype(int)
        return (labels, self.predict_confidence(X)) if return_confidence else labels

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).labels_

    @property
    def groups_(self) -> list[str]:
        """A sentence on each dense group of unusual rows that holds at least 5% and 30 rows."""
        check_is_fitted(self, "decision_scores_")
        return [group.description for group in self._normal_rows.groups]

    def findings(self, X: Any, top: int = 3) -> pd.DataFrame:
        """Up to `top` cells of each flagged row of `X`, the highest-scoring row first.

        The columns are `row` (its position, counted from 0), `column`, `value`, `expected`, and
        `reason`, a sentence such as "z is 0; similar rows have 3.9 to 4.2".
        """
        check_is_fitted(self, "decision_scores_")
        table = self._encoder.read(X)
        scores = self.decision_function(table)
        rows = np.flatnonzero(scores > self.threshold_)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        found = [
            finding._replace(row=int(row))
            for row, cells in zip(rows, self.explain_rows(table.take(rows), top), strict=True)
            for finding in cells
        ]
        return pd.DataFrame(found, columns=Finding._fields, dtype=object).astype({"row": int})

    def explain_rows(self, X: Any, top: int = 3) -> list[list[Finding]]:
        """The findings of each row of `X`, flagged or not."""
        check_is_fitted(self, "decision_scores_")
        table = self._encoder.read(X)
        named = enumerate(self.suspects(table, top))
        return [[as_finding(table, row, cell) for cell in cells] for row, cells in named]

    def unusual_columns(self, X: Any, top: int = 3) -> list[list[str]]:
        """For each row of `X`, flagged or not, the columns that `findings` would name."""
        named = self.suspects(X, top)
        return [[self._encoder.columns[cell.column].name for cell in cells] for cells in named]

    def suspects(self, X: Any, top: int = 3) -> list[list[Suspect]]:
        """For each row, the cells behind its score, and the rows that they were compared with."""
        check_is_fitted(self, "decision_scores_")
        table, ensemble = self._encoder.read(X), self._ensemble
        with serial_libraries():
            faulty = faulty_cells(self._faults, table, self._normal_rows)
            others = distant_cells(self._normal_rows, ensemble.view(table), top)
            by_judge = list(judged_cells(ensemble.judges[0], table, top)) if ensemble.judges else []
        is_odd = ensemble.score(table).total > self._evidence.value
        for row, (score, cells) in enumerate(by_judge):
            # A judge that found next to nothing would only name noise.
            if score > NEAR_MISS or not ensemble.members:
                others[row] = cells
        named = []
        for row, cells in enumerate(faulty):
            # A row that only a fault has raised has nothing else to answer for.
            cells = cells + others[row] if is_odd[row] or not cells else cells
            cells.sort(key=lambda cell: bool(cell.fault and cell.fault.kind == "gap"))
            first = {cell.column: cell for cell in reversed(cells)}
            named.append([first[c] for c in dict.fromkeys(cell.column for cell in cells)][:top])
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


def _evidence_needed(ensemble: Ensemble, row_fence: Threshold) -> Threshold:
    if not ensemble.judges:
        return row_fence
    if ensemble.n_examples:  # rows like the known ones need no wrong cell
        return min(CELL_THRESHOLD, row_fence)
    return CELL_OR_ROW_THRESHOLD if ensemble.row_fence < np.inf else CELL_THRESHOLD


class TableDetector(RawTableDetector):
    """A named candidate as a pyod detector that takes raw tables. `rec.build()` returns one.

    Parameters
    ----------
    candidate : a name such as `"KNN(k=3%) on robust + IForest on minmax"`.
    contamination : the share of rows to flag, or a PyThresh object. With None, flags need evidence.
    random_state : seeds the sample of rows and the detectors.
    examples : rows that are known outliers, with the table's columns. Rows like them score higher.
    ignore : columns to leave out, by name or position.
    looking_for : with "groups", the rows of a dense group are flagged too.
    """

    def __init__(
        self,
        candidate: str | Candidate,
        contamination: Any = None,
        random_state: Seed = 0,
        examples: Any = None,
        ignore: Columns = None,
        looking_for: str = "anything",
    ) -> None:
        self.candidate = candidate
        self.contamination = contamination
        self.random_state = random_state
        self.examples = examples
        self.ignore = ignore
        self.looking_for = looking_for

    def _pick(self, sample: Sample) -> tuple[Candidate, Any]:
        return as_candidate(self.candidate), self.examples

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.examples is None or not hasattr(self, "_encoder"):
            return state
        examples = self._encoder.read(self.examples)  # a file must not hold their identifiers
        return state | {"examples": examples.take(np.arange(len(examples))).grid}
