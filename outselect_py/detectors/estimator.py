"""The pyod detector that users get: raw table in, one finite score per row out."""

import copy
import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import add
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from pyod.models.base import BaseDetector
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outselect_py.detectors import findings
from outselect_py.detectors.candidates import Candidate, as_candidate
from outselect_py.detectors.changes import BatchChangedWarning, Change, Comparison, Tally
from outselect_py.detectors.findings import Finding, Suspect
from outselect_py.detectors.guide.space import Scores
from outselect_py.detectors.history import rows_to_hold_out
from outselect_py.detectors.intake import Intake, take_in
from outselect_py.detectors.model import Model
from outselect_py.detectors.sample import Seed, as_seed
from outselect_py.detectors.survey import Survey
from outselect_py.detectors.threshold import check_looking_for, check_rates, given_threshold
from outselect_py.detectors.watch import DEFAULT_RATE, Watch
from outselect_py.tables import Note, Table
from outselect_py.tables.frames import ColumnChoice
from outselect_py.tables.parts import Parts, as_parts
from outselect_py.tables.table import FEW_ROWS

Result = TypeVar("Result")

_LAZY = ("decision_scores_", "labels_", "contamination_")


class RawTableDetector(BaseDetector):
    """Encodes a table, fits the candidate that a subclass picks, and sets a threshold.

    Attributes after `fit`
    ----------------------
    decision_scores_ : one score per row. Higher is more abnormal.
    labels_ : 1 for a row whose score is above `threshold_`, else 0.
    threshold_method_ : how the threshold was set, in words.
    contamination_ : the share of fitted rows that are flagged.
    false_alarm_rate_ : with `clean=True`, the rate that the threshold keeps to.
    name_ : the candidate that was fitted.
    detectors_ : its fitted pyod detectors.
    groups_ : a sentence on each dense group of unusual rows.
    notes_ : what was done to which input column.
    """

    contamination: Any
    clean: bool
    false_alarm_rate: float | None
    looking_for: str
    ignore: ColumnChoice
    random_state: Seed
    _unscored: Callable[[], np.ndarray]

    # pyod's versions of these rewrite the global warning filters, and cannot be called on a class.
    get_params = BaseEstimator.get_params
    __repr__ = BaseEstimator.__repr__
    _get_param_names = BaseEstimator.__dict__["_get_param_names"]

    @abstractmethod
    def _pick(self, intake: Intake) -> Candidate: ...

    def _take_in(self, X: Any, **labels: Any) -> Intake:
        check_rates(self.contamination, self.false_alarm_rate, self.clean)
        check_looking_for(self.looking_for)
        n_held = rows_to_hold_out(self.false_alarm_rate or DEFAULT_RATE) if self.clean else None
        return take_in(X, self.ignore, as_seed(self.random_state), n_held, **labels)

    def _fit(self, intake: Intake) -> Scores | None:
        """Returns the scores of `intake.table` before any answers, if fitting needed them."""
        candidate, table, found = self._pick(intake), intake.table, None
        model: Model
        if intake.history:
            model = Watch(candidate, intake.history(), self.false_alarm_rate)
        else:
            model = Survey()
            found = model.fit(candidate, intake.sample, self.looking_for)
        members = (member.detector for member in model.ensemble.members)
        self.detectors_ = [*model.ensemble.judges, *members]
        self._candidate, self.name_, self.notes_ = candidate, candidate.name, table.notes
        self._adopt(model.learn(intake.answers), table, found, intake.parts)
        return found

    def _adopt(
        self, model: Model, table: Table, found: Scores | None, parts: Parts | None = None
    ) -> None:
        """Take a fitted model. `table` is scored now if it is `found`, and otherwise if asked."""
        for name in (*_LAZY, "feature_names_in_", "false_alarm_rate_", "_unscored"):
            self.__dict__.pop(name, None)
        scores = None if found is None else model.score(table, found)
        if self.contamination is not None and scores is not None:
            model = copy.copy(model)
            model.threshold = given_threshold(scores, self.contamination)
        if parts is not None:
            self._unscored = partial(_by_part, model, parts, model.score, np.concatenate)
        elif scores is None:  # The cells may be the caller's own array.
            self._unscored = partial(model.score, replace(table, cells=table.cells.copy()))
        else:
            self.decision_scores_ = scores
        self._model, (self.threshold_, self.threshold_method_) = model, model.threshold
        if "decision_scores_" in vars(self):
            _ = self.labels_  # so that predicting changes nothing
        if isinstance(model, Watch):
            self.false_alarm_rate_, scores = model.rate, model.calibration
        assert scores is not None
        rate = max(float((scores > self.threshold_).mean()), 1 / len(scores))
        self._comparison = Comparison(model, getattr(self, "false_alarm_rate_", rate))
        self._classes, self._mu, self._sigma = 2, scores.mean(), scores.std()  # for predict_proba
        self.n_features_in_ = len(model.encoder.names)
        if model.encoder.has_names:
            self.feature_names_in_ = np.array(model.encoder.names, dtype=object)

    @cached_property
    def decision_scores_(self) -> np.ndarray:
        check_is_fitted(self, "_model")
        scores = self._unscored()
        del self._unscored
        return scores

    @cached_property
    def labels_(self) -> np.ndarray:
        return (self.decision_scores_ > self.threshold_).astype(int)

    @cached_property
    def contamination_(self) -> float:
        return float(self.labels_.mean())

    @property
    def groups_(self) -> list[str]:
        """A sentence on each dense group of unusual rows that holds at least 5% and 30 rows."""
        return [group.description for group in self._fitted.normal_rows.groups]

    @property
    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self, "_model")
        return self._model

    def decision_function(self, X: Any) -> np.ndarray:
        """Score one row or many. Higher is more abnormal, and no row affects another's score."""
        return _by_part(self._fitted, X, self._fitted.score, np.concatenate)

    def predict(self, X: Any, return_confidence: bool = False) -> Any:
        """1 for an outlier and 0 for any other row. It warns if the batch has changed."""
        model, source = self._fitted, as_parts(X) or self._fitted.encoder.read(X)
        if isinstance(source, Table) and len(source) <= FEW_ROWS:
            scores = model.score(source)
        else:
            scores, changes = self._compare(source)
            if reasons := [c.reason for c in changes if self.clean or c.change != "new levels"]:
                more = f" And {len(reasons) - 5} more: see changes(X)." * (len(reasons) > 5)
                message = f"The batch has changed. {'. '.join(reasons[:5])}.{more}"
                warnings.warn(message, BatchChangedWarning, stacklevel=2)
        labels = (scores > self.threshold_).astype(int)
        return (labels, self.predict_confidence(X)) if return_confidence else labels

    def fit_predict(self, X: Any, y: Any = None, **labels: Any) -> np.ndarray:
        return self.fit(X, **labels).labels_

    def p_values(self, X: Any) -> np.ndarray:
        """The share of normal rows that score at least as high. It needs `clean=True`."""
        if not isinstance(model := self._fitted, Watch):
            raise ValueError("p-values need rows that are known to be normal. Use clean=True.")
        return model.p_values(self.decision_function(X))

    def changes(self, X: Any) -> pd.DataFrame:
        """How the batch `X` as a whole differs from the fitted rows. Empty if it does not.

        The columns are `column`, `change` (alarms, emptied, unreadable, shifted or new levels),
        and `reason`, a sentence.
        """
        return pd.DataFrame(self._compare(X)[1], columns=Change._fields)

    def _compare(self, X: Any) -> tuple[np.ndarray, list[Change]]:
        model, work = self._fitted, partial(_scores_and_tally, self._comparison)
        scores, tally = _by_part(model, X, work, _joined_tallies)
        return scores, self._comparison.changes(tally)

    def findings(self, X: Any, top: int = 3) -> pd.DataFrame:
        """Up to `top` cells of each flagged row of `X`, the highest-scoring row first.

        The columns are `row` (its position, counted from 0), `column`, `value`, `expected`, and
        `reason`, a sentence such as "z is 0; similar rows have 3.9 to 4.2".
        """
        model, parts = self._fitted, as_parts(X)
        work = partial(findings.of_flagged_rows, model, top, parts is not None)
        found = _by_part(model, parts or X, work, _chained)
        found.sort(key=lambda pair: -pair[0])
        frame = pd.DataFrame([pair[1] for pair in found], columns=Finding._fields, dtype=object)
        return frame.astype({"row": int})

    def explain_rows(self, X: Any, top: int = 3) -> list[list[Finding]]:
        """The findings of each row of `X`, flagged or not."""
        return findings.of_rows(self._fitted, self._fitted.encoder.read(X), top)

    def unusual_columns(self, X: Any, top: int = 3) -> list[list[str]]:
        """For each row of `X`, flagged or not, the columns that `findings` would name."""
        columns = self._fitted.encoder.columns
        return [[columns[cell.column].name for cell in cells] for cells in self.suspects(X, top)]

    def suspects(self, X: Any, top: int = 3) -> list[list[Suspect]]:
        """For each row, the cells behind its score, and the rows that they were compared with."""
        return findings.suspects(self._fitted, self._fitted.encoder.read(X), top)

    def save(self, path: str | Path) -> None:
        """Write the fitted detector as plain arrays, without pickle. `load_detector` reads it."""
        from outselect_py.detectors.saving import write_detector

        model = self._fitted
        for member in self._candidate.members:
            if not member.recipe.can_be_saved:
                raise ValueError(
                    f"{member.recipe.name} cannot be saved: that works for the built-in detectors "
                    "that score new rows. Use joblib for a detector of your own."
                )
        contents = {
            "model": model,
            "name": self.name_,
            "looking_for": self.looking_for,
            "alarm_rate": self._comparison.rate,
            # The other notes may quote cells and titles.
            "notes": tuple(note for note in self.notes_ if _is_left_out(note)),
        }
        write_detector(Path(path).expanduser(), contents)

    def predict_confidence(self, X: Any) -> np.ndarray:
        return BaseDetector.predict_confidence(self._with_rate(), X)

    def predict_with_rejection(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        return BaseDetector.predict_with_rejection(self._with_rate(), X, *args, **kwargs)

    def compute_rejection_stats(self, *args: Any, **kwargs: Any) -> Any:
        return BaseDetector.compute_rejection_stats(self._with_rate(), *args, **kwargs)

    def _with_rate(self) -> Self:
        """pyod's confidence methods read the rate from `contamination`, which may be None here."""
        rate = max(self.contamination_, 1.5 / len(self.labels_))
        twin = copy.copy(self)
        twin.contamination = rate
        return twin

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        if "_unscored" in vars(self):  # It holds the user's table.
            _ = self.decision_scores_
        return super().__getstate__()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = inputs.categorical = True
        return tags


def _by_part(
    model: Model, X: Any, work: Callable[[Table], Result], merge: Callable[[list[Result]], Result]
) -> Result:
    if (parts := as_parts(X)) is None:
        return work(model.encoder.read(X))
    return parts.reduce(lambda part: work(model.encoder.read(part)), merge)


def _scores_and_tally(comparison: Comparison, table: Table) -> tuple[np.ndarray, Tally]:
    scores = comparison.model.score(table)
    return scores, comparison.tally(table, scores > comparison.model.threshold.value)


def _joined_tallies(parts: list[tuple[np.ndarray, Tally]]) -> tuple[np.ndarray, Tally]:
    scores, tallies = zip(*parts, strict=True)
    return np.concatenate(scores), reduce(add, tallies)


def _chained(parts: list[list[Result]]) -> list[Result]:
    return [item for part in parts for item in part]


def _is_left_out(note: Note) -> bool:
    return note.treatment.startswith("left out")


class TableDetector(RawTableDetector):
    """A named candidate as a pyod detector that takes raw tables. `rec.build()` returns one.

    Parameters
    ----------
    candidate : a name such as `"KNN(k=3%) on robust + IForest on minmax"`, or an unfitted
        pyod or scikit-learn detector.
    contamination : the share of rows to flag, or a PyThresh object. With None, flags need evidence.
    random_state : seeds the sample of rows and the detectors.
    examples : rows that are known outliers, with the table's columns. Rows like them score higher.
    ignore : columns to leave out, by name or position.
    looking_for : with "groups", the rows of a dense group are flagged too.
    inlier_examples : rows that are known to be harmless. Rows like them score lower.
    clean : whether the fitted table is a history of normal rows, to check new rows against.
    false_alarm_rate : with `clean`, the share of normal new rows to flag. None means 1%.
    """

    def __init__(
        self,
        candidate: Any,
        contamination: Any = None,
        random_state: Seed = 0,
        examples: Any = None,
        ignore: ColumnChoice = None,
        looking_for: str = "anything",
        *,
        inlier_examples: Any = None,
        clean: bool = False,
        false_alarm_rate: float | None = None,
    ) -> None:
        self.candidate = candidate
        self.contamination = contamination
        self.random_state = random_state
        self.examples = examples
        self.ignore = ignore
        self.looking_for = looking_for
        self.inlier_examples = inlier_examples
        self.clean = clean
        self.false_alarm_rate = false_alarm_rate

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on any table that `recommend_detector` takes. `y` is ignored."""
        self._fit(self._take_in(X, examples=(self.examples, self.inlier_examples)))
        return self

    def _pick(self, intake: Intake) -> Candidate:
        return as_candidate(self.candidate)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        for name in ("examples", "inlier_examples") if "_model" in state else ():
            if (given := state[name]) is not None:  # a file must not hold their identifiers
                rows = self._model.encoder.read(given)
                state[name] = rows.take(np.arange(len(rows))).grid
                state[name].attrs = getattr(given, "attrs", {})
        return state


def load_detector(path: str | Path) -> TableDetector:
    """Read what a detector's `save` wrote. Nothing in the file is executed.

    Its `decision_scores_` are those of a sample of the fitted rows, and it has no `detectors_`.
    """
    from outselect_py.detectors.saving import read_detector

    saved = read_detector(Path(path).expanduser())
    model, is_clean = saved["model"], isinstance(saved["model"], Watch)
    detector = TableDetector(
        saved["name"],
        looking_for=saved["looking_for"],
        clean=is_clean,
        false_alarm_rate=model.rate if is_clean else None,
    )
    detector.name_, detector.notes_ = saved["name"], saved["notes"]
    detector._candidate = as_candidate(saved["name"])
    detector._adopt(model, model.background, model.background_scores)
    detector._comparison.rate = saved["alarm_rate"]
    return detector
