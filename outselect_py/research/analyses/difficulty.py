"""How hard each table is, and how much the choice of detector matters on it."""

import pandas as pd

from outselect_py.research.analyses.study import Measured, as_study


def table_difficulty(data: Measured) -> pd.DataFrame:
    """One row per table, hardest first, over the single detectors that ran on it.

    `difficulty` is 1 minus their mean performance. For ROC AUC, that is the share of inliers
    that outrank an outlier. `diversity` is the standard deviation of their performance.
    """
    study = as_study(data).single_detectors()
    performance = study.performance.dropna(how="all")
    columns = {
        "family": study.families[performance.index],
        "difficulty": 1 - performance.mean(axis=1),
        "diversity": performance.std(axis=1),
        "best": performance.max(axis=1),
        "best_detector": performance.idxmax(axis=1),
    }
    return pd.DataFrame(columns).sort_values("difficulty", ascending=False, kind="stable")
