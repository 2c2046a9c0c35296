"""Each loop of the cell judges against a slow and obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neural_network import MLPRegressor

from outselect_py.detectors.cells import kernels, peer_kernels, tree_kernels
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

    peers = trees.peers(rows)[0].reshape(300, -1, tree_kernels.LEAF_PEERS)
    assert 0 not in trees.splits[0, ..., 0][trees.splits[0, ..., 1] > 0]
    for row in range(0, 300, 10):
        for tree, listed in enumerate(peers[row]):
            leaves = np.array(
                [leaf(rows.halves[row], tree, other) for other in listed[listed >= 0]]
            )
            assert len(leaves) >= tree_kernels.LEAST_LEAF
            assert (leaves == leaf(rows.halves[row], tree, row)).all()
    assert np.corrcoef(rows.values[0], rows.values[0][peers[:, 0, 0]])[0, 1] > 0.5


@pytest.mark.parametrize(("n_facets", "n_rows"), [(4, 60), (11, 700), (2, 4)])
def test_nearest_peers_disregard_the_judged_column(n_facets, n_rows):
    bins = np.random.default_rng(0).integers(150, size=(n_facets, n_rows), dtype="u1")
    is_category = np.arange(n_facets) % 5 == 1
    bins[is_category] %= 3
    found = peer_kernels.nearest_peers(bins, bins, is_category, np.arange(n_rows), n_rows)
    parts = abs(bins[:, :, None].astype(int) - bins[:, None])
    parts = np.minimum(parts * np.where(is_category, 64, 1)[:, None, None], 64)
    for facet, part in enumerate(parts):
        gaps = parts.sum(axis=0) - part + part // 2 / 100 + 1e6 * np.eye(n_rows)
        expected = gaps.argsort(axis=1, kind="stable")[:, : min(6, n_rows - 1)]
        assert_array_equal(found[facet, :, : n_rows - 1], expected)
        assert (found[facet, :, n_rows - 1 :] == -1).all()


def test_a_row_is_compared_with_its_peers_but_not_itself():
    reference, peers = (
        np.array([[1, 2, np.nan, 6, 3]], "f4"),
        np.array([[[0, 1, 2, 3, 4, -1]]], "i2"),
    )
    found = peer_kernels.compare_with_peers(
        reference[:, 4:].copy(), reference, peers, np.array([4]), np.array([False])
    )
    gaps = np.array([2, 1, 3])
    close, near = (np.mean(1 / (1 + width * gaps**2)) for width in (400, 16))
    assert_allclose(found[0, :, 0], [0, 0, 3, close, near, 1 / 3, 2, 1, 0], atol=1e-6)


def test_many_rows_are_compared_with_long_lists_of_peers():
    rng = np.random.default_rng(0)
    reference = rng.choice([0, 1, 2.5, np.nan], (2, 300)).astype("f4")
    peers, units = rng.integers(-1, 300, (2, 300, 21), "i2"), np.nan_to_num(reference)
    found = peer_kernels.compare_with_peers(
        units, reference, peers, np.arange(300), np.eye(2)[1] > 0
    )
    for facet, row in np.ndindex(2, 300):
        values = reference[facet, [p for p in peers[facet, row] if p not in (-1, row)]]
        values, unit = values[~np.isnan(values)], units[facet, row]
        shares = (values == unit).mean(), (values == np.roll(values, 1)).mean(), len(values)
        sizes = abs(values - values.mean()).mean(), abs(values - unit).min(), unit - values.mean()
        assert_allclose(found[facet, :3, row], shares, atol=1e-6)
        assert_allclose(found[facet, 6:, row], np.multiply(sizes, facet == 0), atol=1e-6)


def test_logarithms_and_damping_equal_numpys():
    values = np.geomspace(1e-9, 1e11, 5_000, dtype="f4")
    kernels.take_logs(logs := values.copy())
    assert_allclose(logs, np.log(values, dtype=float), rtol=4e-7, atol=1e-8)
    signed = np.concatenate([-values, [0, np.nan], values], dtype=float)[None]
    plain = np.array([np.nan]), np.zeros(1), np.ones(1), np.array([False])
    assert_allclose(kernels.warped(signed, *plain, 4.0), 4 * np.arcsinh(signed / 4), rtol=1e-6)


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
    # The third and fourth measures are the same for all the rows of each of 7 facets.
    X[:, 2:4] = X[::100, 2:4].repeat(100, axis=0)
    cells = X.T.reshape(7, 7, 100)
    found = network.of_cells([cells[:2], cells[2:4, :, 0], cells[4:]])
    assert_allclose(found.ravel(), model.predict(X), atol=1e-5)
