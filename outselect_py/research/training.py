"""Train a selector on a meta-dataset. Every choice made here sees the given tasks alone."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtri
from scipy.stats import t as student

from outselect_py.detectors.candidates import BASELINE, CLEAN_MIXES, MIXES
from outselect_py.features import catalogue
from outselect_py.research.metadataset import MetaDataset
from outselect_py.research.ridge import Fit, tuned_ridge
from outselect_py.selector.description import feature_groups
from outselect_py.selector.model import (
    COVERAGE,
    LARGEST,
    METRICS,
    Selector,
    beyond,
    cost_terms,
    percentiles,
)

KNOTS = 49
CLIP = 0.05  # a difference in performance beyond this says little more about which is better
FOLDS = 5
MARGINS = (0.0, 0.0005, 0.001, 0.002, 0.005, 1.0)
# To be worth computing, a group must cut the held-out error by this share, and add this share to
# what the groups before it have cut.
LEAST_CUT = 0.001
LEAST_ADDITION = 0.25
STANDARD_ERRORS = 2.0
CONTENDING = 0.1
POOL_SIZE = 32
FEWEST_FAMILIES = 3
LONG_TASK_ROWS, FEWEST_LONG_TASKS = 4_000, 20


def train_selector(
    data: MetaDataset,
    *,
    looking_for: str = "anything",
    groups: Iterable[str] | None = None,
    metric: str | None = None,
    random_state: int = 0,
) -> Selector:
    """Learn each candidate's usual performance, and how a table's features move it.

    The features' effect is a ridge regression. Held-out families choose its strength, down to no
    effect at all, its `groups` of features unless those are given, and the margin below which an
    effect is ignored. So the selector leaves the best fixed choice only where evidence carries it.
    `looking_for` chooses the tasks to learn from. Without `metric`, it learns ROC AUC and average
    precision, or else the data's first metric. Features that need labels are never used.
    """
    metrics = learned_metrics(data, metric)
    timed, data = data, measured_tasks(data.for_finding(looking_for), metrics)
    if data.tasks["family"].nunique() < FEWEST_FAMILIES:
        raise ValueError(f"Training needs tables from at least {FEWEST_FAMILIES} families.")
    candidates, features = recommendable(data, metrics[0]), label_free(data.features)
    weight = task_weights(data.tasks)
    folds = family_folds(data.tasks, FOLDS, random_state)
    performance = np.array([worst_for_missing(data.by_candidate(m)[candidates]) for m in metrics])
    # The constants here suit values of up to 1, and other metrics may be in any unit.
    largest = float(abs(performance).max()) or 1.0
    unit = 1.0 if 0.1 < largest <= 1 or (largest <= 1 and metrics[0] in METRICS) else largest
    performance /= unit
    means = weight @ performance
    baseline = candidates.index(BASELINE) if BASELINE in candidates else int(means[0].argmax())
    is_suited = _suited(candidates, data, looking_for)
    offered = np.where(is_suited, means, -np.inf)
    leads = [p - p[:, [mean.argmax()]] for p, mean in zip(performance, offered, strict=True)]
    # Features are asked only about the candidates that could win.
    contends = offered > offered.max(axis=1, keepdims=True) - CONTENDING
    contending = np.hstack(leads)[:, contends.ravel()]
    targets = CLIP * np.tanh(contending / CLIP)

    group_of = feature_groups(features.columns).to_numpy()
    levels = np.linspace(0, 1, KNOTS + 2)[1:-1]
    knots = features.quantile(levels, interpolation="nearest").to_numpy("f4").T.reshape(-1, KNOTS)
    scores = ndtri(percentiles(features.to_numpy(dtype=float), knots))
    chosen = None if groups is None else _checked(groups, group_of)
    departures = _fit_on_groups(targets, scores, group_of, chosen, weight, folds)
    stretch = _stretch(departures.held_out, contending, targets, weight)
    slopes, held_out = (stretch * _unstacked(part, contends) for part in departures[:2])
    margin = _best_margin(performance, offered, held_out, weight, data.tasks["family"])
    # A feature that cannot move the pick is not worth its time.
    used = slopes.any(axis=(0, 2)) & (margin < max(MARGINS))

    residuals = performance - means[:, None] - beyond(held_out, margin)
    gain_errors = residuals - residuals[:, :, [baseline]]
    sizes = np.log(abs(gain_errors[:, :, is_suited]).mean(axis=(0, 2)) + 0.01)
    spread = tuned_ridge(scores[:, used], sizes[:, None], weight, folds)
    unit_errors = gain_errors / np.exp(spread.held_out)
    intervals = _intervals(unit_errors, weight, data.tasks["family"].nunique())
    residuals -= (weight @ residuals)[:, None]
    strangeness = (scores[:, used] ** 2).sum(axis=1) / max(1, used.sum())
    pool = _earn_a_place(performance, offered, weight, baseline)
    return Selector(
        candidates=candidates,
        pool=[candidates[c] for c in pool],
        features=features.columns[used].tolist(),
        about={
            "suited": [candidates[c] for c in pool if is_suited[c] or c == baseline],
            "metrics": metrics,
            "unit": unit,
            "baseline": candidates[baseline],
            "definition": data.definition,
            "own": [name for name in data.own.candidates if name in candidates],
            "clean": data.clean,
            "tasks": len(data.tasks),
            "families": data.tasks["family"].nunique(),
            "versions": data.versions,
            "penalty": str(departures.penalty),
            **_extremes(data.tasks),
            "strangeness_limit": float(np.quantile(strangeness, 0.99)),
        },
        knots=knots[used],
        means=means,
        weights=slopes[:, used],
        margin=margin,
        spread_weights=spread.slopes[:, 0],
        intervals=intervals.swapaxes(0, 1),
        gain_variances=weight @ gain_errors**2,
        covariance=(residuals.swapaxes(1, 2) * weight) @ residuals[0],
        costs=_fit_costs(timed, candidates),
        own=data.own,
    )


def learned_metrics(data: MetaDataset, metric: str | None) -> list[str]:
    """Average precision goes with ROC AUC if it was measured wherever that was."""
    if metric is None and set(METRICS) <= set(data.metrics):
        first, second = (data.performance[name].notna() for name in METRICS)
        return list(METRICS) if first.equals(second) else [METRICS[0]]
    if metric not in (None, *data.metrics):
        raise ValueError(f"There is no metric {metric!r}. Use one of {data.metrics}.")
    return [metric or data.default_metric]


def measured_tasks(data: MetaDataset, metrics: list[str]) -> MetaDataset:
    has_result = data.performance[metrics[0]].notna().groupby(level="table").any()
    has_result = has_result.reindex(data.tasks.index, fill_value=False)
    return data if has_result.all() else data.subset(has_result)


def label_free(features: pd.DataFrame) -> pd.DataFrame:
    """Within the range of the selector's float32."""
    kept = features.drop(columns=catalogue().query("needs_labels").index, errors="ignore")
    return kept.clip(-LARGEST, LARGEST)


def _extremes(tasks: pd.DataFrame) -> dict[str, int]:
    """Results from elsewhere do not say how large their tables were."""
    found = {"fewest_rows": tasks["n_rows"].min(), "most_columns": tasks["n_columns"].max()}
    return {name: int(value) for name, value in found.items() if not np.isnan(value)}


def _suited(candidates: list[str], data: MetaDataset, looking_for: str) -> np.ndarray:
    """Mark the candidates that can do the job.

    To find anything, one must judge both cells and rows. Features could tell which folder a task
    came from, but not which kind of outlier a user's table holds.
    """
    is_suited = np.ones(len(candidates), bool)
    if looking_for == "groups" and not data.clean:  # After a clean history, judges find those too.
        is_suited = np.array(
            [not ((c := data.own.find(name)) and c.n_judges) for name in candidates]
        )
    elif looking_for == "anything" and 0 < (data.tasks["kind"] == "errors").mean() < 1:
        is_suited = np.isin(candidates, MIXES + CLEAN_MIXES)
    return is_suited | (not is_suited.any())


def _stretch(
    predicted: np.ndarray, leads: np.ndarray, clipped: np.ndarray, weight: np.ndarray
) -> float:
    """How much larger the foreseen leads are than their clipped forms, which they must outweigh."""
    full, cut = (weight @ np.vecdot(predicted, part - weight @ part) for part in (leads, clipped))
    return float(np.clip(full / cut, 1, 1 / CLIP)) if cut > 0 else 1.0


def _unstacked(columns: np.ndarray, contends: np.ndarray) -> np.ndarray:
    """From a column per contender to (metric, row, candidate), with 0 for the others."""
    spread_out = np.zeros((len(columns), *contends.shape))
    spread_out[:, contends] = columns
    return spread_out.swapaxes(0, 1)


def _intervals(errors: np.ndarray, weight: np.ndarray, n_families: int) -> np.ndarray:
    """Quantiles of the errors, widened for what so many families cannot show of a new one."""
    bounds = np.array([1 - COVERAGE, 1 + COVERAGE]) / 2
    seen = np.quantile(errors, bounds, axis=1, weights=weight, method="inverted_cdf")
    widening = student.ppf(bounds[1], n_families - 1) / ndtri(bounds[1])
    return seen * widening * np.sqrt((n_families + 1) / (n_families - 1))


def recommendable(data: MetaDataset, metric: str) -> list[str]:
    """The candidates that ran on most tasks, unless they are known not to score new rows."""
    ran = data.by_candidate(metric).notna().mean()
    names = [
        name
        for name in ran.index[(ran >= 0.9) | (ran.index == BASELINE)]
        if not (found := data.own.find(name))
        or all(m.recipe.scores_new_rows for m in found.members)
    ]
    if not names:
        raise ValueError(
            f"No candidate has a {metric} on 90% of the tables. Leave some tables out."
        )
    return names


def task_weights(tasks: pd.DataFrame) -> np.ndarray:
    """Weights that sum to 1. Each kind has an equal say, and so has each family within a kind."""
    kind = tasks["kind"].where(tasks["kind"].isin(["native", "resampled", "errors"]), "derived")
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


def _checked(groups: Iterable[str], known: np.ndarray) -> list[str]:
    groups = [groups] if isinstance(groups, str) else list(groups)
    if unknown := sorted(set(groups) - set(known)):
        raise ValueError(f"There are no groups {unknown}. Choose from {[*dict.fromkeys(known)]}.")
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
    performance: np.ndarray,
    means: np.ndarray,
    held_out: np.ndarray,
    weight: np.ndarray,
    families: pd.Series,
) -> float:
    """The margin under which the held-out picks did best. The largest allows no departure."""

    def achieved(margin: float) -> np.ndarray:
        picks = (means[:, None] + beyond(held_out, margin)).argmax(axis=2, keepdims=True)
        return weight * np.take_along_axis(performance, picks, axis=2).mean(axis=(0, 2))

    def sure_gain(margin: float) -> float:
        """Less its standard errors, so that luck does not send users to another candidate."""
        gains = pd.Series(achieved(margin) - achieved(max(MARGINS))).groupby(families.values).sum()
        return gains.sum() - STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))

    return max(MARGINS[::-1], key=sure_gain)


def worst_for_missing(performance: pd.DataFrame) -> np.ndarray:
    """A candidate that failed on a task counts as the worst there."""
    values = performance.to_numpy(dtype=float)
    return np.where(np.isnan(values), performance.min(axis=1).fillna(0).to_numpy()[:, None], values)


def _earn_a_place(
    performance: np.ndarray, offered: np.ndarray, weight: np.ndarray, baseline: int
) -> list[int]:
    """The leaders on average, the baseline, then those that win where the others do not."""
    by_mean = np.argsort(-offered, axis=1, kind="stable")[:, : POOL_SIZE // 2]
    pool = list(dict.fromkeys([*by_mean.T.ravel().tolist(), baseline]))
    while len(pool) < min(POOL_SIZE, offered.shape[1]):
        best_so_far = performance[:, :, pool].max(axis=2, keepdims=True)
        benefit = (weight @ np.maximum(performance - best_so_far, 0)).sum(axis=0)
        benefit[pool] = -1
        pool.append(int(benefit.argmax()))
    return pool


def _fit_costs(data: MetaDataset, candidates: list[str]) -> np.ndarray:
    """Non-negative least squares on the relative error, so that small tasks count too."""
    terms = cost_terms(data.tasks["n_rows"].to_numpy(), data.tasks["n_columns"].to_numpy())
    if "seconds" not in data.performance or np.isnan(terms).any():
        return np.zeros((len(candidates), terms.shape[1]))
    unit, is_long = terms.mean(axis=0), data.tasks["n_rows"].to_numpy() >= LONG_TASK_ROWS
    measured = data.by_candidate("seconds").fillna(0)

    @cache
    def cost(name: str) -> np.ndarray:
        # Apart, the members' costs carry over to large tables better than their sum does.
        members = [m.name for m in found.members] if (found := data.own.find(name)) else []
        if len(members) > 1 and set(members) <= set(measured):
            return np.sum([cost(member) for member in members], axis=0)
        seconds = measured[name].to_numpy()
        design, targets = terms / unit / (seconds + 0.005)[:, None], seconds / (seconds + 0.005)
        growth = np.zeros(len(unit))
        if is_long.sum() >= FEWEST_LONG_TASKS:
            # Only these show what a further row costs, once no detector is fitted on more.
            found = nnls(design[is_long][:, [0, 1, -2, -1]], targets[is_long])[0]
            growth[-2:] = found[-2:]
        return (growth + nnls(design, targets - design @ growth)[0]) / unit

    return np.array([cost(name) for name in candidates])
