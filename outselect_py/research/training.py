"""Train a selector on a meta-dataset. Every choice made here sees the given tasks alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtri

from outselect_py.detectors.candidates import BASELINE, as_candidate
from outselect_py.research.metadataset import MetaDataset
from outselect_py.research.ridge import Fit, tuned_ridge
from outselect_py.selector.description import descriptors
from outselect_py.selector.model import COVERAGE, METRICS, Selector, beyond, cost_terms, percentiles

KNOTS = 49
CLIP = 0.05  # a difference in performance beyond this says little more about which is better
FOLDS = 5
MARGINS = (0.0, 0.0005, 0.001, 0.002, 0.005, 1.0)
# To be worth computing, a group must cut the held-out error by this share, and add this share to
# what the groups before it have cut.
LEAST_CUT = 0.001
LEAST_ADDITION = 0.25
POOL_SIZE = 32
FEWEST_FAMILIES = 3


def train_selector(
    data: MetaDataset, *, groups: Iterable[str] | None = None, random_state: int = 0
) -> Selector:
    """Learn each candidate's usual performance, and how a table's features move it.

    The features' effect is a ridge regression. Held-out families choose its strength, down to no
    effect at all, its `groups` of features unless those are given, and the margin below which an
    effect is ignored. So the selector leaves the best fixed choice only where evidence carries it.
    """
    if data.tasks["family"].nunique() < FEWEST_FAMILIES:
        raise ValueError(f"Training needs tables from at least {FEWEST_FAMILIES} families.")
    candidates = recommendable(data)
    weight = task_weights(data.tasks)
    folds = family_folds(data.tasks, FOLDS, random_state)
    performance = np.array([_filled(data.by_candidate(metric)[candidates]) for metric in METRICS])
    means = weight @ performance
    leads = [p - p[:, [mean.argmax()]] for p, mean in zip(performance, means, strict=True)]
    targets = [CLIP * np.tanh(lead / CLIP) for lead in leads]

    group_of = descriptors()["group"].reindex(data.features.columns).to_numpy()
    levels = np.linspace(0, 1, KNOTS + 2)[1:-1]
    knots = data.features.quantile(levels, interpolation="nearest").to_numpy("f4").T
    scores = ndtri(percentiles(data.features.to_numpy(dtype=float), knots))
    fitting = (scores, group_of, None if groups is None else _checked(groups), weight, folds)
    departures = _fit_on_groups(np.hstack(targets), *fitting)
    slopes, held_out = (np.array(np.hsplit(part, len(METRICS))) for part in departures[:2])
    margin = _best_margin(performance, means, held_out, weight)

    residuals = performance - means[:, None] - beyond(held_out, margin)
    gain_errors = residuals - residuals[:, :, [candidates.index(BASELINE)]]
    spread = _fit_on_groups(np.log(abs(gain_errors).mean(axis=(0, 2)) + 0.01)[:, None], *fitting)
    used = np.isin(group_of, group_of[slopes.any(axis=(0, 2)) | spread.slopes.any(axis=1)])
    bounds = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    unit_errors = gain_errors / np.exp(spread.held_out)
    intervals = np.quantile(unit_errors, bounds, axis=1, weights=weight, method="inverted_cdf")
    residuals -= (weight @ residuals)[:, None]
    strangeness = (scores[:, used] ** 2).sum(axis=1) / max(1, used.sum())
    return Selector(
        candidates=candidates,
        pool=[candidates[c] for c in _earn_a_place(performance, weight, candidates)],
        features=data.features.columns[used].tolist(),
        about={
            "tasks": len(data.tasks),
            "families": data.tasks["family"].nunique(),
            "versions": data.versions,
            "penalty": str(departures.penalty),
            "fewest_rows": int(data.tasks["n_rows"].min()),
            "most_columns": int(data.tasks["n_columns"].max()),
            "strangeness_limit": float(np.quantile(strangeness, 0.99)),
        },
        knots=knots[used],
        means=means,
        weights=slopes[:, used],
        margin=margin,
        spread_weights=spread.slopes[used, 0],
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
    """Weights that sum to 1. Each kind has an equal say, and so has each family within a kind."""
    kind = tasks["kind"].where(tasks["kind"].isin(["native", "resampled"]), "derived")
    family = tasks["family"]
    siblings = family.groupby([kind, family]).transform("size")
    weight = 1 / family.groupby(kind).transform("nunique") / siblings
    return (weight / weight.sum()).to_numpy(dtype=float)


def family_folds(tasks: pd.DataFrame, n_folds: int, random_state: int) -> np.ndarray:
    """A fold for each task. A family stays whole, and those with native tasks spread evenly."""
    has_native = (tasks["kind"] == "native").groupby(tasks["family"]).any()
    order = has_native.sample(frac=1, random_state=random_state).sort_values(kind="stable").index
    fold = pd.Series(np.arange(len(order)) % n_folds, order)
    return fold[tasks["family"]].to_numpy()


def _checked(groups: Iterable[str]) -> list[str]:
    known, groups = descriptors()["group"], [groups] if isinstance(groups, str) else list(groups)
    if unknown := sorted(set(groups) - set(known)):
        raise ValueError(f"There are no groups {unknown}. Choose from {list(known.unique())}.")
    return groups


def _fit_on_groups(
    targets: np.ndarray,
    scores: np.ndarray,
    group_of: np.ndarray,
    groups: list[str] | None,
    weight: np.ndarray,
    folds: np.ndarray,
) -> Fit:
    """Without given groups, add one at a time for as long as that helps on held-out families."""

    def fit_on(chosen: list[str]) -> Fit:
        used = np.isin(group_of, chosen)
        fit = tuned_ridge(scores[:, used], targets, weight, folds)
        slopes = np.zeros((len(used), targets.shape[1]))
        slopes[used] = fit.slopes
        return fit._replace(slopes=slopes)

    chosen = groups or []
    fit = start = fit_on(chosen)
    while groups is None and (rest := sorted(set(group_of) - set(chosen))):
        trials = {group: fit_on([*chosen, group]) for group in rest}
        best = min(rest, key=lambda group: trials[group].error)
        needed = max(LEAST_CUT * start.error, LEAST_ADDITION * (start.error - fit.error))
        if fit.error - trials[best].error <= needed:
            break
        chosen, fit = [*chosen, best], trials[best]
    return fit


def _best_margin(
    performance: np.ndarray, means: np.ndarray, held_out: np.ndarray, weight: np.ndarray
) -> float:
    """The margin under which the held-out picks did best. The largest allows no departure."""

    def achieved(margin: float) -> float:
        picks = (means[:, None] + beyond(held_out, margin)).argmax(axis=2, keepdims=True)
        return weight @ np.take_along_axis(performance, picks, axis=2).mean(axis=(0, 2))

    return max(MARGINS, key=achieved)


def _filled(performance: pd.DataFrame) -> np.ndarray:
    """A candidate that failed on a task counts as the worst there."""
    values = performance.to_numpy(dtype=float)
    return np.where(np.isnan(values), performance.min(axis=1).fillna(0).to_numpy()[:, None], values)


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
