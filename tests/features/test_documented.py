"""The documented features against other libraries, and what they must not depend on."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import minmax_scale, robust_scale, scale

from outselect_py import meta_features
from outselect_py.features import GROUPS, compute_features, kde, knn_graph

N, K, M = 400, 20, 12  # rows, and the neighbours and proxies that they imply
UNITLESS = [group for group in GROUPS if group not in ("unscaled", "normalisation")]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4)) @ rng.normal(size=(4, 4))
    X[:8] = X[:8] / 50 + 14  # outliers in a component of their own
    X[8:20] *= 3
    X[20:28] = X[20:28] / 50 + [-14, 14, -14, 14]  # and inliers in another
    X[28:32] = X[8] + X[28:32] / 20
    return X, np.isin(np.arange(N), [*range(20), *range(28, 32)])


@pytest.fixture(scope="module")
def features(table):
    return meta_features(*table)


def eight(values):
    q95, q75, q25, q05 = np.quantile(values, [0.95, 0.75, 0.25, 0.05])
    centre_and_spread = [values.mean(), np.median(values), values.std(ddof=1), q75 - q25]
    return np.array([*centre_and_spread, values.max(), values.min(), q95, q05])


def ratio(above, below):
    return eight(above) / np.where(eight(below) > 0, eight(below), np.nan)


def largest(values, size):
    return stats.rankdata(-values, "ordinal") <= size


def named(features, stem, scaling=1):
    return features.filter(regex=f"^OPO_{stem}_[A-Za-z0-9]+_{scaling}$").to_numpy()


def check_contrasts(features, stem, vectors, Z, y, *, is_density, scaling=1, rtol=1e-6):
    far = largest(NearestNeighbors(n_neighbors=K).fit(Z).kneighbors()[0][:, -1], M)
    way = -1 if is_density else 1
    fits = []
    for v in vectors:
        proxies, as_many = largest(way * v, M), largest(way * v, y.sum())
        fits.append(
            {
                f"{stem}_KNOut": ratio(*(v[far], v[~far])[::way]),
                f"{stem}_{stem}Out": ratio(*(v[proxies], v[~proxies])[::way]),
                f"{stem}_Out": ratio(*(v[y], v[~y])[::way]),
                f"{stem}Out_Out": ratio(v[as_many], v[y]),
                f"{stem}Out_KNOut": [far[proxies].mean()],
                f"Out_{stem}Out": [proxies[y].mean(), y[proxies].mean()],
                "Out_KNOut": [far[y].mean(), y[far].mean()],
            }
        )
    for name in fits[0]:
        expected = np.mean([fit[name] for fit in fits], axis=0)
        np.testing.assert_allclose(
            named(features, name, scaling), expected, rtol=rtol, err_msg=name
        )


def test_generic_features_are_scipys(table, features):
    X, y = table
    bins = np.array([np.ceil(stats.rankdata(column) * 7 / N - 6 / N) for column in X.T])
    spreads = PCA().fit(scale(X)).singular_values_
    expected = {
        "Ratio_Obs_2_Attr": 100,
        "Ratio_Nomial_Numerical": 0,
        "Mean_Abs_Corr": np.abs(np.corrcoef(X.T)[np.triu_indices(4, 1)]).mean(),
        "First_PC_SD": spreads[0] / spreads.sum(),
        "SNR": (X.mean(axis=0) / X.std(axis=0, ddof=1)).mean(),
        "Skew_Med": np.median(stats.skew(X)),
        "Kuto_95": np.quantile(stats.kurtosis(X, fisher=False), 0.95),
        "MAX_IQR_TO_SD": (stats.iqr(X, axis=0) / X.std(axis=0, ddof=1)).max(),
        "Mean_Entropy_Attr": np.mean([mutual_info_score(column, column) for column in bins]),
        "Total_Entropy_Dataset": stats.entropy(np.unique(bins, axis=1, return_counts=True)[1]),
        "Mean_Mutual_Info": np.mean([mutual_info_score(column, y) for column in bins]),
    }
    assert features[list(expected)].to_dict() == pytest.approx(expected)


def test_a_wide_table_has_the_same_correlation_features():
    X = np.random.default_rng(0).normal(size=(20, 90))
    features, spreads = meta_features(X, groups="statistical"), PCA().fit(scale(X)).singular_values_
    assert features.Mean_Abs_Corr == pytest.approx(
        np.abs(np.corrcoef(X.T)[np.triu_indices(90, 1)]).mean()
    )
    assert features.First_PC_SD == pytest.approx(spreads[0] / spreads.sum())


@pytest.mark.parametrize(("scaling", "scaler"), [(1, minmax_scale), (3, robust_scale)])
def test_residuals_are_statsmodels(table, features, scaling, scaler):
    Z, y = scaler(table[0]), table[1]
    fits = [sm.OLS(Z[:, j], sm.add_constant(np.delete(Z, j, axis=1))).fit() for j in range(4)]
    residuals = [np.abs(fit.resid) for fit in fits]
    check_contrasts(features, "Res", residuals, Z, y, is_density=False, scaling=scaling)


def test_residuals_leave_out_binary_and_exactly_fitted_columns(table):
    X = table[0]
    padded = np.column_stack([X[:, 0] > 0, X, X[:, 2] - X[:, 3]])
    residuals = [
        np.abs(sm.OLS(X[:, j], sm.add_constant(np.delete(X, j, axis=1))).fit().resid)
        for j in (0, 1)
    ]
    expected = np.mean([ratio(e[largest(e, M)], e[~largest(e, M)]) for e in residuals], axis=0)
    np.testing.assert_allclose(named(meta_features(padded), "Res_ResOut"), expected, rtol=1e-6)


def test_density_is_taken_in_the_planes_of_components(table, features):
    Z, y = minmax_scale(table[0]), table[1]
    scores, counts = PCA().fit_transform(Z).T.copy(), np.ones(N)
    planes = [scores[j : j + 2] for j in range(3)]
    densities = [kde.density_at_points(p, counts, kde.plugin_bandwidth(p, counts)) for p in planes]
    check_contrasts(features, "Den", densities, Z, y, is_density=True, rtol=5e-3)
    local = [density / (kneighbors_graph(Z, K) @ density / K) for density in densities]
    check_contrasts(features, "LocDen", local, Z, y, is_density=True, rtol=5e-3)


@pytest.mark.parametrize("n_columns", [4, 14])
def test_dbscan_features_are_scikit_learns(table, n_columns):
    X, y = table
    X = np.hstack([X, X @ np.ones((4, 10)) + np.random.default_rng(1).normal(size=(N, 10))])
    X = X[:, :n_columns]
    scores = PCA(min(n_columns, 10)).fit_transform(minmax_scale(X))
    eps = NearestNeighbors(n_neighbors=K).fit(scores).kneighbors()[0][:, -1].mean()
    labels = DBSCAN(eps, min_samples=5).fit(scores).labels_
    noise, sizes = labels < 0, np.bincount(labels + 1)[labels + 1]
    small = ~noise & (sizes < K)
    proxies = noise | small
    expected = [y[proxies].mean(), (y & noise)[proxies].mean(), (y & small)[proxies].mean()]
    expected += [noise.mean(), small.mean(), sizes[~noise].max() / N, labels.max() + 1]
    assert noise.any() and small.any()
    np.testing.assert_allclose(named(meta_features(X, y, groups="dbscan"), "DBSCAN"), expected)


def test_the_graph_links_each_row_to_its_nearest(table):
    X, y = table
    graph = knn_graph(X, y, k=7, scaling="median_iqr")
    assert isinstance(graph, nx.DiGraph)
    assert [graph.nodes[row]["outlier"] for row in range(N)] == list(y)
    expected = kneighbors_graph(robust_scale(X), 7).toarray()
    np.testing.assert_array_equal(nx.to_numpy_array(graph), expected)


@pytest.mark.parametrize("step", [1e-6, 1.5])
def test_graph_features_are_networkxs(table, step):
    X, y = np.round(table[0] / step), table[1]  # the coarse step makes ties and duplicates
    features, graph = meta_features(X, y, groups="graph"), knn_graph(X, y)
    np.testing.assert_allclose([out for _, out in graph.out_degree(weight="weight")], 5)
    degrees = np.array([degree for _, degree in graph.degree(weight="weight")])
    sizes = np.empty(N)
    for component in nx.weakly_connected_components(graph):
        sizes[list(component)] = len(component)
    lowest, others = np.split(np.sort(degrees).round(12), [M])
    np.testing.assert_allclose(named(features, "GDeg_PO"), ratio(lowest, others), atol=1e-9)
    np.testing.assert_allclose(named(features, "GDeg_Out"), ratio(degrees[y], degrees[~y]))
    np.testing.assert_allclose(named(features, "GComp_Out"), ratio(sizes[y], sizes[~y]))
    lengths = [
        min(
            (n for row, n in nx.shortest_path_length(graph, outlier).items() if not y[row]),
            default=0,
        )
        for outlier in np.flatnonzero(y)
    ]
    assert {0, 1} <= set(lengths)
    np.testing.assert_allclose(
        named(features, "GDist_O"), np.bincount(lengths, minlength=7) / y.sum()
    )
    chance = np.where(degrees < lowest[-1] - 1e-9, 1.0, 0)
    tied = np.isclose(degrees, lowest[-1])
    chance[tied] = (M - chance.sum()) / tied.sum()
    np.testing.assert_allclose(named(features, "GDegOut_Out"), chance[y].sum() / [y.sum(), M])
    mean_sizes = [np.average(sizes, weights=weights) for weights in (chance, 1 - chance)]
    assert features.OPO_GComp_PO_Mean_1 == pytest.approx(mean_sizes[0] / mean_sizes[1])


def test_a_graph_with_too_many_edges_is_refused():
    with pytest.raises(ValueError, match="Duplicate"):
        knn_graph(np.repeat([[0.0], [1.0]], 3000, axis=0))


def test_unscaled_features(table, features):
    X, y = table
    distances = cdist(X, X)
    eps = np.quantile(np.sort(distances)[:, 2], 0.9)
    assert features.Spread_0 == DBSCAN(eps, min_samples=5).fit(X).labels_.max() + 1
    weights = np.array([np.ptp(X, axis=0), stats.iqr(X, axis=0)]) ** -2.0
    assert features.Angle_MM_IQR == pytest.approx(1 - cdist(weights, weights, "cosine")[0, 1])
    gaps = (X - X[np.argsort(distances)[:, K]]) ** 2 @ weights[1]
    quotients = np.sort(gaps[y]) / np.sort(gaps[~y])[::-1][: y.sum()]
    expected = [*eight(quotients)[[4, 5, 0, 1, 2, 3]], np.mean(quotients <= 1)]
    np.testing.assert_allclose(features.filter(like="PROD_IQR"), expected)


def test_wide_gaps_make_no_peaks_of_noise():
    bell = stats.norm.ppf(np.linspace(0.05, 0.95, 300))
    features = meta_features(np.column_stack([bell, bell[::-1], bell + 500]), groups="unscaled")
    assert features.Modality == 2
    assert features.Density_Disparity == pytest.approx(2, rel=0.02)


def awkward_tables():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(150, 5))
    return {
        "plain": normal,
        "ties": rng.integers(4, size=(150, 3)).astype(float),
        "balanced": np.indices((4, 4, 4, 2)).reshape(4, -1).T.astype(float),
        "one-hot": np.hstack([np.eye(4)[rng.integers(4, size=150)] for _ in range(3)]),
        "duplicates": normal[np.maximum(np.arange(150), 120)],
        "mostly zero": normal * (rng.random((150, 5)) < 0.15),
        "collinear": np.column_stack([normal, normal.sum(axis=1), np.ones(150)]),
        "on a line": normal[:, :1] * [1, -2, 3],
        "one column": normal[:, :1],
        "two points": np.repeat([[0.0, 1], [1, 0]], [49, 1], axis=0),
        "ten rows": normal[:10],
        "wide": rng.normal(size=(30, 200)),
    }


@pytest.fixture(scope="module", params=awkward_tables())
def awkward(request):
    X = awkward_tables()[request.param]
    y = np.arange(len(X)) % 13 == 3
    return X, y, compute_features(X, y)


def assert_same(first, second):
    pd.testing.assert_series_equal(first, second[first.index], rtol=1e-6, atol=1e-9)


def test_no_infinity_no_noise_ratio_and_a_reason_for_each_nan(awkward):
    features = awkward[2]
    assert features.abs().max() < 1e7
    assert set(features.attrs["undefined"]) == set(features.index[features.isna()])
    assert all(features.attrs["undefined"].values())


def test_row_order_does_not_matter(awkward):
    X, y, features = awkward
    order = np.random.default_rng(1).permutation(len(X))
    assert_same(compute_features(X[order], y[order]), features)


def test_units_do_not_matter(awkward):
    X, y, features = awkward
    units = np.resize([1.7e150, 3e-150, 0.1], X.shape[1])
    rescaled = compute_features(X * units, y)
    assert not np.isinf(rescaled).any()
    assert_same(compute_features(X * units, y, groups=UNITLESS), features)
    assert_same(compute_features(X * 1e-150, y), features)


def test_the_signs_of_components_do_not_matter(awkward, monkeypatch):
    X, y, features = awkward
    eigh = np.linalg.eigh

    def flipped(matrix):
        variances, axes = eigh(matrix)
        return variances, axes * (-1) ** np.arange(len(axes))

    monkeypatch.setattr(np.linalg, "eigh", flipped)
    assert_same(compute_features(X, y), features)


def test_the_largest_floats_do_not_overflow(table):
    X = table[0].copy()
    X[:2, 0] = -1.7e308, 1.7e308
    assert_same(compute_features(X), compute_features(X / 2**200))
