"""outselect's own method: one random forest per detector, predicting an outcome from features."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted

from outselect_py.research.outside import Families, as_families
from outselect_py.research.training import family_folds
from outselect_py.selector.plane import GOOD_ROC_AUC

Goodness = Literal["absolute", "relative"]

NEAR_BEST = 0.05


def is_good(roc_auc: pd.DataFrame, good: Goodness = "absolute") -> pd.DataFrame:
    """Absolutely good is a ROC AUC of at least 0.8; relatively good is within 0.05 of the best."""
    if good == "absolute":
        return roc_auc >= GOOD_ROC_AUC
    if good == "relative":
        return roc_auc.ge(roc_auc.max(axis=1) - NEAR_BEST - 1e-12, axis=0)
    raise ValueError(f"good must be 'absolute' or 'relative', not {good!r}.")


def held_out_accuracy(
    outcomes: pd.DataFrame,
    families: pd.Series,
    n_folds: int,
    predict: Callable[[pd.Index, pd.Index], pd.DataFrame],
) -> pd.DataFrame:
    """Per column, how often `predict(training, test)` is right, and how often the commonest is."""
    if n_folds < 2 or families.nunique() < 2:
        raise ValueError("Cross-validation needs at least 2 folds and 2 families.")
    folds, tables = (
        family_folds(families.to_frame().assign(kind="native"), n_folds, 0),
        families.index,
    )
    guesses: dict[str, list[pd.DataFrame]] = {"accuracy": [], "default_accuracy": []}
    for test in (folds == fold for fold in np.unique(folds)):
        commonest = outcomes[~test].mode().reindex([0] * test.sum()).set_axis(tables[test])
        guesses["accuracy"].append(predict(tables[~test], tables[test]))
        guesses["default_accuracy"].append(commonest)
    hits = {
        name: (pd.concat(parts).reindex_like(outcomes) == outcomes).astype(float)
        for name, parts in guesses.items()
    }
    return pd.DataFrame(
        {
            name: h.where(outcomes.notna()).groupby(families).mean().mean()
            for name, h in hits.items()
        }
    )


class Forests(BaseEstimator, ABC):
    """Features and performance have a row per table, matched by name. Labels may be features."""

    n_estimators: int
    random_state: int | None
    n_jobs: int | None

    @abstractmethod
    def outcomes(self, performance: pd.DataFrame) -> pd.DataFrame:
        """What is predicted, with a column per forest. NaN where it is not known."""

    def fit(self, features: pd.DataFrame, roc_auc: pd.DataFrame) -> Self:
        """`roc_auc` has a column per candidate, and may hold another metric."""
        outcomes = self._known(features, roc_auc)
        self.features_ = features.columns
        values = self._values(features.loc[outcomes.index])
        forest = {"min_samples_leaf": 3, "random_state": self.random_state, "n_jobs": self.n_jobs}
        self.forests_ = {
            name: RandomForestClassifier(self.n_estimators, **forest).fit(
                values[column.notna()], column.dropna().tolist()
            )
            for name, column in outcomes.items()
            if column.count()
        }
        return self

    def predict(self, features: pd.DataFrame | pd.Series) -> pd.DataFrame:
        """A row per table and a column per detector. A Series is one table."""
        return self._each(features, lambda forest, values: forest.predict(values))

    def cross_validate(
        self,
        features: pd.DataFrame,
        roc_auc: pd.DataFrame,
        families: Families = None,
        n_folds: int = 5,
    ) -> pd.DataFrame:
        """Per detector, the `accuracy` on held-out families, and that of the commonest outcome."""
        outcomes = self._known(features, roc_auc)

        def predict(training: pd.Index, test: pd.Index) -> pd.DataFrame:
            return clone(self).fit(features.loc[training], roc_auc).predict(features.loc[test])

        return held_out_accuracy(outcomes, as_families(families, outcomes.index), n_folds, predict)

    def _known(self, features: pd.DataFrame, performance: pd.DataFrame) -> pd.DataFrame:
        tables = features.dropna(how="all").index.intersection(performance.dropna(how="all").index)
        if len(tables) < 2:
            raise ValueError("The features and performances share fewer than two tables by name.")
        return self.outcomes(performance.loc[tables])

    def _each(self, features: pd.DataFrame | pd.Series, ask: Callable) -> pd.DataFrame:
        check_is_fitted(self)
        frame = features.to_frame().T if isinstance(features, pd.Series) else features
        if missing := self.features_.difference(frame.columns).tolist():
            raise ValueError(
                f"{len(missing)} features are missing, such as {missing[:3]}. Compute them as for "
                "the training tables, with labels if those had them."
            )
        values = self._values(frame)
        return pd.DataFrame(
            {n: ask(forest, values) for n, forest in self.forests_.items()}, frame.index
        )

    def _values(self, features: pd.DataFrame) -> np.ndarray:
        # Trees need only the order, and the original's ratios overflow their float32.
        return np.arcsinh(np.clip(features[self.features_].to_numpy(dtype=float), -1e300, 1e300))


class YesNoForests(Forests):
    def predict_proba(self, features: pd.DataFrame | pd.Series) -> pd.DataFrame:
        """The probability of yes, laid out as `predict` is."""
        return self._each(features, lambda forest, X: forest.predict_proba(X) @ forest.classes_)


class GoodnessForests(YesNoForests):
    """Whether each detector is good on a table."""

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

    def outcomes(self, performance: pd.DataFrame) -> pd.DataFrame:
        return is_good(performance, self.good)
