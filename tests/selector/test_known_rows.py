import numpy as np
import pandas as pd
import pytest

from outselect_py import AutoDetector, recommend_detector


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))


def test_an_index_names_rows_by_label(table):
    shuffled = table.sample(frac=1, random_state=0)
    found = recommend_detector(shuffled, table.index[[3, 7]], candidates="KNN", single=True)
    assert sorted(found.examples["a"]) == sorted(table["a"][[3, 7]])
    with pytest.raises(ValueError, match="not in the table's index"):
        recommend_detector(table[5:], table.index[[3, 7]])


def test_a_fold_keeps_its_own_known_outliers(table):
    marks = pd.Series(table.index.isin([3, 27]))
    fitted = AutoDetector(known_outliers=marks, candidates="KNN", single=True).fit(table[20:])
    assert fitted.recommendation_.examples["a"].tolist() == [table["a"][27]]
    with pytest.raises(ValueError, match="dropped or reordered"):
        AutoDetector(known_outliers=[3, 27]).fit(table[20:])
