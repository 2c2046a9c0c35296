import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from odm import ObserverIndex
from odm._kernels import TRIALS, VISITS, nearest
from odm._tree import build_tree, new_walk


@pytest.mark.parametrize(("metric", "name"), [("euclidean",) * 2, ("manhattan", "cityblock")])
def test_equals_brute_force(table, metric, name):
    observers, rows = table[:1100], table[900:]
    expected = cdist(rows, observers, name)
    distances, found = ObserverIndex(observers, metric).query(rows, 4)
    assert_allclose(distances, np.sort(expected, axis=1)[:, :4], rtol=1e-12)
    assert_allclose(np.take_along_axis(expected, found, axis=1), distances, rtol=1e-12)


def test_a_tie_goes_to_the_oldest():
    observers = np.random.default_rng(0).integers(0, 2, (900, 20)).astype(float)
    expected = cdist(observers, observers, "sqeuclidean").argsort(axis=1, kind="stable")
    assert_array_equal(ObserverIndex(observers).query(observers, 6)[1], expected[:, :6])


def test_stops_at_k_rows_and_allows_for_spreads(X):
    rng = np.random.default_rng(1)
    observers, rows = X[:700], X[700:]
    populations, spreads = rng.integers(1, 9, 700), rng.random(700)
    index = pickle.loads(pickle.dumps(ObserverIndex(observers, "euclidean", populations, spreads)))
    distances, found = index.query(rows, 12)
    expected = np.hypot(cdist(rows, observers), spreads)
    order = expected.argsort(axis=1)[:, :12]
    needed = populations[order].cumsum(axis=1) - populations[order] < 12
    assert_array_equal(found, np.where(needed, order, -1))
    assert_allclose(distances, np.where(needed, np.sort(expected, axis=1)[:, :12], np.inf))


def test_fewer_observers_than_asked_for(X):
    assert_array_equal(np.sort(ObserverIndex(X[:2]).query(X[:1], 3)[1]), [[0, 1]])


def test_work_grows_slowly_with_the_observers():
    def nodes_visited(count):
        points = np.random.default_rng(0).random((count, 3))
        tree = build_tree(points, count, "euclidean")
        search = new_walk(tree)
        results = np.empty((500, 1), np.int64), np.empty((500, 1))
        nearest(tree, search, points[:500] + 0.01, np.ones(count, np.int64), 1, *results)
        return search.state[VISITS] / search.state[TRIALS]

    assert nodes_visited(200_000) < 3 * nodes_visited(2000)


def test_bad_input_is_refused(X):
    with pytest.raises(ValueError, match="3 columns"):
        ObserverIndex(X).query(X[:, :2])
    with pytest.raises(ValueError, match="NaN"):
        ObserverIndex(X).query(X * np.nan)
    with pytest.raises(ValueError, match="populations"):
        ObserverIndex(X, populations=np.zeros(len(X)))


def awkward(name):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(700, 300 if name == "wide" else 6))
    if name == "a tight cluster far out":
        X[:300] = 1e7 + 1e-4 * X[:300]
    elif name == "one huge value":
        X[5, 0] = X[650, 1] = 1e100
    elif name == "ties":
        X = X.round() * 0.1
    return X * (1e-140 if name == "minute" else 1)


@pytest.mark.parametrize("k", [1, 7, 150, 600])
@pytest.mark.parametrize(
    "name", ["plain", "wide", "a tight cluster far out", "one huge value", "ties", "minute"]
)
def test_the_scan_is_exact_where_float32_is_not(name, k):
    rows = awkward(name)
    observers, squares = rows[:600], np.zeros((len(rows), 600))
    for column in rows.T:  # in the order in which the scan adds them
        squares += (column[:, None] - column[:600]) ** 2
    index, order = ObserverIndex(observers), squares.argsort(axis=1, kind="stable")[:, :k]
    expected = np.sqrt(np.take_along_axis(squares, order, axis=1))
    distances, found = index.query(rows, k)
    assert_array_equal(found, order)
    assert_allclose(distances, expected, rtol=1e-14)
    assert_allclose(index.kth_distance(rows, k), expected[:, -1], rtol=1e-14)


def test_the_tree_and_the_scan_agree(X, monkeypatch):
    found = []
    for scans in (True, False):
        monkeypatch.setattr(ObserverIndex, "_scans", lambda *_, scans=scans: scans)
        index, own = ObserverIndex(X), np.arange(len(X))
        found.append([*index.mean_distance(X, 9, own), index.kth_distance(X + 0.1, 9)])
    for by_scan, by_tree in zip(*found, strict=True):
        assert_allclose(by_scan, by_tree, rtol=1e-12)
