"""What callers can ask for, and what they get back."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outselect_py import TableError, meta_features
from outselect_py.features import GROUPS, catalogue, compute_features, original_layout
from outselect_py.features.catalogue_page import catalogue_page
from outselect_py.features.space import Space

X = np.random.default_rng(0).lognormal(size=(120, 4))
Y = X[:, 0] > 4


@pytest.fixture(scope="module", params=["documented", "r"])
def everything(request):
    return request.param, meta_features(X, Y, definition=request.param)


def test_names_and_order(everything):
    definition, features = everything
    assert len(original_layout()) == 346
    assert list(features.index[:342]) == list(dict.fromkeys(original_layout()))
    assert len(features) == {"documented": 352, "r": 342}[definition]
    assert features.attrs["definition"] == definition
    assert set(features.attrs["seconds"]) == {"preparation", *GROUPS}


def test_labels_change_no_label_free_feature(everything):
    definition, features = everything
    expected = features[~catalogue().needs_labels[features.index]]
    pd.testing.assert_series_equal(meta_features(X, definition=definition), expected)


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_alone_has_the_same_values(everything, group):
    definition, features = everything
    expected = features[catalogue().group[features.index] == group]
    pd.testing.assert_series_equal(meta_features(X, Y, definition, groups=[group]), expected)


def test_the_min_max_set(everything):
    definition, features = everything
    layout = original_layout()[:100] + original_layout()[175:253]
    chosen = meta_features(X, Y, definition, scaling="min_max")
    assert len(layout) == 178
    assert list(chosen.index[:176]) == list(dict.fromkeys(layout))
    pd.testing.assert_series_equal(chosen, features[chosen.index])


def test_names_come_in_their_order_and_pay_for_nothing_else(monkeypatch):
    names = ["OPO_Res_KNOut_Max_3", "SNR"]
    expected = meta_features(X)[names]
    for costly in ("density", "graph", "clusters"):
        monkeypatch.delattr(Space, costly)
    pd.testing.assert_series_equal(meta_features(X, names=names), expected)


def test_labels_may_be_numbers_words_or_a_column():
    expected = meta_features(X, Y)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(flag=np.where(Y, "yes", "no"))
    pd.testing.assert_series_equal(meta_features(X, Y.astype(int)), expected)
    pd.testing.assert_series_equal(meta_features(frame, "flag"), expected)
    with pytest.raises(TableError):
        meta_features(X, Y + 1)


def test_undefined_values_say_why():
    none = compute_features(X, np.zeros(120, dtype=bool))
    assert none[catalogue().needs_labels].isna().all()
    assert "no row as an outlier" in none.attrs["undefined"]["OPO_Res_Out_Mean_1"]
    one = meta_features(X, np.arange(120) == 7)
    assert np.isfinite(one["OPO_Res_Out_Mean_1"])
    assert "too few rows" in one.attrs["undefined"]["OPO_Res_Out_SD_1"]
    line = meta_features(X[:, :1] * [1, 2])
    assert "linear function" in line.attrs["undefined"]["OPO_Res_KNOut_Mean_1"]


def test_the_callers_data_is_untouched(everything):
    frozen = X.copy()
    frozen.flags.writeable = False
    pd.testing.assert_series_equal(
        compute_features(frozen, Y, definition=everything[0]), everything[1]
    )


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (X, {"definition": "R"}, "'documented' or 'r'"),
        (X, {"groups": ["density"]}, "Unknown groups.*kde"),
        (X, {"scaling": "z"}, "Unknown scaling"),
        (X, {"names": ["nope"]}, "Unknown features"),
        (X, {"names": ["Mean_Mutual_Info"]}, "need labels"),
        (X, {"names": ["SNR"], "groups": "kde"}, "Leave out"),
        (X, {"names": ["OPO_DBSCAN_Noise_1"], "definition": "r"}, "original has no"),
        (X, {"coreset": 0.1}, "coreset must be"),
        (X, {"coreset": 1}, "coreset must be"),
        (X[:4], {}, "4 rows"),
        (X[:, 0], {}, "rows and columns"),
        (X * np.nan, {}, "missing or infinite"),
        (X * 0, {}, "not constant"),
    ],
)
def test_bad_requests_name_the_cause(values, options, message):
    with pytest.raises(ValueError, match=message):
        compute_features(values, **options)


def test_the_catalogue_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "feature-catalogue.md"
    if os.environ.get("UPDATE_CATALOGUE"):
        page.write_text(catalogue_page(), encoding="utf-8")
    assert page.read_text(encoding="utf-8") == catalogue_page(), "Rerun with UPDATE_CATALOGUE=1."
