"""definition="r" against the R package's own values, and its quirks one by one."""

import numpy as np
import pandas as pd
import pytest

from outselect_py import TableError, meta_features
from outselect_py.features import ORIGINAL_LAYOUT, Original, catalogue
from outselect_py.features.neighbours import Search
from outselect_py.features.original import fnn, kernel_density, regression


def test_every_reproducible_reference_value_matches(shared):
    folder = shared / "outselect-reference"
    cases = pd.read_csv(folder / "index.csv")
    mismatches = {}
    for case in cases.itertuples():
        table = np.load(shared / case.data)
        reference = pd.read_csv(folder / f"{case.name}.csv").query("reproducible == 1")
        ours = meta_features(table["X"], table["y"], definition="r")[reference.feature]
        close = np.isclose(ours, reference.value, rtol=1e-6, atol=1e-12, equal_nan=True)
        mismatches[case.name] = list(reference.feature[~close])
    assert mismatches == {name: [] for name in cases.name}
    assert len(cases) == 20


def test_names_and_need_for_labels_are_the_originals(shared):
    reference = pd.read_csv(shared / "outselect-reference" / "features.csv")
    assert list(ORIGINAL_LAYOUT) == list(reference.feature)
    assert list(catalogue().needs_labels[reference.feature]) == list(reference.needs_labels == 1)


def test_columns_are_those_that_r_takes(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 2))
    values = np.column_stack([values, np.arange(40), np.arange(40) % 2])
    expected = meta_features(values, definition="r")
    assert expected["Num_Attributes"] == 4
    frame = pd.DataFrame(values, columns=["ID", "zip", "index", "class"])
    frame = frame.assign(id=values[:, 0] ** 2, outlier=values[:, 0] > 1, other=values[:, 1] ** 2)
    frame.rename(index="car {}".format).to_parquet(tmp_path / "cars.parquet")
    frame.rename(index="car {}".format).to_csv(tmp_path / "cars.csv")
    for table in (frame, tmp_path / "cars.csv", tmp_path / "cars.parquet"):
        pd.testing.assert_series_equal(
            meta_features(table, definition="r", ignore="other"), expected
        )


def test_a_column_named_y_is_the_target_of_every_fit():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["x", "y", "z"])
    is_outlier = np.arange(50) < 5
    ratios = []
    for others in (["x"], ["z"], ["x", "z"]):
        design = np.column_stack([np.ones(50), frame[others]])
        errors = np.abs(frame["y"] - design @ np.linalg.lstsq(design, frame["y"])[0])
        ratios.append(errors[is_outlier].mean() / errors[~is_outlier].mean())
    features = meta_features(frame.assign(c=1)[["c", *frame]], is_outlier, definition="r")
    assert features["OPO_Res_Out_Mean_1"] == pytest.approx(np.mean(ratios))


def test_shuffle_is_rs():
    assert [item + 1 for item in regression.shuffled(10)] == [9, 10, 6, 7, 1, 2, 3, 8, 5, 4]


def test_residuals_skip_aliased_predictors():
    columns = np.random.default_rng(0).normal(size=(60, 5))
    columns[:, 4] = columns[:, 2] - columns[:, 3]
    residuals = regression.absolute_residuals(columns, np.zeros(5, bool))
    design = np.column_stack([np.ones(60), columns[:, 1:4]])
    expected = columns[:, 0] - design @ np.linalg.lstsq(design, columns[:, 0])[0]
    np.testing.assert_allclose(residuals[0], np.abs(expected), rtol=1e-8)
    assert residuals[2:].max() < 1e-12


def test_ties_follow_a_depth_first_walk_of_the_tree():
    values = np.random.default_rng(0).integers(4, size=(120, 3)).astype(float)
    tree = fnn._tree(values)
    row_of_leaf = np.argsort(tree.leaf_of_row)

    def walk(query, node, start, stop):
        if stop - start == 1:
            return [row_of_leaf[start]]
        low, high = (
            walk(query, tree.low[node], start, node),
            walk(query, tree.high[node], node, stop),
        )
        return low + high if query[tree.axis[node]] < tree.cut[node] else high + low

    found = fnn.find_neighbours(values, Search(), [1, 2, 9], [1]).rows
    for row, query in enumerate(values):
        visits = np.array(walk(query, tree.low[0], 0, len(values)))
        nearest = visits[np.argsort(((values[visits] - query) ** 2).sum(axis=1), kind="stable")]
        assert list(found[:, row]) == list(nearest[[1, 2, 9]])


@pytest.mark.parametrize(("n_rows", "tolerance"), [(200, 1e-10), (700, 1e-2)])
def test_density_is_a_mean_of_normal_densities(n_rows, tolerance):
    from scipy.stats import multivariate_normal

    sample = np.random.default_rng(0).normal(size=(n_rows, 2))
    bandwidth, at = np.array([[0.2, 0.05], [0.05, 0.1]]), sample[:20] / 2
    expected = [multivariate_normal(point, bandwidth).pdf(sample).mean() for point in at]
    np.testing.assert_allclose(kernel_density(sample, bandwidth, at), expected, rtol=tolerance)


def test_each_switch_moves_only_its_own_features():
    X = np.random.default_rng(0).normal(size=(600, 3))
    X[:200] += 5
    old = meta_features(X, definition="r")

    def moved(definition):
        return old.index[~np.isclose(meta_features(X, definition=definition), old, equal_nan=True)]

    assert list(moved(Original(newer_density=True))) == ["Density_Disparity"]
    assert set(catalogue().group[moved(Original(newer_ks=True))]) == {"kde", "local_density"}


def test_stays_exact_unless_a_coreset_is_asked_for():
    X = np.random.default_rng(0).normal(size=(5100, 2))
    exact = meta_features(X, definition="r", groups="graph", scaling="min_max")
    quick = meta_features(X, definition="r", groups="graph", scaling="min_max", coreset=True)
    assert (exact.attrs["method"], quick.attrs["method"]) == ("exact", "coreset")
    assert quick["OPO_GDeg_PO_Mean_1"] == pytest.approx(exact["OPO_GDeg_PO_Mean_1"], rel=0.05)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.sqrt(np.arange(40).reshape(20, 2)), "needs 21"),
        (np.sqrt(np.arange(40).reshape(40, 1)), "needs 2"),
        (np.arange(80.0).reshape(40, 2) * 1e200, "overflow"),
        (np.arange(80.0).reshape(40, 2) * [1, 1e-200], "underflow"),
        (pd.DataFrame({"id": range(40), "empty": np.nan}), "No column is left"),
    ],
)
def test_tables_that_r_cannot_do_are_refused(X, message):
    with pytest.raises(TableError, match=message):
        meta_features(X, definition="r")
