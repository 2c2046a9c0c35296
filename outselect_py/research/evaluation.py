"""Judge selectors on families that they have not seen."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from outselect_py.detectors.candidates import BASELINE, algorithm_of, is_single
from outselect_py.research.forests import GoodnessForests
from outselect_py.research.metadataset import MetaDataset
from outselect_py.research.training import (
    FEWEST_FAMILIES,
    family_folds,
    label_free,
    learned_metrics,
    measured_tasks,
    train_selector,
)
from outselect_py.selector.description import feature_groups
from outselect_py.selector.model import Selector
from outselect_py.selector.ranking import expected_gains

SELECTOR = "Selector"
FOLDS = 10


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Held-out results. Native and error tasks are the ones judged, or all if there are none."""

    data: MetaDataset
    selectors: dict[str, Selector]
    """For each judged task, a selector that saw nothing of its family."""
    picks: pd.DataFrame
    """The candidate that each method chose for each task."""

    @property
    def metrics(self) -> list[str]:
        return next(iter(self.selectors.values())).metrics

    def only(self, tasks: pd.Index) -> "Evaluation":
        """The results on those of these tasks that were judged."""
        if (picks := self.picks[self.picks.index.isin(tasks)]).empty:
            raise ValueError("None of these tasks was judged. Give those that were measured.")
        return Evaluation(self.data, {task: self.selectors[task] for task in picks.index}, picks)

    def by_task(self) -> pd.DataFrame:
        """The metrics of each method's pick, indexed by task and method."""
        chosen = self.picks.rename_axis(columns="method").stack().dropna()
        keys = pd.MultiIndex.from_arrays([chosen.index.get_level_values("table"), chosen])
        return self.data.performance.reindex(keys)[self.metrics].set_axis(chosen.index)

    def by_family(self, peers: pd.DataFrame | None = None) -> pd.DataFrame:
        """Family means, with a column per metric and method. `peers` is laid out as `by_task`."""
        results = pd.concat([self.by_task(), peers]).reset_index()
        results["family"] = results["table"].map(self.data.tasks["family"])
        means = results.groupby(["family", "method"], sort=False)[self.metrics].mean()
        return means.unstack(sort=False)

    def summary(self, peers: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each method's mean, and the selector's lead with its 95% interval and Holm's p."""
        means = self.by_family(peers)
        return pd.concat(
            {metric: compare(means[metric], SELECTOR) for metric in self.metrics}, axis=1
        )

    def coverage(self) -> pd.DataFrame:
        """How often the true gain lay in the 90% interval, for the pick and for all of the pool."""
        shares = {}
        for metric in self.metrics:
            truth = self.data.by_candidate(metric)
            inside = {}
            for task, selector in self.selectors.items():
                baseline = selector.baseline_name
                ranking = _ranking(selector, self.data.features.loc[task], metric).drop(baseline)
                gain = truth.loc[task, ranking.index] - truth.loc[task, baseline]
                hits = gain.between(ranking["gain_low"], ranking["gain_high"])
                inside[task] = {"pick": hits.iloc[:1].mean(), "pool": hits.mean()}
            shares[metric] = self.family_mean(pd.DataFrame(inside).T)
        return pd.DataFrame(shares)

    def family_mean(self, per_task: pd.DataFrame) -> pd.Series:
        return per_task.groupby(self.data.tasks["family"]).mean().mean()


def cross_validate(
    data: MetaDataset,
    *,
    looking_for: str = "anything",
    groups: Sequence[str] | None = None,
    metric: str | None = None,
    n_folds: int = FOLDS,
    forests: bool = False,
    random_state: int = 0,
) -> Evaluation:
    """Train without each fold of families, tuning and pruning included, and pick for that fold.

    `forests` adds outselect's own method, which takes far longer than the rest.
    """
    data = measured_tasks(data.for_finding(looking_for), learned_metrics(data, metric))
    if n_folds < 2 or data.tasks["family"].nunique() < 2 * FEWEST_FAMILIES:
        raise ValueError(
            f"Cross-validation needs at least 2 folds and {2 * FEWEST_FAMILIES} families."
        )
    selectors: dict[str, Selector] = {}
    picks = []
    for training, judged in _splits(data, n_folds, random_state):
        selector = train_selector(
            training,
            looking_for=looking_for,
            groups=groups,
            metric=metric,
            random_state=random_state,
        )
        selectors |= dict.fromkeys(judged, selector)
        features, aim = data.features.loc[judged], selector.judged_by(None, looking_for)
        usual = pd.Series(selector.means[selector.metrics.index(aim)], selector.candidates)
        chosen: dict[str, pd.Series | Hashable] = {
            SELECTOR: best_candidates(selector, features, aim)
        }
        if selector.metrics[1:]:
            chosen["Selector, asked for average precision"] = best_candidates(
                selector, features, "average_precision"
            )
        chosen["Best fixed candidate"] = usual[selector.suited].idxmax()
        if singles := list(filter(is_single, usual.index)):
            chosen["Best fixed single detector"] = usual[singles].idxmax()
        if BASELINE in usual:
            chosen["Isolation Forest, as measured here"] = BASELINE
        if forests:
            chosen["outselect's forests"] = _forest_picks(training, usual, features, random_state)
        truth = data.by_candidate(aim).loc[judged, selector.candidates]
        chosen["Best in hindsight"] = truth.fillna(-np.inf).idxmax(axis=1)
        picks.append(pd.DataFrame(chosen, judged))
    return Evaluation(data, selectors, pd.concat(picks))


def ablation(
    data: MetaDataset,
    *,
    looking_for: str = "anything",
    metric: str | None = None,
    n_folds: int = FOLDS,
    random_state: int = 0,
) -> pd.DataFrame:
    """The selector's held-out means with no features, each group alone, all, and those chosen."""
    every = list(feature_groups(label_free(data.features).columns).unique())
    sets: dict[str, list[str] | None] = {
        "none": [],
        **{g: [g] for g in every},
        "all": every,
        "chosen": None,
    }
    rows = {}
    for name, groups in sets.items():
        found = cross_validate(
            data,
            looking_for=looking_for,
            groups=groups,
            metric=metric,
            n_folds=n_folds,
            random_state=random_state,
        )
        means = found.by_family().mean().xs(SELECTOR, level="method")
        rows[name] = {**means, "explained": _explained(found)}
    return pd.DataFrame(rows).T.rename_axis("features")


def compare(by_family: pd.DataFrame, leader: str) -> pd.DataFrame:
    """Paired comparisons of one column with each of the others."""
    from statsmodels.stats.multitest import multipletests

    leads = by_family.drop(columns=leader).rsub(by_family[leader], axis=0)
    margin = stats.t.ppf(0.975, leads.count() - 1) * leads.sem()
    p_values = [
        stats.wilcoxon(lead.dropna()).pvalue if lead.any() else 1 for _, lead in leads.items()
    ]
    columns = {
        "mean": by_family.mean(),
        "lead": leads.mean(),
        "low": leads.mean() - margin,
        "high": leads.mean() + margin,
        "p_holm": pd.Series(multipletests(p_values, method="holm")[1], leads.columns),
    }
    return pd.DataFrame(columns).loc[by_family.columns]


def best_candidates(selector: Selector, features: pd.DataFrame, metric: str) -> pd.Series:
    expected = selector.expected(selector.standardised(features), metric)
    return pd.DataFrame(expected, features.index, selector.candidates)[selector.suited].idxmax(
        axis=1
    )


def _ranking(selector: Selector, description: pd.Series, metric: str) -> pd.DataFrame:
    return expected_gains(selector, description, metric, selector.suited)


def _splits(data: MetaDataset, n_folds: int, seed: int) -> Iterator[tuple[MetaDataset, pd.Index]]:
    is_real = data.tasks["kind"].isin(["native", "errors"]).to_numpy()
    is_judged = is_real if is_real.any() else ~is_real
    folds = family_folds(data.tasks, n_folds, seed)
    for test in (folds == fold for fold in range(n_folds)):
        if (test & is_judged).any():
            yield data.subset(~test), data.tasks.index[test & is_judged]


def _explained(found: Evaluation) -> float:
    """The share of the candidates' held-out differences that the features predict."""
    truth = found.data.by_candidate(metric := found.metrics[0])
    errors = {}
    for task, selector in found.selectors.items():
        actual = truth.loc[task, selector.candidates] / selector.unit
        expected = selector.expected(selector.standardised(found.data.features.loc[task]), metric)
        errors[task] = [(actual - expected).var(), (actual - selector.means[0]).var()]
    with_features, without = found.family_mean(pd.DataFrame(errors).T)
    return 1 - with_features / without


def _forest_picks(
    training: MetaDataset, usual: pd.Series, features: pd.DataFrame, seed: int
) -> pd.Series:
    """One forest for each algorithm at its best setting, on outselect's features alone."""
    singles = usual[list(filter(is_single, usual.index))]
    detectors = singles.groupby(algorithm_of).idxmax()
    groups = feature_groups(training.features.columns)
    names = groups.index[~groups.isin(["landmarks", "structure"])]
    forests = GoodnessForests("relative", random_state=seed)
    forests.fit(training.features[names], training.by_candidate(training.default_metric)[detectors])
    return forests.predict_proba(features).idxmax(axis=1)
