"""The one shape that every analysis reads, whatever the tables came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import pandas as pd

from outselect_py.detectors.candidates import is_single
from outselect_py.research.metadataset import MetaDataset, as_metadataset
from outselect_py.research.outside import Families, Frame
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

    def take(self, tables: pd.Index) -> "Study":
        features = None if self.features is None else self.features.loc[tables]
        return Study(self.performance.loc[tables], self.metric, self.families[tables], features)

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


Measured: TypeAlias = Study | MetaDataset | Frame


def as_study(
    data: Measured,
    features: Frame | None = None,
    *,
    families: Families = None,
    metric: str | None = None,
    candidates: Iterable[str] | None = None,
) -> Study:
    """Line up performance, features and families by the tables' names.

    Parameters
    ----------
    data, features, families : a `MetaDataset`, or what `as_metadataset` takes.
    metric : the one to analyse, by default ROC AUC or else the first. Higher is better.
    candidates : keep only these.
    """
    if isinstance(data, Study):
        if (
            features is None
            and families is None
            and candidates is None
            and metric in (None, data.metric)
        ):
            return data
        raise ValueError("This is a Study already. Give the options when you first make it.")
    data = as_metadataset(data, features, families=families, metric=metric)
    if (metric := metric or data.default_metric) not in data.metrics:
        raise ValueError(f"There is no metric {metric!r}. Use one of {listing(data.metrics)}.")
    performance = data.by_candidate(metric)
    if candidates is not None:
        performance = performance[measured_names(candidates, performance.columns)]
    performance = performance.dropna(how="all").dropna(how="all", axis=1)
    if performance.empty:
        raise ValueError(f"The performance table holds no value of {metric}. See its errors.")
    described = data.features.loc[performance.index] if data.features.shape[1] else None
    return Study(performance, metric, data.tasks["family"][performance.index], described)


def measured_names(wanted: Iterable[str], measured: Iterable[str]) -> list[str]:
    """`wanted`, each once, if all of them were measured."""
    names = list(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted))
    offered = list(measured)
    if unknown := [name for name in names if name not in offered]:
        raise ValueError(f"{listing(unknown)} was not measured. Choose from {listing(offered)}.")
    return names
