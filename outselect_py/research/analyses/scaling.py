"""How much the scaling of the columns matters to a detector."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from scipy import stats

from outselect_py.detectors.candidates import is_single
from outselect_py.research.analyses.mixed import MixedModel, fit_mixed_model
from outselect_py.research.analyses.ranks import DIGITS, RankTest, rank_test
from outselect_py.research.analyses.study import Measured, as_study, measured_names

OUTSELECT_SCALINGS = ("minmax", "standard", "robust", "mad", "none")
MATERIAL_CHANGE = 0.05
_PAIRED = ("families", "lead", "low", "high", "p_value", "wins", "wins_low", "wins_high", "p_wins")


class FamilyTest(NamedTuple):
    """Kruskal and Wallis's test that the families are alike in how sensitive their tables are."""

    statistic: float
    p_value: float
    families: pd.Series
    """The mean of `tables` in each family, the most sensitive first."""
    tables: pd.Series
    """The number of detectors that are sensitive on each table."""


@dataclass(frozen=True, eq=False, repr=False)
class ScalingSensitivity:
    """Made by `scaling_sensitivity`."""

    cells: pd.DataFrame
    """What the tests read: the mean `value` of each `family`, `detector` and `scaling`."""
    overall: RankTest
    """The scalings compared across families, on the mean over the detectors."""
    detectors: pd.DataFrame
    """Per detector: its `best` and `worst` scaling by rank, the mean `range` between scalings on
    a table, the share of tables that are `sensitive` (a range above 0.05), and Friedman's test."""
    ranges: pd.DataFrame
    """For each table and detector, the best scaling's performance less the worst's."""
    families: pd.Series

    def mixed_model(self, interaction: bool = False) -> MixedModel:
        """Fit `value ~ scaling + detector`, or `scaling * detector`, with random families."""
        return fit_mixed_model(self.cells, interaction)

    def compare_detectors(self) -> RankTest:
        """Whether some detectors are more sensitive than others. Rank 1 is the most sensitive."""
        return rank_test(self.ranges.groupby(self.families).mean())

    def compare_families(self, threshold: float = MATERIAL_CHANGE) -> FamilyTest:
        """Whether some families are more sensitive than others."""
        counts = (self.ranges > threshold).sum(axis=1).rename("sensitive")
        by_family = counts.groupby(self.families)
        if counts.nunique() < 2:
            raise ValueError(
                "Every table is sensitive for as many detectors. Try another threshold."
            )
        test = stats.kruskal(*(own for _, own in by_family))
        means = by_family.mean().sort_values(ascending=False, kind="stable")
        return FamilyTest(float(test.statistic), float(test.pvalue), means, counts)

    def __repr__(self) -> str:
        return (
            f"<ScalingSensitivity of {len(self.detectors)} detectors to "
            f"{self.overall.mean_ranks.index.tolist()}, best first: p = {self.overall.p_value:.2g}>"
        )


def scaling_sensitivity(
    data: Measured, scalings: Iterable[str] | None = None
) -> ScalingSensitivity:
    """Compare scalings, over the detectors that were measured on every one of them.

    Candidates are named "DETECTOR on SCALING". `scalings` defaults to as many of outselect's five
    as one detector has, or to all of a detector's if that is fewer than two. The first of them is
    the mixed model's reference.
    """
    from statsmodels.stats.multitest import multipletests

    study = as_study(data)
    measured = by_scaling(study.performance, scalings)
    chosen = next(iter(measured.values())).columns.tolist()
    means, rows = {}, {}
    for detector, results in measured.items():
        by_family = results.groupby(study.families).mean()
        if len(by_family) > 1:
            means[detector] = by_family
            rows[detector] = _summary(results, study.families, rank_test(by_family))
    if not means:
        raise ValueError(
            f"No detector has results for all of {chosen} in two or more families. "
            "Name fewer scalings, or measure more."
        )
    detectors = pd.DataFrame.from_dict(rows, orient="index").rename_axis("detector")
    detectors["p_holm"] = multipletests(detectors["p_value"], method="holm")[1]
    wide = pd.concat(means, names=["detector", "family"])
    cells = wide.reset_index().melt(["family", "detector"], var_name="scaling")
    cells["detector"] = pd.Categorical(cells["detector"], list(means))
    cells["scaling"] = pd.Categorical(cells["scaling"], chosen)
    ranges = pd.DataFrame({name: spread_of(measured[name]) for name in means})
    overall = rank_test(wide.groupby("family").mean())
    return ScalingSensitivity(cells, overall, detectors, ranges, study.families[ranges.index])


def compare_scalings(data: Measured, against: str = "none", *, share: float = 0.5) -> pd.DataFrame:
    """For each detector, each of its other scalings beside `against`, over the families.

    `lead` is the mean difference, with its 95% interval and a paired t test. `wins` is the share of
    the families that differ on which it is ahead, with its interval and a binomial test against
    `share`. `p_holm` corrects the t tests for their number.
    """
    from statsmodels.stats.multitest import multipletests

    study, rows = as_study(data), {}
    measured = _scalings_by_detector(study.performance.columns)
    measured_names(against, dict.fromkeys(s for own in measured.values() for s in own))
    for detector, own in measured.items():
        for scaling in (s for s in own if s != against and against in own):
            ours, theirs = (study.performance[f"{detector} on {s}"] for s in (scaling, against))
            leads = (ours - theirs).groupby(study.families).mean().dropna().round(DIGITS)
            if len(leads) > 1:
                rows[detector, scaling] = _paired(leads, share)
    if not rows:
        raise ValueError(f"No detector has {against!r} and another scaling in two families.")
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["detector", "scaling"])
    return table.assign(p_holm=multipletests(table["p_value"].fillna(1), method="holm")[1])


def _paired(leads: pd.Series, share: float) -> dict[str, float]:
    found = {"families": len(leads), "lead": leads.mean()}
    if leads.nunique() > 1:
        test = stats.ttest_1samp(leads, 0)
        low, high = test.confidence_interval()
        found |= {"low": low, "high": high, "p_value": test.pvalue}
    if leads.any():
        signs = stats.binomtest(int((leads > 0).sum()), int((leads != 0).sum()), share)
        low, high = signs.proportion_ci()
        found |= {
            "wins": signs.statistic,
            "wins_low": low,
            "wins_high": high,
            "p_wins": signs.pvalue,
        }
    return dict.fromkeys(_PAIRED, float("nan")) | found


def by_scaling(
    performance: pd.DataFrame, scalings: Iterable[str] | None
) -> dict[str, pd.DataFrame]:
    """For each detector that has all the scalings, a column of each, on the tables that do."""
    measured = _scalings_by_detector(performance.columns)
    chosen = _chosen(measured, scalings)
    found = {
        name: performance[[f"{name} on {s}" for s in chosen]].set_axis(chosen, axis=1).dropna()
        for name, own in measured.items()
        if set(chosen) <= set(own)
    }
    if not found:
        raise ValueError(f"No detector has results for all of {chosen}. Name fewer scalings.")
    return found


def spread_of(results: pd.DataFrame) -> pd.Series:
    return results.max(axis=1) - results.min(axis=1)


def _scalings_by_detector(candidates: Iterable[str]) -> dict[str, list[str]]:
    measured: dict[str, list[str]] = {}
    for name in candidates:
        detector, _, scaling = name.partition(" on ")
        if scaling and is_single(name):
            measured.setdefault(detector, []).append(scaling)
    return measured


def _chosen(measured: dict[str, list[str]], wanted: Iterable[str] | None) -> list[str]:
    if wanted is None:
        classic = [[s for s in OUTSELECT_SCALINGS if s in own] for own in measured.values()]
        sets = [own for own in classic if len(own) > 1] or list(measured.values())
        chosen = max(sets, key=lambda own: (len(own), sets.count(own)), default=[])
    else:
        chosen = measured_names(wanted, dict.fromkeys(s for own in measured.values() for s in own))
    if len(chosen) < 2:
        raise ValueError(
            "Comparing scalings needs one detector on at least two, such as "
            "'KNN(k=3%) on minmax' and 'KNN(k=3%) on robust'. Measure or name more."
        )
    return chosen


def _summary(results: pd.DataFrame, families: pd.Series, test: RankTest) -> dict[str, object]:
    spread = spread_of(results)
    return {
        "best": test.mean_ranks.index[0],
        "worst": test.mean_ranks.index[-1],
        "range": spread.groupby(families).mean().mean(),
        "sensitive": (spread > MATERIAL_CHANGE).groupby(families).mean().mean(),
        "families": test.n_blocks,
        "statistic": test.statistic,
        "p_value": test.p_value,
    }
