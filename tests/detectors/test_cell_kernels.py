"""Each loop of the cell judges against a slow and obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neural_network import MLPRegressor

from outselect_py.detectors.cells import kernels
from outselect_py.detectors.cells.hearing import Hearing
from outselect_py.detectors.network import Network
from outselect_py.tables import encode


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4)) + 2 * rng.normal(size=(300, 1))
    (panel,) = Hearing(encode(X)).panels
    panel.swear_in(["linear", "trees", "neighbours"])
    return panel


@pytest.mark.parametrize("count", [0, 1, 2, 7, 50])
def test_locate_equals_searchsorted(count):
    rng = np.random.default_rng(count)
    ordered, values = np.sort(rng.integers(9, size=(1, 50)) * 1.0), np.arange(-1, 10, 0.5)[None]
    found = kernels.locate(ordered, np.array([count]), values)
    for places, side in zip(found, ("left", "right"), strict=True):
        assert_array_equal(places[0], np.searchsorted(ordered[0, :count], values[0], side))


def test_precisions():
    values = np.array([[5_000, 120, 7, -0.1, 0.1 + 0.2, 12.345, np.pi]])
    assert kernels.precisions(values).tolist() == [[0, 2, 3, 4, 4, 6, 10]]


def test_peers_share_a_leaf(panel):
    trees, rows = panel.witnesses["trees"], panel.reference.rows

    def leaf(half, tree, row):
        splits, sides, node = trees.splits[0, half, tree], trees.sides[0, half, tree], 0
        while splits[node, 1]:
            word, bit = divmod(int(rows.bins[splits[node, 0], row]), 64)
            node = splits[node, 1] + (int(sides[node, word]) >> bit & 1)
        return node

    peers = next(trees.peers(rows)).reshape(300, -1, kernels.LEAF_PEERS)
    assert 0 not in trees.splits[0, ..., 0][trees.splits[0, ..., 1] > 0]
    for row in range(0, 300, 10):
        for tree, listed in enumerate(peers[row]):
            leaves = np.array(
                [leaf(rows.halves[row], tree, other) for other in listed[listed >= 0]]
            )
            assert len(leaves) >= kernels.LEAST_LEAF
            assert (leaves == leaf(rows.halves[row], tree, row)).all()
    assert np.corrcoef(rows.values[0], rows.values[0][peers[:, 0, 0]])[0, 1] > 0.5


def test_nearest_peers_disregard_the_judged_column():
    points = np.random.default_rng(0).random((4, 60), "f4")
    found = kernels.nearest_peers(points, points, np.full(4, 0.4, "f4"), np.arange(60), 59, 3)
    for facet in range(4):
        others = np.delete(points, facet, axis=0)
        gaps = abs(others[:, :, None] - others[:, None]).sum(axis=0) + 9 * np.eye(60)
        assert_array_equal(found[facet], gaps.argsort(axis=1)[:, :3])


def test_a_row_is_compared_with_its_peers_but_not_itself():
    reference, found = np.array([1, 2, np.nan, 6, 3], "f4"), np.empty((9, 1), "f4")
    peers = np.array([[0, 1, 2, 3, 4, -1]], "i2")
    kernels.compare_with_peers(reference[4:], reference, peers, np.array([4]), False, found)
    gaps = np.array([2, 1, 3])
    close, near = (np.mean(1 / (1 + width * gaps**2)) for width in (400, 16))
    assert_allclose(found[:, 0], [0, 0, 3, close, near, 1 / 3, 2, 1, 0], atol=1e-6)


def test_linear_residuals_equal_least_squares_on_the_other_half(panel):
    fit, rows = panel.witnesses["linear"].regressions[0], panel.reference.rows
    units, is_judged = fit.warp(rows.values).T, rows.halves == 0
    design = np.column_stack([units[:, 1:], np.ones(300)])
    slopes = np.linalg.lstsq(design[~is_judged], units[~is_judged, 0])[0]
    assert_allclose(
        fit.residuals(rows)[0][0, is_judged], (units[:, 0] - design @ slopes)[is_judged], atol=1e-4
    )


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_network_equals_scikit_learns():
    X = np.random.default_rng(0).normal(size=(700, 7)).astype("f4")
    model = MLPRegressor(hidden_layer_sizes=(6, 5), max_iter=3, random_state=0).fit(X, X[:, 0])
    layers = zip(model.coefs_, model.intercepts_, strict=True)
    network = Network(*(np.column_stack([w.T, b]).copy("C") for w, b in layers))
    assert_allclose(network.log_odds(X.T.copy()), model.predict(X), atol=1e-5)
