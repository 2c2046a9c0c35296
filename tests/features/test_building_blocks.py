"""Each piece of the engine against a library, or against a slow and obvious version."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import eval_hermitenorm
from scipy.stats import gaussian_kde, multivariate_normal, norm
from sklearn.cluster import DBSCAN
from sklearn.preprocessing import MinMaxScaler, RobustScaler

from outselect_py.features import fit_scaling, kde, nearest_neighbours
from outselect_py.features.clustering import NOISE, dbscan
from outselect_py.features.neighbours import Search, weighted_sums
from outselect_py.features.points import as_points, distinct_rows
from outselect_py.features.summaries import Ranked, Ties, share_equally

few = settings(derandomize=True, deadline=None, max_examples=25, database=None)
tied_tables = arrays(
    float, st.tuples(st.integers(8, 90), st.integers(1, 6)), elements=st.sampled_from([0, 1, 2, 9])
)


def check_neighbours(values, k):
    distances = cdist(values, values)
    np.fill_diagonal(distances, np.inf)
    expected = np.argsort(distances, axis=1, kind="stable")[:, :k]
    found_distances, found = nearest_neighbours(values, k)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(found_distances, np.take_along_axis(distances, expected, axis=1))


@pytest.mark.parametrize(("shape", "k"), [((1300, 7), 60), ((700, 1), 1), ((30, 41), 29)])
def test_nearest_neighbours_are_exact(shape, k):
    check_neighbours(np.random.default_rng(0).standard_cauchy(shape), k)


@few
@given(tied_tables, st.integers(1, 7))
def test_nearest_neighbours_break_ties_by_row(values, k):
    check_neighbours(values, k)


def test_nearest_neighbours_refuse_bad_input():
    with pytest.raises(ValueError, match="k must be from 1 to 2"):
        nearest_neighbours(np.eye(3), 3)
    with pytest.raises(ValueError, match="finite"):
        nearest_neighbours(np.full((3, 1), np.nan), 1)


@few
@given(tied_tables)
def test_distinct_rows_are_numpys(values):
    rows, inverse, counts = np.unique(values, axis=0, return_inverse=True, return_counts=True)
    distinct = distinct_rows(values)
    np.testing.assert_array_equal(values[distinct.rows], rows)
    np.testing.assert_array_equal(distinct.point_of_row, inverse)
    np.testing.assert_array_equal(distinct.counts, counts)


@few
@given(tied_tables, st.integers(1, 7))
def test_tied_rows_share_the_last_places(values, k):
    distances = cdist(values, values)
    np.fill_diagonal(distances, np.inf)
    radius = np.sort(distances)[:, [k - 1]]
    nearer, tied = distances < radius, distances == radius
    shares = nearer + tied * ((k - nearer.sum(axis=1)) / tied.sum(axis=1))[:, None]
    distinct = distinct_rows(values)
    points = as_points(values, distinct.rows, distinct.counts)
    (links,) = Search().visit(points, k, lambda found: found.links(k))
    by_point = shares[distinct.rows] @ np.eye(len(distinct.rows))[distinct.point_of_row]
    np.testing.assert_allclose(links.toarray(), by_point)
    single = values[distinct.rows].astype(np.float32)
    np.testing.assert_allclose(weighted_sums(links, single), by_point @ single)


@pytest.mark.parametrize(("n", "eps"), [(1200, 0.06), (1200, 0.15), (1200, 3.0), (9000, 0.025)])
def test_dbscan_is_scikit_learns(n, eps):
    rng = np.random.default_rng(0)
    values, counts = rng.normal(size=(n, 2)), rng.integers(1, 3, n).astype(float)
    points, search = as_points(values, counts=counts), Search()
    labels = dbscan(points, search, eps, search.squared_radii(points, 4)[0])
    expected = DBSCAN(eps, min_samples=5).fit(values, sample_weight=counts).labels_
    np.testing.assert_array_equal(labels == NOISE, expected == -1)
    np.testing.assert_array_equal(
        *(np.unique(x, return_inverse=True)[1] for x in (labels, expected))
    )


@few
@given(tied_tables)
def test_weighted_statistics_are_those_of_repeated_rows(table):
    values, counts = np.sqrt(np.arange(len(table)) % 11), table[:, 0].copy()
    counts[:2] += 1
    rows = np.repeat(values, counts.astype(int))
    q95, q75, q25, q05 = np.quantile(rows, [0.95, 0.75, 0.25, 0.05])
    expected = [rows.mean(), np.median(rows), rows.std(ddof=1), q75 - q25, rows.max(), rows.min()]
    np.testing.assert_allclose(
        Ranked(values).summarise(counts)[0], [*expected, q95, q05], atol=1e-12
    )


def test_extremes_share_ties_that_differ_by_rounding():
    ranked, ties = Ranked(np.array([5, 0.1 + 0.2, 0.3, 0.1])), Ties(1e-9, share_equally)
    group = ranked.extremes(np.array([1.0, 1, 3, 2]), 3, ties, largest=True)
    np.testing.assert_allclose(group, [[1, 0.5, 1.5, 0]])


def test_scalings_are_scikit_learns():
    values = np.random.default_rng(0).lognormal(size=(101, 3))
    for name, scaler in (("min_max", MinMaxScaler()), ("median_iqr", RobustScaler())):
        scaled = fit_scaling(values, name).apply(values)
        np.testing.assert_allclose(scaled, scaler.fit_transform(values), atol=1e-12)


def test_a_column_without_iqr_is_scaled_by_its_range():
    values = np.column_stack([np.repeat([3.0, 53], [9, 1]), np.ones(10)])
    assert fit_scaling(values, "median_iqr").apply(values)[-2:].tolist() == [[0, 0], [1, 0]]


@pytest.fixture(scope="module")
def plane():
    rng = np.random.default_rng(0)
    plane = rng.normal(size=(2, 300))
    plane[:, :100] = plane[:, :100] / 2 + [[3], [2]]
    return plane


def test_bandwidth_is_the_unbinned_plug_in(plane):
    variances, axes = np.linalg.eigh(np.cov(plane))
    root = axes * np.sqrt(variances) @ axes.T
    x, y = (np.subtract.outer(z, z) for z in np.linalg.solve(root, plane))

    def psi(a, b, g):
        polynomial = eval_hermitenorm(a, x / g) * eval_hermitenorm(b, y / g) / g ** (a + b)
        return np.mean(polynomial * norm.pdf(x, scale=g) * norm.pdf(y, scale=g))

    sixth = np.array([psi(6 - b, b, (8 / 300) ** 0.1) for b in (0, 2, 4, 6)])
    pilot = kde.second_pilot(sixth[:-1] + sixth[1:], 300)
    fourth = [psi(a, b, pilot) for a, b in kde.FOURTH_ORDERS]
    u, w, t = minimize(
        lambda h: kde.asymptotic_error(*h, fourth, 300),
        [0.1, 0, 0.1],
        method="Nelder-Mead",
        tol=1e-9,
    ).x
    expected = root @ [[u, w], [w, t]] @ root
    np.testing.assert_allclose(kde.plugin_bandwidth(plane, np.ones(300)), expected, rtol=0.04)


def test_density_is_a_weighted_mean_of_normal_densities(plane):
    counts, bandwidth = np.arange(300) % 3 + 1.0, np.array([[0.2, 0.05], [0.05, 0.1]])
    kernels = [multivariate_normal(point, bandwidth).pdf(plane.T) for point in plane.T]
    expected = np.average(kernels, axis=1, weights=counts)
    np.testing.assert_allclose(kde.density_at_points(plane, counts, bandwidth), expected, rtol=0.04)


def test_density_on_a_line_is_proportional_to_scipys(plane):
    quotients = kde.density_on_line(plane[0], np.ones(300)) / gaussian_kde(plane[0], "silverman")(
        plane[0]
    )
    np.testing.assert_allclose(quotients, quotients.mean(), rtol=0.02)


def test_a_mirrored_plane_has_the_same_density(plane):
    counts = np.ones(300)
    first, mirrored = (
        kde.density_at_points(points, counts, kde.plugin_bandwidth(points, counts))
        for points in (plane, plane * [[-1], [1]])
    )
    np.testing.assert_allclose(mirrored, first, rtol=1e-9)
