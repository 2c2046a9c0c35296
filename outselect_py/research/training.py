"""Train a selector on a meta-dataset. Every choice made here sees the given tasks alone."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtri

from outselect_py.detectors.candidates import BASELINE, as_candidate
from outselect_py.research.metadataset import MetaDataset
from outselect_py.selector.description import descriptors
from outselect_py.selector.model import COVERAGE, METRICS, Selector, cost_terms, percentiles

DEFAULT_GROUPS = ("simple", "statistical", "information", "landmarks")
# Each kind's share of the weight. Real anomalies count most, but have the fewest families.
KIND_SHARES = {"native": 1.0, "resampled": 1.0, "derived": 1.0}
RIDGES = (np.inf, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
KNOTS = 49
CLIP = 0.05  # a difference in performance beyond this says little more about which is better
FOLDS = 5
POOL_SIZE = 32
FEWEST_FAMILIES = 3


def train_selector(
    data: MetaDataset, *, groups: Iterable[str] = DEFAULT_GROUPS, random_state: int = 0
) -> Selector:
    """Learn each candidate's usual performance, and how a table's features move it.

    The features come from `groups`. Their effect is a ridge regression whose strength is chosen on
    held-out families, down to no effect at all, so the selector departs from the best fixed choice
    only as far as the evidence carries.
    """
    if data.tasks["family"].nunique() < FEWEST_FAMILIES:
        raise ValueError(f"Training needs tables from at least {FEWEST_FAMILIES} families.")
    candidates = recommendable(data)
    features = _features_in(data, groups)
    values = data.features[features].to_numpy(dtype=float)
    levels = np.linspace(0, 1, KNOTS + 2)[1:-1]
    knots = data.features[features].quantile(levels, interpolation="nearest").to_numpy("f4").T
    scores = ndtri(percentiles(values, knots))
    weight = task_weights(data.tasks)
    folds = family_folds(data.tasks, FOLDS, random_state)

    performance = np.array([_filled(data.by_candidate(metric)[candidates]) for metric in METRICS])
    means = weight @ performance
    fits = [_fit_departures(scores, p, weight, folds) for p in performance]
    slopes, held_out, ridges = (np.array(part) for part in zip(*fits, strict=True))

    residuals = performance - means[:, None] - held_out
    gain_errors = residuals - residuals[:, :, [candidates.index(BASELINE)]]
    sizes = np.log(abs(gain_errors).mean(axis=(0, 2)) + 0.01)[:, None]
    spread_weights, log_spreads, _ = _tuned_ridge(scores, sizes, weight, folds)
    bounds = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    intervals = _quantile(gain_errors / np.exp(log_spreads), bounds, weight, axis=1)
    residuals -= (weight @ residuals)[:, None]
    strangeness = (scores**2).sum(axis=1) / max(1, len(features))
    return Selector(
        candidates=candidates,
        pool=[candidates[c] for c in _earn_a_place(performance, weight, candidates)],
        features=features,
        about={
            "tasks": len(data.tasks),
            "families": data.tasks["family"].nunique(),
            "versions": data.versions,
            "ridges": dict(zip(METRICS, map(str, ridges), strict=True)),
            "strangeness_limit": float(np.quantile(strangeness, 0.99)),
        },
        knots=knots,
        means=means,
        weights=slopes,
        spread_weights=spread_weights[:, 0],
        intervals=intervals.swapaxes(0, 1),
        gain_variances=weight @ gain_errors**2,
        covariance=(residuals.swapaxes(1, 2) * weight) @ residuals[METRICS.index("roc_auc")],
        costs=_fit_costs(data, candidates),
    )


def recommendable(data: MetaDataset) -> list[str]:
    """The candidates that can score new rows and ran on most tasks."""
    ran = data.by_candidate().notna().mean()
    return [
        name
        for name in ran.index[(ran >= 0.9) | (ran.index == BASELINE)]
        if all(member.recipe.scores_new_rows for member in as_candidate(name).members)
    ]


def task_weights(tasks: pd.DataFrame) -> np.ndarray:
    """Weights that sum to 1, and give each family of a kind an equal say."""
    kind = tasks["kind"].where(tasks["kind"].isin(KIND_SHARES), "derived")
    family = tasks["family"]
    siblings = family.groupby([kind, family]).transform("size")
    weight = kind.map(KIND_SHARES) / family.groupby(kind).transform("nunique") / siblings
    return (weight / weight.sum()).to_numpy(dtype=float)


def family_folds(tasks: pd.DataFrame, n_folds: int, random_state: int) -> np.ndarray:
    """A fold for each task. A family stays whole, and those with native tasks spread evenly."""
    has_native = (tasks["kind"] == "native").groupby(tasks["family"]).any()
    order = has_native.sample(frac=1, random_state=random_state).sort_values(kind="stable").index
    fold = pd.Series(np.arange(len(order)) % n_folds, order)
    return fold[tasks["family"]].to_numpy()


def held_out_masks(folds: np.ndarray) -> Iterator[np.ndarray]:
    return (folds == fold for fold in np.unique(folds))


def _features_in(data: MetaDataset, groups: Iterable[str]) -> list[str]:
    known, groups = descriptors()["group"], [groups] if isinstance(groups, str) else list(groups)
    if unknown := sorted(set(groups) - set(known)):
        raise ValueError(f"There are no groups {unknown}. Choose from {list(known.unique())}.")
    return [name for name in known.index[known.isin(groups)] if name in data.features]


def _filled(performance: pd.DataFrame) -> np.ndarray:
    """A candidate that failed on a task counts as the worst there."""
    values = performance.to_numpy(dtype=float)
    return np.where(np.isnan(values), performance.min(axis=1).fillna(0).to_numpy()[:, None], values)


def _fit_departures(
    scores: np.ndarray, performance: np.ndarray, weight: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    lead = performance - performance[:, [(weight @ performance).argmax()]]
    return _tuned_ridge(scores, CLIP * np.tanh(lead / CLIP), weight, folds)


def _tuned_ridge(
    scores: np.ndarray, targets: np.ndarray, weight: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Slopes, held-out predictions of the deviations from the mean, and the penalty behind both."""
    predictions = np.zeros((len(RIDGES), *targets.shape))
    errors = np.zeros(len(RIDGES))
    for test in held_out_masks(folds):
        train = weight[~test] / weight[~test].sum()
        slopes = _ridge_path(scores[~test], targets[~test], train)
        predictions[:, test] = (scores[test] - train @ scores[~test]) @ slopes
        misses = targets[test] - train @ targets[~test] - predictions[:, test]
        errors += (misses**2).sum(axis=2) @ weight[test]
    best = errors.argmin()
    return _ridge_path(scores, targets, weight)[best], predictions[best], RIDGES[best]


def _ridge_path(scores: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> np.ndarray:
    centred = scores - weight @ scores
    variances, axes = np.linalg.eigh((centred.T * weight) @ centred)
    along = axes.T @ (centred.T * weight) @ targets
    return np.array([axes @ (along / (variances + ridge)[:, None]) for ridge in RIDGES])


def _quantile(values: np.ndarray, shares: list[float], weight: np.ndarray, axis: int) -> np.ndarray:
    return np.quantile(values, shares, axis=axis, weights=weight, method="inverted_cdf")


def _earn_a_place(performance: np.ndarray, weight: np.ndarray, names: list[str]) -> list[int]:
    """The leaders on average, Isolation Forest, then those that win where the others do not."""
    by_mean = np.argsort(-(weight @ performance), axis=1)[:, : POOL_SIZE // 4]
    pool = list(dict.fromkeys([*by_mean.T.ravel().tolist(), names.index(BASELINE)]))
    while len(pool) < min(POOL_SIZE, len(names)):
        best_so_far = performance[:, :, pool].max(axis=2, keepdims=True)
        benefit = (weight @ np.maximum(performance - best_so_far, 0)).sum(axis=0)
        benefit[pool] = -1
        pool.append(int(benefit.argmax()))
    return pool


def _fit_costs(data: MetaDataset, candidates: list[str]) -> np.ndarray:
    """Non-negative least squares on the relative error, so that small tasks count too."""
    terms = cost_terms(data.tasks["n_rows"].to_numpy(), data.tasks["n_columns"].to_numpy())
    unit = terms.mean(axis=0)
    costs = []
    for seconds in data.by_candidate("seconds")[candidates].fillna(0).to_numpy().T:
        scale = seconds + 0.005
        costs.append(nnls(terms / unit / scale[:, None], seconds / scale)[0] / unit)
    return np.array(costs)
