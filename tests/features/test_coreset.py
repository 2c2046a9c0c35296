"""Features through the coreset estimate those of the whole table."""

import numpy as np
import pandas as pd
import pytest
from numba import config

from outselect_py.features import catalogue, compute_features, coreset, extraction, space


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.standard_t(5, size=(6000, 5)) + 6 * rng.integers(3, size=(6000, 1))
    X[:60] = rng.uniform(-20, 30, size=(60, 5))
    return X, np.arange(6000) < 60


@pytest.fixture(scope="module")
def estimate(table):
    return compute_features(*table, scaling="min_max")


def test_estimates_are_close_in_every_group(table, estimate):
    exact = compute_features(*table, scaling="min_max", coreset=False)
    errors = ((estimate - exact).abs() / exact.abs().clip(lower=0.05)).groupby(catalogue().group)
    assert errors.quantile(0.75).max() < 0.05
    assert errors.max()[["simple", "statistical", "information"]].max() == 0


def test_the_result_says_how_it_was_computed(table, estimate):
    def how(X, **options):
        attrs = compute_features(X, names=["OPO_GDeg_PO_Mean_1"], **options).attrs
        return attrs["method"], attrs["coreset_size"]

    X = table[0]
    assert estimate.attrs["method"] == "coreset"
    assert 800 < estimate.attrs["coreset_size"] <= 1000
    assert how(X[:5000]) == ("exact", None)
    assert how(X[np.arange(6000) % 100]) == ("exact", None)
    assert how(X[:500], coreset=50)[0] == "coreset"
    assert how(X[:500], coreset=50)[1] <= 50
    assert compute_features(X, groups="statistical").attrs["method"] == "exact"


def test_a_table_that_one_search_opens_entirely_is_exact(table):
    X, y = table[0][:300], table[1][:300]
    exact = compute_features(X, y, coreset=False)
    pd.testing.assert_series_equal(compute_features(X, y, coreset=20), exact)


@pytest.mark.parametrize("threads", [1, 3])
def test_neither_threads_nor_row_order_matter(table, estimate, threads, monkeypatch):
    monkeypatch.setattr(config, "NUMBA_NUM_THREADS", threads)
    again = compute_features(table[0][::-1], table[1][::-1], scaling="min_max")
    pd.testing.assert_series_equal(again, estimate, rtol=1e-8)


def test_the_frugal_path_for_long_tables_agrees(table, estimate, monkeypatch):
    monkeypatch.setattr(space, "LONG", 1000)
    pd.testing.assert_series_equal(compute_features(*table, scaling="min_max"), estimate, rtol=1e-4)


def test_a_streamed_coreset_is_as_close(table, estimate, monkeypatch):
    monkeypatch.setattr(coreset, "LONG", 1000)
    streamed = compute_features(*table, scaling="min_max", coreset=100)
    assert streamed.attrs["coreset_size"] <= 100
    assert (streamed / estimate - 1).abs().quantile(0.75) < 0.05


@pytest.mark.parametrize("definition", ["documented", "r"])
def test_exact_mode_refuses_a_table_past_its_limit(definition):
    X = np.random.default_rng(0).normal(size=(extraction.MOST_EXACT_ROWS + 1, 2))
    with pytest.raises(ValueError, match=r"200,000 distinct rows.*coreset=True"):
        compute_features(X, definition=definition, coreset=False)
    assert len(compute_features(X, definition=definition, coreset=False, groups="simple")) == 6


def test_dbscan_noise_is_not_inflated_in_many_dimensions():
    X = np.random.default_rng(0).normal(size=(4000, 10))
    exact, quick = (
        compute_features(X, names="OPO_DBSCAN_Noise_1", coreset=choice) for choice in (False, True)
    )
    pd.testing.assert_series_equal(quick, exact, rtol=0.15)
