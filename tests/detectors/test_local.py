"""The seven local detectors, against ELKI's scores and against their definitions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from outselect_py.detectors.local import INFLO, METHODS, NeighbourGraph, graph, local_scores

K = 20
ELKI = pd.read_csv(Path(__file__).with_name("elki.csv"), index_col="table")
"""From `benchmarks/local_detectors.py --record`, with ELKI 0.7.1."""


def points(table):
    return ELKI.loc[table, [*"abc"]].to_numpy()


def near_and_radii(X):
    distances = cdist(X, X)
    radii = np.sort(distances)[:, K]
    return (distances <= radii[:, None]) & (distances > 0), radii


# ELKI's LoOP alone drops some of the rows that tie, in an order of its own.
CASES = [(n, t) for n in METHODS for t in ("smooth", "tied") if (n, t) != ("LoOP", "tied")]


@pytest.mark.parametrize(("name", "table"), [case for case in CASES if case[0] != "INFLO"])
def test_scores_equal_elkis(name, table):
    scores = METHODS[name](K).fit(points(table)).decision_scores_
    assert_allclose(scores, ELKI.loc[table, name], atol=1e-9)


@pytest.mark.parametrize("table", ["smooth", "tied"])
def test_inflo_follows_the_paper_where_elki_counts_mutual_neighbours_thrice(table):
    near, radii = near_and_radii(points(table))

    def inflo(weights):
        return weights @ (1 / radii) / weights.sum(axis=1) * radii

    assert_allclose(inflo(near + 2 * (near & near.T)), ELKI.loc[table, "INFLO"], atol=1e-9)
    assert_allclose(INFLO(K).fit(points(table)).decision_scores_, inflo(near | near.T))


def test_the_check_notices_a_search_that_takes_too_many_rows(monkeypatch):
    monkeypatch.setattr(graph, "TIE", 1.2)
    assert not np.allclose(local_scores(points("tied"))["LDOF"], ELKI.loc["tied", "LDOF"])


def test_new_rows_score_by_the_definitions():
    X, new = points("smooth"), np.random.default_rng(1).normal(size=(15, 3)) * 2
    distances, (near, radii) = cdist(new, X), near_and_radii(X)
    own = np.sort(distances)[:, :K]
    is_near, is_reverse = distances <= own[:, [-1]], distances <= radii
    either, densities = is_near | is_reverse, K / (cdist(X, X) * near).sum(axis=1)
    expected = {
        "ODIN": -is_reverse.sum(axis=1) / K,
        "INFLO": either @ (1 / radii) / either.sum(axis=1) * own[:, -1],
        "SimplifiedLOF": is_near @ densities / K * own.mean(axis=1),
        "LDOF": own.mean(axis=1) / [cdist(X[n], X[n]).sum() / K / (K - 1) for n in is_near],
    }
    for name, scores in expected.items():
        assert_allclose(METHODS[name](K).fit(X).decision_function(new), scores, err_msg=name)


@pytest.mark.parametrize("name", METHODS)
def test_a_new_row_scores_about_as_if_it_had_been_fitted(name):
    X = np.random.default_rng(0).standard_t(4, (600, 3))
    inside = METHODS[name]().fit(X).decision_scores_[:30]
    outside = METHODS[name]().fit(X[30:]).decision_function(X[:30])
    assert np.corrcoef(inside, outside)[0, 1] > 0.9


@pytest.mark.parametrize("name", METHODS)
def test_order_copies_units_and_a_shared_graph_change_nothing(name):
    X, detector = points("tied"), METHODS[name](9)
    scores = detector.fit(X).decision_scores_
    others = [
        clone(detector).fit(X[::-1]).decision_scores_[::-1],
        clone(detector).fit(np.vstack([X, X[:50], X[:50]])).decision_scores_[: len(X)],
        clone(detector).fit(X * 1e-6).decision_scores_,
        clone(detector).fit(NeighbourGraph(X, 30)).decision_scores_,
    ]
    assert_allclose(others, [scores] * 4, atol=1e-9)


def test_wide_and_tiny_tables_get_finite_scores_that_find_a_far_row():
    X = np.random.default_rng(0).normal(size=(80, 900))
    X[0] += 3
    for table in (X, X[:4, :2] + 50 * np.eye(4, 2)[[0, 2, 2, 2]]):
        scores = local_scores(table)
        assert np.isfinite(scores).all(axis=None)
    assert all(roc_auc_score(np.arange(80) == 0, s) > 0.8 for _, s in local_scores(X).items())
    assert_array_equal(local_scores(pd.DataFrame(X, range(5, 85))).index, range(5, 85))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda X: INFLO(1).fit(X), "2 or more"),
        (lambda X: INFLO().fit(X[[0, 0, 1, 1]]), "3 distinct rows"),
        (lambda X: INFLO(9).fit(NeighbourGraph(X, 5)), "from 2 to 5"),
        (lambda X: INFLO().fit(X).decision_function(X[:, :2]), "3 columns"),
    ],
)
def test_bad_input_is_named(fit, message):
    with pytest.raises(ValueError, match=message):
        fit(points("smooth"))
