"""outselect's own method: one random forest per detector, predicting whether it will be good."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted

Goodness = Literal["absolute", "relative"]

GOOD_ROC_AUC = 0.8
NEAR_BEST = 0.05


def is_good(roc_auc: pd.DataFrame, good: Goodness = "absolute") -> pd.DataFrame:
    """Absolutely good is a ROC AUC of at least 0.8; relatively good is within 0.05 of the best."""
    if good == "absolute":
        return roc_auc >= GOOD_ROC_AUC
    if good == "relative":
        return roc_auc.ge(roc_auc.max(axis=1) - NEAR_BEST - 1e-12, axis=0)
    raise ValueError(f"good must be 'absolute' or 'relative', not {good!r}.")


class GoodnessForests(BaseEstimator):
    """The probability that each detector is good on a table, from any features, labelled or not."""

    def __init__(
        self,
        good: Goodness = "absolute",
        n_estimators: int = 100,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.good = good
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, features: pd.DataFrame, roc_auc: pd.DataFrame) -> Self:
        """Both have a row per table, matched by name. `roc_auc` has a column per detector."""
        tables = features.dropna(how="all").index.intersection(roc_auc.dropna(how="all").index)
        if len(tables) < 2:
            raise ValueError("The features and performances share fewer than two tables by name.")
        self.features_ = features.columns
        values = self._values(features.loc[tables])
        forest = {"min_samples_leaf": 3, "random_state": self.random_state, "n_jobs": self.n_jobs}
        self.forests_ = {
            name: RandomForestClassifier(self.n_estimators, **forest).fit(values, good)
            for name, good in is_good(roc_auc.loc[tables], self.good).items()
        }
        return self

    def predict_proba(self, features: pd.DataFrame | pd.Series) -> pd.DataFrame:
        """A row per table and a column per detector. A Series is one table."""
        check_is_fitted(self)
        frame = features.to_frame().T if isinstance(features, pd.Series) else features
        if missing := self.features_.difference(frame.columns).tolist():
            raise ValueError(
                f"{len(missing)} features are missing, such as {missing[:3]}. Compute them as for "
                "the training tables, with labels if those had them."
            )
        values = self._values(frame)
        chances = {
            name: forest.predict_proba(values) @ forest.classes_
            for name, forest in self.forests_.items()
        }
        return pd.DataFrame(chances, frame.index)

    def _values(self, features: pd.DataFrame) -> np.ndarray:
        # Trees need only the order, and the original's ratios overflow their float32.
        return np.arcsinh(np.clip(features[self.features_].to_numpy(dtype=float), -1e300, 1e300))
