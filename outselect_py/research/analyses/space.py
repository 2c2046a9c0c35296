"""The instance space: the plane that best predicts performance, and how well it does so."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outselect_py.linear import ridge_slopes
from outselect_py.research.analyses.study import Measured, Study, as_study
from outselect_py.research.forests import Goodness, held_out_accuracy, is_good
from outselect_py.research.metadataset import MetaDataset
from outselect_py.research.outside import Frame
from outselect_py.selector.description import descriptors
from outselect_py.selector.model import LARGEST
from outselect_py.selector.plane import AXES, GOOD_CHANCE, Plane, normal_scores

QUICK_GROUPS = ("simple", "statistical", "information", "landmarks")
FEWEST_TABLES = 4
KNOTS = 49
RIDGE = 10.0  # times the features per family, since many features can fit a few families by luck
FEATURE_PULL = 0.1  # settles an axis on which performance is silent, as with a single detector
FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class InstanceSpace(Plane):
    """Made by `instance_space`."""

    study: Study
    scores: pd.DataFrame
    """Each table's features as normal scores."""

    def footprints(self) -> pd.DataFrame:
        """Each candidate's region, where it is good on at least half of the nearby tables.

        `good` is the share of tables on which it is good, `area` the region's share of the
        occupied plane, `purity` the share of the tables inside on which it is good, and `recall`
        the share of its good tables that lie inside.
        """
        weight, inside = self.study.weights, self.chances(self.points) >= GOOD_CHANCE
        good, hits = weight @ self.good, weight @ (inside & self.good)
        columns = {
            "good": good,
            "area": (self.grid.dropna() >= GOOD_CHANCE).mean(),
            "purity": hits.astype(float) / (weight @ inside).astype(float),
            "recall": hits / good,
        }
        return pd.DataFrame(columns).sort_values(["area", "good"], ascending=False)

    def correlations(self) -> pd.DataFrame:
        """Each feature's correlation with each axis, which says what the axes mean."""
        return pd.DataFrame({axis: self.scores.corrwith(self.points[axis]) for axis in AXES})

    def explained(self) -> float:
        """The share of the variance in performance that the plane predicts for unseen families."""
        codes = pd.factorize(self.study.families, sort=True)[0]
        scores, weight = self.scores.to_numpy(), self.study.weights.to_numpy()
        targets = _filled(self.study.performance)
        missed = total = 0.0
        for fold in np.unique(codes % FOLDS) if codes.any() else ():
            test = codes % FOLDS == fold
            train = weight[~test] / weight[~test].sum()
            loadings = _loadings(scores[~test], targets[~test], train, len(set(codes[~test])))
            points = (scores - train @ scores[~test]) @ loadings
            centred = targets - train @ targets[~test]
            slopes = (points[~test].T * train) @ centred[~test]  # the axes are orthonormal
            missed += weight[test] @ ((centred[test] - points[test] @ slopes) ** 2).sum(axis=1)
            total += weight[test] @ (centred[test] ** 2).sum(axis=1)
        return float(1 - missed / total) if total else np.nan

    def cross_validate(self, n_folds: int = FOLDS) -> pd.DataFrame:
        """Per candidate, how often a space drawn without a table's family says if it is good there.

        `default_accuracy` is that of always giving the commoner answer.
        """
        features = self.study.features
        assert features is not None

        def predict(training: pd.Index, test: pd.Index) -> pd.DataFrame:
            space = _fitted(self.study.take(training), self.good.loc[training])
            chances = space.chances(space.place(features.loc[test]))
            return chances.fillna(space.study.weights @ space.good) >= GOOD_CHANCE

        return held_out_accuracy(self.good, self.study.families, n_folds, predict)

    def __repr__(self) -> str:
        tables, features = self.scores.shape
        return f"<InstanceSpace of {tables:,} tables, from {features} features>"


def instance_space(
    data: Measured, features: Frame | None = None, *, good: Goodness = "absolute"
) -> InstanceSpace:
    """Project the features onto the plane that best predicts the candidates' ROC AUC.

    `data` and `features` are as in `as_study`. `good` is "absolute" (a ROC AUC of at least 0.8)
    or "relative" (within 0.05 of the best).
    """
    study = as_study(data, features)
    if study.features is None:
        raise ValueError("An instance space needs a feature table beside the performance table.")
    if study.metric != "roc_auc" and good == "absolute":
        raise ValueError(
            f"Absolutely good performance is defined by roc_auc, not by {study.metric}. Use "
            "good='relative'."
        )
    described = study.features.dropna(how="all").astype(float).clip(-LARGEST, LARGEST)
    if len(described) < FEWEST_TABLES:
        raise ValueError(
            f"The features and performances share {len(described)} tables by name, and an "
            f"instance space needs at least {FEWEST_TABLES}. Measure more tables."
        )
    described = described.loc[:, described.min() < described.max()]
    if described.shape[1] < len(AXES):
        raise ValueError("Fewer than two features vary between the tables. Compute more of them.")
    study = replace(study.take(described.index), features=described)
    return _fitted(study, is_good(study.performance, good))


def _fitted(study: Study, good: pd.DataFrame) -> InstanceSpace:
    described = study.features
    assert described is not None
    levels = np.linspace(0, 1, KNOTS + 2)[1:-1]
    knots = described.quantile(levels, interpolation="nearest").to_numpy("f4").T
    scores = normal_scores(described, knots)
    weight, n_families = study.weights.to_numpy(), study.families.nunique()
    loadings = _loadings(scores.to_numpy(), _filled(study.performance), weight, n_families)
    named = pd.DataFrame(loadings, scores.columns, list(AXES))
    centre = weight @ scores.to_numpy()
    bandwidth = n_families ** (-1 / 6)  # Scott's rule
    points = (scores - centre) @ named
    return InstanceSpace(
        knots, centre, named, points, study.weights, good, bandwidth, study, scores
    )


def report_space(data: MetaDataset) -> InstanceSpace:
    """The one in which a report places its table."""
    names = descriptors().index[descriptors()["group"].isin(QUICK_GROUPS)]
    return instance_space(data, data.features[names.intersection(data.features.columns)])


def _filled(performance: pd.DataFrame) -> np.ndarray:
    """A candidate that did not run is taken as average on that table."""
    values = performance.to_numpy()
    return np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)


def _loadings(
    scores: np.ndarray, performance: np.ndarray, weight: np.ndarray, n_families: int
) -> np.ndarray:
    """A ridge regression of rank two, with uncorrelated axes of unit variance."""
    root = np.sqrt(weight)[:, None]
    x, y = ((block - weight @ block) * root for block in (scores, performance))
    targets = np.hstack([_unit(y), FEATURE_PULL * _unit(x)])
    slopes = ridge_slopes(x, targets, RIDGE * x.shape[1] / n_families)
    fitted = x @ slopes
    variances, directions = (part[..., :-3:-1] for part in np.linalg.eigh(fitted.T @ fitted))
    # An axis along which the tables do not differ at all stays at zero.
    loadings = slopes @ directions / np.sqrt(np.where(variances > 1e-15, variances, np.inf))
    # Detectors do better to the right, and the second axis rises with its heaviest feature.
    trends = [(x @ loadings[:, 0]) @ y.sum(axis=1), max(loadings[:, 1], key=abs)]
    return loadings * np.copysign(1, trends)


def _unit(block: np.ndarray) -> np.ndarray:
    size = np.linalg.norm(block)
    return block / size if size > 1e-12 else 0 * block
