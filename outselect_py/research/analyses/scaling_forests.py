"""Predict from a table's features whether its scaling matters to a detector, and which is best."""

from collections.abc import Sequence

import pandas as pd

from outselect_py.research.analyses.scaling import MATERIAL_CHANGE, by_scaling, spread_of
from outselect_py.research.forests import Forests, YesNoForests


class ScalingForests(Forests):
    """Each detector's best scaling, learned from the tables that are sensitive to the choice.

    On those, its performance under the `scalings` ranges over more than `threshold`.
    """

    def __init__(
        self,
        scalings: Sequence[str] | None = None,
        threshold: float = MATERIAL_CHANGE,
        n_estimators: int = 100,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.scalings = scalings
        self.threshold = threshold
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def outcomes(self, performance: pd.DataFrame) -> pd.DataFrame:
        outcomes = {n: self._outcome(r) for n, r in by_scaling(performance, self.scalings).items()}
        return pd.DataFrame(outcomes, performance.index)

    def _outcome(self, results: pd.DataFrame) -> pd.Series:
        return results[spread_of(results) > self.threshold].idxmax(axis=1)


class SensitivityForests(ScalingForests, YesNoForests):
    """Whether a detector's performance under the `scalings` ranges over more than `threshold`."""

    def _outcome(self, results: pd.DataFrame) -> pd.Series:
        return spread_of(results) > self.threshold
