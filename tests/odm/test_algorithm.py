"""The estimator against the paper's algorithm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from odm import ODM

NORMS = {"euclidean": 2, "manhattan": 1}


def by_the_paper(X, radius, expansion, inertia, metric):
    observers, radii, populations, labels = X[:1].copy(), [radius], [1], [0]
    for row in X[1:]:
        distances = np.linalg.norm(observers - row, NORMS[metric], axis=1)
        nearest = distances.argmin()
        if distances[nearest] <= radii[nearest]:
            populations[nearest] += 1
            observers[nearest] += inertia * ((row - observers[nearest]) / populations[nearest])
            radii[nearest] = max(radii[nearest] - expansion * distances[nearest], 0)
            labels.append(nearest)
        else:
            radii[nearest] += expansion * distances[nearest]
            labels.append(len(observers))
            observers = np.vstack([observers, row])
            radii.append(radius)
            populations.append(1)
    return observers, radii, labels


@pytest.mark.parametrize("case", ["blobs2d", "gauss10d", "heavytail_dups", "uniform3d_f03"])
def test_equals_pyodm(shared, case):
    reference = np.load(shared / "odm-reference" / f"{case}.npz")
    model = ODM(float(reference["R"]), float(reference["f"]), shuffle=False).fit(reference["X"])
    assert_allclose(model.observers_, reference["observers"], rtol=1e-12)
    assert_allclose(model.radii_, reference["radius"], rtol=1e-12)
    assert_array_equal(model.populations_, reference["population"])


@pytest.mark.parametrize(
    ("metric", "expansion", "inertia"), [("euclidean", 0.1, 1.0), ("manhattan", 0.3, 0.5)]
)
def test_equals_a_plain_loop(table, metric, expansion, inertia):
    gaps = np.sort(cdist(table[:200], table, "minkowski", p=NORMS[metric]), axis=1)[:, 1]
    radius = 0.9 * np.median(gaps[gaps > 0])
    model = ODM(radius, expansion, shuffle=False, metric=metric, inertia=inertia).fit(table)
    observers, radii, labels = by_the_paper(table, radius, expansion, inertia, metric)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.observers_, observers)
    assert_allclose(model.radii_, radii, rtol=1e-9)
    squares = ((table - observers[labels]) ** 2).sum(axis=1)
    spreads = np.sqrt(np.bincount(labels, squares) / np.bincount(labels))
    assert_allclose(model.spreads_, spreads, rtol=1e-3, atol=1e-9 * radius)


def test_equals_a_plain_loop_when_inner_nodes_split():
    X = np.random.default_rng(0).random((9000, 2))
    X = X[X[:, 0].argsort()]
    model = ODM(0.002, shuffle=False).fit(X)
    assert len(model.observers_) > 7000
    assert_array_equal(model.labels_, by_the_paper(X, 0.002, 0.1, 1, "euclidean")[2])


@pytest.mark.parametrize("metric", NORMS)
def test_radius_follows_equation_9(X, metric):
    expected = np.linalg.norm(X - X.mean(axis=0), NORMS[metric], axis=1).mean()
    model = ODM(sample_ratio=1, radius_correction=0.5, metric=metric).fit(X)
    assert model.radius_ == pytest.approx(expected / 2)
    assert ODM(metric=metric, random_state=0).fit(X).radius_ == pytest.approx(expected, rel=0.2)


def test_shuffled_rows_keep_their_labels(table, assert_summarises):
    assert_summarises(ODM(random_state=0).fit(table), table)


def test_seeds(X, assert_same):
    assert_same(ODM(random_state=1).fit(X), ODM(random_state=1).fit(X))
    assert_same(ODM(shuffle=False).fit(X), ODM(shuffle=False).fit(X))
    assert ODM(random_state=1).fit(X).radius_ != ODM(random_state=2).fit(X).radius_
    for kind in (np.random.RandomState, np.random.default_rng):
        assert_same(ODM(random_state=kind(1)).fit(X), ODM(random_state=kind(1)).fit(X))


def test_layout_and_type_do_not_matter(X, assert_same):
    single = X.astype(np.float32)
    frozen = np.asfortranarray(single, np.float64)
    frozen.flags.writeable = False
    assert_same(ODM(random_state=0).fit(single), ODM(random_state=0).fit(frozen))


def test_n_observers_keeps_the_most_populous_and_never_pads(X):
    whole = ODM(random_state=0).fit(X)
    top = ODM(n_observers=10, random_state=0).fit(X)
    assert_array_equal(top.populations_, np.sort(whole.populations_)[::-1][:10])
    kept = top.labels_ >= 0
    assert kept.sum() == top.populations_.sum()
    assert_array_equal(top.observers_[top.labels_[kept]], whole.observers_[whole.labels_[kept]])
    assert len(ODM(n_observers=10**6, random_state=0).fit(X).observers_) == len(whole.observers_)


@pytest.mark.parametrize("expansion", [0.1, 2.0])
def test_duplicates_do_not_multiply_observers(expansion):
    X = np.random.default_rng(0).integers(0, 4, (50_000, 3))
    model = ODM(expansion=expansion, random_state=0).fit(X)
    assert len(model.observers_) <= 2 * 4**3
    assert model.radii_.min() >= 0
    assert len(ODM(expansion=expansion).fit(np.full((500, 3), 0.1)).observers_) == 1


@pytest.mark.parametrize("share", [0.06, 0.005])
def test_one_dominant_row_does_not_shrink_the_radius(share):
    rng = np.random.default_rng(0)
    differs = rng.random((50_000, 1)) < share
    model = ODM(random_state=0).fit(rng.normal(size=(50_000, 3)) * differs)
    assert len(model.observers_) < 0.25 * differs.sum()


@pytest.mark.parametrize(
    "parameters",
    [
        {"radius": -1},
        {"radius": np.nan},
        {"expansion": "fast"},
        {"n_observers": 0},
        {"max_observers": 0.5},
        {"sample_ratio": 0},
        {"sample_ratio": 2},
        {"radius_correction": 0},
        {"inertia": -1},
        {"inertia": 3},
        {"metric": "cosine"},
        {"batch_size": True},
    ],
)
def test_bad_parameters_are_named(X, parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must be"):
        ODM(**parameters).fit(X)


def test_values_that_would_overflow_are_refused(X):
    with pytest.raises(ValueError, match="Scale the columns"):
        ODM().fit(X * 1e200)


@parametrize_with_checks([ODM(), ODM(max_observers=5, metric="manhattan", batch_size=12)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
