"""The one shape that every analysis reads, whatever the tables came from."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from outselect_py.detectors.candidates import is_single
from outselect_py.research.metadataset import MetaDataset
from outselect_py.tables.errors import listing


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Made by `as_study`. Everything in it has one row per table, in the same order."""

    performance: pd.DataFrame
    """A column per candidate. NaN where it did not run."""
    metric: str
    families: pd.Series
    features: pd.DataFrame | None

    @property
    def weights(self) -> pd.Series:
        """Weights that sum to 1, and give each family an equal say."""
        return 1 / self.families.map(self.families.value_counts()) / self.families.nunique()

    def single_detectors(self) -> "Study":
        """Without the ensembles, which repeat their members, unless there is nothing else."""
        singles = [name for name in self.performance if is_single(str(name))]
        return replace(self, performance=self.performance[singles]) if singles else self

    def __repr__(self) -> str:
        tables, candidates = self.performance.shape
        return (
            f"<Study of {self.metric}: {tables:,} tables in {self.families.nunique()} families, "
            f"{candidates} candidates>"
        )


Measured: TypeAlias = Study | MetaDataset | pd.DataFrame


def as_study(
    data: Measured,
    features: pd.DataFrame | None = None,
    *,
    families: Mapping[str, str] | pd.Series | None = None,
    metric: str = "roc_auc",
    candidates: Iterable[str] | None = None,
) -> Study:
    """Line up performance, features and families by the tables' names.

    Parameters
    ----------
    data : a `MetaDataset`, a `performance_table`, or one metric with a column per candidate.
    features : a `feature_table`. A meta-dataset brings its own.
    families : the family of each table that shares its data. Any other is a family by itself.
    metric : the column of the performance table to analyse. Higher is better.
    candidates : keep only these.
    """
    if isinstance(data, Study):
        if features is None and families is None and candidates is None and metric == "roc_auc":
            return data
        raise ValueError("This is a Study already. Give the options when you first make it.")
    if isinstance(data, MetaDataset):
        features = data.features if features is None else features
        families = data.tasks["family"] if families is None else families
        data = data.performance
    performance = _by_candidate(data, metric)
    if candidates is not None:
        performance = performance[measured_names(candidates, performance.columns)]
    performance = performance.dropna(how="all").dropna(how="all", axis=1)
    if performance.empty:
        raise ValueError(f"The performance table holds no value of {metric}. See its errors.")
    if np.isinf(performance).any(axis=None):
        raise ValueError(f"The performance table holds an infinite {metric}. Empty that cell.")
    if features is not None:
        features = _aligned(features, performance.index)
    return Study(performance, metric, _families(families, performance.index), features)


def measured_names(wanted: Iterable[str], measured: Iterable[str]) -> list[str]:
    """`wanted`, each once, if all of them were measured."""
    names = list(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted))
    offered = list(measured)
    if unknown := [name for name in names if name not in offered]:
        raise ValueError(f"{listing(unknown)} was not measured. Choose from {listing(offered)}.")
    return names


def _by_candidate(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()][0]
        raise ValueError(f"The performance table lists {repeated!r} twice. Keep one of the rows.")
    if table.index.nlevels == 1:
        if "definition" in table.attrs:
            raise ValueError("Expected a performance table, but this is a feature table.")
        return table.astype(float).rename(columns=str)
    metrics = [name for name in table.columns if name != "seconds"]
    if metric not in metrics:
        raise ValueError(f"There is no metric {metric!r}. Use one of {listing(metrics)}.")
    tables, names = table.index.unique(0), table.index.unique(1)
    return table[metric].unstack().reindex(index=tables, columns=names).astype(float)


def _aligned(features: pd.DataFrame, tables: pd.Index) -> pd.DataFrame:
    if features.index.nlevels > 1 or features.index.has_duplicates:
        raise ValueError("Expected a feature table, with one row per table.")
    timings = features.columns.astype(str).str.startswith("seconds_")
    return features.loc[:, ~timings].reindex(tables)


def _families(given: Mapping[str, str] | pd.Series | None, tables: pd.Index) -> pd.Series:
    known = {} if given is None else pd.Series(given, dtype=object).dropna().to_dict()
    if known and not tables.isin(list(known)).any():
        raise ValueError(
            f"The families name none of the tables. Use their names, such as {tables[0]!r}."
        )
    # A shared list may name more tables than were measured. Strays on both sides suggest a typo.
    if (strays := known.keys() - set(tables)) and (unlisted := set(tables) - known.keys()):
        warnings.warn(
            f"The families list {listing(sorted(strays, key=str))}, which have no results, and "
            f"omit {listing(sorted(unlisted, key=str))}, which count as families by themselves.",
            stacklevel=3,
        )
    return pd.Series([str(known.get(name, name)) for name in tables], tables, name="family")
