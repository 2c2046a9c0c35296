"""How much the scaling of the columns matters to a detector."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from outselect_py.detectors.candidates import is_single
from outselect_py.research.analyses.mixed import MixedModel, fit_mixed_model
from outselect_py.research.analyses.ranks import RankTest, rank_test
from outselect_py.research.analyses.study import Measured, as_study, measured_names

OUTSELECT_SCALINGS = ("minmax", "standard", "robust", "mad", "none")
MATERIAL_CHANGE = 0.05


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

    def mixed_model(self) -> MixedModel:
        """Fit `value ~ scaling + detector`, with the family as random effect."""
        return fit_mixed_model(self.cells)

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
    measured = _scalings_by_detector(study.performance.columns)
    chosen = _chosen(measured, scalings)
    means, rows = {}, {}
    for detector in (name for name, own in measured.items() if set(chosen) <= set(own)):
        names = [f"{detector} on {scaling}" for scaling in chosen]
        results = study.performance[names].set_axis(chosen, axis=1).dropna()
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
    return ScalingSensitivity(cells, rank_test(wide.groupby("family").mean()), detectors)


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
    spread = results.max(axis=1) - results.min(axis=1)
    return {
        "best": test.mean_ranks.index[0],
        "worst": test.mean_ranks.index[-1],
        "range": spread.groupby(families).mean().mean(),
        "sensitive": (spread > MATERIAL_CHANGE).groupby(families).mean().mean(),
        "families": test.n_blocks,
        "statistic": test.statistic,
        "p_value": test.p_value,
    }
