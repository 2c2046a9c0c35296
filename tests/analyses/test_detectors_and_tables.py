import numpy as np
import pandas as pd
import pytest

from outselect_py.research.analyses import cluster_detectors, table_difficulty


def test_detectors_that_win_together_cluster_together(planted):
    roc_auc = planted[1].assign(**{"A on minmax + B on minmax": 0.9})
    roc_auc.iloc[:100, 0] = np.nan
    found = cluster_detectors(roc_auc)
    groups = found.members.groupby("cluster").groups.values()
    assert sorted(sorted(name[0] for name in group) for group in groups) == [["A", "A"], ["B", "B"]]
    gaps = roc_auc["A on minmax"] - roc_auc["B on robust"]
    assert found.distances.iloc[0, 3] == pytest.approx(np.sqrt((gaps**2).mean()))
    assert found.members["mean"].idxmax() == found.members.index[0]
    assert cluster_detectors(roc_auc, 3).members["cluster"].unique().tolist() == [1, 2, 3]


def test_what_cannot_be_clustered_is_refused(planted):
    with pytest.raises(ValueError, match="at least 3 detectors"):
        cluster_detectors(planted[1].iloc[:, :2])
    with pytest.raises(ValueError, match="from 1 to 4"):
        cluster_detectors(planted[1], 0)
    apart = pd.DataFrame({"a": [1, np.nan], "b": [np.nan, 1], "c": [1, 1]})
    with pytest.raises(ValueError, match="'a' and 'b' ran on no table in common"):
        cluster_detectors(apart)


def test_difficulty_and_diversity_by_hand():
    rows = {"easy": [0.9, 0.9, 0.9], "hard": [0.2, 0.4, 0.6], "gap": [np.nan, 0.8, 0.6]}
    roc_auc = pd.DataFrame({**rows, "broken": np.nan}, ["a", "b", "c"]).T
    found = table_difficulty(roc_auc)
    assert found.index.tolist() == ["hard", "gap", "easy"]
    assert found["difficulty"].tolist() == pytest.approx([0.6, 0.3, 0.1])
    assert found["diversity"].tolist() == pytest.approx([0.2, 0.02**0.5, 0])
    assert found["best_detector"].tolist() == ["c", "b", "a"]
