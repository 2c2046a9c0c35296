"""Detection, clustering and classification."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.knn import KNN
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from odm.classifier import ODMClassifier
from odm.cluster import ODMClustering
from odm.detector import ODMDetector


@pytest.mark.parametrize("method", ["mean", "largest"])
def test_detector_within_its_budget_is_pyods_knn(table, method):
    train, new = table[:600], table[600:700]
    ours = ODMDetector(7, method=method, random_state=0).fit(train)
    theirs = KNN(n_neighbors=7, method=method, algorithm="ball_tree").fit(train)
    assert_allclose(ours.decision_scores_, theirs.decision_scores_, rtol=1e-9)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), rtol=1e-9)


def test_detector_on_a_coreset_follows_knn():
    X = np.random.default_rng(0).standard_t(4, (10_000, 4))
    ours = ODMDetector(max_observers=500, random_state=0).fit(X).decision_scores_
    exact = KNN(n_neighbors=20, method="mean").fit(X).decision_scores_
    assert spearmanr(ours, exact).statistic > 0.9
    assert len(np.intersect1d(np.argsort(-ours)[:100], np.argsort(-exact)[:100])) >= 85


@pytest.mark.parametrize("budget", [100, None])
def test_scores_depend_on_neither_batch_nor_threads(table, budget):
    detector = ODMDetector(400, budget, random_state=0).fit(table)
    assert np.isfinite(detector.decision_scores_).all()
    threaded = clone(detector).set_params(n_jobs=2).fit(table)
    assert_array_equal(threaded.decision_scores_, detector.decision_scores_)
    copy = pickle.loads(pickle.dumps(detector))
    alone = [copy.decision_function(row[None])[0] for row in table[::100]]
    assert_array_equal(alone, detector.decision_function(table)[::100])


def test_detector_on_few_rows_and_on_duplicates():
    X = np.vstack([np.zeros((9, 2)), [[3, 4]]])
    detector = ODMDetector().fit(X)
    assert_allclose(detector.decision_scores_, [5 / 9] * 9 + [5])
    assert_array_equal(detector.labels_, [0] * 9 + [1])
    assert not ODMDetector().fit(np.ones((50, 2))).decision_scores_.any()


def test_clustering_finds_blobs():
    X, y = make_blobs([5000, 2000, 100], centers=[(0, 0), (12, 0), (0, 12)], random_state=0)
    model = ODMClustering(3, max_observers=60, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert_array_equal(model.predict(X[:50]), model.labels_[:50])
    with pytest.raises(ValueError, match="Lower n_clusters"):
        ODMClustering(9, max_observers=4).fit(X)


def test_clusterer_that_cannot_predict_is_extended_by_nearest_observer():
    X, y = make_moons(5000, noise=0.04, random_state=0)
    model = ODMClustering(max_observers=200, clusterer=DBSCAN(0.2, min_samples=50), random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) == 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_classifier_within_its_budget_is_knn(X, metric):
    y = np.array(["a", "b", "c"])[np.random.default_rng(0).integers(0, 3, 1000)]
    ours = ODMClassifier(metric=metric).fit(X[:1000], y)
    theirs = KNeighborsClassifier(metric=metric).fit(X[:1000], y)
    assert_allclose(ours.predict_proba(X[1000:]), theirs.predict_proba(X[1000:]))
    assert_array_equal(ours.predict(X[1000:]), theirs.predict(X[1000:]))


def test_classifier_keeps_a_rare_class():
    X, y = make_blobs([5000, 5000, 10], centers=[(0, 0), (12, 0), (0, 12)], random_state=0)
    model = ODMClassifier(max_observers=40, random_state=0).fit(X, y)
    assert len(model.observers_) <= 43
    assert_array_equal(np.bincount(model.observer_classes_, model.populations_), [5000, 5000, 10])
    assert model.score(X, y) == 1


@parametrize_with_checks([ODMClustering(3), ODMClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_importing_odm_stays_light():
    code = "import odm, sys; print({'pyod', 'dask', 'outselect_py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
