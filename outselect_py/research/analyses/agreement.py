"""How far two metrics agree."""

from typing import Literal

import pandas as pd

from outselect_py.research.metadataset import MetaDataset, as_metadataset
from outselect_py.research.outside import Frame


def metric_correlations(
    data: MetaDataset | Frame,
    first: str = "roc_auc",
    second: str = "average_precision",
    method: Literal["pearson", "kendall", "spearman"] = "pearson",
) -> pd.Series:
    """For each candidate, the correlation of two metrics over the tables that have both."""
    data = as_metadataset(data)
    ours, theirs = (data.by_candidate(metric) for metric in (first, second))
    has_both = (ours.notna() & theirs.notna()).sum() > 1
    return ours.loc[:, has_both].corrwith(theirs.loc[:, has_both], method=method).rename(method)
